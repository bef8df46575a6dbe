"""Chooses the training and test rows of each fold."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from manifill._checks import check_integer
from manifill._types import Floats
from manifill.decisions.folds import (
    Split,
    given_splits,
    holds_every_class,
    in_time_order,
    is_count,
    repeated,
    units_by_class,
)
from manifill.evaluation.data import Data

_FOLDS = 5
_MOST_ROWS_FOR_THREE_REPEATS = 5_000


@dataclass
class Splits:
    """The folds that can be scored."""

    pairs: list[Split]
    description: str
    notes: list[str] = field(default_factory=list)

    @property
    def test_ratio(self) -> float:
        """Test rows for each training row, which says how far the folds overlap."""
        return sum(len(test) for _, test in self.pairs) / sum(len(train) for train, _ in self.pairs)

    def tested_units(self, data: Data) -> Floats:
        """By fold, the test rows or groups of the smallest class, and of the next."""
        units = [
            units_by_class(data.codes[test], None if data.groups is None else data.groups[test])
            for _, test in self.pairs
        ]
        return np.sort(units)[:, :2].astype(float)

    def chance_variance(self, data: Data) -> float:
        """The variance of a fold's ROC AUC if scores are random: that of Mann and Whitney's U."""
        fewest, second = self.tested_units(data).T
        return float(np.mean((fewest + second + 1) / (12 * fewest * second)))


def plan_splits(data: Data, cv: Any, times: Any, rng: np.random.Generator) -> Splits:
    if cv is None or is_count(cv):
        splits = _own_splits(data, cv, rng) if times is None else _timed_splits(data, cv, times)
    elif times is None:
        splits = _given_splits(data, cv)
    else:
        raise ValueError("With times, cv must be a number of folds: a splitter sets its own order.")
    # Few groups can be dealt in few ways, and a fold met twice is no new evidence.
    distinct = {tuple(np.sort(side).tobytes() for side in pair): pair for pair in splits.pairs}
    splits.pairs, n_planned = list(distinct.values()), len(distinct)
    splits.pairs = [pair for pair in splits.pairs if holds_every_class(data.codes, pair)]
    if not splits.pairs:
        raise ValueError(
            "cv gave no fold with every class among both its training and its test rows; "
            f"class {data.name(data.rarest)} has {data.counts[data.rarest]} rows. "
            "Use fewer folds, or a stratified splitter."
        )
    if n_lost := n_planned - len(splits.pairs):
        splits.notes.append(
            f"{n_lost} of {n_planned} folds were left out: a class was absent from one side."
        )
    return splits


def _own_splits(data: Data, cv: Any, rng: np.random.Generator) -> Splits:
    wanted = _FOLDS if cv is None else check_integer(cv, "cv", 2)
    units = units_by_class(data.codes, data.groups)
    n_folds = min(wanted, int(units.min()))
    scarce = f"Class {data.name(int(units.argmin()))} has only {n_folds} {data.unit}"
    if n_folds < 2:
        raise ValueError(f"{scarce}, so it cannot be both trained on and tested. Drop or merge it.")
    repeats = 3 if len(data.codes) <= _MOST_ROWS_FOR_THREE_REPEATS else 2
    pairs = repeated(repeats if cv is None else 1, data.codes, data.groups, n_folds, rng)
    kind = "stratified" if data.groups is None else "stratified, grouped"
    notes = [f"{scarce}s, so there are {n_folds} folds, not {wanted}."] if n_folds < wanted else []
    return Splits(pairs, f"{kind} {n_folds}-fold cross-validation", notes)


def _timed_splits(data: Data, cv: Any, times: Any) -> Splits:
    pairs = in_time_order(times, _FOLDS if cv is None else check_integer(cv, "cv"), data.groups)
    return Splits(pairs, "later rows, after training on earlier ones")


def _given_splits(data: Data, cv: Any) -> Splits:
    y = data.classes[data.codes]
    pairs = given_splits(cv, data.table.data, y, data.given_groups, data.groups)
    return Splits(pairs, type(cv).__name__ if hasattr(cv, "split") else "the given splits")

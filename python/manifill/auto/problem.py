"""What `AutoClassifier.fit` was given, checked, and the folds that it will use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from manifill._estimators import check_single_output
from manifill._types import Floats, Indices
from manifill.decisions.folds import (
    Split,
    given_splits,
    is_count,
    own_splits,
    rarest_of,
    thinned,
    training_on_all,
    usual_folds,
    with_every_class,
)
from manifill.decisions.rules import Rule, Scorer
from manifill.decisions.thresholds import Scored
from manifill.tables import Table, read_labelled
from manifill.tables.metadata import read_groups, read_weights

_MOST_CLASSES = 100
# Choosing thresholds takes rows times classes squared.
_HELD_OUT_BUDGET, _FEWEST_HELD_OUT = 2_000_000, 500


@dataclass
class Problem:
    table: Table
    classes: NDArray[Any]
    codes: Indices
    weights: Floats  # with a mean of 1 over `rows`
    groups: Indices | None
    rows: Indices  # those of some weight
    splits: list[Split]
    held_weights: Floats  # of the splits' held-out rows, which may stand for others too
    description: str  # of the splits

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        given_groups: Any,
        cv: Any,
        rng: np.random.Generator,
    ) -> "Problem":
        table, labels = read_labelled(X, y, n_jobs=1)  # Folds and blocks share out the threads.
        check_single_output(y)
        table.warn_of_unread_numbers()
        y, codes = column_or_1d(y, warn=True), labels.codes.astype(np.int64)
        classes = labels.classes_as(y)
        weights = read_weights(sample_weight, X, table.n_rows)
        weights = np.ones(table.n_rows) if weights is None else weights
        rows, groups = weights.nonzero()[0], read_groups(given_groups, X, table.n_rows)
        weights = weights / weights[rows].mean()
        counts = np.bincount(codes[rows], minlength=len(classes))
        labels.check_several()
        _check_classes(labels.classes, counts)
        if is_own := cv is None or is_count(cv):
            usual = usual_folds(counts.sum() - counts.max())
            splits = own_splits(usual if cv is None else cv, codes, groups, rng)
        else:
            splits = given_splits(cv, table.data, y, given_groups, groups)
        splits = [(train[weights[train] > 0], test[weights[test] > 0]) for train, test in splits]
        if is_own:
            splits = with_every_class(splits, codes, labels.classes)
            kind = "stratified folds" if groups is None else "stratified folds of whole groups"
        else:
            splits = _usable(splits, codes, labels.classes)
            kind = f"folds of {type(cv).__name__}" if hasattr(cv, "split") else "given folds"
        splits, stands_for = _with_fewer_held_out(splits, codes, len(classes), rng)
        held_weights = weights[np.concatenate([test for _, test in splits])] * stands_for
        description = f"{len(splits)} {kind if len(splits) > 1 else kind.replace('folds', 'fold')}"
        return cls(table, classes, codes, weights, groups, rows, splits, held_weights, description)

    @property
    def rarest(self) -> int:
        return rarest_of(np.bincount(self.codes[self.rows]))

    @property
    def held(self) -> Indices:
        """The held-out rows, fold after fold."""
        return np.concatenate([test for _, test in self.splits])

    def rows_for(self, rule: Rule, positions: Indices) -> Any:
        """X's own rows, which only a scorer may read."""
        return self.table.take(positions).data if isinstance(rule, Scorer) else None

    def check(self, rule: Rule) -> None:
        """Let a scorer that does not suit the labels fail before the long work."""
        rows = np.unique(self.codes, return_index=True)[1]
        codes, certain = self.codes[rows], np.eye(len(rows))
        X, weights = self.rows_for(rule, rows), np.ones(len(rows))
        rule.value(Scored(certain, codes, weights, self.classes, self.rarest, certain, X), codes)


def _check_classes(names: list[Any], counts: Indices) -> None:
    if len(names) > _MOST_CLASSES:
        raise ValueError(
            f"y has {len(names):,} classes, and AutoClassifier takes up to {_MOST_CLASSES}. "
            "If that is the right column, merge the smallest classes."
        )
    if not counts.all():
        raise ValueError(f"sample_weight is 0 for all rows of class {names[counts.argmin()]!r}.")


def _usable(splits: list[Split], codes: Indices, names: list[Any]) -> list[Split]:
    """Of a user's folds, those that train on every class. Borrowing could break a time order."""
    usable, untested = training_on_all(splits, codes)
    if untested.size:
        scarcest = names[untested[np.bincount(codes)[untested].argmin()]]
        raise ValueError(
            f"No fold both trains on every class and holds out a row of class {scarcest!r}. "
            "Split the rows in another way, or merge a class that is too rare with another."
        )
    return usable


def _with_fewer_held_out(
    splits: list[Split], codes: Indices, n_classes: int, rng: np.random.Generator
) -> tuple[list[Split], Floats]:
    """Large classes need only a sample. Also return how many rows each held-out one stands for."""
    tests = [test for _, test in splits]
    held = np.concatenate(tests)
    most = max(_FEWEST_HELD_OUT, _HELD_OUT_BUDGET // n_classes**2)
    places, stands_for = thinned(codes[held], most, rng)
    kept = np.split(
        held[places], places.searchsorted(np.cumsum([len(test) for test in tests])[:-1])
    )
    return [(train, test) for (train, _), test in zip(splits, kept, strict=True)], stands_for

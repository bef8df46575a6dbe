"""Splits rows into those to train on and those to hold out."""

import warnings
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from manifill._checks import check_integer
from manifill._types import Floats, Indices
from manifill._warnings import ClassWarning, warn

Split = tuple[Indices, Indices]

# scikit-learn evens out groups of any sizes, at a millisecond each. Many even themselves out.
_MOST_GROUPS_BALANCED = 500


def units_by_class(codes: Indices, groups: Indices | None) -> Indices:
    """The rows of each class, or the groups that hold it: the most folds that it can be in."""
    if groups is None:
        return np.bincount(codes)
    n_classes = codes.max() + 1
    return np.bincount(np.unique(groups * n_classes + codes) % n_classes)


def usual_folds(n_rare: int) -> int:
    """A class of few rows cannot spare a third of them: its held-out scores would be too low."""
    return 5 if n_rare < 30 else 3


def rarest_of(counts: Indices) -> int:
    """The class with the fewest rows; of equals, the last, as 1 is the positive of 0 and 1."""
    return len(counts) - 1 - int(counts[::-1].argmin())


def thinned(codes: Indices, kept: Any, rng: np.random.Generator) -> tuple[Indices, Floats]:
    """A sample with at most `kept` rows of each class, and how many rows each one stands for."""
    counts = np.bincount(codes)
    kept = np.minimum(counts, kept)
    rows = np.arange(len(codes))
    if (kept < counts).any():
        rows = rng.permutation(rows)
        shuffled = codes[rows]
        rows = np.sort(np.concatenate([rows[shuffled == at][:n] for at, n in enumerate(kept)]))
    return rows, (counts / kept.clip(1))[codes[rows]]


def bootstrap(
    weights: Floats, groups: Indices | None, rng: np.random.Generator, n_draws: int
) -> Iterator[Floats]:
    """Rubin's (1981) Bayesian bootstrap of rows or groups, as weights. No draw lacks a class."""
    units = np.arange(len(weights)) if groups is None else np.unique(groups, return_inverse=True)[1]
    for _ in range(n_draws):
        yield weights * rng.standard_exponential(units.max() + 1)[units]


def stratified(
    codes: Indices, groups: Indices | None, n_folds: int, rng: np.random.Generator | None
) -> Iterator[Split]:
    """Folds with like shares of each class. With no `rng`, neighbouring rows stay together."""
    if rng is not None and groups is None:
        folds = _dealt(codes, n_folds, rng)
    elif rng is not None and groups is not None and len(np.unique(groups)) > _MOST_GROUPS_BALANCED:
        rarity = np.bincount(codes).argsort().argsort()
        rarest_held = np.full(groups.max() + 1, len(rarity))
        np.minimum.at(rarest_held, groups, rarity[codes])
        folds = _dealt(rarest_held, n_folds, rng)[groups]
    else:
        folds = _balanced(codes, groups, n_folds, rng)
    return splits_of(folds, n_folds)


def repeated(
    repeats: int, codes: Indices, groups: Indices | None, n_folds: int, rng: np.random.Generator
) -> list[Split]:
    return [split for _ in range(repeats) for split in stratified(codes, groups, n_folds, rng)]


def splits_of(folds: Indices, n_folds: int) -> Iterator[Split]:
    """From the number of the fold that holds out each row."""
    for fold in range(n_folds):
        yield (folds != fold).nonzero()[0], (folds == fold).nonzero()[0]


def _dealt(codes: Indices, n_folds: int, rng: np.random.Generator) -> Indices:
    """Deal rows like cards, class after class. StratifiedKFold takes as long as a small fit."""
    shuffled = rng.permutation(len(codes))
    folds = np.empty_like(shuffled)
    folds[shuffled[codes[shuffled].argsort(kind="stable")]] = np.arange(len(codes)) % n_folds
    return folds


def _balanced(
    codes: Indices, groups: Indices | None, n_folds: int, rng: np.random.Generator | None
) -> Indices:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold  # slow to load

    options = {} if rng is None else {"shuffle": True, "random_state": rng.integers(2**32)}
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(n_folds, **options)
    folds = np.empty(len(codes), np.int64)
    # It would warn of a class with fewer rows than folds, which our callers provide for.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for fold, (_, test) in enumerate(splitter.split(codes, codes, groups)):
            folds[test] = fold
    return folds


def in_time_order(times: Any, n_folds: int, groups: Indices | None = None) -> list[Split]:
    """Hold out each of the last `n_folds` stretches of time, and train on all that came before.

    Rows may come in any order, and those of one moment stay together. With `groups`, a fold does
    not train on a group that it holds out.
    """
    ranks = np.unique(times, return_inverse=True)[1]
    starts = np.sort(ranks)[len(ranks) * np.arange(1, n_folds + 1) // (n_folds + 1)]
    starts = np.unique(starts.clip(1))
    if not ranks.any():
        raise ValueError("All rows have the same time, so none is later than another.")
    stretches = starts.searchsorted(ranks, side="right")
    splits = []
    for stretch in range(1, len(starts) + 1):
        is_earlier, is_held = stretches < stretch, stretches == stretch
        if groups is not None:
            is_earlier &= ~np.isin(groups, groups[is_held])
        splits.append((is_earlier.nonzero()[0], is_held.nonzero()[0]))
    return splits


def given_splits(cv: Any, X: Any, y: Any, given_groups: Any, groups: Indices | None) -> list[Split]:
    """The splits of a user's splitter or list, as positions. `groups` numbers the given ones."""
    from sklearn.model_selection import check_cv

    rows = np.arange(len(y))
    units, unit = (rows, "row") if groups is None else (groups, "group")
    splits = []
    for split in check_cv(cv).split(X, y, given_groups):
        try:
            train, test = (rows[np.asarray(side)] if len(side) else rows[:0] for side in split)
        except (IndexError, ValueError) as error:
            raise ValueError(f"cv must give pairs of row positions: {error}") from None
        if np.isin(units[test], units[train]).any():
            raise ValueError(f"cv puts a {unit} among both training and test rows.")
        splits.append((train, test))
    return splits


def own_splits(
    n_folds: Any, codes: Indices, groups: Indices | None, rng: np.random.Generator | None
) -> list[Split]:
    """As many stratified folds as the rows allow, up to `n_folds`."""
    n_units = len(codes if groups is None else np.unique(groups))
    n_folds = min(check_integer(n_folds, "cv", 2), np.bincount(codes).max(), n_units)
    if n_folds < 2:
        return [(np.arange(0), np.arange(len(codes)))]
    return list(stratified(codes, groups, n_folds, rng))


def is_count(cv: Any) -> bool:
    """Whether cv is meant as a number of folds."""
    return isinstance(cv, Integral | float)


def with_every_class(splits: list[Split], codes: Indices, classes: Sequence[Any]) -> list[Split]:
    """Splits for calibration, whose training rows must hold every class.

    Folds that lack one, as early ones in time may, are left out. If that would leave a class with
    no held-out row, they borrow the class's rows instead.
    """
    splits = [(train, test) for train, test in splits if len(test)]
    if not splits:
        raise ValueError("cv holds out no rows.")
    whole, untested = training_on_all(splits, codes)
    if len(whole) == len(splits) or not untested.size:
        return whole
    lacking = np.unique(np.concatenate([absent(codes, train) for train, _ in splits]))
    warn(
        f"Classes {[classes[number] for number in lacking]} have too few rows or groups to hold "
        "any out, so their probabilities are calibrated on training rows.",
        ClassWarning,
    )
    return borrowing(splits, codes)


def training_on_all(splits: list[Split], codes: Indices) -> tuple[list[Split], Indices]:
    """The splits that train on every class, and the classes that none of those holds out."""
    whole = [(train, test) for train, test in splits if len(test) and not absent(codes, train).size]
    return whole, absent(codes, np.concatenate([np.arange(0), *(test for _, test in whole)]))


def borrowing(splits: list[Split], codes: Indices) -> list[Split]:
    """Where a fold has no row of a class to train on, it gets them all."""
    borrowed = (np.isin(codes, absent(codes, train)).nonzero()[0] for train, _ in splits)
    pairs = zip(splits, borrowed, strict=True)
    return [(np.union1d(train, rows), test) for (train, test), rows in pairs if len(test)]


def holds_every_class(codes: Indices, split: Split) -> bool:
    return not any(absent(codes, side).size for side in split)


def absent(codes: Indices, rows: Indices) -> Indices:
    """The classes that some rows lack."""
    return np.flatnonzero(np.bincount(codes[rows], minlength=int(codes.max()) + 1) == 0)

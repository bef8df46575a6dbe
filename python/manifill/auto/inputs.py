"""The matrix that AutoClassifier's members read.

It has the columns of `Features`, and what those lose: which values were missing, a date's hour and
weekday, and for a category of many levels, how often each occurs and in which classes. Of very many
columns it keeps those that tell the classes apart best. Each is scaled by its quartiles.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from manifill._checks import dense, is_sparse
from manifill._stored import record
from manifill._types import Floats, Indices, Mask
from manifill.decisions.folds import own_splits, thinned
from manifill.tables import Rows, Table
from manifill.tables.columns import cut
from manifill.tables.features import Features, standardised
from manifill.tables.levels import Codes

_MOST_COLUMNS = 1_000
_FEWEST_BLOCK_ROWS, _BLOCKS, _BLOCK_CELLS = 2_048, 16, 4_000_000
_SURVEYED_ROWS = 10_000  # for quartiles
_RATE_FOLDS = 5
_PRIOR_ROWS = 2  # of each class, which pull a level's rate toward the whole table's
_DAY, _HOUR = 86_400, 3_600
_DEVIATIONS_BETWEEN_QUARTILES = 1.35
_FLAG_SIZE = 1.4  # so that a flag weighs about as much in a distance as a measurement


@record("auto inputs")
class Inputs:
    """`Inputs(table)` learns from the rows alone, and `learn` then from their classes."""

    def __init__(self, table: Table) -> None:
        self.features = features = Features(table)
        counts = np.r_[(table.codes >= 0).sum(axis=0), table.statistics.count]
        self._gapped = np.flatnonzero(counts < table.n_rows)
        sizes = [0 if levels is None else len(levels) for levels in features.levels]
        self._large = [group for group, size in enumerate(sizes) if size > features.n_flags[group]]
        self._kept: Indices | None = None

    def learn(
        self,
        table: Table,
        classes: Floats,
        groups: Indices | None,
        most_rows: Callable[[int], int],
        rng: np.random.Generator,
    ) -> tuple[Indices, Floats]:
        """Return a sample of the rows, and its matrix.

        `classes` has each row's weight in the column of its class. `most_rows` gives the most rows
        of a class, for a number of columns.
        """
        table, codes = self.features.read(table), classes.argmax(axis=1)
        self._largest = int(classes.sum(axis=0).argmax())
        self._rates = self._rates_by_level(table.codes, classes)
        # A row's rates must not hold its own label, or its group's.
        rates = self._rates_by_row(table.codes, self._rates)
        for train, test in own_splits(_RATE_FOLDS, codes, groups, rng) if self._large else []:
            by_level = self._rates_by_level(table.codes[train], classes[train])
            rates[test] = self._rates_by_row(table.codes[test], by_level)

        def columns(rows: Indices) -> Any:
            return self._columns(table, table.rows(rows), rates[rows])

        self._width = columns(np.arange(1)).shape[1]
        if self._width > _MOST_COLUMNS:
            parts = ((columns(rows), classes[rows]) for rows in self.blocks(table.n_rows))
            self._kept = _most_telling(parts)
        rows = thinned(codes, most_rows(min(self._width, _MOST_COLUMNS)), rng)[0]
        surveyed = rng.permutation(rows)[:_SURVEYED_ROWS]
        survey = np.vstack([columns(surveyed[at]) for at in self.blocks(len(surveyed))])
        self._centres, self._scales, self.is_flag = _units(survey)
        return rows, np.vstack([self._scaled(columns(rows[at])) for at in self.blocks(len(rows))])

    def matrix(self, table: Table, positions: Indices) -> Floats:
        """For some rows of a table that `features` has read."""
        rows = table.rows(positions)
        return self._scaled(self._columns(table, rows, self._rates_by_row(rows.codes, self._rates)))

    def blocks(self, n_rows: int) -> list[Indices]:
        size = min(max(_FEWEST_BLOCK_ROWS, n_rows // _BLOCKS), 1 + _BLOCK_CELLS // self._width)
        return [np.arange(rows.start, rows.stop) for rows in cut(n_rows, size)]

    def _columns(self, table: Table, rows: Rows, rates: Floats) -> Any:
        """Dense, unless there are too many and none has been chosen yet."""
        features = self.features
        amounts = features.amounts(table, rows)
        are_times = np.array([scale == "time" for scale in features.scales if scale], bool)
        times = np.nan_to_num(amounts[:, are_times])
        gaps = _gaps(rows)[:, self._gapped] if self._gapped.size else rates[:, :0]
        more = np.hstack([gaps, times % _DAY / _HOUR, (times // _DAY + 3) % 7, rates])
        own = features.of_rows(table, rows)
        found: Any = sparse.hstack([own, more], "csr") if is_sparse(own) else np.hstack([own, more])
        found = found if self._kept is None else found[:, self._kept]
        return found.toarray() if is_sparse(found) and found.shape[1] <= _MOST_COLUMNS else found

    def _rates_by_level(self, levels: Codes, classes: Floats) -> list[Floats]:
        """The logarithms of each level's count, and of its lift for each class but the largest."""
        totals, found = classes.sum(axis=0), []
        for group in self._large:
            places, size = self._places(levels, group), len(self.features.levels[group]) + 1
            counts = np.bincount(places, minlength=size)[:, None]
            seen = np.column_stack([np.bincount(places, own, size) for own in classes.T])
            expected = seen.sum(axis=1, keepdims=True) * totals / (totals.sum() or 1)
            lifts = (seen + _PRIOR_ROWS) / (expected + _PRIOR_ROWS)
            rates = np.log(np.hstack([counts.clip(1), np.delete(lifts, self._largest, axis=1)]))
            # Features keeps no level that occurs once, so among fewer rows too it is unknown.
            rates[counts[:, 0] < 2] = rates[-1] = 0
            found.append(rates)
        return found

    def _rates_by_row(self, levels: Codes, by_level: list[Floats]) -> Floats:
        pairs = zip(self._large, by_level, strict=True)
        found = [rates[self._places(levels, group)] for group, rates in pairs]
        return np.hstack([np.empty((len(levels), 0)), *found])

    def _places(self, levels: Codes, group: int) -> Indices:
        """Gaps and unknown levels share the place after the known ones."""
        codes, n_known = levels[:, group], len(self.features.levels[group])
        return np.where((codes < 0) | (codes > n_known), n_known, codes)

    def _scaled(self, columns: Floats) -> Floats:
        scaled = standardised(np.ascontiguousarray(columns), self._centres, self._scales, 1)
        return np.asarray(scaled, np.float32)


def _gaps(rows: Rows) -> Mask:
    return np.hstack([rows.codes < 0, np.isnan(dense(rows.numbers))])


def _most_telling(parts: Iterable[tuple[Any, Floats]]) -> Indices:
    """The columns of whose variance the classes' means explain most, from blocks of rows."""
    sums: Any = 0
    squares: Any = 0
    totals: Any = 0
    for X, classes in parts:
        sums, totals = sums + classes.T @ X, totals + classes.sum(axis=0)
        squares = squares + classes.sum(axis=1) @ (X.multiply(X) if is_sparse(X) else X * X)
    of_mean = sums.sum(axis=0) ** 2 / totals.sum()
    between, whole = (sums**2 / totals[:, None]).sum(axis=0) - of_mean, squares - of_mean
    explained = between / np.where(whole > 1e-9 * squares, whole, np.inf)
    return np.sort(np.argsort(-explained, kind="stable")[:_MOST_COLUMNS])


def _units(X: Floats) -> tuple[Floats, Floats, Mask]:
    """Each column's median and robust deviation, and whether it holds two values at most."""
    low, lower, median, upper, high = np.quantile(X, np.linspace(0, 1, 5), axis=0, method="lower")
    is_flag = ((low == X) | (high == X)).all(axis=0)
    scales = np.where(upper > lower, (upper - lower) / _DEVIATIONS_BETWEEN_QUARTILES, X.std(axis=0))
    scales = np.where(is_flag, (high - low) / _FLAG_SIZE, scales)
    return median, np.where(scales > 0, scales, 1), is_flag

"""Chooses the rows and columns of a table that count, and correlates them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manifill._arrays import squared_norms
from manifill._checks import check_memory, dense
from manifill._types import Floats, Indices
from manifill.dimension.correlations import Correlations
from manifill.tables import Table, read_table

_CELLS_PER_BLOCK = 1 << 17
_FEWEST_ROWS_PER_BLOCK = 1024  # Fewer would spend more on adding products than on making them.
_ENOUGH_ROWS_PER_COLUMN = 10
# Time grows with the cube of the smaller side: here each eigendecomposition takes minutes.
_LONGEST_SMALLER_SIDE = 10_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of a table's numeric columns, none of them constant."""

    table: Table
    columns: Indices
    notes: tuple[str, ...] = ()

    def _numbers(self, positions: Indices | slice) -> Floats:
        numbers = self.table.rows(positions).numbers
        if len(self.columns) < numbers.shape[1]:
            numbers = numbers[:, self.columns]
        return np.asarray(dense(numbers))

    def _blocks(self) -> Iterator[slice]:
        step = max(_FEWEST_ROWS_PER_BLOCK, _CELLS_PER_BLOCK // len(self.columns))
        n_rows = self.table.n_rows
        return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))

    def centred(self, positions: Indices | slice = slice(None)) -> Floats:
        """Some rows in float64, less the mean and scaled to about 1. Missing cells are 0."""
        statistics = self.table.statistics
        # Powers of two scale without rounding, so a large offset costs no digits.
        units = np.ldexp(1.0, -np.frexp(statistics.deviation[self.columns])[1].clip(-1000, 1000))
        rows: Floats = self._numbers(positions) * units
        rows -= statistics.mean[self.columns] * units
        return np.nan_to_num(rows, copy=False) if self.table.has_missing else rows

    def correlate(self) -> Correlations:
        # Both branches centre once more, since a large mean was itself rounded.
        n_rows, n_columns = self.table.n_rows, len(self.columns)
        if n_rows <= n_columns:
            root = self.centred()
            root -= root.mean(axis=0)
            root /= np.sqrt(squared_norms(root))
            return Correlations.from_root(root, n_rows)
        products, sums = np.zeros((n_columns, n_columns)), np.zeros(n_columns)
        for rows in map(self.centred, self._blocks()):
            products += rows.T @ rows
            sums += np.ones(len(rows)) @ rows
        products -= np.outer(sums, sums / n_rows)
        norms = np.sqrt(products.diagonal())
        return Correlations.from_matrix(products / norms / norms[:, None], n_rows)

    def complete_rows(self) -> Indices:
        gaps = [np.isnan(self._numbers(block)).any(axis=1) for block in self._blocks()]
        return np.flatnonzero(~np.concatenate(gaps))


def _varying_part(table: Table) -> Sample:
    if table.n_rows < 2:
        raise ValueError("X has 1 row, but correlations need at least 2.")
    if not table.columns.numeric:
        raise ValueError("X has only categorical columns, but correlations need numeric ones.")
    columns = np.flatnonzero(table.statistics.low < table.statistics.high)
    if not len(columns):
        raise ValueError("Every numeric column of X is constant, so it has no correlations.")
    job = f"The conformance of {table.n_rows:,} rows by {len(columns):,} columns"
    smaller_side = min(table.n_rows, len(columns))
    if smaller_side > _LONGEST_SMALLER_SIDE:
        raise ValueError(f"{job} would take hours. Keep either to {_LONGEST_SMALLER_SIDE:,}.")
    check_memory(6 * 8 * smaller_side * len(columns), job)  # six float64 roots at the peak
    return Sample(table, columns)


def _without_gaps(sample: Sample) -> tuple[Sample, list[str]]:
    """Drop incomplete rows, unless too few would remain."""
    n_rows, complete = sample.table.n_rows, sample.complete_rows()
    if len(complete) == n_rows:
        return sample, []
    found = f"Rows with missing values ({n_rows - len(complete):,} of {n_rows:,})"
    if len(complete) < max(3, min(n_rows / 2, _ENOUGH_ROWS_PER_COLUMN * len(sample.columns))):
        return sample, [f"{found} were filled in with the columns' means."]
    return _varying_part(sample.table.take(complete)), [f"{found} were left out."]


def read_sample(X: Any) -> Sample:
    table = read_table(X)
    sample = _varying_part(table)
    sample, notes = _without_gaps(sample) if table.has_missing else (sample, [])
    left_out = {
        "Categorical": len(table.columns.categorical),
        "Constant": len(table.columns.numeric) - len(sample.columns),
    }
    notes += [
        f"{kind} columns ({count:,}) were left out." for kind, count in left_out.items() if count
    ]
    return replace(sample, notes=tuple(notes))

"""Turns any table into the matrix that a classifier or a plot needs."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import is_sparse
from manifill._types import Floats
from manifill.tables.levels import Codes
from manifill.tables.statistics import Statistics
from manifill.tables.table import Table, read_table

MOST_LEVELS = 32
_LARGEST_FEATURE = 1e15  # its square fits in float32, which trees and networks use


class Features:
    """A standardised, finite float64 view of rows, learnt from the rows of `table` alone.

    Numbers come first, with gaps at the mean; sparse ones are scaled but not centred. Dates,
    durations and decimal objects follow, as numbers. Last, each other column has a 0/1 column for
    each of its `most_levels` commonest levels that occur twice or more, so an identifier has none.
    """

    def __init__(self, table: Table, most_levels: int = MOST_LEVELS) -> None:
        self._encoding, self._roles, self._n_jobs = table.encoding(), table.roles, table.n_jobs
        self._standard = table.statistics
        self._are_scales = [_is_scale(np.asarray(levels)) for levels in table.levels]
        self._scale_standard = Statistics.of(self._scales(table), table.n_jobs)
        self._kept = {
            group: _commonest(codes, most_levels)
            for group, codes in enumerate(table.codes.T)
            if not self._are_scales[group]
        }

    def transform(self, data: Any) -> Any:
        """Take a Table, or a container with the same columns such as a sampler's output."""
        table = data
        if not (isinstance(data, Table) and data.levels is self._encoding.levels):
            container = data.data if isinstance(data, Table) else data
            table = read_table(container, self._roles, self._n_jobs, self._encoding)
        numbers = _finite(self._standard, table.rows().numbers, self._n_jobs)
        if any(self._are_scales):
            scales = _finite(self._scale_standard, self._scales(table), self._n_jobs)
            numbers = np.hstack([numbers, scales])
        groups = []
        for group, kept in self._kept.items():
            places = np.full(len(table.levels[group]) + 1, -1, np.int32)  # the last is for gaps
            places[kept] = np.arange(len(kept))
            groups.append((places[table.codes[:, group]], len(kept)))
        return with_indicators(numbers, groups, 1.0)

    def _scales(self, table: Table) -> Floats:
        scales = np.empty((table.n_rows, sum(self._are_scales)))
        for column, group in enumerate(np.flatnonzero(self._are_scales)):
            amounts = np.append(_amounts(np.asarray(table.levels[group])), np.nan)
            scales[:, column] = amounts[table.codes[:, group]]
        return scales


def with_indicators(
    numbers: Any, groups: Sequence[tuple[Codes, int]], value: float, as_sparse: bool = False
) -> Any:
    """Append a column for each level of each group of (codes, levels). Code -1 sets none."""
    n_rows, n_numbers = numbers.shape
    sizes = [size for _, size in groups]
    if not any(sizes):
        return numbers if n_numbers else np.zeros((n_rows, 1), numbers.dtype)
    firsts = np.cumsum([0, *sizes])
    codes = np.column_stack([codes for codes, _ in groups])
    rows, group = np.nonzero(codes >= 0)
    columns = firsts[group] + codes[rows, group]
    if not (as_sparse or is_sparse(numbers)):
        out = np.zeros((n_rows, n_numbers + firsts[-1]), numbers.dtype)
        out[:, :n_numbers], out[rows, n_numbers + columns] = numbers, value
        return out
    from scipy import sparse

    # 32-bit indices, as scikit-learn refuses others.
    cells = (
        np.full(len(rows), value, numbers.dtype),
        (rows.astype(np.int32), columns.astype(np.int32)),
    )
    flags = sparse.csr_array(cells, (n_rows, firsts[-1]))
    return sparse.hstack([sparse.csr_array(numbers), flags], "csr")


def _is_scale(levels: NDArray[Any]) -> bool:
    """Whether levels are times or decimals, which have an order and distances."""
    if levels.dtype != object:
        return levels.dtype.kind in "mM"
    return len(levels) > 0 and all(
        isinstance(level, date | timedelta | Decimal) for level in levels
    )


def _amounts(levels: NDArray[Any]) -> Floats:
    if levels.dtype == object:
        return np.array([_amount(level) for level in levels], np.float64)
    spans = levels - np.datetime64(0, "s") if levels.dtype.kind == "M" else levels
    return np.asarray(spans / np.timedelta64(1, "s"))


def _amount(level: Any) -> float:
    if isinstance(level, datetime):
        level -= datetime(1970, 1, 1, tzinfo=level.tzinfo and UTC)
    elif isinstance(level, date):
        level -= date(1970, 1, 1)
    if isinstance(level, timedelta):
        return level.total_seconds()
    return float(level) if isinstance(level, Decimal) and level.is_finite() else np.nan


def _commonest(codes: Codes, most: int) -> NDArray[np.intp]:
    """Ties go to the level that appears first, so the answer ignores how levels are numbered."""
    found, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    ranked = np.lexsort([firsts, -counts])[:most]
    return np.asarray(found[ranked[counts[ranked] > 1]], np.intp)


def _finite(standard: Statistics, numbers: Any, n_jobs: int | None) -> Any:
    if is_sparse(numbers):
        with np.errstate(over="ignore"):
            scaled = standard.standardized(numbers.astype(np.float64, copy=False))
        scaled.data.clip(-_LARGEST_FEATURE, _LARGEST_FEATURE, out=scaled.data)
        scaled.data[np.isnan(scaled.data)] = 0
        return scaled
    origin = np.where(standard.count, standard.mean, np.nan)  # An empty column stays all gaps.
    return _core.standardised(numbers, origin, standard.scale, n_jobs, _LARGEST_FEATURE)

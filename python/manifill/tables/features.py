"""Turns any table into the matrix that a classifier or a plot needs."""

import math
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import is_sparse
from manifill._stored import record
from manifill._types import Floats, Indices
from manifill.tables.encoding import Encoding
from manifill.tables.levels import Codes
from manifill.tables.roles import Roles
from manifill.tables.statistics import Statistics, rescaled
from manifill.tables.table import Rows, Table, read_table

MOST_LEVELS = 32
_LARGEST_FEATURE = 1e15  # its square fits in float32, which trees and networks use


@record("features")
class Features:
    """A standardised, finite float64 view of rows, learnt from the rows of `table` alone.

    Numbers come first, with gaps at the mean; sparse ones are scaled but not centred. Dates,
    durations and decimal objects follow, as numbers. Last, each other column has a 0/1 column for
    each of its `most_levels` commonest levels, or for all if that is None. A level that occurs
    only once, such as an identifier, has none and is not kept. `sparse` makes the result CSR.
    """

    def __init__(
        self, table: Table, most_levels: int | None = MOST_LEVELS, sparse: bool = False
    ) -> None:
        columns, self._sparse, self._n_jobs = table.columns, sparse, table.n_jobs
        self._storages, self._origins = table.encoding().storages, columns.origins
        self._width, self._groups = len(columns.names), list(map(list, columns.categorical))
        # By categorical group: "time" or "amount" if it is read as a number, or else None.
        self.scales = [_scale_of(np.asarray(levels)) for levels in table.levels]
        # For the other groups, the levels that occur twice or more, the commonest first.
        self.levels: list[Any] = [
            None if scale else np.asarray(levels)[repeated_levels(codes)]
            for scale, levels, codes in zip(self.scales, table.levels, table.codes.T, strict=True)
        ]
        self.n_flags = [0 if of is None else len(of[:most_levels]) for of in self.levels]
        self._number_units = _units(table.statistics)
        self._is_centred = not columns.sparse
        if columns.sparse:
            self._number_units[0][:] = 0
        self._amount_units = _units(Statistics.of(self.amounts(table), table.n_jobs))

    def read(self, data: Any) -> Table:
        """Take a Table, or a container with the same columns such as a sampler's output.

        A code is a place in `levels`. Unknown levels come after those, and a gap is -1.
        """
        if isinstance(data, Table):
            columns = data.columns
            if (columns.categorical, columns.origins) == (self._groups, self._origins):
                return data.recoded(self.levels)
            data = data.data
        singles = [group[0] for group in self._groups if len(group) == 1]
        roles = Roles(singles, [group for group in self._groups if len(group) > 1])
        ranges = {at: (origin, origin) for at, origin in self._origins.items()}
        encoding = Encoding(range(self._width), False, self._storages, self.levels, ranges)
        return read_table(data, roles, self._n_jobs, encoding)

    def amounts(self, table: Table, rows: Rows | None = None) -> Floats:
        """A column for each group that has a scale, in seconds if it holds times; NaN for gaps."""
        groups = [group for group, scale in enumerate(self.scales) if scale]
        codes = (table if rows is None else rows).codes
        amounts = np.full((len(codes), len(groups)), np.nan)
        for column, group in enumerate(groups):
            is_present = codes[:, group] >= 0
            found, places = np.unique(codes[is_present, group], return_inverse=True)
            amounts[is_present, column] = _amounts(np.asarray(table.levels[group])[found])[places]
        return amounts

    def transform(self, data: Any) -> Any:
        """Take what `read` takes."""
        table = self.read(data)
        return self.of_rows(table, table.rows())

    def of_rows(self, table: Table, rows: Rows) -> Any:
        """For some rows of a table that `read` gave."""
        numbers = rows.numbers
        numbers = numbers.toarray() if self._is_centred and is_sparse(numbers) else numbers
        numbers = standardised(numbers, *self._number_units, self._n_jobs)
        if any(self.scales):
            amounts = standardised(self.amounts(table, rows), *self._amount_units, self._n_jobs)
            numbers = np.hstack([numbers, amounts])
        groups = [
            (np.where(codes < count, codes, -1), count)
            for codes, count in zip(rows.codes.T, self.n_flags, strict=True)
            if count
        ]
        return with_indicators(numbers, groups, 1.0, self._sparse)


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


def _scale_of(levels: NDArray[Any]) -> str | None:
    """Times, durations and decimals have an order and distances."""
    if levels.dtype != object:
        return {"M": "time", "m": "amount"}.get(levels.dtype.kind)
    if len(levels) and all(
        isinstance(level, date | time | timedelta | Decimal) for level in levels
    ):
        return "time" if isinstance(levels[0], date) else "amount"
    return None


def _amounts(levels: NDArray[Any]) -> Floats:
    if levels.dtype.kind not in "mM":
        return np.array([_amount(level) for level in levels.tolist()], np.float64)
    spans = levels - np.datetime64(0, "s") if levels.dtype.kind == "M" else levels
    return np.asarray(spans / np.timedelta64(1, "s"))


def _amount(level: Any) -> float:
    if isinstance(level, datetime):
        level -= datetime(1970, 1, 1, tzinfo=level.tzinfo and UTC)
    elif isinstance(level, date):
        level -= date(1970, 1, 1)
    elif isinstance(level, time):
        level = datetime.combine(date.min, level, None) - datetime.min
    if isinstance(level, timedelta):
        return level.total_seconds()
    if not isinstance(level, Decimal | int | float):
        raise ValueError(f"A column that held dates, durations or decimals now has {level!r}.")
    return float(level) if math.isfinite(level) else np.nan


def repeated_levels(codes: Codes) -> Indices:
    """Ties go to the level that appears first, so the answer ignores how levels are numbered."""
    found, firsts, counts = np.unique(codes[codes >= 0], return_index=True, return_counts=True)
    ranked = np.lexsort([firsts, -counts])
    return np.asarray(found[ranked[counts[ranked] > 1]], np.int64)


def _units(statistics: Statistics) -> tuple[Floats, Floats]:
    """Each column's origin and scale. An empty one stays all gaps."""
    return np.where(statistics.count, statistics.mean, np.nan), statistics.scale


def standardised(numbers: Any, origin: Floats, scale: Floats, n_jobs: int | None) -> Any:
    if not is_sparse(numbers):
        return _core.standardised(numbers, origin, scale, n_jobs, _LARGEST_FEATURE)
    with np.errstate(over="ignore"):
        scaled = rescaled(numbers.astype(np.float64, copy=False), np.zeros_like(scale), scale)
    scaled.data.clip(-_LARGEST_FEATURE, _LARGEST_FEATURE, out=scaled.data)
    return scaled

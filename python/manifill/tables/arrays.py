"""NumPy arrays of one numeric dtype."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import check_finite
from manifill._types import Indices
from manifill.tables.numbers import NumberFormat
from manifill.tables.roles import Roles, one_hot_codes
from manifill.tables.table import Columns, NewRows, Rows, Table, drawn_blocks


class ArrayTable(Table):
    def __init__(
        self,
        values: NDArray[Any],
        roles: Roles,
        n_jobs: int | None,
        names: Sequence[Any] | None = None,
    ) -> None:
        self.data, self.n_rows, self.n_jobs = values, len(values), n_jobs
        names = range(values.shape[1]) if names is None else names
        groups = roles.declared(names)
        numeric: Sequence[int] = range(len(names))
        self._codes = np.empty((self.n_rows, len(groups)), np.int32)
        for code_column, group in enumerate(groups):
            self._codes[:, code_column] = _codes_of(values[:, group], [names[at] for at in group])
        if groups:
            numeric = sorted(set(numeric).difference(*groups))
            values = values[:, numeric]
        self._format = form = NumberFormat.of(values)
        limits = None if form.limits is None else form.limits.astype(form.float_dtype)
        self.columns = Columns(names, numeric, groups, form.float_dtype, limits)
        self.has_missing = values.dtype.kind == "f" and check_finite(
            _scannable(values, form),
            "X",
            [names[at] for at in numeric] if groups else names,
            allow_missing=True,
            n_jobs=n_jobs,
        )

    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        values = _rows_of(self.data, positions)
        if self.columns.categorical:
            values = values[:, self.columns.numeric]
        return Rows(self._format.to_floats(values), _rows_of(self._codes, positions))

    def take(self, positions: Indices) -> Self:
        taken = copy(self)
        vars(taken).pop("statistics", None)
        taken.data, taken._codes = _rows_of(self.data, positions), _rows_of(self._codes, positions)
        taken.n_rows = len(positions)
        return taken

    def grown(self, parts: Sequence[NewRows]) -> Any:
        out = self._allocate(self.n_rows + sum(map(len, parts)))
        if self.data.flags.c_contiguous:
            _core.copy_bytes(self.data, out[: self.n_rows], self.n_jobs)
        else:
            out[: self.n_rows] = self.data
        self._fill(parts, out[self.n_rows :])
        return out

    def new_rows(self, parts: Sequence[NewRows], order: Indices | None = None) -> Any:
        out = self._allocate(sum(map(len, parts)))
        self._fill(parts, out)
        return out if order is None else out.take(order, axis=0)

    def bytes_per_row(self) -> float:
        return float(self.data.shape[1] * self.data.itemsize)

    def _allocate(self, n_rows: int) -> NDArray[Any]:
        return np.empty((n_rows, self.data.shape[1]), self.data.dtype)

    def _fill(self, parts: Sequence[NewRows], out: NDArray[Any]) -> None:
        for part in parts:
            run, out = out[: len(part)], out[len(part) :]
            if self.columns.categorical:
                self._fill_mixed(part, run)
            elif run.dtype == self.columns.dtype:
                part.write(0, run)
            else:
                for block, numbers in drawn_blocks(part, self.columns):
                    self._format.store(numbers, run[block])

    def _fill_mixed(self, part: NewRows, out: NDArray[Any]) -> None:
        for block, numbers in drawn_blocks(part, self.columns):
            stored = np.empty(numbers.shape, out.dtype)
            self._format.store(numbers, stored)
            out[block, self.columns.numeric] = stored
        for group, donors in zip(self.columns.categorical, part.donors().T, strict=True):
            for column in group:
                out[:, column] = self.data[donors, column]


def _rows_of(values: NDArray[Any], positions: Indices | slice) -> NDArray[Any]:
    # take is several times faster than indexing, but first copies an array that is not row-major.
    if isinstance(positions, slice) or not values.flags.c_contiguous:
        return values[positions]
    return values.take(positions, axis=0)


def _scannable(values: NDArray[Any], form: NumberFormat) -> NDArray[Any]:
    flags = values.flags
    if values.dtype == form.float_dtype and flags.aligned and flags.forc:
        return values
    return form.to_floats(values)


def _codes_of(values: NDArray[Any], names: Sequence[Any]) -> NDArray[np.int32]:
    if len(names) > 1:
        return one_hot_codes(values, names)
    column = values[:, 0]
    codes = np.unique(column, return_inverse=True)[1]
    return np.where(column == column, codes, -1).astype(np.int32)

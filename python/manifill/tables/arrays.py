"""Plain matrices of float32 or float64, which are read and written with no conversion."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from manifill import _core
from manifill._copying import copy_rows
from manifill._types import Floats, Indices
from manifill.tables.blocks import gather, rows_of
from manifill.tables.encoding import Encoding
from manifill.tables.roles import Roles
from manifill.tables.table import Columns, NewRows, Rows, Table


class ArrayTable(Table):
    _room: Floats | None = None  # the output of `grown`, begun by `check`

    def __init__(
        self, values: Floats, roles: Roles, n_jobs: int | None, encoding: Encoding | None
    ) -> None:
        self.data, self.n_rows, self.roles, self.n_jobs = values, len(values), roles, n_jobs
        names = range(values.shape[1])
        self.columns = Columns(names, names, [], values.dtype, None)
        self._keep_codes([], None)
        self.has_missing = encoding is not None and encoding.has_missing

    def check(self, n_new: int | None = None) -> None:
        if n_new is None:
            self._note(_core.scan_blocks([self.data], self.n_jobs))
        else:
            self._room = self._empty(self.n_rows + n_new)
            self._note(_core.copy_and_scan([self.data], [self._room[: self.n_rows]], self.n_jobs))

    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        values = self.data
        if values.flags.c_contiguous and values.flags.aligned:
            numbers = rows_of(values, positions)
        else:
            numbers = gather([values], positions, values.shape, values.dtype, self.n_jobs)
        return Rows(numbers, np.empty((len(numbers), 0), np.int32))

    def take(self, positions: Indices) -> Self:
        return self._taken(positions, data=self.rows(positions).numbers)

    def grown(self, parts: Sequence[NewRows]) -> Any:
        out, self._room = self._room, None
        if out is None:
            out = self._empty(self.n_rows + sum(map(len, parts)))
            copy_rows(self.data, out[: self.n_rows], self.n_jobs)
        return _filled(out, self.n_rows, parts)

    def new_rows(self, parts: Sequence[NewRows], order: Indices | None = None) -> Any:
        out = _filled(self._empty(sum(map(len, parts))), 0, parts)
        return out if order is None else out.take(order, axis=0)

    def bytes_per_row(self) -> float:
        return float(self.data.shape[1] * self.data.itemsize)

    def _empty(self, n_rows: int) -> Floats:
        return np.empty((n_rows, self.data.shape[1]), self.data.dtype)


def _filled(out: Floats, first: int, parts: Sequence[NewRows]) -> Floats:
    for part in parts:
        stop = first + len(part)
        part.write(0, [out[first:stop]])
        first = stop
    return out

"""Plain matrices of float32 or float64, which are read and written with no conversion."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from manifill._types import Floats, Indices
from manifill.tables.blocks import copy_rows, gather, rows_of
from manifill.tables.encoding import Encoding
from manifill.tables.roles import Roles
from manifill.tables.table import Columns, NewRows, Rows, Table


class ArrayTable(Table):
    def __init__(
        self, values: Floats, roles: Roles, n_jobs: int | None, encoding: Encoding | None
    ) -> None:
        self.data, self.n_rows, self.roles, self.n_jobs = values, len(values), roles, n_jobs
        names = range(values.shape[1])
        self.columns = Columns(names, names, [], values.dtype, None)
        self._keep_codes([], None)
        self._scan([values], encoding)

    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        values = self.data
        if values.flags.c_contiguous and values.flags.aligned:
            numbers = rows_of(values, positions)
        else:
            numbers = gather([values], positions, values.shape, values.dtype, self.n_jobs)
        return Rows(numbers, np.empty((len(numbers), 0), np.int32))

    def take(self, positions: Indices) -> Self:
        return self._taken(self.rows(positions).numbers, positions)

    def grown(self, parts: Sequence[NewRows]) -> Any:
        out = self._with_new_rows(self.n_rows, parts)
        copy_rows(self.data, out[: self.n_rows], self.n_jobs)
        return out

    def new_rows(self, parts: Sequence[NewRows], order: Indices | None = None) -> Any:
        out = self._with_new_rows(0, parts)
        return out if order is None else out.take(order, axis=0)

    def bytes_per_row(self) -> float:
        return float(self.data.shape[1] * self.data.itemsize)

    def _with_new_rows(self, first: int, parts: Sequence[NewRows]) -> Floats:
        out = np.empty((first + sum(map(len, parts)), self.data.shape[1]), self.data.dtype)
        for part in parts:
            part.write(0, out[first : first + len(part)])
            first += len(part)
        return out

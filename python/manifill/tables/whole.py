"""Tables whose rows are only ever copied, so that nothing in them is converted or checked."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from manifill._checks import is_sparse
from manifill._copying import NATIVE
from manifill._types import Indices
from manifill.tables import containers
from manifill.tables.blocks import gather
from manifill.tables.levels import opaque
from manifill.tables.roles import Roles
from manifill.tables.table import Columns, NewRows, Rows, Table, donors_of

_BYTES_PER_CELL = 8  # a guess, for containers that have no one dtype
_BYTES_PER_STORED_CELL = 12


class WholeRowTable(Table):
    """All columns form one categorical group, whose codes are 0."""

    def __init__(
        self, data: Any, names: Sequence[Any], n_rows: int, roles: Roles, n_jobs: int | None
    ) -> None:
        self.data, self.n_rows, self.roles, self.n_jobs = data, n_rows, roles, n_jobs
        self.columns = Columns(names, [], [range(len(names))], np.dtype(np.float32), None)
        self.has_missing = False
        self._keep_codes([opaque(n_rows)], None)
        if is_sparse(data):
            self._bytes_per_row = _BYTES_PER_STORED_CELL * data.nnz / max(1, n_rows)
        else:
            cell = data.itemsize if isinstance(data, np.ndarray) else _BYTES_PER_CELL
            self._bytes_per_row = cell * (1 if getattr(data, "ndim", 2) == 1 else len(names))

    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        codes = self.codes[positions]
        return Rows(np.empty((len(codes), 0), self.columns.dtype), codes)

    def take(self, positions: Indices) -> Self:
        return self._taken(positions, data=containers.take(self.data, positions))

    def grown(self, parts: Sequence[NewRows]) -> Any:
        sources = np.concatenate([np.arange(self.n_rows), donors_of(parts, 1)[:, 0]])
        return self._indexed(self._repeated(sources))

    def new_rows(self, parts: Sequence[NewRows], order: Indices | None = None) -> Any:
        sources = donors_of(parts, 1)[:, 0]
        return self._repeated(sources if order is None else sources[order])

    def bytes_per_row(self) -> float:
        return float(self._bytes_per_row)

    def _repeated(self, sources: Indices) -> Any:
        data = self.data
        if type(data) is np.ndarray and data.ndim == 2 and data.dtype in NATIVE:
            return gather([data], sources, data.shape, data.dtype, self.n_jobs)
        return containers.repeat(data, sources)

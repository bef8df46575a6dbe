"""Tables whose rows are only ever copied, so that nothing in them is converted or checked."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manifill._checks import NATIVE, copy_rows, is_sparse
from manifill._types import Indices
from manifill.tables import containers
from manifill.tables.columns import Columns
from manifill.tables.containers import Output
from manifill.tables.levels import opaque
from manifill.tables.roles import Roles
from manifill.tables.table import Rows, Table

_BYTES_PER_CELL = 8  # a guess, for containers that have no one dtype
_BYTES_PER_STORED_CELL = 12


class WholeRowTable(Table):
    """All columns form one categorical group, whose codes are 0."""

    def __init__(
        self, data: Any, names: Sequence[Any], n_rows: int, roles: Roles, n_jobs: int | None
    ) -> None:
        self.data, self.n_rows, self.roles, self.n_jobs = data, n_rows, roles, n_jobs
        if is_sparse(data):
            row_bytes = _BYTES_PER_STORED_CELL * data.nnz / max(1, n_rows)
        else:
            row_bytes = (
                data[:1].nbytes if isinstance(data, np.ndarray) else _BYTES_PER_CELL * len(names)
            )
        group, dtype = range(len(names)), np.dtype(np.float32)
        self.columns = Columns(names, [], [group], dtype, None, row_bytes, whole_rows=True)
        self._set_codes([opaque(n_rows)], None)

    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        codes = self.codes[positions]
        return Rows(np.empty((len(codes), 0), self.columns.dtype), codes)

    def allocate(self, kept: Indices | None, n_new: int) -> Output:
        return CopiedRows(self.data, self.columns, kept, n_new, self.n_jobs)


class CopiedRows(Output):
    def _assembled(self) -> Any:
        data, sources = self.data, self._after_kept(self._donors()[:, 0])
        if not (type(data) is np.ndarray and data.ndim == 2 and data.dtype in NATIVE):
            return containers.repeat(data, sources)
        out = np.empty((len(sources), data.shape[1]), data.dtype)
        copy_rows([data], [out], self.n_jobs, sources)
        return out

"""Sparse tables. Nothing here is ever as large as rows times columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from manifill._checks import check_stored_cells, copy_rows
from manifill._types import Indices
from manifill.tables import containers
from manifill.tables.columns import Columns, NewRows
from manifill.tables.containers import Output
from manifill.tables.encoding import Encoding
from manifill.tables.levels import Coded, encode
from manifill.tables.roles import Roles, not_one_hot
from manifill.tables.table import Rows, Table, float_dtype, limits_of

_BYTES_PER_INDEX = 4


class SparseTable(Table):
    def __init__(
        self,
        data: Any,
        names: Sequence[Any],
        roles: Roles,
        n_jobs: int | None,
        encoding: Encoding | None,
    ) -> None:
        self.n_rows, self.roles, self.n_jobs = data.shape[0], roles, n_jobs
        self._hold(data)
        matrix = self._matrix
        check_stored_cells(matrix, "X", names)
        groups = sorted(roles.declared(names))
        numeric: Sequence[int] = range(len(names))
        if groups:
            numeric = np.delete(np.arange(len(names)), np.concatenate(groups)).tolist()
        dtype, limits = float_dtype([matrix.dtype]), None
        if matrix.dtype != dtype:
            bounds = np.array(limits_of(matrix.dtype), dtype)
            limits = np.broadcast_to(bounds[:, None], (3, len(numeric)))
        # A new row may store the columns of both its parents.
        stored = 2 * matrix.nnz / max(1, self.n_rows)
        row_bytes = stored * (matrix.dtype.itemsize + _BYTES_PER_INDEX)
        self.columns = Columns(names, numeric, groups, dtype, limits, row_bytes, sparse=True)
        by_column = matrix.tocsc() if groups else None
        self._set_codes(
            [_coded(by_column, group, names) for group in groups],
            encoding.levels if encoding else None,
        )

    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        is_all = isinstance(positions, slice) and positions == slice(None)
        numbers = self._matrix if is_all else self._matrix[positions]
        if self.columns.categorical:
            numbers = numbers[:, self.columns.numeric].sorted_indices()
        return Rows(numbers.astype(self.columns.dtype, copy=False), self.codes[positions])

    def allocate(self, kept: Indices | None, n_new: int) -> Output:
        return SparseOutput(self.data, self._matrix, self.columns, kept, n_new, self.n_jobs)

    def _hold(self, data: Any) -> None:
        self.data, self._matrix = data, sparse_rows(data)


class SparseOutput(Output):
    """Each batch is drawn as a matrix of its own, as its size is not known beforehand."""

    def __init__(self, data: Any, matrix: Any, *request: Any) -> None:
        super().__init__(data, *request)
        self._matrix = matrix
        self._parts = [matrix if self.kept is None else matrix[self.kept]]

    def draw(self, batch: NewRows) -> None:
        self._parts.append(
            self._with_categories(batch) if self.columns.categorical else batch.sparse()
        )

    def _assembled(self) -> Any:
        return containers.library_of(self.data).sparse_like(self.data, self._stacked(self._parts))

    def _with_categories(self, batch: NewRows) -> Any:
        groups, numeric, donors = self.columns.categorical, self.columns.numeric, batch.donors().T
        by_column = self._matrix.tocsc()
        sides = [
            by_column[:, group].tocsr()[rows] for group, rows in zip(groups, donors, strict=True)
        ]
        numbers = batch.sparse().astype(self._matrix.dtype)
        joined = sparse.hstack([numbers, *sides], "csr", self._matrix.dtype)
        columns = np.concatenate([np.array(numeric, np.int64), *groups])[joined.indices]
        return sparse.csr_array(
            (joined.data, columns, joined.indptr), joined.shape
        ).sorted_indices()

    def _stacked(self, matrices: list[Any]) -> Any:
        """As scipy's vstack, but in one pass, and keeping the input's value and index types."""
        ends = np.cumsum([0, *(matrix.nnz for matrix in matrices)])
        shape = sum(matrix.shape[0] for matrix in matrices), self._matrix.shape[1]
        index_dtype = self._matrix.indices.dtype if max(ends[-1], *shape) < 2**31 else np.int64

        values, columns = np.empty(ends[-1], self._matrix.dtype), np.empty(ends[-1], index_dtype)
        starts = [np.zeros(1, np.int64)]
        for matrix, first, last in zip(matrices, ends, ends[1:], strict=False):
            copy_rows([matrix.data], [values[first:last]], self.n_jobs)
            copy_rows([matrix.indices], [columns[first:last]], self.n_jobs)
            starts.append(matrix.indptr[1:] + first)
        return sparse.csr_array((values, columns, np.concatenate(starts, dtype=index_dtype)), shape)


def sparse_rows(data: Any) -> Any:
    return containers.library_of(data).sparse_rows(data)


def _coded(by_column: Any, group: list[int], names: Sequence[Any]) -> Coded:
    if len(group) == 1:
        return encode(by_column[:, group].toarray()[:, 0])
    flags = by_column[:, group].tocsr()
    wrong = (np.diff(flags.indptr) != 1) | (flags.sum(axis=1) != 1)
    if wrong.any():
        row = int(wrong.argmax())
        raise not_one_hot([names[at] for at in group], row, flags[[row]].toarray()[0])
    return flags.indices.astype(np.int32), np.arange(len(group))

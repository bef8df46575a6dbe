"""Picks the kind of table for a user's container."""

from typing import Any

import numpy as np

from manifill._checks import check_shape, is_sparse
from manifill.tables import containers
from manifill.tables.arrays import ArrayTable
from manifill.tables.encoding import Encoding
from manifill.tables.mixed import MixedTable
from manifill.tables.roles import Roles
from manifill.tables.table import Table
from manifill.tables.whole import WholeRowTable

_FLOATS = np.dtype(np.float64), np.dtype(np.float32)


def read_table(
    X: Any, roles: Roles | None = None, n_jobs: int | None = None, encoding: Encoding | None = None
) -> Table:
    """With an `encoding`, X is read as more rows of that table, and may have none."""
    table = open_table(X, roles, n_jobs, encoding)
    table.check()
    return table


def open_table(X: Any, roles: Roles | None, n_jobs: int | None, encoding: Encoding | None) -> Table:
    """As `read_table`, but the table's `check` is left to the caller."""
    roles = roles or Roles()
    if type(X) in (np.ndarray, np.memmap) and X.dtype in _FLOATS and roles.are_default():
        _check(X.shape, encoding)
        return ArrayTable(np.asarray(X), roles, n_jobs, encoding)
    if is_sparse(X):
        _check(X.shape, encoding)
        if roles.whole_rows:
            return WholeRowTable(X, range(X.shape[1]), X.shape[0], roles, n_jobs)
        return _read_sparse(X, range(X.shape[1]), roles, n_jobs, encoding)
    frame = containers.frame_of(X)
    _check((frame.n_rows, len(frame.names)), encoding)
    if roles.whole_rows:
        return WholeRowTable(frame.data, frame.names, frame.n_rows, roles, n_jobs)
    if frame.is_sparse():
        return _read_sparse(X, frame.names, roles, n_jobs, encoding)
    return MixedTable(frame, roles, n_jobs, encoding)


def _read_sparse(*arguments: Any) -> Table:
    from manifill.tables.sparse import SparseTable  # scipy.sparse is slow to import

    return SparseTable(*arguments)


def _check(shape: tuple[int, ...], encoding: Encoding | None) -> None:
    if encoding is None or len(shape) != 2:
        check_shape(shape, "X")
    elif shape[1] != len(encoding.names):
        raise ValueError(f"X has {shape[1]} columns, but {len(encoding.names)} are expected.")

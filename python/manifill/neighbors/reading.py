"""Checks the rows that a user gives to a public search."""

from typing import Any

import numpy as np

from manifill._checks import (
    as_float_matrix,
    canonical_rows,
    check_shape,
    check_stored_cells,
    is_sparse,
)


def read_rows(X: Any, name: str, n_jobs: int | None, like: Any = None) -> Any:
    """Finite rows as an Index takes them: sparse if `like` is, or without it, if X is."""
    if not is_sparse(X):
        X = as_float_matrix(X, name, n_jobs=n_jobs)
        return _canonical(X, name) if is_sparse(like) else X
    X = _canonical(X, name)
    return X if like is None or is_sparse(like) else X.toarray()


def _canonical(X: Any, name: str) -> Any:
    check_shape(X.shape, name)
    rows = canonical_rows(X)
    check_stored_cells(rows, name, range(rows.shape[1]))
    return rows.astype(np.float64)


def check_enough_rows(k: int, name: str, n_rows: int, leaves_own_out: bool) -> None:
    if leaves_own_out and k >= n_rows:
        raise ValueError(f"{name} is {k}, but each row of X has only {n_rows - 1} other rows.")
    if k > n_rows:
        raise ValueError(f"{name} is {k}, but X has only {n_rows} rows.")

"""Exact nearest neighbours."""

import numpy as np
from numpy.typing import ArrayLike

from manifill import _core
from manifill._checks import as_float_matrix, check_integer, check_jobs, check_memory
from manifill._types import Floats, Indices

# The output, and the lists that a search keeps while it runs.
_BYTES_PER_NEIGHBOR = 32


def knn(
    X: ArrayLike, k: int, queries: ArrayLike | None = None, n_jobs: int | None = None
) -> tuple[Floats, Indices]:
    """Find each query's k nearest rows of X, exactly, by Euclidean distance.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        The rows to search: dense, finite numbers.
    k : int
        The number of neighbours.
    queries : array-like of shape (n_queries, n_columns), optional
        Without queries, each row of X gets its k nearest other rows.
    n_jobs : int, optional
        The number of threads. The default, like -1, is OpenMP's current limit.

    Returns
    -------
    distances : float64 array of shape (n_queries, k)
        Nearest first, computed directly in float64 whatever the input's type.
    indices : int64 array of shape (n_queries, k)
        Positions in X. Of rows at the same distance, the lower index comes first.

    Examples
    --------
    >>> from manifill import knn
    >>> distances, indices = knn([[0, 0], [3, 4], [3, 5]], k=1)
    >>> distances.ravel(), indices.ravel()
    (array([5., 1., 1.]), array([1, 2, 1]))
    >>> knn([[0, 0], [3, 4], [3, 5]], k=2, queries=[[3, 9]])
    (array([[4., 5.]]), array([[2, 1]]))
    """
    k, n_jobs = check_integer(k, "k"), check_jobs(n_jobs)
    rows = as_float_matrix(X, "X", n_jobs=n_jobs)
    if queries is None:
        if k >= len(rows):
            raise ValueError(f"k is {k}, but each row of X has only {len(rows) - 1} other rows.")
        return search(rows, k, None, n_jobs)
    asked = as_float_matrix(queries, "queries", n_jobs=n_jobs)
    if asked.shape[1] != rows.shape[1]:
        raise ValueError(f"queries has {asked.shape[1]} columns, but X has {rows.shape[1]}.")
    if k > len(rows):
        raise ValueError(f"k is {k}, but X has only {len(rows)} rows.")
    dtype = np.promote_types(rows.dtype, asked.dtype)
    return search(rows.astype(dtype, copy=False), k, asked.astype(dtype, copy=False), n_jobs)


def search(
    X: Floats, k: int, queries: Floats | None = None, n_jobs: int | None = None
) -> tuple[Floats, Indices]:
    """Do `knn`'s search on finite, row-major matrices that are both float32 or both float64."""
    n_queries = len(X if queries is None else queries)
    check_memory(n_queries * k * _BYTES_PER_NEIGHBOR, f"k={k} for {n_queries} rows")
    return _core.nearest(X, k, queries, n_jobs)

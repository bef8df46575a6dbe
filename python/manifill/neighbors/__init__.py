"""Exact nearest neighbours."""

from typing import Any

from manifill._checks import check_integer, check_jobs
from manifill._types import Floats, Indices
from manifill.neighbors.index import Index
from manifill.neighbors.reading import check_enough_rows, read_rows


def knn(
    X: Any, k: int, queries: Any = None, n_jobs: int | None = None, *, metric: str = "euclidean"
) -> tuple[Floats, Indices]:
    """Find each query's k nearest rows of X, exactly.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_columns)
        The rows to search: finite numbers.
    k : int
        The number of neighbours.
    queries : array-like or sparse matrix of shape (n_queries, n_columns), optional
        Without queries, each row of X gets its k nearest other rows.
    n_jobs : int, optional
        The number of threads. The default, like -1, is OpenMP's current limit.
    metric : {"euclidean", "cosine"}, default "euclidean"
        The cosine distance is 1 less the cosine of the angle between two rows.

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
    rows = read_rows(X, "X", n_jobs)
    asked = None if queries is None else read_rows(queries, "queries", n_jobs, like=rows)
    if asked is not None and asked.shape[1] != rows.shape[1]:
        raise ValueError(f"queries has {asked.shape[1]} columns, but X has {rows.shape[1]}.")
    check_enough_rows(k, "k", rows.shape[0], leaves_own_out=asked is None)
    index = Index(rows, metric=metric, n_jobs=n_jobs, has_gaps=False)
    return index.query_own(k) if asked is None else index.query(asked, k)

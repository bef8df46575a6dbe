"""The exact search, in the shape of scikit-learn's estimators."""

from typing import Any, Literal, Self, overload

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from manifill._checks import check_choice, check_integer, check_jobs, is_sparse
from manifill._estimators import check_columns
from manifill._stored import Stored
from manifill._types import Indices
from manifill.neighbors.index import Found, Index
from manifill.neighbors.reading import check_enough_rows, read_rows

_MODES = ("connectivity", "distance")


class _Neighbors(Stored, BaseEstimator):  # type: ignore[misc]
    n_neighbors: int
    metric: str
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index a copy of X, which is dense or sparse, and finite. y is ignored."""
        check_integer(self.n_neighbors, "n_neighbors")
        n_jobs = check_jobs(self.n_jobs)
        rows = read_rows(X, "X", n_jobs)
        if self.metric == "euclidean" and not is_sparse(rows):
            rows = rows.copy()  # The others are copies already, or are about to be.
        index = Index(rows, metric=self.metric, n_jobs=n_jobs, has_gaps=False)
        index.prepare()
        validate_data(self, X, skip_check_array=True)
        self._index = index
        self.n_samples_fit_, self.n_features_in_ = rows.shape
        return self

    @overload
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: Literal[True] = True
    ) -> Found: ...

    @overload
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, *, return_distance: Literal[False]
    ) -> Indices: ...

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Found | Indices:
        """The distances to each row's nearest fitted rows, and their positions, nearest first.

        Without X, each fitted row gets its nearest other rows.
        """
        if not hasattr(self, "_index"):
            check_is_fitted(self)
        index = self._index
        k = check_integer(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors")
        index.n_jobs = check_jobs(self.n_jobs)
        queries = None if X is None else self._read_queries(X)
        check_enough_rows(k, "n_neighbors", len(index), leaves_own_out=X is None)
        found = index.query_own(k) if X is None else index.query(queries, k)
        return found if return_distance else found[1]

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix of ones, or with `mode="distance"`, of the distances."""
        check_choice(mode, "mode", _MODES)
        distances, found = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(found.size)
        starts = np.arange(0, found.size + 1, found.shape[1])
        return sparse.csr_matrix((values, found.ravel(), starts), (len(found), self.n_samples_fit_))

    def _read_queries(self, X: Any) -> Any:
        queries = read_rows(X, "X", self._index.n_jobs, like=self._index.numbers)
        check_columns(self, X, queries.shape[1])
        return queries

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class NearestNeighbors(_Neighbors):
    """An exact neighbour search that is fitted once and asked many times.

    Parameters
    ----------
    n_neighbors : int, default 5
        How many neighbours a search gives unless it is told otherwise.
    metric : {"euclidean", "cosine"}, default "euclidean"
    n_jobs : int, optional
        The number of threads. The default, like -1, is OpenMP's current limit.

    Examples
    --------
    >>> from manifill import NearestNeighbors
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [3, 5]])
    >>> search.kneighbors([[3, 9]])
    (array([[4., 5.]]), array([[2, 1]]))
    """

    def __init__(
        self, n_neighbors: int = 5, metric: str = "euclidean", n_jobs: int | None = None
    ) -> None:
        self.n_neighbors, self.metric, self.n_jobs = n_neighbors, metric, n_jobs


class KNeighborsTransformer(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    _Neighbors,
):
    """Turns rows into a sparse graph of their neighbours, for `metric="precomputed"` estimators.

    Parameters
    ----------
    n_neighbors : int, default 5
        A fitted row is its own nearest neighbour. As in scikit-learn, a graph of distances
        therefore has one neighbour more.
    mode : {"distance", "connectivity"}, default "distance"
        Whether the graph holds distances or ones.
    metric : {"euclidean", "cosine"}, default "euclidean"
    n_jobs : int, optional
        The number of threads. The default, like -1, is OpenMP's current limit.

    Examples
    --------
    >>> from manifill import KNeighborsTransformer
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [3], [4]]).toarray()
    array([[0., 3., 0.],
           [0., 0., 1.],
           [0., 1., 0.]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        mode: str = "distance",
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.mode, self.metric, self.n_jobs = n_neighbors, mode, metric, n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index a copy of X, which is dense or sparse, and finite. y is ignored."""
        check_choice(self.mode, "mode", _MODES)
        super().fit(X)
        self._n_features_out = self.n_samples_fit_
        return self

    def transform(self, X: Any) -> Any:
        """A CSR matrix with a row for each of X's, and a column for each fitted row."""
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)

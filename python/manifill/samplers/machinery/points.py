"""Rows as points of one matrix, for the estimators that users pass to a sampler."""

from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import normalize

from manifill import _core
from manifill._checks import is_sparse, stack_rows
from manifill._types import Indices
from manifill.kernels import kernel_matrix
from manifill.neighbors.index import Codes, Found, without_own
from manifill.samplers.machinery.population import Distance, Population
from manifill.tables import Rows, Statistics
from manifill.tables.features import with_indicators
from manifill.tables.statistics import rescaled

_FAR_OFFSET = 100  # in deviations
_ORDINARY_UNITS = 1e-12, 1e12
_MOST_DENSE_INDICATORS = 256
_TILE_ROWS = 512
_SQUARED_DISTANCE = _core.Kernel(_core.Shape.squared_distance)


def all_points(population: Population, standardize: bool | None, metric: str | None) -> Any:
    rows = population.rows(np.arange(population.n_rows))
    distance = population.distance(standardize, metric)
    return for_sklearn(points_of(rows, distance, population.statistics))


def for_sklearn(points: Any) -> Any:
    """It takes only 32-bit indices."""
    if is_sparse(points) and max(points.nnz, *points.shape) < 2**31:
        indices, starts = points.indices.astype(np.int32), points.indptr.astype(np.int32)
        return sparse.csr_array((points.data, indices, starts), points.shape)
    return points


def points_of(rows: Rows, distance: Distance, statistics: Statistics) -> Any:
    """Points `distance` apart, without an offset or scale that |x|² + |y|² - 2xy cannot survive.

    Ordinary columns are left alone, so that the estimator speaks of the user's own values.
    """
    if distance.metric == "cosine":
        return _embedded(Rows(distance.scaled(rows.numbers), rows.codes), distance)
    numbers, is_far = rows.numbers, np.abs(statistics.mean) / _FAR_OFFSET > statistics.deviation
    mean = np.zeros(len(is_far)) if is_sparse(numbers) else (distance.standard or statistics).mean
    unit = float(statistics.deviation.max(initial=0))
    if unit == 0 or _ORDINARY_UNITS[0] < unit < _ORDINARY_UNITS[1]:
        unit = 1.0
    if distance.standard is not None:
        numbers = rescaled(numbers, mean, distance.standard.scale)
    elif unit != 1 or is_far.any():
        numbers = rescaled(numbers, np.where(is_far, mean, 0), np.full(len(is_far), unit))
        distance = replace(distance, mismatch=distance.mismatch / unit)
    return _embedded(Rows(numbers, rows.codes), distance)


def mean_distance(points: Any, n_jobs: int | None) -> float:
    """Over all pairs, each measured once, in tiles that stay in the cache."""
    count, total = points.shape[0], 0.0
    tiles = [points[first : first + _TILE_ROWS] for first in range(0, count, _TILE_ROWS)]
    for left, right in combinations_with_replacement(tiles, 2):
        if is_sparse(points):
            distances = euclidean_distances(left, right)
        else:
            squares = kernel_matrix(left, right, _SQUARED_DISTANCE, points.dtype, n_jobs)
            distances = np.sqrt(squares, out=squares)
        total += float(distances.sum()) * (1 if left is right else 2)
    return float(total / (count * (count - 1)))


class FinderIndex:
    """A user's neighbours object, behind the interface of `Index`."""

    def __init__(self, rows: Rows, distance: Distance) -> None:
        self._rows, self._distance = rows, distance

    def __len__(self) -> int:
        return len(self._rows)

    def query(self, numbers: Any, k: int, codes: Codes, *, among: Indices | None = None) -> Found:
        rows = self._rows if among is None else self._rows[among]
        finder = clone(self._distance.finder, safe=False)
        # Indicator columns depend on the levels present, so rows and queries are embedded together.
        both = Rows(stack_rows([rows.numbers, numbers]), np.vstack([rows.codes, codes]))
        keep_gaps = getattr(finder, "metric", None) == "nan_euclidean"
        points = _embedded(both, self._distance, keep_gaps)
        labels = [np.zeros(len(rows))] if hasattr(finder, "predict") else []  # unused by its search
        finder.fit(points[: len(rows)], *labels)
        distances, found = finder.kneighbors(points[len(rows) :], n_neighbors=k)
        found = np.asarray(found, np.int64)
        return np.asarray(distances, np.float64), found if among is None else among[found]

    def query_own(
        self, k: int, positions: Indices | None = None, *, among: Indices | None = None
    ) -> Found:
        own = np.arange(len(self)) if positions is None else positions
        asked, n_rows = self._rows[own], len(self if among is None else among)
        found = self.query(asked.numbers, min(k + 1, n_rows), asked.codes, among=among)
        return found if k == n_rows else without_own(found, own)


def _embedded(rows: Rows, distance: Distance, keep_gaps: bool = False) -> Any:
    """Gaps take their column's mean, and each level a column. CSR if the levels are many."""
    numbers = rows.numbers
    if not (keep_gaps or is_sparse(numbers)) and (gaps := np.isnan(numbers)).any():
        means = Statistics.of(numbers, distance.n_jobs).mean.astype(numbers.dtype)
        numbers = np.where(gaps, means, numbers)
    if distance.metric == "cosine" and numbers.shape[1] and not keep_gaps:
        numbers = normalize(numbers)
    # Levels are numbered as they appear, which does not depend on the container.
    coded = [_core.distinct(column) for column in rows.codes.T]
    # An identifier moves all rows equally far apart.
    groups = [(codes, len(levels)) for codes, levels in coded if len(levels) < len(rows)]
    many = sum(size for _, size in groups) > _MOST_DENSE_INDICATORS
    return with_indicators(numbers, groups, distance.mismatch / np.sqrt(2), as_sparse=many)

"""Nearest neighbours among a table's rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifill._checks import check_memory, is_sparse
from manifill._types import Floats, Indices, Mask
from manifill.neighbors import search
from manifill.tables.features import with_indicators
from manifill.tables.levels import encode
from manifill.tables.search import search_mixed, search_sparse
from manifill.tables.statistics import Statistics
from manifill.tables.table import Rows

_BYTES_PER_NEIGHBOR = 16  # a distance and an index
_MOST_DENSE_INDICATORS = 256


@dataclass
class Metric:
    """Euclidean distance over the numbers present, plus a step for each category that differs.

    A missing category is a level of its own. Rows with no number in common are infinitely far
    apart, except that a query with no numbers at all goes by its categories.
    """

    standard: Statistics | None = None  # standardise the numbers by these
    mismatch: float = 1.0  # how far apart two levels of a categorical column are
    has_missing: bool = False  # whether any of the table's numbers may be NaN
    finder: Any = None  # a user's scikit-learn neighbours object, to search in our place
    n_jobs: int | None = None

    def nearest(self, rows: Rows, k: int, queries: Rows | None = None) -> tuple[Floats, Indices]:
        """As `knn`, for 1 <= k <= the rows available."""
        if self.finder is not None:
            return self._ask_finder(rows, k, queries)
        numbers = self.scaled(rows.numbers)
        asked = None if queries is None else self.scaled(queries.numbers)
        if not (self.has_missing or rows.codes.shape[1] or is_sparse(numbers)):
            return search(numbers, k, asked, self.n_jobs)
        n_queries = len(rows if queries is None else queries)
        check_memory(n_queries * k * _BYTES_PER_NEIGHBOR, f"k={k} for {n_queries} rows")
        find = search_sparse if is_sparse(numbers) else search_mixed
        queries = None if queries is None else Rows(asked, queries.codes)
        return find(Rows(numbers, rows.codes), k, queries, self.mismatch, self.n_jobs)

    def scaled(self, numbers: Any) -> Any:
        return numbers if self.standard is None else self.standard.standardized(numbers)

    def embedded(self, rows: Rows, keep_gaps: bool = False) -> Any:
        """One matrix with this metric's distances, for methods that need points.

        Gaps take their column's mean. It is a CSR array if the rows are sparse or the levels many.
        Its columns depend on the levels among `rows`, so rows to be compared go in one call.
        """
        numbers = self.scaled(rows.numbers)
        if self.has_missing and not keep_gaps:
            means = Statistics.of(numbers, self.n_jobs).mean.astype(numbers.dtype)
            numbers = np.where(np.isnan(numbers), means, numbers)
        coded = [encode(column) for column in rows.codes.T]
        # An identifier moves all rows equally far apart.
        groups = [(codes, len(levels)) for codes, levels in coded if len(levels) < len(rows)]
        many = sum(size for _, size in groups) > _MOST_DENSE_INDICATORS
        return with_indicators(numbers, groups, self.mismatch / np.sqrt(2), as_sparse=many)

    def _ask_finder(self, rows: Rows, k: int, queries: Rows | None) -> tuple[Floats, Indices]:
        from sklearn.base import clone

        finder = clone(self.finder, safe=False)
        keep_gaps = getattr(finder, "metric", None) == "nan_euclidean"
        points = self.embedded(rows if queries is None else _stacked(rows, queries), keep_gaps)
        finder.fit(points[: len(rows)])
        asked, length = (points, k + 1) if queries is None else (points[len(rows) :], k)
        distances, found = finder.kneighbors(asked, n_neighbors=length)
        distances, found = np.asarray(distances, np.float64), np.asarray(found, np.int64)
        if queries is not None:
            return distances, found
        others = not_self(found, np.arange(len(rows)))
        return distances[others].reshape(-1, k), found[others].reshape(-1, k)


def not_self(found: Indices, own: Indices) -> Mask:
    """Marks all but one entry of each list of neighbours: the row that it was made for."""
    others: Mask = found != own[:, None]
    others[:, -1] &= ~others.all(axis=1)  # its duplicates may crowd a row out of its own list
    return others


def _stacked(first: Rows, second: Rows) -> Rows:
    from scipy import sparse

    stack = sparse.vstack if is_sparse(first.numbers) else np.vstack
    return Rows(stack([first.numbers, second.numbers]), np.vstack([first.codes, second.codes]))

"""The index that every search goes through. cpp/search/distance.hpp defines its distance."""

from typing import Any

import numpy as np

from manifill._checks import check_choice, check_memory, is_sparse
from manifill._stored import record
from manifill._types import Floats, Indices, Mask
from manifill.neighbors.rows import Codes, Found, Request, SearchRows

__all__ = ["METRICS", "Codes", "Found", "Index", "without_own"]

METRICS = ("euclidean", "cosine")
# The output, and the lists that a search keeps while it runs.
_BYTES_PER_NEIGHBOR = 32


@record("index")
class Index:
    """Exact nearest neighbours among fixed rows. Of equally near rows, the first wins.

    The numbers are a row-major float32 or float64 matrix, in which NaN is a gap, or a canonical CSR
    matrix. They are not copied, and must not change. Making an index costs nothing: a tree is built
    once the searches so far would have paid for it. Threads may share an index.

    A search may be limited to the rows `among` some ascending positions, and to those `within` a
    distance of each query. A list that comes short ends in infinite distances and positions of -1.
    """

    __slots__ = ("__dict__", "_search_rows")  # which is not stored

    def __init__(
        self,
        numbers: Any,
        codes: Codes | None = None,
        *,
        metric: str = "euclidean",
        mismatch: float = 1.0,
        n_jobs: int | None = None,
        has_gaps: bool | None = None,
    ) -> None:
        self.metric = check_choice(metric, "metric", METRICS)
        self.mismatch, self.n_jobs = mismatch, n_jobs
        self._search_rows = rows = self._read(numbers, codes, has_gaps)
        self.numbers, self.codes = rows.numbers, rows.codes

    def __len__(self) -> int:
        return len(self.codes)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def prepare(self, k: int) -> None:
        """Build now what many small searches would come to need."""
        self._rows.prepare(k, self.n_jobs)

    def query(
        self,
        numbers: Any,
        k: int,
        codes: Codes | None = None,
        *,
        among: Indices | None = None,
        within: Floats | None = None,
        has_gaps: bool | None = None,
    ) -> Found:
        """Distances to, and positions of, the k rows nearest each of some other rows."""
        return self._search(self._read(numbers, codes, has_gaps), None, k, among, within)

    def query_own(
        self,
        k: int,
        positions: Indices | None = None,
        *,
        among: Indices | None = None,
        within: Floats | None = None,
    ) -> Found:
        """The same for the index's own rows, or some of them. None is in its own list."""
        if positions is not None:
            return self._search(self._rows.take(positions), positions, k, among, within)
        if among is not None:
            return self._search(self._rows, np.arange(len(self)), k, among, within)
        return self._search(None, None, k, None, within)

    @property
    def _rows(self) -> SearchRows:
        if not hasattr(self, "_search_rows"):
            self._search_rows = SearchRows(self.numbers, self.codes, self.mismatch, self.n_jobs)
        return self._search_rows

    def _read(self, numbers: Any, codes: Codes | None, has_gaps: bool | None) -> SearchRows:
        if self.metric == "cosine":
            numbers = _directions(numbers, self.n_jobs)
        return SearchRows(numbers, codes, self.mismatch, self.n_jobs, has_gaps)

    def _search(
        self,
        queries: SearchRows | None,
        own: Indices | None,
        k: int,
        among: Indices | None,
        within: Floats | None,
    ) -> Found:
        count = len(self if queries is None else queries)
        check_memory(count * k * _BYTES_PER_NEIGHBOR, f"k={k} for {count} rows")
        if self.metric == "euclidean":
            return self._rows.search(Request(queries, own, k, within, self.n_jobs), among)
        # Between rows of length 1, the cosine distance is half of the squared Euclidean one.
        radii = None if within is None else np.sqrt(2 * within) * (1 + 2**-50)
        distances, found = self._rows.search(Request(queries, own, k, radii, self.n_jobs), among)
        distances *= distances / 2
        if within is not None:
            is_beyond = distances > within[:, None]
            distances[is_beyond], found[is_beyond] = np.inf, -1
        return distances, found


def _directions(numbers: Any, n_jobs: int | None) -> Any:
    """Float64 rows of length 1. A last column puts rows of zeros at right angles to the rest."""
    n_rows, n_columns = numbers.shape
    lengths = np.zeros(n_rows)
    if n_columns:
        origin = (type(numbers) if is_sparse(numbers) else np.zeros)((1, n_columns))
        request = Request(SearchRows(numbers, None, 1.0, n_jobs), None, 1, None, n_jobs)
        lengths = SearchRows(origin, None, 1.0, n_jobs).search(request)[0][:, 0]
    is_zero = lengths == 0
    lengths[is_zero] = 1
    if is_sparse(numbers):
        from scipy import sparse

        values = numbers.data / lengths.repeat(np.diff(numbers.indptr))
        scaled = sparse.csr_array((values, numbers.indices, numbers.indptr), numbers.shape)
        return sparse.hstack([scaled, sparse.csr_array(is_zero[:, None])], "csr")
    directions = np.empty((n_rows, n_columns + 1))
    np.divide(numbers, lengths[:, None], out=directions[:, :-1])
    directions[:, -1] = is_zero
    return directions


def without_own(found: Found, own: Indices) -> Found:
    """Shorten each list by one: by the row that it was made for, or else by its last."""
    distances, positions = found
    others: Mask = positions != own[:, None]
    others[:, -1] &= ~others.all(axis=1)  # its copies may crowd a row out of its own list
    shape = len(own), positions.shape[1] - 1
    return distances[others].reshape(shape), positions[others].reshape(shape)

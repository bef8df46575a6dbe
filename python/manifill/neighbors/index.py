"""The index that every search goes through. cpp/search/distance.hpp defines its distance."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import check_choice, check_finite, check_memory, is_sparse, native_csr
from manifill._stored import record
from manifill._types import Floats, Indices, Mask

METRICS = ("euclidean", "cosine")
# The output, and the lists that a search keeps while it runs.
_BYTES_PER_NEIGHBOR = 32
# Among fewer rows, measuring every copy of a row costs less than finding them.
_FEWEST_ROWS_TO_THIN = 256

Codes = NDArray[np.int32]
Found = tuple[Floats, Indices]


class Request(NamedTuple):
    k: int
    queries: "Index | None" = None  # None: each row is a query, and leaves itself out
    own: Indices | None = None  # for each query, a row that it leaves out, or -1
    radii: Floats | None = None  # for each query, how far away its neighbours may be
    is_rough: bool = False  # any k rows within the radius will do, if they are soon found


@record("index")
class Index:
    """Exact nearest neighbours among fixed rows. Of equally near rows, the first wins.

    The numbers are a row-major float32 or float64 matrix, in which NaN is a gap, or a canonical CSR
    matrix. They are not copied, and must not change. Making an index costs nothing: a tree is built
    once the searches so far would have paid for it. Threads may share an index.

    A search may be limited to the rows `among` some ascending positions. If a query has fewer than
    k neighbours, its list ends in infinite distances and positions of -1.
    """

    __slots__ = ("__dict__", "_copies", "_native", "_thinned")  # made on demand, and not stored
    _copies: float
    _native: _core.SearchRows
    _thinned: tuple[int, "Index", Indices, Indices]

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
        self.numbers = _directions(numbers, n_jobs) if metric == "cosine" else numbers
        self.codes = np.empty((numbers.shape[0], 0), np.int32) if codes is None else codes
        self.mismatch, self.n_jobs, self.has_gaps = mismatch, n_jobs, has_gaps

    def __len__(self) -> int:
        return len(self.codes)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def query(
        self, numbers: Any, k: int, codes: Codes | None = None, *, among: Indices | None = None
    ) -> Found:
        """Distances to, and positions of, the k rows nearest each of some other rows."""
        queries = Index(numbers, codes, metric=self.metric, n_jobs=self.n_jobs)
        return self._in_metric(self.search(Request(k, queries), among))

    def query_own(
        self, k: int, positions: Indices | None = None, *, among: Indices | None = None
    ) -> Found:
        """The same for the index's own rows, or some of them. None is in its own list."""
        if among is None and (positions is None or 3 * len(positions) > len(self)):
            # A search for all rows shares much of its work, and needs no copy of the queries.
            found = self.search(Request(k))
            return self._in_metric(found if positions is None else _taken(found, positions))
        own = np.arange(len(self)) if positions is None else positions
        return self._in_metric(self.search(Request(k, self.take(own), own), among))

    def prepare(self, k: int) -> None:
        """Build now what many small searches would come to need."""
        index = self._thin(k)[0] if self._repeats_matter(k, len(self)) else self
        index.native.prepare(self.n_jobs)

    def take(self, positions: Indices) -> "Index":
        """Some of the rows, in the same order of distances. It gives Euclidean ones."""
        numbers = self.numbers
        return Index(
            numbers[positions] if is_sparse(numbers) else numbers.take(positions, axis=0),
            self.codes.take(positions, axis=0),
            mismatch=self.mismatch,
            n_jobs=self.n_jobs,
            has_gaps=None if self.has_gaps else self.has_gaps,
        )

    def search(self, request: Request, among: Indices | None = None) -> Found:
        """By Euclidean distance between `numbers`, whatever the metric."""
        k, queries, own, radii, is_rough = request
        count = len(self if queries is None else queries)
        check_memory(count * k * _BYTES_PER_NEIGHBOR, f"k={k} for {count} rows")
        if count == 0 or (among is not None and len(among) == 0):
            return np.full((count, k), np.inf), np.full((count, k), -1)
        # Among most of the rows, passing over the others costs less than building anew.
        if among is not None and (2 * len(among) < len(self) or self._repeats_matter(k, count)):
            if own is not None:
                places = among.searchsorted(own)
                own = np.where(among.take(places, mode="clip") == own, places, -1)
            return _renumbered(self.take(among).search(request._replace(own=own)), among)
        if not self._repeats_matter(k, count):
            asked = None if queries is None else queries.native
            return self.native.search(asked, k, own, among, radii, is_rough, None, self.n_jobs)[:2]
        thinned, kept, stand_ins = self._thin(k)
        if queries is None:
            return _taken(_renumbered(thinned.search(request), kept), stand_ins)
        own = None if own is None else np.where(own < 0, -1, stand_ins[own])
        return _renumbered(thinned.search(request._replace(own=own)), kept)

    @property
    def native(self) -> _core.SearchRows:
        if not hasattr(self, "_native"):
            numbers = self.numbers
            if is_sparse(numbers):
                numbers = native_csr(numbers)
            elif self.has_gaps is None:
                self.has_gaps = check_finite(numbers, "X", allow_missing=True, n_jobs=self.n_jobs)
            self._native = _core.SearchRows(numbers, self.codes, bool(self.has_gaps), self.mismatch)
        return self._native

    def _in_metric(self, found: Found) -> Found:
        # Between rows of length 1, the cosine distance is half of the squared Euclidean one.
        return (found[0] ** 2 / 2, found[1]) if self.metric == "cosine" else found

    def _repeats_matter(self, k: int, n_queries: int) -> bool:
        """Without thinning, each query would measure every copy of its nearest row."""
        if not hasattr(self, "_copies"):
            self._copies = self.native.typical_copies() if len(self) > _FEWEST_ROWS_TO_THIN else 0
        is_affordable = hasattr(self, "_thinned") or self._copies * n_queries > 2 * len(self)
        return self._copies > 2 * k + 16 and is_affordable

    def _thin(self, k: int) -> tuple["Index", Indices, Indices]:
        """Each distinct row's first k + 1 copies, and what cpp/search/repeats.hpp says of them."""
        thinned = getattr(self, "_thinned", None)
        if thinned is None or thinned[0] < k:
            kept, stand_ins = self.native.thin(k + 1, self.n_jobs)
            thinned = k, self.take(kept), kept, stand_ins
            thinned[1]._copies = 0
            self._thinned = thinned
        return thinned[1:]


def _taken(found: Found, queries: Indices) -> Found:
    return found[0].take(queries, axis=0), found[1].take(queries, axis=0)


def _renumbered(found: Found, positions: Indices) -> Found:
    return found[0], np.append(positions, -1).take(found[1])


def _directions(numbers: Any, n_jobs: int | None) -> Any:
    """Float64 rows of length 1. A last column puts rows of zeros at right angles to the rest."""
    n_rows, n_columns = numbers.shape
    lengths = np.zeros(n_rows)
    if n_columns:
        origin = (type(numbers) if is_sparse(numbers) else np.zeros)((1, n_columns))
        lengths = Index(origin, n_jobs=n_jobs).query(numbers, 1)[0][:, 0]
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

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
_FEWEST_ROWS_WITH_REPEATS = 256
# Repeats are worth finding if the average row has so many other copies, and each is a query.
_FEWEST_COPIES = 0.25

Codes = NDArray[np.int32]
Found = tuple[Floats, Indices]


class Request(NamedTuple):
    k: int
    queries: "Index | None" = None  # None: each row is a query, and leaves itself out
    own: Indices | None = None  # for each query, a row that it leaves out, or -1
    radii: Floats | None = None  # for each query, how far away its neighbours may be
    is_rough: bool = False  # any k rows within the radius will do, if they are soon found


class Repeats(NamedTuple):
    """As cpp/search/repeats.hpp has them."""

    distinct: "Index"
    firsts: Indices
    places: Indices
    next_copies: Indices


@record("index")
class Index:
    """Exact nearest neighbours among fixed rows. Of equally near rows, the first wins.

    The numbers are a row-major float32 or float64 matrix, in which NaN is a gap, or a canonical CSR
    matrix. They are not copied, and must not change. Making an index costs nothing: a tree is built
    once the searches so far would have paid for it. Threads may share an index.

    A search may be limited to the rows `among` some ascending positions. If a query has fewer than
    k neighbours, its list ends in infinite distances and positions of -1.
    """

    __slots__ = ("__dict__", "_copies", "_native", "_repeats")  # made on demand, and not stored
    _copies: float
    _native: _core.SearchRows
    _repeats: Repeats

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
        return self._in_metric(self.search_own(Request(k), positions, among))

    def search_own(
        self, request: Request, positions: Indices | None, among: Indices | None = None
    ) -> Found:
        """As `search`, with the index's own rows, or some of them, as the queries."""
        if among is None and (positions is None or 3 * len(positions) > len(self)):
            # A search for all rows shares much of its work, and needs no copy of the queries.
            found = self.search(request)
            return found if positions is None else _taken(found, positions)
        own = np.arange(len(self)) if positions is None else positions
        return self.search(request._replace(queries=self.take(own), own=own), among)

    def clearances(self, k: int, others: "Index") -> tuple[Floats, Mask]:
        """For each row, in little time: a distance within which none of the `others` lies, and
        whether k rows are known to. If so, that holds for those k too.

        cpp/search/shelter.hpp has the reasoning.
        """
        if is_sparse(self.numbers):
            return np.full(len(self), -1.0), np.zeros(len(self), bool)
        if repeats := self._find_repeats(len(self)):
            clearances, is_sheltered = repeats.distinct.clearances(k, others)
            return clearances[repeats.places], is_sheltered[repeats.places]
        groups, radii, offsets, centres, reaches = self.native.find_shelters(
            k, others.native, self.n_jobs
        )
        to_others = others.search(Request(1, self.take(centres), radii=reaches))[0][:, 0]
        clearances = (0.999999 * np.minimum(to_others, reaches))[groups]
        clearances -= offsets
        return clearances, radii < clearances

    def prepare(self) -> None:
        """Build now what many small searches would come to need."""
        repeats = self._find_repeats(len(self))
        (repeats.distinct if repeats else self).native.prepare(self.n_jobs)

    def count_repeats(self) -> int:
        """How many rows equal an earlier one."""
        return len(self) - len(self.native.find_repeats(self.n_jobs)[0])

    def take(self, positions: Indices) -> "Index":
        """Some of the rows, in the same order of distances. It gives Euclidean ones."""
        if is_sparse(self.numbers):
            numbers = self.numbers[positions]
        else:
            numbers = np.empty((len(positions), self.numbers.shape[1]), self.numbers.dtype)
            _core.copy_rows([self.numbers], [numbers], positions, self.n_jobs)
        taken = Index(
            numbers,
            self.codes.take(positions, axis=0),
            mismatch=self.mismatch,
            n_jobs=self.n_jobs,
            has_gaps=None if self.has_gaps else self.has_gaps,
        )
        if getattr(self, "_copies", None) == 0:  # so it need not look again
            taken._copies = 0
        return taken

    def search(self, request: Request, among: Indices | None = None) -> Found:
        """By Euclidean distance between `numbers`, whatever the metric."""
        k, queries, own, radii, is_rough = request
        count = len(self if queries is None else queries)
        check_memory(count * k * _BYTES_PER_NEIGHBOR, f"k={k} for {count} rows")
        if count == 0 or (among is not None and len(among) == 0):
            return np.full((count, k), np.inf), np.full((count, k), -1)
        # Among most of the rows, passing over the others costs less than building anew.
        if among is not None and (2 * len(among) < len(self) or self._find_repeats(count)):
            if own is not None:
                places = among.searchsorted(own)
                own = np.where(among.take(places, mode="clip") == own, places, -1)
            return renumbered(self.take(among).search(request._replace(own=own)), among)
        repeats, asked = self._find_repeats(count), None
        if queries is None and repeats:
            return self._search_distinct(repeats, request)
        if queries is not None and len(self) >= _FEWEST_ROWS_WITH_REPEATS:
            asked = queries._find_repeats(count)
        if asked and radii is not None and (radii != radii[asked.firsts][asked.places]).any():
            asked = None
        if repeats or asked:
            return self._query_distinct(repeats, asked, request, among)
        native = None if queries is None else queries.native
        return self.native.search(native, k, own, among, radii, is_rough, None, self.n_jobs)[:2]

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

    def _find_repeats(self, n_queries: int) -> Repeats | None:
        """None unless it pays. A query would measure every copy of its nearest row."""
        if not hasattr(self, "_copies"):
            is_large = len(self) >= _FEWEST_ROWS_WITH_REPEATS
            self._copies = self.native.typical_copies() if is_large else 0
        if not hasattr(self, "_repeats"):
            are_most_asked = 2 * n_queries > len(self) and self._copies > _FEWEST_COPIES
            if not are_most_asked and self._copies * n_queries < 2 * len(self):
                return None
            firsts, places, next_copies = self.native.find_repeats(self.n_jobs)
            distinct = self.take(firsts)
            distinct._copies = 0
            self._repeats = Repeats(distinct, firsts, places, next_copies)
        return self._repeats

    def _query_distinct(
        self, rows: Repeats | None, asked: Repeats | None, request: Request, among: Indices | None
    ) -> Found:
        """If the rows or the queries repeat. A query's copies may leave out different rows."""
        k, queries, own, radii, is_rough = request
        if asked:
            queries, radii = asked.distinct, None if radii is None else radii[asked.firsts]
        request = Request(k + (own is not None), queries, None, radii, is_rough)
        if rows:
            found = renumbered(rows.distinct.search(request), rows.firsts)
        else:
            found = self.search(request, among)
        lists, next_copies = asked.places if asked else None, rows.next_copies if rows else None
        return _core.restore_repeats(*found, k, lists, next_copies, own, self.n_jobs)

    def _search_distinct(self, repeats: Repeats, request: Request) -> Found:
        """For all rows, by way of the distinct ones' search among themselves."""
        distinct, firsts, places, next_copies = repeats
        own = np.arange(len(self))
        if request.radii is not None:
            return self.search(request._replace(queries=self, own=own))
        # A row with k other copies has only ties to look for.
        radii = np.where(np.bincount(places) > request.k, 0, np.inf)
        distances, found = renumbered(distinct.search(request._replace(radii=radii)), firsts)
        lists = np.column_stack([np.zeros(len(firsts)), distances]), np.c_[firsts, found]
        return _core.restore_repeats(*lists, request.k, places, next_copies, own, self.n_jobs)


def _taken(found: Found, queries: Indices) -> Found:
    return found[0].take(queries, axis=0), found[1].take(queries, axis=0)


def renumbered(found: Found, positions: Indices) -> Found:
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


def merged(*lists: Found, k: int) -> Found:
    """The k nearest of the same queries' lists among different rows."""
    distances, positions = map(np.hstack, zip(*lists, strict=True))
    # An empty place comes last, even after a row that is infinitely far away.
    best = np.lexsort([positions, positions < 0, distances])[:, :k]
    return np.take_along_axis(distances, best, 1), np.take_along_axis(positions, best, 1)


def without_own(found: Found, own: Indices) -> Found:
    """Shorten each list by one: by the row that it was made for, or else by its last."""
    # With no repeats given, this is all that is left for that loop to do.
    return _core.restore_repeats(*found, found[1].shape[1] - 1, None, None, own, 1)

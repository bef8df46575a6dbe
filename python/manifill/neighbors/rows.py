"""Hands rows to the native search, less those that a search has no need to see."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import check_finite, is_sparse
from manifill._types import Floats, Indices

Codes = NDArray[np.int32]
Found = tuple[Floats, Indices]

# Among fewer rows, measuring every copy costs less than finding them.
_FEWEST_ROWS_TO_THIN = 256


class Request(NamedTuple):
    queries: "SearchRows | None"  # None: each row is a query, and leaves itself out
    own: Indices | None  # for each query, a row that it leaves out, or -1
    k: int
    radii: Floats | None  # for each query, how far away its neighbours may be
    n_jobs: int | None


class _Thinned(NamedTuple):
    """The first few copies of each distinct row; cpp/search/repeats.hpp says why they suffice."""

    most_copies: int
    rows: "SearchRows"
    kept: Indices  # their positions
    stand_ins: Indices  # for every row, the place in `rows` of itself or its last copy


class SearchRows:
    def __init__(
        self,
        numbers: Any,
        codes: Codes | None,
        mismatch: float,
        n_jobs: int | None,
        has_gaps: bool | None = None,
    ) -> None:
        self.numbers, self.mismatch, self.n_jobs = numbers, mismatch, n_jobs
        self.codes = np.empty((numbers.shape[0], 0), np.int32) if codes is None else codes
        self.has_gaps = False if is_sparse(numbers) else has_gaps
        self._native: _core.SearchRows | None = None
        self._copies: float | None = None
        self._thinned: _Thinned | None = None

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def native(self) -> _core.SearchRows:
        if self._native is None:
            numbers = self.numbers
            if is_sparse(numbers):
                numbers = numbers.data, numbers.indices, numbers.indptr, numbers.shape[1]
            elif self.has_gaps is None:
                self.has_gaps = check_finite(numbers, "X", allow_missing=True, n_jobs=self.n_jobs)
            self._native = _core.SearchRows(numbers, self.codes, bool(self.has_gaps), self.mismatch)
        return self._native

    def take(self, positions: Indices) -> "SearchRows":
        numbers = self.numbers
        numbers = numbers[positions] if is_sparse(numbers) else numbers.take(positions, axis=0)
        codes, has_gaps = (
            self.codes.take(positions, axis=0),
            None if self.has_gaps else self.has_gaps,
        )
        return SearchRows(numbers, codes, self.mismatch, self.n_jobs, has_gaps)

    def prepare(self, k: int, n_jobs: int | None) -> None:
        rows = self._thin(k, n_jobs).rows if self._repeats_matter(k, len(self)) else self
        rows.native.prepare(n_jobs)

    def search(self, request: Request, among: Indices | None = None) -> Found:
        queries, own, k, radii, n_jobs = request
        count = len(self if queries is None else queries)
        if count == 0 or (among is not None and len(among) == 0):
            return np.full((count, k), np.inf), np.full((count, k), -1)
        # Among most of the rows, passing over the others costs less than building anew.
        if among is not None and (2 * len(among) < len(self) or self._repeats_matter(k, count)):
            if own is not None:
                places = among.searchsorted(own)
                own = np.where(among.take(places, mode="clip") == own, places, -1)
            return _renumbered(self.take(among).search(request._replace(own=own)), among)
        if self._repeats_matter(k, count):
            return self._search_thinned(request)
        asked = None if queries is None else queries.native
        return self.native.search(asked, k, own, among, radii, None, n_jobs)[:2]

    def _repeats_matter(self, k: int, n_queries: int) -> bool:
        """Without thinning, each query would measure every copy of its nearest row."""
        if len(self) < _FEWEST_ROWS_TO_THIN:
            return False
        if self._copies is None:
            self._copies = self.native.typical_copies()
        is_affordable = self._thinned is not None or self._copies * n_queries > 2 * len(self)
        return self._copies > 2 * k + 16 and is_affordable

    def _thin(self, k: int, n_jobs: int | None) -> _Thinned:
        thinned = self._thinned
        if thinned is None or thinned.most_copies <= k:
            kept, stand_ins = self.native.thin(k + 1, n_jobs)
            thinned = _Thinned(k + 1, self.take(kept), kept, stand_ins)
            thinned.rows._copies = 0
            self._thinned = thinned
        return thinned

    def _search_thinned(self, request: Request) -> Found:
        _, rows, kept, stand_ins = self._thin(request.k, request.n_jobs)
        if request.queries is None and request.radii is None:
            distances, found = _renumbered(rows.search(request), kept)
            return distances.take(stand_ins, axis=0), found.take(stand_ins, axis=0)
        if request.queries is None:
            request = request._replace(queries=self, own=stand_ins)
        elif request.own is not None:
            request = request._replace(own=np.where(request.own < 0, -1, stand_ins[request.own]))
        return _renumbered(rows.search(request), kept)


def _renumbered(found: Found, positions: Indices) -> Found:
    return found[0], np.append(positions, -1).take(found[1])

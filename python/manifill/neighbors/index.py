"""The index that every search goes through. cpp/search/distance.hpp defines its distance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import check_choice, check_finite, check_memory, is_sparse
from manifill._types import Floats, Indices, Mask

METRICS = ("euclidean", "cosine")
# The output, and the lists that a search keeps while it runs.
_BYTES_PER_NEIGHBOR = 32

Codes = NDArray[np.int32]
Found = tuple[Floats, Indices]


class Index:
    """Exact nearest neighbours among fixed rows. Of equally near rows, the first wins."""

    def __init__(
        self,
        numbers: Any,
        codes: Codes | None = None,
        *,
        metric: str = "euclidean",
        mismatch: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = check_choice(metric, "metric", METRICS)
        self.mismatch, self.n_jobs = mismatch, n_jobs
        self._numbers, self._codes = self._prepared(numbers, codes)

    def __len__(self) -> int:
        return len(self._codes)

    def query(
        self, numbers: Any, k: int, codes: Codes | None = None, *, among: Indices | None = None
    ) -> Found:
        """Distances to, and positions of, the k rows nearest each of some other rows."""
        return self._search(self._prepared(numbers, codes), k, among)

    def query_own(
        self, k: int, positions: Indices | None = None, *, among: Indices | None = None
    ) -> Found:
        """The same for the index's own rows, or some of them. None is in its own list."""
        if positions is None and among is None:
            return self._search(None, k, None)
        own = np.arange(len(self)) if positions is None else positions
        n_rows = len(self if among is None else among)
        found = self._search((self._numbers[own], self._codes[own]), min(k + 1, n_rows), among)
        return found if k == n_rows else without_own(found, own)

    def _prepared(self, numbers: Any, codes: Codes | None) -> tuple[Any, Codes]:
        if codes is None:
            codes = np.empty((numbers.shape[0], 0), np.int32)
        if self.metric == "cosine":
            from sklearn.preprocessing import normalize

            numbers = normalize(numbers.astype(np.float64))
        return numbers, codes

    def _search(self, queries: Any, k: int, among: Indices | None) -> Found:
        rows, codes = self._numbers, self._codes
        if among is not None:
            rows, codes = rows[among], codes[among]
        asked, asked_codes = queries or (rows, codes)
        count, own = len(asked_codes), queries is None
        check_memory(count * k * _BYTES_PER_NEIGHBOR, f"k={k} for {count} rows")
        if is_sparse(rows):
            csr: Any = [(m.data, m.indices, m.indptr, m.shape[1]) for m in (rows, asked)]
            distances, found = _core.nearest_sparse(
                csr[0], codes, None if own else csr[1], asked_codes, self.mismatch, k, self.n_jobs
            )
        elif codes.size or any(check_finite(m, "X", allow_missing=True) for m in (rows, asked)):
            none = np.empty((count, 0), np.int64), np.zeros(count), codes.shape[1]
            distances, found = _core.nearest_mixed(
                rows, codes, asked, asked_codes, self.mismatch, own, k, *none, self.n_jobs
            )
        else:
            distances, found = _core.nearest(rows, k, None if own else asked, self.n_jobs)
        if self.metric == "cosine":
            distances = distances**2 / 2
        return distances, found if among is None else among[found]


def without_own(found: Found, own: Indices) -> Found:
    """Shorten each list by one: by the row that it was made for, or else by its last."""
    distances, positions = found
    others: Mask = positions != own[:, None]
    others[:, -1] &= ~others.all(axis=1)  # its copies may crowd a row out of its own list
    shape = len(own), positions.shape[1] - 1
    return distances[others].reshape(shape), positions[others].reshape(shape)

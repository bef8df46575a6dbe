"""Copies between arrays of any layout, on all threads where the dtype allows it."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._copying import NATIVE
from manifill._types import Indices

# Whether any value is missing, infinite, or an integer that may be too large for a float.
Findings: TypeAlias = tuple[bool, bool, bool]


def copy_and_scan(
    sources: list[NDArray[Any]], targets: list[NDArray[Any]], n_jobs: int | None
) -> Findings | None:
    """Fill matrices with the first rows of columns and matrices. Native dtypes are scanned too."""
    if all(target.dtype in NATIVE for target in targets):
        return _core.copy_and_scan(sources, targets, n_jobs)
    pairs = zip(sources, targets, strict=True)
    if [source.shape[1:] for source in sources] != [target.shape[1:] for target in targets]:
        pairs = zip(_columns_of(sources), _columns_of(targets), strict=True)
    for source, target in pairs:
        target[...] = source[: len(target)]
    return None


def gather(
    sources: list[NDArray[Any]],
    positions: Indices | slice,
    shape: tuple[int, int],
    dtype: np.dtype[Any],
    n_jobs: int | None,
) -> NDArray[Any]:
    """Some rows of columns and matrices that have `shape` together, as one row-major matrix."""
    chosen, start = None, 0
    if isinstance(positions, slice) and positions.step is None:
        start, stop, _ = positions.indices(shape[0])
        out = np.empty((max(0, stop - start), shape[1]), dtype)
    else:
        chosen = np.arange(shape[0])[positions] if isinstance(positions, slice) else positions
        out = np.empty((len(chosen), shape[1]), dtype)
    _core.copy_rows(sources, [out], chosen, start, n_jobs)
    return out


def rows_of(values: NDArray[Any], positions: Indices | slice) -> NDArray[Any]:
    # take is several times faster than indexing, but first copies an array that is not row-major.
    if isinstance(positions, slice) or not values.flags.c_contiguous:
        return values[positions]
    return values.take(positions, axis=0)


def _columns_of(arrays: list[NDArray[Any]]) -> list[NDArray[Any]]:
    return [column for array in arrays for column in np.atleast_2d(array.T)]

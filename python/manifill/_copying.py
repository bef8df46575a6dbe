"""Copies between arrays of any layout and dtype, on all threads where the dtypes allow it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Indices

# The dtypes that the native code reads and writes.
NATIVE = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))


def copy_rows(
    sources: Sequence[NDArray[Any]],
    targets: Sequence[NDArray[Any]],
    n_jobs: int | None,
    positions: Indices | None = None,
    scan: bool = False,
) -> bool:
    """Fill the targets with all of the sources' rows, or those at `positions`.

    Each side is columns and matrices that lie side by side; the two may be cut differently.
    With `scan`, returns whether the copy is known to hold no infinity.
    """
    if all(array.dtype in NATIVE for array in (*sources, *targets)):
        _, infinite, _ = _core.copy_rows(sources, targets, positions, n_jobs, scan)
        return scan and not infinite
    if [source.shape[1:] for source in sources] != [target.shape[1:] for target in targets]:
        sources, targets = _columns_of(sources), _columns_of(targets)
    with np.errstate(invalid="ignore"):  # NaN may be cast to an integer that a null will hide
        for source, target in zip(sources, targets, strict=True):
            target[...] = source if positions is None else source[positions]
    return False


def _columns_of(arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    return [column for array in arrays for column in np.atleast_2d(array.T)]

"""Copies between matrices of any layout and dtype, on all threads where the dtypes allow it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core

# The dtypes that the native code reads and writes.
NATIVE = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))


def copy_rows(source: NDArray[Any], target: NDArray[Any], n_jobs: int | None) -> None:
    if source.dtype in NATIVE and target.dtype in NATIVE:
        _core.copy_rows([source], [target], None, 0, n_jobs)
    else:
        target[...] = source

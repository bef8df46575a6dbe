"""Column statistics that can be merged across blocks and partitions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manifill import _core
from manifill._checks import is_sparse, native_csr
from manifill._types import Floats, Mask

_KEPT_BITS, _STEPS_PER_DEVIATION = 24, 1024


@dataclass
class Statistics:
    """Of each column's present values, in float64. A column with none has mean and deviation 0."""

    count: Floats
    mean: Floats
    deviation: Floats
    low: Floats
    high: Floats

    @property
    def scale(self) -> Floats:
        """The deviation, or 1 for a constant column."""
        return np.where(self.deviation > 0, self.deviation, 1.0)

    def bounds(self, is_bounded: Mask) -> Floats:
        """A row of low ones and a row of high ones, which are infinite in the other columns."""
        return np.where(is_bounded, [self.low, self.high], [[-np.inf], [np.inf]])

    def rounded(self) -> "Statistics":
        """Without the last bits, by which the order of summing would decide tied distances."""
        fraction, exponent = np.frexp(self.deviation)
        deviation = np.ldexp(np.rint(fraction * 2**_KEPT_BITS), exponent - _KEPT_BITS)
        step = deviation / _STEPS_PER_DEVIATION
        steps = np.rint(self.mean / np.where(step > 0, step, 1.0))
        return replace(self, mean=np.where(step > 0, steps * step, self.mean), deviation=deviation)

    @classmethod
    def of(cls, numbers: Any, n_jobs: int | None = None) -> "Statistics":
        if is_sparse(numbers):
            return cls(*_core.sparse_moments(native_csr(numbers)))
        return cls(*_core.column_moments(numbers, n_jobs))

    @classmethod
    def merge(cls, parts: Sequence["Statistics"]) -> "Statistics":
        if len(parts) == 1:
            return parts[0]
        return cls(*_core.merge_moments([row for part in parts for row in vars(part).values()]))


def rescaled(numbers: Any, origin: Floats, scale: Floats) -> Any:
    """(numbers - origin) / scale, in their own dtype. Of sparse rows, only stored cells change."""
    origin, scale = origin.astype(numbers.dtype), scale.astype(numbers.dtype)
    if is_sparse(numbers):
        values = (numbers.data - origin[numbers.indices]) / scale[numbers.indices]
        return type(numbers)((values, numbers.indices, numbers.indptr), numbers.shape)
    centred = numbers - origin
    return np.divide(centred, scale, out=centred)

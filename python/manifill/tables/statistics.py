"""Column statistics that can be merged across blocks and partitions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manifill import _core
from manifill._checks import is_sparse
from manifill._types import Floats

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
            return cls._of_sparse(numbers)
        return cls(*_core.column_moments(numbers, n_jobs))

    @classmethod
    def merge(cls, parts: Sequence["Statistics"]) -> "Statistics":
        if len(parts) == 1:
            return parts[0]
        return cls(*_core.merge_moments([row for part in parts for row in vars(part).values()]))

    @classmethod
    def _of_sparse(cls, matrix: Any) -> "Statistics":
        (n_rows, width), columns = matrix.shape, matrix.indices.astype(np.intp)
        values = matrix.data.astype(np.float64)  # `at` is slow on an unpickled dtype
        zeros = n_rows - np.bincount(columns, minlength=width)
        low, high = np.where(zeros, 0, np.inf), np.where(zeros, 0, -np.inf)
        np.minimum.at(low, columns, values)
        np.maximum.at(high, columns, values)
        unit = np.where(high > low, high / 2 - low / 2, 1.0)  # so that no square overflows
        offsets, of_zero = (values / 2 - low[columns] / 2) / unit[columns], -low / 2 / unit
        of_zero[zeros == 0] = 0
        offset = (np.bincount(columns, offsets, width) + zeros * of_zero) / n_rows
        squares = np.bincount(columns, (offsets - offset[columns]) ** 2, width)
        deviation = 2 * np.sqrt((squares + zeros * (of_zero - offset) ** 2) / n_rows) * unit
        mean = low + offset * unit + offset * unit
        return cls(np.full(width, float(n_rows)), mean, deviation, low, high)


def rescaled(numbers: Any, origin: Floats, scale: Floats) -> Any:
    """(numbers - origin) / scale, in their own dtype. Of sparse rows, only stored cells change."""
    origin, scale = origin.astype(numbers.dtype), scale.astype(numbers.dtype)
    if is_sparse(numbers):
        values = (numbers.data - origin[numbers.indices]) / scale[numbers.indices]
        return type(numbers)((values, numbers.indices, numbers.indptr), numbers.shape)
    centred = numbers - origin
    return np.divide(centred, scale, out=centred)

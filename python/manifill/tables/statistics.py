"""Column statistics that can be merged across blocks and partitions."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from manifill import _core
from manifill._checks import is_sparse
from manifill._types import Floats

_CACHED_CELLS = 1 << 15
_FEWEST_BLOCK_ROWS = 128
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

    def standardized(self, numbers: Any) -> Any:
        """A scaled copy of some rows, in their own dtype. Sparse rows are not centred."""
        scale = self.scale.astype(numbers.dtype)
        if is_sparse(numbers):
            values = numbers.data / scale[numbers.indices]
            return type(numbers)((values, numbers.indices, numbers.indptr), numbers.shape)
        centred = numbers - self.mean.astype(numbers.dtype)
        return np.divide(centred, scale, out=centred)

    @classmethod
    def of(cls, numbers: Any, n_jobs: int | None = None) -> "Statistics":
        if is_sparse(numbers):
            return cls._of_sparse(numbers)
        block_rows = max(_FEWEST_BLOCK_ROWS, _CACHED_CELLS // max(1, numbers.shape[1]))
        return cls._of_blocks(_core.block_moments(numbers, block_rows, n_jobs))

    @classmethod
    def merge(cls, parts: Sequence["Statistics"]) -> "Statistics":
        if len(parts) == 1:
            return parts[0]
        return cls._of_blocks(np.array([astuple(part) for part in parts]))

    @classmethod
    def _of_sparse(cls, matrix: Any) -> "Statistics":
        (n_rows, width), columns = matrix.shape, matrix.indices.astype(np.intp)
        values = matrix.data.astype(np.float64, copy=False)
        zeros = n_rows - np.bincount(columns, minlength=width)
        low, high = np.where(zeros, 0, np.inf), np.where(zeros, 0, -np.inf)
        np.minimum.at(low, columns, values)
        np.maximum.at(high, columns, values)
        unit = np.where(high > low, high / 2 - low / 2, 1.0)  # as in _of_blocks
        offsets, of_zero = (values / 2 - low[columns] / 2) / unit[columns], -low / 2 / unit
        of_zero[zeros == 0] = 0
        offset = (np.bincount(columns, offsets, width) + zeros * of_zero) / n_rows
        squares = np.bincount(columns, (offsets - offset[columns]) ** 2, width)
        deviation = 2 * np.sqrt((squares + zeros * (of_zero - offset) ** 2) / n_rows) * unit
        mean = low + offset * unit + offset * unit
        return cls(np.full(width, float(n_rows)), mean, deviation, low, high)

    @classmethod
    def _of_blocks(cls, blocks: Floats) -> "Statistics":
        if len(blocks) == 1:
            return cls(*blocks[0])
        counts, means, deviations, lows, highs = blocks.transpose(1, 0, 2)
        count, low, high = counts.sum(axis=0), lows.min(axis=0), highs.max(axis=0)
        shares = counts / np.maximum(count, 1)
        # In units of the range, from its low end, no square overflows and no offset cancels.
        origin = np.where(count > 0, low, 0.0)
        unit = np.where(high > low, high / 2 - low / 2, 1.0)
        offsets = np.where(counts > 0, means / 2 - origin / 2, 0.0) / unit
        offset = (shares * offsets).sum(axis=0)
        variance = (shares * ((deviations / unit) ** 2 + 4 * (offsets - offset) ** 2)).sum(axis=0)
        mean = origin + offset * unit + offset * unit
        return cls(count, mean, np.sqrt(variance) * unit, low, high)

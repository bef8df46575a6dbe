"""Moves columns of one NumPy dtype to floats and back, losing nothing that the dtype can hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._types import Floats

_EXACT_IN_FLOAT64 = 2**53


@dataclass
class NumberFormat:
    """How a matrix of one dtype is seen as floats."""

    float_dtype: np.dtype[Any]  # the narrowest that holds the values
    limits: Floats | None  # as Columns.limits, in float64
    origin: NDArray[Any] | None = None  # integers too large for a float are counted from here

    @classmethod
    def of(cls, values: NDArray[Any]) -> "NumberFormat":
        dtype = values.dtype
        if dtype.kind == "f" and dtype.itemsize >= 4:
            return cls(np.dtype(np.float32 if dtype.itemsize == 4 else np.float64), None)
        limits = np.repeat(np.array(_limits_of(dtype))[:, None], values.shape[1], axis=1)
        if dtype.itemsize <= 2:
            return cls(np.dtype(np.float32), limits)
        if dtype.itemsize == 4 or _is_exact(values.min(initial=0), values.max(initial=0)):
            return cls(np.dtype(np.float64), limits)
        low, high = values.min(axis=0), values.max(axis=0)
        huge = ~_is_exact(low, high)
        widths = high[huge].astype(np.uint64) - low[huge].astype(np.uint64)
        limits[0, huge], limits[1, huge] = 0, [_float_at_most(int(width)) for width in widths]
        return cls(np.dtype(np.float64), limits, np.where(huge, low, 0))

    def to_floats(self, values: NDArray[Any]) -> Floats:
        if self.origin is None:
            return np.require(values, self.float_dtype, ["C", "A"])
        # Unsigned arithmetic wraps, so the difference is right even where it overflows int64.
        counted = values.astype(np.uint64) - self.origin.astype(np.uint64)
        return np.ascontiguousarray(np.where(self.origin != 0, counted, values), np.float64)

    def store(self, floats: Floats, out: NDArray[Any]) -> None:
        """Write floats that are already rounded and within the limits."""
        if self.origin is None:
            out[...] = floats
            return
        magnitude = np.abs(floats).astype(np.uint64)
        out[...] = np.where(floats < 0, -magnitude, magnitude) + self.origin.astype(np.uint64)


def _limits_of(dtype: np.dtype[Any]) -> tuple[float, float, float]:
    if dtype.kind == "b":
        return 0.0, 1.0, 1.0
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max), 0.0
    return float(np.iinfo(dtype).min), _float_at_most(np.iinfo(dtype).max), 1.0


def _is_exact(low: Any, high: Any) -> Any:
    return (low >= -_EXACT_IN_FLOAT64) & (high <= _EXACT_IN_FLOAT64)


def _float_at_most(whole: int) -> float:
    nearest = float(whole)
    return nearest if nearest <= whole else float(np.nextafter(nearest, 0))

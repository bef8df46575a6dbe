"""Moves numeric columns to floats and back, losing nothing that their dtypes can hold."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._copying import NATIVE
from manifill._types import Floats, Mask
from manifill.tables.containers.frame import Piece, Run

_EXACT_IN_FLOAT64 = 2**53
Ranges = dict[int, tuple[int, int]]


class NumberFormat:
    """How a table's numeric columns, numbered from 0, are seen as floats."""

    def __init__(self, runs: list[Run], ranges: Ranges, nullable: frozenset[int]) -> None:
        self.runs, self.ranges, self.nullable = runs, ranges, nullable
        self.positions = [at for run in runs for at in range(run.start, run.stop)]
        dtypes = {run.dtype for run in runs}
        self.dtype, self.limits = float_dtype(dtypes), None
        self._origins: dict[int, int] = {}  # integers too large for a float are counted from here
        if dtypes <= {self.dtype}:
            return
        widths = [run.stop - run.start for run in runs]
        by_run = np.array([limits_of(run.dtype) for run in runs], self.dtype)
        self.limits = by_run.T.repeat(widths, axis=1)
        for column, (low, high) in ranges.items():
            if not _is_exact(low, high):
                if low > 0 or high - low <= _EXACT_IN_FLOAT64:
                    self._origins[column] = low
                origin = self._origins.get(column, 0)
                self.limits[:2, column] = (
                    -_float_at_most(origin - low),
                    _float_at_most(high - origin),
                )

    def readable(self, pieces: list[Piece]) -> list[NDArray[Any]]:
        """Arrays that become the right floats by a plain cast. Most are the pieces themselves."""
        arrays = [values for values, nulls in pieces if nulls is None and values.dtype in NATIVE]
        if len(arrays) == len(pieces) and not self._origins:
            return arrays
        arrays.clear()
        for first, (values, nulls) in _numbered(pieces):
            origins = self._origins and self._origins_in(first, values)
            if nulls is None and not origins and values.dtype in NATIVE:
                arrays.append(values)
                continue
            with np.errstate(over="ignore"):
                floats = _as_matrix(values.astype(self.dtype))
            for column, origin in origins or ():
                floats[:, column] = _counted_from(origin, _as_matrix(values)[:, column])
            if nulls is not None:
                floats[_as_matrix(nulls)] = np.nan
            arrays.append(floats)
        return arrays

    def store(self, floats: Floats, targets: list[NDArray[Any]], n_jobs: int | None) -> None:
        """Write floats that are already rounded and within the limits, to a matrix for each run."""
        if all(target.dtype in NATIVE for target in targets):
            _core.copy_rows([floats], targets, None, 0, n_jobs)
        else:
            with np.errstate(invalid="ignore"):  # what lies under a null does not matter
                for first, (target, _) in _numbered([(target, None) for target in targets]):
                    target[...] = floats[:, first : first + target.shape[1]]

    def add_origins(self, targets: list[NDArray[Any]]) -> None:
        """Turn what was stored back into the integers that it counts."""
        if not self._origins:
            return
        for first, (target, _) in _numbered([(target, None) for target in targets]):
            for column, origin in self._origins_in(first, target):
                target[:, column] += target.dtype.type(origin)

    def _origins_in(self, first: int, values: NDArray[Any]) -> list[tuple[int, int]]:
        columns = range(first, first + _as_matrix(values).shape[1])
        return [(at - first, self._origins[at]) for at in columns if at in self._origins]


def float_dtype(dtypes: Iterable[np.dtype[Any]]) -> np.dtype[Any]:
    """The narrowest that holds the values of these dtypes."""
    is_narrow = all(dtype.itemsize <= (4 if dtype.kind == "f" else 2) for dtype in dtypes)
    return np.dtype(np.float32 if is_narrow else np.float64)


@cache
def limits_of(dtype: np.dtype[Any]) -> tuple[float, float, float]:
    """The least and greatest value, and whether values are whole."""
    if dtype.kind == "b":
        return 0.0, 1.0, 1.0
    if dtype.kind == "f":
        greatest = float(np.finfo(dtype if dtype.itemsize < 8 else np.float64).max)
        return -greatest, greatest, 0.0
    return float(np.iinfo(dtype).min), _float_at_most(np.iinfo(dtype).max), 1.0


def hides_integers(pieces: list[Piece]) -> bool:
    """Whether `readable` turns any 64-bit integers into floats, where a scan cannot judge them."""
    return any(
        values.dtype.kind in "iu" and values.itemsize == 8
        for values, nulls in pieces
        if nulls is not None or values.dtype not in NATIVE
    )


def integer_ranges(pieces: list[Piece]) -> Ranges:
    """The least and greatest value of the 64-bit integer columns that have any."""
    ranges: Ranges = {}
    for first, (values, nulls) in _numbered(pieces):
        if values.dtype.kind not in "iu" or values.itemsize < 8:
            continue
        matrix, bounds = _as_matrix(values), np.iinfo(values.dtype)
        present: Mask | bool = True if nulls is None else ~_as_matrix(nulls)
        lows = matrix.min(axis=0, initial=bounds.max, where=present).tolist()
        highs = matrix.max(axis=0, initial=bounds.min, where=present).tolist()
        ends = enumerate(zip(lows, highs, strict=True), first)
        ranges |= {column: (low, high) for column, (low, high) in ends if low <= high}
    return ranges


def columns_with_nulls(pieces: list[Piece]) -> frozenset[int]:
    if all(nulls is None for _, nulls in pieces):
        return frozenset()
    return frozenset(
        first + column
        for first, (_, nulls) in _numbered(pieces)
        if nulls is not None
        for column in np.flatnonzero(nulls.any(axis=0)).tolist()
    )


def _numbered(pieces: list[Piece]) -> Iterator[tuple[int, Piece]]:
    """Each piece, after the number of its first column."""
    first = 0
    for piece in pieces:
        yield first, piece
        first += 1 if piece[0].ndim == 1 else piece[0].shape[1]


def _as_matrix(values: NDArray[Any]) -> NDArray[Any]:
    return values[:, None] if values.ndim == 1 else values


def _counted_from(origin: int, values: NDArray[Any]) -> Floats:
    # Unsigned arithmetic wraps, so the difference is right even where it overflows int64.
    counted = values.astype(np.uint64) - np.uint64(origin % 2**64)
    return np.where(values >= origin, counted, -(-counted).astype(np.float64))


def _is_exact(low: int, high: int) -> bool:
    return low >= -_EXACT_IN_FLOAT64 and high <= _EXACT_IN_FLOAT64


def _float_at_most(whole: int) -> float:
    nearest = float(whole)
    return nearest if nearest <= whole else float(np.nextafter(nearest, -np.inf))

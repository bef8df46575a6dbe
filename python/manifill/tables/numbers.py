"""Reads as floats the numbers that a cast cannot: nulls, rare dtypes and integers beyond 2**53."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._types import Floats, Mask
from manifill.tables.columns import Columns, Piece

EXACT_IN_FLOAT64 = 2**53
# A fit keeps the origins, so they are round numbers rather than some row's account number.
_ORIGIN_STEP = 2**24
Ranges = dict[int, tuple[int, int]]


def as_floats(
    values: NDArray[Any], nulls: Mask | None, origins: dict[int, int], dtype: Any
) -> Floats:
    """`origins` has those of the matrix's columns that need one."""
    with np.errstate(over="ignore"):
        floats = values.astype(dtype)
    for at, origin in origins.items():
        floats[:, at] = _counted_from(origin, values[:, at])
    if nulls is not None:
        floats[nulls.reshape(floats.shape)] = np.nan
    return floats


def choose_origins(columns: Columns, ranges: Ranges) -> None:
    """Count integers that are too large for a float from just below the least of them."""
    for at, (low, high) in ranges.items():
        is_exact = low >= -EXACT_IN_FLOAT64 and high <= EXACT_IN_FLOAT64
        if is_exact or (low <= 0 and high - low > EXACT_IN_FLOAT64):
            continue  # Around 0, small values are better left exact.
        assert columns.limits is not None
        columns.origins[at] = origin = low - low % _ORIGIN_STEP
        # The count must fit the column's type, and so must its sum with the origin.
        least, greatest = map(int, columns.limits[:2, at])
        top = min(greatest, 2 ** greatest.bit_length() - 1 - origin)
        columns.limits[:2, at] = -_float_at_most(min(-least, origin - least)), _float_at_most(top)


def add_origins(targets: list[NDArray[Any]], origins: dict[int, int]) -> None:
    """Turn the counts that were stored back into the integers that they stand for."""
    for first, target, _ in _matrices([(target, None) for target in targets]):
        for at in origins.keys() & range(first, first + target.shape[1]):
            target[:, at - first] += target.dtype.type(origins[at])


def integer_ranges(pieces: list[Piece]) -> Ranges:
    """The least and greatest value of the 64-bit integer columns that have any."""
    ranges: Ranges = {}
    for first, values, nulls in _matrices(pieces):
        if values.dtype.kind not in "iu" or values.itemsize < 8:
            continue
        bounds = np.iinfo(values.dtype)
        present: Mask | bool = True if nulls is None else ~nulls
        lows = values.min(axis=0, initial=bounds.max, where=present).tolist()
        highs = values.max(axis=0, initial=bounds.min, where=present).tolist()
        ends = enumerate(zip(lows, highs, strict=True), first)
        ranges |= {column: (low, high) for column, (low, high) in ends if low <= high}
    return ranges


def columns_with_nulls(pieces: list[Piece]) -> frozenset[int]:
    return frozenset(
        first + column
        for first, _, nulls in _matrices(pieces)
        if nulls is not None
        for column in np.flatnonzero(nulls.any(axis=0)).tolist()
    )


def _matrices(pieces: list[Piece]) -> Iterator[tuple[int, NDArray[Any], Mask | None]]:
    """Each piece as a matrix, after the place of its first number in a row."""
    first = 0
    for values, nulls in pieces:
        matrix = values[:, None] if values.ndim == 1 else values
        yield first, matrix, None if nulls is None else nulls.reshape(matrix.shape)
        first += matrix.shape[1]


def _counted_from(origin: int, values: NDArray[Any]) -> Floats:
    if values.dtype.kind not in "iu":  # as later rows may be
        return np.asarray(values - float(origin))
    # Unsigned arithmetic wraps, so the difference is right even where it overflows int64.
    counted = values.astype(np.uint64) - np.uint64(origin % 2**64)
    return np.where(values >= origin, counted, -(-counted).astype(np.float64))


def _float_at_most(whole: int) -> float:
    nearest = float(whole)
    return nearest if nearest <= whole else float(np.nextafter(nearest, -np.inf))

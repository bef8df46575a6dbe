"""Columns of Python objects. They are numeric if all that they hold is numbers or gaps."""

from functools import cache, reduce
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Mask
from manifill.tables.containers.frame import Piece

# The kinds of value, a bit each. An integer that does not fit 64 bits is no number.
_NULL, _BOOL, _INTEGER, _NAN, _FLOAT, _OTHER = 1, 2, 4, 8, 16, 32
_NULL_TYPES = ("NoneType", "NAType")  # by name, so that pandas need not be imported


class Objects:
    """A matrix of objects, or one column as a matrix. Each object is visited only once."""

    def __init__(self, values: NDArray[Any], masked: Mask | None = None) -> None:
        self._kinds, self._words = _core.read_objects(values, _kind)
        self._values = values.reshape(self._kinds.shape)
        if masked is not None:
            self._kinds[masked] = _NULL
        self._found = np.bitwise_or.reduce(self._kinds, axis=0).tolist()

    def storages(self) -> list[str | None]:
        return list(map(_storage, self._found))

    def numbers(self, dtype: np.dtype[Any], columns: slice = slice(None)) -> Piece:
        """`dtype` may have been read from other rows, so these need not fit it."""
        kinds, words = self._kinds[:, columns], self._words[:, columns]
        found = reduce(or_, self._found[columns])
        if found & _FLOAT and dtype.kind != "f":
            dtype = np.dtype(np.float64)
        gaps = _NULL if dtype.kind == "f" else _NULL | _NAN
        nulls = (kinds & gaps) != 0 if found & gaps else None
        values: NDArray[Any] = words
        if found & _OTHER:
            values = self._values[:, columns]
        elif dtype.kind in "iu":
            dtype = words.dtype
        elif dtype.kind == "f":
            values, whole = words.view(np.float64), _BOOL | _INTEGER
            values = np.where(kinds & whole, words, values) if found & whole else values
        if nulls is not None:
            values = np.where(nulls, 0, values)
        return values.astype(dtype, copy=False), nulls


def column(values: NDArray[Any], nulls: Mask | None) -> NDArray[Any]:
    cells = values.astype(object)
    if nulls is not None:
        cells[nulls] = None
    return cells


@cache
def _storage(found: int) -> str | None:
    found &= ~_NULL
    if found & ~_NAN == _BOOL:  # among bools, NaN is only a gap
        return np.dtype(bool).str
    if not found or found & (_BOOL | _OTHER):
        return None
    return np.dtype(np.int64 if found == _INTEGER else np.float64).str


def _kind(cls: type) -> int:
    if cls.__name__ in _NULL_TYPES:
        return _NULL
    if cls in (bool, np.bool_):
        return _BOOL
    # Subclasses of int are enumerations, and NumPy counts its durations as integers.
    if cls is int or (issubclass(cls, np.integer) and cls.__name__ != "timedelta64"):
        return _INTEGER
    return _FLOAT if issubclass(cls, float | np.floating) else _OTHER

"""Columns of Python objects. Gaps aside, a numeric one holds only numbers or only vectors."""

from functools import cache, reduce
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Mask
from manifill.tables.columns import Piece
from manifill.tables.containers import vector_piece, vector_storage

# The kinds of value, a bit each. An integer that does not fit 64 bits is no number.
_NULL, _BOOL, _INTEGER, _NAN, _FLOAT, _OTHER = 1, 2, 4, 8, 16, 32
_GAP = _NULL | _NAN
_VECTORS = list, tuple, np.ndarray
_NULL_TYPES = ("NoneType", "NAType")  # by name, so that pandas need not be imported


class Objects:
    """A matrix of objects, or one column as a matrix. Each object is visited only once."""

    def __init__(self, values: NDArray[Any], masked: Mask | None = None) -> None:
        self._kinds, self._words = _core.read_objects(values, _kind)
        self._values = values.reshape(self._kinds.shape)
        if masked is not None:
            self._kinds[masked] = _NULL
        self._found = np.bitwise_or.reduce(self._kinds, axis=0).tolist()
        self._stacked: dict[int, NDArray[Any]] = {}

    def storages(self) -> list[str | None]:
        return [
            self._vector_storage(at) if found & ~_GAP == _OTHER else _storage(found)
            for at, found in enumerate(self._found)
        ]

    def numbers(self, dtype: np.dtype[Any], start: int = 0, stop: int = 1) -> list[Piece]:
        if not dtype.shape:
            return [self._scalars(dtype, slice(start, stop))]
        return [
            vector_piece((self._vectors(at).ravel(), None), self._kinds[:, at] == _OTHER, dtype)
            for at in range(start, stop)
        ]

    def _vector_storage(self, column: int) -> str | None:
        first = (self._kinds[:, column] == _OTHER).argmax()
        if not isinstance(self._values[first, column], _VECTORS):
            return None
        try:
            vectors = self._vectors(column)
        except ValueError:  # They differ in length.
            return None
        is_numeric = vectors.dtype.kind in "biuf" and vectors.ndim > 1
        return vector_storage(vectors.dtype, vectors.shape[1:]) if is_numeric else None

    def _vectors(self, column: int) -> NDArray[Any]:
        if column not in self._stacked:
            cells = self._values[self._kinds[:, column] == _OTHER, column]
            self._stacked[column] = np.array(cells.tolist())
        return self._stacked[column]

    def _scalars(self, dtype: np.dtype[Any], columns: slice) -> Piece:
        kinds, words = self._kinds[:, columns], self._words[:, columns]
        found = reduce(or_, self._found[columns])
        gaps = _NULL if dtype.kind == "f" else _GAP
        nulls = (kinds & gaps) != 0 if found & gaps else None
        values: NDArray[Any] = words
        if dtype.kind == "f":
            values, whole = words.view(np.float64), _BOOL | _INTEGER
            values = np.where(kinds & whole, words, values) if found & whole else values
        if nulls is not None:
            values = np.where(nulls, 0, values)
        return values.astype(dtype, copy=False), nulls


def column(values: NDArray[Any], nulls: Mask | None, old: NDArray[Any]) -> NDArray[Any]:
    """New numbers as objects, or new vectors in the type that the `old` cells have."""
    if values.ndim == 1:
        cells = values.astype(object)
    else:
        example = next((cell for cell in old if isinstance(cell, _VECTORS)), None)
        if isinstance(example, np.ndarray):
            vectors = list(np.ascontiguousarray(values))
        else:
            vectors = list(map(tuple if isinstance(example, tuple) else list, values.tolist()))
        cells = np.fromiter(vectors, object, len(values))
        nulls = None if nulls is None else np.asarray(nulls.all(axis=tuple(range(1, nulls.ndim))))
    if nulls is not None:
        cells[nulls] = None
    return cells


def detached(cells: NDArray[Any]) -> NDArray[Any]:
    """An array in a cell may be a view, which holds on to the vectors of all other rows."""
    copies = (cell.copy() if isinstance(cell, np.ndarray) else cell for cell in cells.flat)
    return np.fromiter(copies, object, cells.size).reshape(cells.shape)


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

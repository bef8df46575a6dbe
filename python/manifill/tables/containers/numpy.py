"""NumPy's arrays of every kind, and lists of rows."""

from collections.abc import Callable, Sequence
from copy import copy
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import check_shape
from manifill._types import Indices, Mask
from manifill.tables.blocks import copy_and_scan, rows_of
from manifill.tables.containers import objects
from manifill.tables.containers.frame import Frame, Piece, Room, Run
from manifill.tables.levels import Coded, encode, opaque

_CHANGEABLE = (list, np.ndarray)


def frame_of(X: Any) -> Frame:
    if isinstance(X, list | tuple):
        return ListFrame(X)
    values = np.asanyarray(X)
    return RecordFrame(values) if values.dtype.names and values.ndim == 1 else MatrixFrame(values)


def column_of(y: Any) -> NDArray[Any]:
    values: NDArray[Any] = np.asanyarray(y)
    # Left to itself, NumPy would turn a list's NaN or 1 among strings into "nan" or "1".
    if values.dtype.kind in "US" and isinstance(y, list | tuple):
        return np.array(y, dtype=object)
    return values


def wrapper_of(y: Any) -> Callable[[NDArray[Any]], Any] | None:
    return np.asarray if type(y) is np.ndarray else None


def take(data: Any, positions: Indices) -> Any:
    if isinstance(data, list | tuple):
        return _like(data, _copies(list(map(data.__getitem__, positions.tolist()))))
    values = np.asanyarray(data)
    return values[positions] if _keeps_its_class(values) else rows_of(np.asarray(values), positions)


class _ArrayFrame(Frame):
    """What matrices and structured arrays share."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.data, self.n_rows = array, len(array)
        self._values = np.asarray(array)
        self._mask = np.ma.getmaskarray(array) if np.ma.isMaskedArray(array) else None

    def _column(self, array: NDArray[Any], position: int) -> NDArray[Any]:
        return array[:, position]

    def _piece(self, position: int) -> Piece:
        nulls = None if self._mask is None else self._column(self._mask, position)
        return self._column(self._values, position), nulls

    def storages(self) -> list[str | None]:
        return [_storage(*self._piece(position)) for position in range(len(self.names))]

    def numbers(self, run: Run) -> list[Piece]:
        pieces = map(self._piece, range(run.start, run.stop))
        return [
            objects.numbers(values, run.dtype, nulls) if values.dtype == object else (values, nulls)
            for values, nulls in pieces
        ]

    def levels(self, position: int) -> Coded:
        values, nulls = self._piece(position)
        if values.ndim > 1 or values.dtype.kind == "V":
            return opaque(self.n_rows)
        return encode(values, nulls)

    def take(self, positions: Indices) -> Frame:
        return type(self)(take(self.data, positions))

    def room(self, runs: list[Run], kept: int, count: int, n_jobs: int | None) -> Room:
        room = super().room(runs, kept, count, n_jobs)
        room.store = self._empty(kept + count)
        room.store[:kept] = self._values[:kept]
        return room

    def output(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        out, kept = room.store, room.kept
        self._place_numbers(room, nulls)
        for at, rows in donors.items():
            self._column(out[kept:], at)[...] = self._column(self._values, at)[rows]
        if self._mask is None:
            return out.view(type(self.data)) if _keeps_its_class(self.data) else out
        mask = np.zeros(out.shape, self._mask.dtype)
        mask[:kept] = self._mask[:kept]
        nulls |= {at: self._column(self._mask, at)[rows] for at, rows in donors.items()}
        for position, column in nulls.items():
            self._column(mask[kept:], position)[...] = column
        return np.ma.MaskedArray(out, mask, fill_value=self.data.fill_value)

    def _empty(self, n_rows: int) -> NDArray[Any]:
        return np.empty((n_rows, *self._values.shape[1:]), self._values.dtype)

    def _place_numbers(self, room: Room, nulls: dict[int, Mask]) -> None:
        for run, matrix in zip(room.runs, room.targets, strict=True):
            for at, values in enumerate(matrix.T, run.start):
                cells = self._column(room.store[room.kept :], at)
                cells[...] = (
                    objects.column(values, nulls.get(at)) if cells.dtype == object else values
                )


class MatrixFrame(_ArrayFrame):
    def __init__(self, array: NDArray[Any]) -> None:
        if array.ndim != 2:
            check_shape(array.shape, "X")
        if array.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: X has dtype {array.dtype}.")
        super().__init__(array)
        self.names = range(array.shape[1])
        self._is_numeric = array.dtype.kind in "biuf"

    def storages(self) -> list[str | None]:
        if self._is_numeric:
            return [self._values.dtype.str] * len(self.names)
        # Objects lie in memory row by row, so whole matrices of them are quicker than columns.
        if self._values.dtype == object and self._mask is None and objects.are_floats(self._values):
            return [np.dtype(float).str] * len(self.names)
        return super().storages()

    def numbers(self, run: Run) -> list[Piece]:
        columns = np.s_[:, run.start : run.stop]
        values, nulls = self._values[columns], None if self._mask is None else self._mask[columns]
        return [
            objects.numbers(values, run.dtype, nulls) if values.dtype == object else (values, nulls)
        ]

    def room(self, runs: list[Run], kept: int, count: int, n_jobs: int | None) -> Room:
        if not self._is_numeric:
            return super().room(runs, kept, count, n_jobs)
        out = self._empty(kept + count)
        found = copy_and_scan([self._values], [out[:kept]], n_jobs)
        are_all = self._mask is None and [run[:2] for run in runs] == [(0, len(self.names))]
        targets = [out[kept:, run.start : run.stop] for run in runs]
        return Room(kept, count, runs, targets, out, found if are_all else None)

    def _place_numbers(self, room: Room, nulls: dict[int, Mask]) -> None:
        if self._is_numeric:
            return  # they were drawn in place
        cells = room.store[room.kept :]
        for run, matrix in zip(room.runs, room.targets, strict=True):
            cells[:, run.start : run.stop] = matrix
        for at, are_null in nulls.items():
            cells[are_null, at] = None


class RecordFrame(_ArrayFrame):
    def __init__(self, array: NDArray[Any]) -> None:
        super().__init__(array)
        self.names = list(array.dtype.names or ())

    def _column(self, array: NDArray[Any], position: int) -> NDArray[Any]:
        field: NDArray[Any] = array[self.names[position]]
        return field


class ListFrame(Frame):
    """A list or tuple of rows. Each column's type is read from its values."""

    def __init__(self, rows: Sequence[Any]) -> None:
        self.data, self.n_rows = rows, len(rows)
        self._row_type = type(rows[0]) if rows else list
        self._cells: Frame = MatrixFrame(_matrix_of(rows))
        self.names = self._cells.names

    def storages(self) -> list[str | None]:
        return self._cells.storages()

    def numbers(self, run: Run) -> list[Piece]:
        return self._cells.numbers(run)

    def levels(self, position: int) -> Coded:
        return self._cells.levels(position)

    def take(self, positions: Indices) -> Frame:
        taken = copy(self)
        taken.data, taken.n_rows = take(self.data, positions), len(positions)
        taken._cells = self._cells.take(positions)
        return taken

    def room(self, runs: list[Run], kept: int, count: int, n_jobs: int | None) -> Room:
        cells = self._cells.room(runs, 0, count, n_jobs)
        return Room(kept, count, runs, cells.targets, cells)

    def output(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        cells = self._cells.output(room.store, nulls, donors)
        rows = list(cells) if issubclass(self._row_type, np.ndarray) else cells.tolist()
        if issubclass(self._row_type, tuple):
            rows = list(map(getattr(self._row_type, "_make", tuple), rows))
        return _like(self.data, _copies(list(self.data)) + rows if room.kept else rows)


def _matrix_of(rows: Sequence[Any]) -> NDArray[Any]:
    kinds = set(map(type, rows))
    if not (kinds and all(issubclass(kind, list | tuple | np.ndarray) for kind in kinds)):
        return np.array(rows, object)
    widths = set(map(len, rows))
    if len(widths) > 1:
        raise ValueError(f"The rows of X have different lengths: {sorted(widths)}.")
    if kinds == {np.ndarray}:
        return np.array(rows)
    width = widths.pop()
    if (numbers := _core.unboxed(rows, width)) is not None:
        return numbers
    return np.fromiter(chain.from_iterable(rows), object, len(rows) * width).reshape(
        len(rows), width
    )


def _copies(rows: list[Any]) -> list[Any]:
    """So that a change to an output row reaches neither the input nor another row."""
    if rows and not isinstance(rows[0], _CHANGEABLE):
        return rows
    return [row.copy() if isinstance(row, _CHANGEABLE) else row for row in rows]


def _storage(values: NDArray[Any], nulls: Mask | None) -> str | None:
    if values.ndim > 1:
        return None
    if values.dtype == object:
        return objects.storage(values if nulls is None else values[~nulls])
    return values.dtype.str if values.dtype.kind in "biuf" else None


def _like(data: Any, rows: list[Any]) -> Any:
    return tuple(rows) if isinstance(data, tuple) else rows


def _keeps_its_class(array: NDArray[Any]) -> bool:
    """Other subclasses, such as memory maps, come back as plain arrays."""
    return isinstance(array, np.matrix | np.recarray | np.ma.MaskedArray)

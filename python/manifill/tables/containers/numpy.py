"""NumPy's arrays of every kind, and lists of rows."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import check_shape
from manifill._types import Indices, Mask
from manifill.tables.blocks import copy_and_scan, rows_of
from manifill.tables.containers import objects
from manifill.tables.containers.frame import Frame, Piece, Room, Run, blocks_by_dtype
from manifill.tables.levels import Coded, encode, opaque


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

    @abstractmethod
    def _column(self, array: NDArray[Any], position: int) -> NDArray[Any]: ...

    def _piece(self, position: int) -> Piece:
        nulls = None if self._mask is None else self._column(self._mask, position)
        return self._column(self._values, position), nulls

    def levels(self, position: int) -> Coded:
        values, nulls = self._piece(position)
        if values.ndim > 1 or values.dtype.kind == "V":
            return opaque(self.n_rows)
        return encode(values, nulls)

    def take(self, positions: Indices) -> Frame:
        return type(self)(take(self.data, positions))

    def room(self, runs: list[Run], kept: int, count: int, n_jobs: int | None) -> Room:
        out = self._empty(kept + count)
        out[:kept] = self._values[:kept]
        return Room(kept, count, runs, blocks_by_dtype(runs, count)[1], out)

    def output(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        out, kept = self._filled(room, nulls, donors), room.kept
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

    def _filled(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        """The output's values."""
        for at, rows in donors.items():
            self._column(room.store[room.kept :], at)[...] = self._column(self._values, at)[rows]
        return room.store


class MatrixFrame(_ArrayFrame):
    def __init__(self, array: NDArray[Any]) -> None:
        if array.ndim != 2:
            check_shape(array.shape, "X")
        if array.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: X has dtype {array.dtype}.")
        super().__init__(array)
        self.names = range(array.shape[1])
        self._is_numeric = array.dtype.kind in "biuf"

    @cached_property
    def _objects(self) -> objects.Objects:
        return objects.Objects(self._values, self._mask)

    def __reduce__(self) -> tuple[Any, ...]:
        return MatrixFrame, (self.data,)

    def _column(self, array: NDArray[Any], position: int) -> NDArray[Any]:
        return array[:, position]

    def storages(self) -> list[str | None]:
        if self._values.dtype == object:
            return self._objects.storages()
        return [self._values.dtype.str if self._is_numeric else None] * len(self.names)

    def numbers(self, run: Run) -> list[Piece]:
        columns = slice(run.start, run.stop)
        if self._values.dtype == object:
            return [self._objects.numbers(run.dtype, columns)]
        return [(self._values[:, columns], None if self._mask is None else self._mask[:, columns])]

    def room(self, runs: list[Run], kept: int, count: int, n_jobs: int | None) -> Room:
        if self._values.dtype == object:
            return Room(kept, count, runs, blocks_by_dtype(runs, count, "C")[1])
        if not self._is_numeric:
            return super().room(runs, kept, count, n_jobs)
        out = self._empty(kept + count)
        found = copy_and_scan([self._values], [out[:kept]], n_jobs)
        are_all = self._mask is None and [run[:2] for run in runs] == [(0, len(self.names))]
        targets = [out[kept:, run.start : run.stop] for run in runs]
        return Room(kept, count, runs, targets, out, found if are_all else None)

    def _filled(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        if self._values.dtype != object:
            return super()._filled(room, nulls, donors)  # any numbers were drawn in place
        new = {run.start: matrix for run, matrix in zip(room.runs, room.targets, strict=True)}
        new |= {at: self._values[rows, at] for at, rows in donors.items()}
        out = _core.stacked_objects(self._values[: room.kept], [new[at] for at in sorted(new)])
        for at, are_null in nulls.items():
            out[room.kept :, at][are_null] = None
        return out


class RecordFrame(_ArrayFrame):
    def __init__(self, array: NDArray[Any]) -> None:
        super().__init__(array)
        self.names = list(array.dtype.names or ())

    def _column(self, array: NDArray[Any], position: int) -> NDArray[Any]:
        field: NDArray[Any] = array[self.names[position]]
        return field

    def storages(self) -> list[str | None]:
        return [_storage(*self._piece(position)) for position in range(len(self.names))]

    def numbers(self, run: Run) -> list[Piece]:
        pieces = map(self._piece, range(run.start, run.stop))
        return [
            objects.Objects(*piece).numbers(run.dtype) if piece[0].dtype == object else piece
            for piece in pieces
        ]

    def _filled(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        for run, matrix in zip(room.runs, room.targets, strict=True):
            for at, values in enumerate(matrix.T, run.start):
                cells = self._column(room.store[room.kept :], at)
                cells[...] = (
                    objects.column(values, nulls.get(at)) if cells.dtype == object else values
                )
        return super()._filled(room, nulls, donors)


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
        if issubclass(self._row_type, np.ndarray):
            rows = list(cells)
        else:
            rows = _core.listed_rows(cells, issubclass(self._row_type, tuple))
        if make := getattr(self._row_type, "_make", None):  # a named tuple
            rows = list(map(make, rows))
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
    if rows and not isinstance(rows[0], list | np.ndarray):
        return rows
    if any(issubclass(kind, np.ndarray) for kind in set(map(type, rows))):
        rows = [row.copy() if isinstance(row, np.ndarray) else row for row in rows]
    return _core.with_lists_copied(rows)


def _storage(values: NDArray[Any], nulls: Mask | None) -> str | None:
    if values.ndim > 1:
        return None
    if values.dtype == object:
        return objects.Objects(values, nulls).storages()[0]
    return values.dtype.str if values.dtype.kind in "biuf" else None


def _like(data: Any, rows: list[Any]) -> Any:
    return tuple(rows) if isinstance(data, tuple) else rows


def _keeps_its_class(array: NDArray[Any]) -> bool:
    """Other subclasses, such as memory maps, come back as plain arrays."""
    return isinstance(array, np.matrix | np.recarray | np.ma.MaskedArray)

"""NumPy's arrays of every kind, and lists of rows."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import check_shape, copy_rows
from manifill._types import Indices, Mask
from manifill.tables.columns import NO_ROWS, ColumnRun, Columns, Piece
from manifill.tables.containers import Frame, Output, objects, vector_storage
from manifill.tables.levels import Coded, encode, opaque


def frame_of(X: Any) -> Frame:
    return _RowsFrame(X) if isinstance(X, list | tuple) else _ArrayFrame(np.asanyarray(X))


def column_of(y: Any) -> NDArray[Any]:
    values: NDArray[Any] = np.asanyarray(y)
    # Left to itself, NumPy would turn a list's NaN or 1 among strings into "nan" or "1".
    if values.dtype.kind in "US" and isinstance(y, list | tuple):
        return np.array(y, dtype=object)
    return values


def take(data: Any, positions: Indices) -> Any:
    if isinstance(data, list | tuple):
        return _like(data, _copies(list(map(data.__getitem__, positions.tolist()))))
    values = np.asanyarray(data)
    return (values if _keeps_its_class(values) else np.asarray(values))[positions]


def detach(data: Any, positions: Indices) -> Any:
    if not isinstance(data, list | tuple):
        taken = take(data, positions)
        if type(taken) is np.ndarray and taken.dtype == object:
            return objects.detached(taken)
        return taken
    # An empty list would not tell the type and width of rows, so a row of zeros stands in.
    cells = _matrix_of(take(data, positions) or data[:1])
    cells = detach(cells, np.arange(len(cells))) if len(positions) else np.zeros_like(cells)
    return _like(data, _rows_like(data[0], cells))


class _ArrayFrame(Frame):
    """A matrix, whose cells may be vectors along further axes, or a structured array."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._fields = array.dtype.names if array.ndim == 1 else None
        if array.ndim < 2 and not self._fields:
            check_shape(array.shape, "X")
        if array.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: X has dtype {array.dtype}.")
        self.data = array if _keeps_its_class(array) else np.asarray(array)
        self.names = list(self._fields) if self._fields else range(array.shape[1])
        self.n_rows, self.values = len(array), np.asarray(array)
        self.mask = np.ma.getmaskarray(array) if np.ma.isMaskedArray(array) else None
        self._objects: objects.Objects | None = None

    def column(self, array: NDArray[Any], position: int) -> NDArray[Any]:
        cells: NDArray[Any] = array[self._fields[position]] if self._fields else array[:, position]
        return cells

    def storages(self) -> list[str | None]:
        if self._fields:
            return [_storage(*self._piece(at)) for at in range(len(self.names))]
        if self.values.dtype == object:
            return self._read_objects().storages()
        return [_storage(*self._piece(0))] * len(self.names)

    def numbers(self, run: ColumnRun) -> list[Piece]:
        start, stop, dtype = run
        if self._fields:
            return [_numbers(*self._piece(at), dtype) for at in range(start, stop)]
        if self.values.dtype == object:
            return self._read_objects().numbers(dtype, start, stop)
        nulls = None if self.mask is None else _flat(self.mask[:, start:stop])
        return [(_flat(self.values[:, start:stop]), nulls)]

    def levels(self, position: int) -> Coded:
        values, nulls = self._piece(position)
        if values.ndim > 1 or values.dtype.kind == "V":
            return opaque(self.n_rows)
        return encode(values, nulls)

    def allocate(self, *request: Any) -> Output:
        return _ArrayOutput(self, *request)

    def _piece(self, position: int) -> Piece:
        nulls = None if self.mask is None else self.column(self.mask, position)
        return self.column(self.values, position), nulls

    def _read_objects(self) -> objects.Objects:
        if self.values.ndim > 2:
            raise ValueError(
                f"X has shape {self.values.shape} and holds objects. Give it a numeric dtype, "
                "or reshape it to rows by columns."
            )
        self._objects = self._objects or objects.Objects(self.values, self.mask)
        return self._objects


class _ArrayOutput(Output):
    def __init__(self, frame: _ArrayFrame, *request: Any) -> None:
        super().__init__(frame.data, *request)
        values, runs, n_kept = frame.values, self.columns.runs, self.n_kept
        self._frame = frame
        self._out = out = np.empty((n_kept + self.n_new, *values.shape[1:]), values.dtype)
        self._is_in_place = values.dtype.kind in "biuf"
        if self._is_in_place:
            top = _flat(out[:n_kept])
            self.is_scanned = copy_rows([_flat(values)], [top], self.n_jobs, self.kept, scan=True)
            self._targets = [_flat(out[n_kept:, start:stop]) for start, stop, _ in runs]
        else:
            out[:n_kept] = self._kept_of(values)

    def _assembled(self) -> Any:
        frame, out, donors = self._frame, self._out, self._donors_by_column()
        new = out[self.n_kept :]
        for at, rows in donors.items():
            frame.column(new, at)[...] = frame.column(frame.values, at)[rows]
        if not self._is_in_place:
            for at, values, nulls in self._new_columns():
                cells = frame.column(new, at)
                old = frame.column(frame.values, at)
                cells[...] = objects.column(values, nulls, old) if old.dtype == object else values
        if frame.mask is None:
            return out.view(type(self.data))
        mask = np.zeros(out.shape, frame.mask.dtype)
        mask[: self.n_kept], new_mask = self._kept_of(frame.mask), mask[self.n_kept :]
        for at, rows in donors.items():
            frame.column(new_mask, at)[...] = frame.column(frame.mask, at)[rows]
        for at, _, nulls in self._new_columns():
            frame.column(new_mask, at)[...] = False if nulls is None else nulls
        return np.ma.MaskedArray(out, mask, fill_value=self.data.fill_value)


class _RowsFrame(_ArrayFrame):
    """A list or tuple of rows. Each column's type is read from its values."""

    def __init__(self, rows: Sequence[Any]) -> None:
        super().__init__(_matrix_of(rows))
        self.data = rows

    def allocate(self, *request: Any) -> Output:
        return _RowsOutput(self, *request)


class _RowsOutput(_ArrayOutput):
    """The new rows alone are made as a matrix."""

    def __init__(
        self, frame: _RowsFrame, columns: Columns, kept: Indices | None, *request: Any
    ) -> None:
        cells, self._rows, self._kept_rows = frame.values, frame.data, kept
        # The few rows that a fit keeps may be all integers where the table's were not.
        if any(dtype.base != cells.dtype for *_, dtype in columns.runs):
            cells = cells.astype(object if cells.ndim == 2 else columns.runs[0][2].base, copy=False)
        super().__init__(_ArrayFrame(cells), columns, NO_ROWS, *request)
        self.is_scanned = False

    def _assembled(self) -> Any:
        rows, kept = self._rows, self._kept_rows
        old = _copies(list(rows)) if kept is None else list(take(rows, kept))
        return _like(rows, old + _rows_like(rows[0], super()._assembled()))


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
    cells = np.fromiter(chain.from_iterable(rows), object, len(rows) * width)
    return cells.reshape(len(rows), width)


def _rows_like(example: Any, cells: NDArray[Any]) -> list[Any]:
    if isinstance(example, np.ndarray):
        return list(cells)
    rows: list[Any] = cells.tolist()
    if isinstance(example, tuple):
        return list(map(getattr(example, "_make", tuple), rows))  # _make is a named tuple's
    return rows


def _copies(rows: list[Any]) -> list[Any]:
    """So that a change to an output row reaches neither the input nor another row."""
    if rows and not isinstance(rows[0], list | np.ndarray):
        return rows
    return [row.copy() if isinstance(row, list | np.ndarray) else row for row in rows]


def _storage(values: NDArray[Any], nulls: Mask | None) -> str | None:
    if values.dtype == object and values.ndim == 1:
        return objects.Objects(values, nulls).storages()[0]
    return vector_storage(values.dtype, values.shape[1:]) if values.dtype.kind in "biuf" else None


def _numbers(values: NDArray[Any], nulls: Mask | None, dtype: np.dtype[Any]) -> Piece:
    if values.dtype == object:
        return objects.Objects(values, nulls).numbers(dtype)[0]
    return _flat(values), None if nulls is None else _flat(nulls)


def _flat(array: NDArray[Any]) -> NDArray[Any]:
    """Each row's numbers in one line. For a part of a row-major array, this is a view."""
    return array.reshape(len(array), math.prod(array.shape[1:]))


def _like(data: Any, rows: list[Any]) -> Any:
    return tuple(rows) if isinstance(data, tuple) else rows


def _keeps_its_class(array: NDArray[Any]) -> bool:
    """Other subclasses, such as memory maps, come back as plain arrays."""
    return isinstance(array, np.matrix | np.recarray | np.ma.MaskedArray)

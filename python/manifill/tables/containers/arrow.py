"""Arrow tables, batches and arrays. The input's memory is shared with the output.

Values pass through buffers, because pyarrow's own conversions to and from NumPy import pandas.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from manifill._types import Indices, Mask
from manifill.tables.containers.frame import (
    FEWEST_ROWS_WORTH_VIEWS,
    Frame,
    Piece,
    Room,
    Run,
    arrow_room,
    largest_decimal,
)
from manifill.tables.levels import Coded, Codes, opaque, renumber

# Types are looked up by id, as they are slow to hash.
_DTYPES = {pa.from_numpy_dtype(dtype).id: dtype for dtype in map(np.dtype, "?bBhHiIqQefd")}
_STORAGES = {kind: dtype.str for kind, dtype in _DTYPES.items()}
_IN_TENSORS = {kind for kind, dtype in _DTYPES.items() if dtype.char not in "?e"}
# Arrow cannot gather from these types.
_GATHERED_AS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}


def frame_of(X: Any) -> Frame:
    if isinstance(X, pa.Array | pa.ChunkedArray):
        raise ValueError("X must be 2-D, rows by columns, but is a single Arrow array.")
    return ArrowFrame(X)


def column_of(y: Any) -> Any:
    is_column = isinstance(y, pa.Array | pa.ChunkedArray)
    if is_column and y.type.id in _DTYPES and not y.null_count:
        return numbers(y)[0]
    return ArrowFrame(pa.Table.from_arrays([y], names=["y"]) if is_column else y)


def wrapper_of(y: Any) -> Callable[[NDArray[Any]], Any] | None:
    return _array if isinstance(y, pa.Array) else _chunked


def take(data: Any, positions: Indices) -> Any:
    if isinstance(data, pa.Table) and not len(positions):
        return pa.Table.from_batches([], data.schema)
    indices = _array(positions)
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return _gather(data, indices)
    return data.from_arrays([_gather(old, indices) for old in data.columns], schema=data.schema)


def compacted(data: Any) -> Any:
    return data.combine_chunks() if isinstance(data, pa.Table) else data


class ArrowFrame(Frame):
    def __init__(self, data: Any) -> None:
        self.data, self.names, self.n_rows = data, data.schema.names, data.num_rows

    @cached_property
    def _types(self) -> list[Any]:
        return list(self.data.schema.types)

    def storages(self) -> list[str | None]:
        return [storage(kind) for kind in self._types]

    def numbers(self, run: Run) -> list[Piece]:
        if run.stop - run.start == len(self.names) and (matrix := self._short_matrix()) is not None:
            return [(matrix, None)]
        return list(map(numbers, map(self.data.column, range(run.start, run.stop))))

    def _short_matrix(self) -> NDArray[Any] | None:
        """All the values, if they are few, and plain numbers of one type."""
        kinds, data = {kind.id for kind in self._types}, self.data
        if not (
            0 < self.n_rows <= FEWEST_ROWS_WORTH_VIEWS and len(kinds) == 1 and kinds <= _IN_TENSORS
        ):
            return None
        batch = data.combine_chunks().to_batches()[0] if isinstance(data, pa.Table) else data
        try:
            return np.asarray(batch.to_tensor(row_major=False))
        except pa.ArrowTypeError:  # There are nulls.
            return None

    def levels(self, position: int) -> Coded:
        return levels(self.data.column(position))

    def take(self, positions: Indices) -> Frame:
        return ArrowFrame(take(self.data, positions))

    def room(self, runs: list[Run], kept: int, count: int, n_jobs: int | None) -> Room:
        return arrow_room(list(self.names), runs, kept, count)

    def output(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        data, types = self.data, self._types
        rows = pa.record_batch(room.store)
        if nulls or not rows.schema.equals(data.schema, check_metadata=True):
            columns = room.by_position(rows.columns)
            for at, array in columns.items():
                if at in nulls or array.type != types[at]:
                    columns[at] = column(_values(array), nulls.get(at), types[at])
            columns |= {at: take(data.column(at), picked) for at, picked in donors.items()}
            rows = data.from_arrays([columns[at] for at in range(len(types))], schema=data.schema)
        elif isinstance(data, pa.Table):
            rows = pa.Table.from_batches([rows])
        if not room.kept:
            return rows
        return (pa.concat_tables if isinstance(data, pa.Table) else pa.concat_batches)([data, rows])


def storage(kind: Any) -> str | None:
    return _STORAGES.get(kind.id) or (np.dtype(float).str if pa.types.is_decimal(kind) else None)


def numbers(array: Any) -> Piece:
    array = _one_chunk(array)
    return _values(array), _values(array.is_null()) if array.null_count else None


def levels(array: Any) -> Coded:
    if pa.types.is_dictionary(array.type):
        # Wide indices, as the chunks' dictionaries together may outgrow narrow ones.
        array = _one_chunk(array.cast(pa.dictionary(pa.int32(), array.type.value_type)))
        numbers, distinct = levels(array.dictionary)
        return renumber(_codes(array), numbers), distinct
    try:
        encoded = _one_chunk(pc.dictionary_encode(array))
    except pa.ArrowNotImplementedError:
        return opaque(len(array))
    return _codes(encoded), encoded.dictionary


def column(values: NDArray[Any], nulls: Mask | None, kind: Any) -> Any:
    if pa.types.is_decimal(kind):
        largest = largest_decimal(kind.precision, kind.scale)
        return _array(values.clip(-largest, largest), nulls).cast(kind)
    return _array(values, nulls)


def _gather(array: Any, indices: Any) -> Any:
    if array.type.id not in _GATHERED_AS:
        return array.take(indices)
    return array.cast(_GATHERED_AS[array.type.id]).take(indices).cast(array.type)


def _one_chunk(array: Any) -> Any:
    if isinstance(array, pa.Array):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _codes(encoded: Any) -> Codes:
    codes, nulls = numbers(encoded.indices)
    return codes if nulls is None else np.where(nulls, np.int32(-1), codes)


def _values(array: Any) -> NDArray[Any]:
    dtype = _DTYPES.get(array.type.id)
    if dtype is None:  # a decimal
        return _values(array.cast(pa.float64()))
    if dtype.kind == "b":
        return _values(array.cast(pa.uint8())).view(bool)
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def _array(values: NDArray[Any], nulls: Mask | None = None) -> Any:
    valid = None if nulls is None else pa.py_buffer(np.packbits(~nulls, bitorder="little"))
    cells = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(cells))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _chunked(values: NDArray[Any]) -> Any:
    return pa.chunked_array([_array(values)])

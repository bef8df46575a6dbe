"""Arrow tables, batches and arrays. The input's memory is shared with the output.

Values pass through buffers, because pyarrow's own conversions to and from NumPy import pandas.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from manifill._types import Indices, Mask
from manifill.tables.columns import ColumnRun, Piece
from manifill.tables.containers import Frame, Output, largest_decimal, vector_piece, vector_storage
from manifill.tables.levels import Coded, Codes, encode, opaque, renumber

# Types are looked up by id, as they are slow to hash.
_DTYPES = {pa.from_numpy_dtype(dtype).id: dtype for dtype in map(np.dtype, "?bBhHiIqQefd")}
_LARGE = {kind.id: pa.large_string() for kind in (pa.string(), pa.string_view())}
_LARGE |= {kind.id: pa.large_binary() for kind in (pa.binary(), pa.binary_view())}
_LISTS = pa.ListType | pa.LargeListType | pa.FixedSizeListType
_POLARS_ENUM = b"_PL_ENUM"  # begins the key under which polars lists an Enum's categories


def frame_of(X: Any) -> Frame:
    if isinstance(X, pa.Array | pa.ChunkedArray):
        raise ValueError("X must be 2-D, rows by columns, but is a single Arrow array.")
    return _Frame(X)


def column_of(y: Any) -> Any:
    is_column = isinstance(y, pa.Array | pa.ChunkedArray)
    if is_column and y.type.id in _DTYPES and not y.null_count:
        return _numbers(y)[0]
    return _Frame(pa.Table.from_arrays([y], names=["y"]) if is_column else y)


def column_like(y: Any, values: NDArray[Any]) -> Any:
    array = _from_numpy(values)
    return array if isinstance(y, pa.Array) else pa.chunked_array([array])


def take(data: Any, positions: Indices) -> Any:
    if isinstance(data, pa.Table | pa.RecordBatch):
        return _table_like(data, [_gather(old, positions) for old in data.columns], data.schema)
    taken = _gather(data, positions)
    return _one_chunk(taken) if isinstance(data, pa.Array) else taken


def detach(data: Any, positions: Indices) -> Any:
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return pa.chunked_array(list(map(_detached, _gather(data, positions).chunks)), data.type)
    fields = [
        field.remove_metadata()
        if any(key.startswith(_POLARS_ENUM) for key in field.metadata or ())
        else field
        for field in data.schema
    ]
    schema = pa.schema(fields, data.schema.metadata)
    if isinstance(data, pa.Table) and not len(positions):
        return pa.Table.from_batches([], schema)
    return _table_like(data, [detach(old, positions) for old in data.columns], schema)


def stack(pieces: Any) -> Any:
    """Tables or chunked arrays, end to end in one chunk."""
    if isinstance(pieces[0], pa.Table):
        return pa.concat_tables(pieces).combine_chunks()
    return pa.chunked_array([pa.concat_arrays([at for of in pieces for at in of.chunks])])


class _Frame(Frame):
    def __init__(self, data: Any) -> None:
        self.data, self.names, self.n_rows = data, data.schema.names, data.num_rows
        self.columns = data.columns

    def storages(self) -> list[str | None]:
        return list(map(storage, self.columns))

    def numbers(self, run: ColumnRun) -> list[Piece]:
        start, stop, dtype = run
        return [numbers(array, dtype) for array in self.columns[start:stop]]

    def levels(self, position: int) -> Coded:
        return levels(self.columns[position])

    def allocate(self, *request: Any) -> Output:
        return _Output(self.data, *request)


class _Output(Output):
    def _assembled(self) -> Any:
        old, schema = self.data.columns, self.data.schema
        new = {at: column(values, nulls, old[at].type) for at, values, nulls in self._new_columns()}
        new |= {at: _gather(old[at], rows) for at, rows in self._donors_by_column().items()}
        rows = pa.Table.from_arrays([new[at] for at in range(len(old))], schema=schema)
        if self.n_kept:
            kept = pa.Table.from_arrays(self._kept_of(self.data).columns, schema=schema)
            rows = pa.concat_tables([kept, rows]) if self.n_new else kept
        return (
            rows
            if isinstance(self.data, pa.Table)
            else _table_like(self.data, rows.columns, schema)
        )


def storage(array: Any) -> str | None:
    """As `Frame.storages`, for one column."""
    kind = array.type
    kind = kind.value_type if isinstance(kind, pa.RunEndEncodedType) else kind
    if kind.id in _DTYPES:
        return _DTYPES[kind.id].str
    if isinstance(array.type, _LISTS) and kind.value_type.id in _DTYPES:
        lengths = pc.unique(pc.list_value_length(array)).drop_null().to_pylist()
        is_even = len(lengths) == 1
        return vector_storage(_DTYPES[kind.value_type.id], tuple(lengths)) if is_even else None
    return np.dtype(float).str if pa.types.is_decimal(kind) else None


def numbers(array: Any, dtype: np.dtype[Any]) -> Piece:
    if not dtype.shape:
        return _numbers(_decoded(array))
    return vector_piece(_numbers(pc.list_flatten(array)), _numbers(array.is_valid())[0], dtype)


def levels(array: Any) -> Coded:
    if array.null_count == len(array):
        return encode(np.full(len(array), np.nan))
    if pa.types.is_nested(array.type) and not pa.types.is_run_end_encoded(array.type):
        return opaque(len(array))
    array = _one_chunk(_roomy(array))
    if pa.types.is_dictionary(array.type):
        numbers, distinct = levels(array.dictionary)
        return renumber(_codes(array), numbers), distinct
    try:
        encoded = pc.dictionary_encode(array)
    except pa.ArrowNotImplementedError:
        return opaque(len(array))
    return _codes(encoded), encoded.dictionary


def column(values: NDArray[Any], nulls: Mask | None, kind: Any) -> Any:
    """New numbers or vectors, in a column's own type."""
    if pa.types.is_run_end_encoded(kind):
        return _restored(column(values, nulls, kind.value_type), np.arange(len(values)), kind)
    if values.ndim > 1:
        flat = _from_numpy(values.ravel(), None if nulls is None else nulls.ravel())
        ends = np.arange(len(values) + 1) * values.shape[1]
        missing = None if nulls is None else _from_numpy(np.asarray(nulls.all(axis=1)))
        lists = pa.LargeListArray.from_arrays(_from_numpy(ends), flat, mask=missing)
        return _restored(lists, np.arange(len(values)), kind)
    if pa.types.is_decimal(kind):
        largest = largest_decimal(kind.precision, kind.scale)
        return _from_numpy(values.clip(-largest, largest), nulls).cast(kind)
    return _from_numpy(values, nulls)


def _gather(array: Any, positions: Indices) -> Any:
    """Some rows, as a chunked array."""
    if not len(positions):
        return pa.chunked_array([], array.type)
    try:
        return pa.chunked_array(_chunks(array.take(_from_numpy(positions))), array.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowCapacityError):
        # Arrow cannot gather from views or runs, nor from chunks that overflow when it joins them.
        return _restored(_one_chunk(_roomy(array)), positions, array.type)


def _roomy(array: Any) -> Any:
    """The same values in a type that Arrow can gather from, and whose offsets cannot overflow."""
    array = _decoded(array)
    return array.cast(_roomy_type(array.type))


def _roomy_type(kind: Any) -> Any:
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _roomy_type(kind.value_type), kind.ordered)
    if pa.types.is_map(kind):
        return pa.map_(_roomy_type(kind.key_type), _roomy_type(kind.item_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_roomy_type(field.type)) for field in kind])
    if isinstance(kind, _LISTS):
        return pa.large_list(_roomy_type(kind.value_type))
    return _LARGE.get(kind.id, kind)


def _restored(roomy: Any, positions: Indices, kind: Any) -> Any:
    """Some rows of a roomy array in the type `kind`, in as many chunks as that type needs."""
    try:
        taken = roomy.take(_from_numpy(positions))
        if pa.types.is_run_end_encoded(kind):
            taken = pc.run_end_encode(taken.cast(kind.value_type), run_end_type=kind.run_end_type)
        elif pa.types.is_dictionary(kind):
            taken = _without_unused_levels(taken)
        return pa.chunked_array([taken.cast(kind)])
    except (pa.ArrowInvalid, pa.ArrowCapacityError):
        if len(positions) < 2:
            raise
    halves = [_restored(roomy, half, kind) for half in np.array_split(positions, 2)]
    return pa.chunked_array(halves[0].chunks + halves[1].chunks)


def _detached(array: Any) -> Any:
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(_detached(array.storage))
    if pa.types.is_dictionary(kind):
        return _without_unused_levels(array)
    # Views and nested dictionaries share memory with all other rows, until they are built anew.
    shares = "_view" in str(kind) or "dictionary<" in str(kind)
    return pa.array(array.to_pylist(), kind) if shares else array


def _without_unused_levels(array: Any) -> Any:
    codes, nulls = _numbers(array.indices)
    used = np.unique(codes if nulls is None else codes[~nulls])
    kept = _one_chunk(detach(array.dictionary, used.astype(np.int64)))
    indices = _from_numpy(used.searchsorted(codes).astype(codes.dtype), nulls)
    return pa.DictionaryArray.from_arrays(indices, kept, ordered=array.type.ordered)


def _table_like(data: Any, columns: list[Any], schema: Any) -> Any:
    if isinstance(data, pa.Table):
        return pa.Table.from_arrays(columns, schema=schema)
    try:
        return pa.RecordBatch.from_arrays(list(map(_one_chunk, columns)), schema=schema)
    except pa.ArrowInvalid as error:
        raise ValueError(f"The rows do not fit one RecordBatch; pass a Table. {error}") from None


def _decoded(array: Any) -> Any:
    return pc.run_end_decode(array) if isinstance(array.type, pa.RunEndEncodedType) else array


def _chunks(array: Any) -> list[Any]:
    return [array] if isinstance(array, pa.Array) else array.chunks


def _one_chunk(array: Any) -> Any:
    chunks = _chunks(array) or [pa.nulls(0, array.type)]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def _codes(encoded: Any) -> Codes:
    codes, nulls = _numbers(encoded.indices)
    return codes if nulls is None else np.where(nulls, np.int32(-1), codes)


def _numbers(array: Any) -> Piece:
    array = _one_chunk(array)
    return _values(array), _values(array.is_null()) if array.null_count else None


def _values(array: Any) -> NDArray[Any]:
    dtype = _DTYPES.get(array.type.id)
    if dtype is None:  # a decimal
        return _values(array.cast(pa.float64()))
    if dtype.kind == "b":
        return _values(array.cast(pa.uint8())).view(bool)
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)


def _from_numpy(values: NDArray[Any], nulls: Mask | None = None) -> Any:
    valid = None if nulls is None else pa.py_buffer(np.packbits(~nulls, bitorder="little"))
    cells = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(cells))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)

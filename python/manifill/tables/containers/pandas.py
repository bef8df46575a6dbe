"""pandas frames and series."""

from collections.abc import Callable
from functools import cached_property, partial
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manifill._copying import NATIVE
from manifill._types import Indices, Mask
from manifill.tables.blocks import copy_and_scan
from manifill.tables.containers import objects
from manifill.tables.containers.frame import Frame, Piece, Room, Run, blocks_by_dtype
from manifill.tables.containers.index import RowIndex
from manifill.tables.levels import Coded, encode
from manifill.tables.table import blocks as blocks_of

# In columns shorter than this, copying a frame's values costs less than asking for each column.
_FEWEST_ROWS_WORTH_VIEWS = 4096
# Before pandas 3, a frame of several blocks can be made only column by column.
_TAKES_BLOCKS = not pd.__version__.startswith("2.")
if _TAKES_BLOCKS:
    from pandas.api.internals import create_dataframe_from_blocks

_WIDE_INTEGERS = {np.dtype(np.int64), np.dtype(np.uint64)}
_MASKED_ARRAYS = pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray


def frame_of(X: Any) -> Frame:
    if not isinstance(X, pd.DataFrame):
        raise ValueError(f"X must be 2-D, rows by columns, but is a single {type(X).__name__}.")
    return PandasFrame(X)


def column_of(y: Any) -> Any:
    if not isinstance(y, pd.Series):
        return PandasFrame(pd.DataFrame(y))
    return y.to_numpy() if _is_plain(y.dtype) else _Column(y)


def wrapper_of(y: Any) -> Callable[[NDArray[Any]], Any] | None:
    return partial(pd.Series, name=y.name, copy=False) if _is_bare(y) else None


def take(data: Any, positions: Indices) -> Any:
    taken = data.take(positions)
    # pandas 2 widens sparse integers as it takes them.
    if data.ndim == 1:
        return taken if taken.dtype == data.dtype else taken.astype(data.dtype)
    for at, dtype in enumerate(data.dtypes.tolist() if len(positions) else ()):
        if isinstance(dtype, pd.SparseDtype) and dtype.kind in "iu":
            taken.isetitem(at, taken.iloc[:, at].array.astype(dtype))
    return taken


def repeat(data: Any, positions: Indices) -> Any:
    if not isinstance(data, pd.Series | pd.DataFrame):
        return take(data, positions)
    if type(data) is pd.Series:  # y, for which this is several times quicker
        values = take(data.array, positions)
        return pd.Series(values, dtype=data.dtype, copy=False).__finalize__(data)
    rows = data.copy(deep=False)
    rows.index, rows.flags.allows_duplicate_labels = pd.RangeIndex(len(data)), True
    rows = take(rows, positions)
    rows.index = pd.RangeIndex(len(rows))
    return rows.__finalize__(data)


def index_of(data: Any) -> RowIndex | None:
    return RowIndex(data.index.view()) if isinstance(data, pd.Series | pd.DataFrame) else None


def sparse_rows(data: pd.DataFrame) -> Any:
    from scipy.sparse import csc_array

    from manifill.tables.containers import scipy

    arrays = [series.array for _, series in data.items()]
    values = np.concatenate([array.sp_values for array in arrays])
    rows = np.concatenate([array.sp_index.to_int_index().indices for array in arrays])
    starts = np.cumsum(
        [0, *(array.npoints for array in arrays)], dtype=np.int32 if len(rows) < 2**31 else None
    )
    return scipy.sparse_rows(csc_array((values, rows, starts), data.shape))


def sparse_like(data: pd.DataFrame, matrix: Any) -> pd.DataFrame:
    # By column, as the frame's own from_spmatrix picks its fill value differently in each release.
    by_column, columns = matrix.tocsc(), {}
    column = by_column[:, :1].copy()  # Refilling it is several times quicker than slicing.
    for at, (start, stop) in enumerate(pairwise(by_column.indptr.tolist())):
        column.data, column.indices = by_column.data[start:stop], by_column.indices[start:stop]
        column.indptr[1] = stop - start
        columns[at] = pd.arrays.SparseArray.from_spmatrix(column)
    return _dressed_like(data, pd.DataFrame(columns, copy=False))


class PandasFrame(Frame):
    def __init__(self, data: pd.DataFrame) -> None:
        self.data, self.names, self.n_rows = data, data.columns.tolist(), len(data)

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self.data.dtypes.tolist())

    @cached_property
    def _plain_dtypes(self) -> set[np.dtype[Any]] | None:
        """The different dtypes, if all the columns are plain NumPy numbers."""
        if not all(issubclass(kind, np.dtype) for kind in set(map(type, self._dtypes))):
            return None  # without hashing any categories
        dtypes = set(self._dtypes)
        return dtypes if all(map(_is_plain, dtypes)) else None

    @cached_property
    def _series(self) -> list[pd.Series]:
        return [series for _, series in self.data.items()]

    @cached_property
    def _views(self) -> list[NDArray[Any] | None]:
        """Of the columns that are plain NumPy numbers."""
        return self._short_columns() or [
            series.values if _is_plain(dtype) else None
            for series, dtype in zip(self._series, self._dtypes, strict=True)
        ]

    def is_sparse(self) -> bool:
        dtype = self._dtypes[0]
        if not (isinstance(dtype, pd.SparseDtype) and _is_plain(dtype.subtype)):
            return False
        is_zero_filled = not pd.isna(dtype.fill_value) and dtype.fill_value == 0
        return (
            is_zero_filled
            and all(other == dtype for other in self._dtypes)
            and not any(np.isnan(series.array.sp_values).any() for series in self._series)
        )

    def storages(self) -> list[str | None]:
        if self._plain_dtypes:
            return list(map({dtype: dtype.str for dtype in self._plain_dtypes}.get, self._dtypes))
        return [
            objects.Objects(self._series[at].to_numpy()).storages()[0]
            if _holds_objects(dtype)
            else _storage(dtype)
            for at, dtype in enumerate(self._dtypes)
        ]

    def numbers(self, run: Run) -> list[Piece]:
        if self._matrix is not None:
            return [(self._matrix[:, run.start : run.stop], None)]
        return [
            (values, None) if values is not None else _numbers(self._series[at], run.dtype)
            for at, values in enumerate(self._views[run.start : run.stop], run.start)
        ]

    def levels(self, position: int) -> Coded:
        series = self._series[position]
        if isinstance(series.dtype, pd.ArrowDtype):
            coded: Coded = _arrow().levels(series.array.__arrow_array__())
            return coded
        if _holds_objects(series.dtype):
            return encode(series.to_numpy())
        if isinstance(series.dtype, pd.CategoricalDtype):
            codes, levels = series.array.codes, series.dtype.categories
        else:
            codes, levels = series.array.factorize()
        is_zoned = isinstance(levels.dtype, pd.DatetimeTZDtype)
        return codes.astype(np.int32), levels.tz_convert(None) if is_zoned else levels

    def take(self, positions: Indices) -> Frame:
        if not len(positions) and _is_bare(self.data):
            return _Header(self)
        return PandasFrame(take(self.data, positions))

    def room(self, runs: list[Run], kept: int, count: int, n_jobs: int | None) -> Room:
        # NumPy columns go into the frame as they are, so they get room for the input rows.
        others = [] if self._plain_dtypes else [run for run in runs if not self._is_plain(run)]
        plain = sorted(set(runs) - set(others)) if others else runs
        blocks, parts = blocks_by_dtype(plain, kept + count)
        found, targets = None, [part[kept:] for part in parts]
        if kept:
            sources = [values for run in plain for values, _ in self.numbers(run)]
            found = copy_and_scan(sources, [part[:kept] for part in parts], n_jobs)
        if not others:
            return Room(kept, count, runs, targets, (blocks, {}), found)
        apart = dict(zip(others, blocks_by_dtype(others, count)[1], strict=True))
        by_run = dict(zip(plain, targets, strict=True)) | apart
        return Room(kept, count, runs, [by_run[run] for run in runs], (blocks, apart))

    def output(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        arrays = {
            at: take(self._series[at].array, np.concatenate([np.arange(room.kept), rows]))
            for at, rows in donors.items()
        }
        blocks, apart = room.store
        for run, matrix in apart.items():
            for at, values in enumerate(matrix.T, run.start):
                old = self._series[at].array[: room.kept]
                arrays[at] = _extended(old, values, nulls.get(at), self._dtypes[at])
        return _assembled(blocks, arrays, room.kept + room.count, self.data)

    def _is_plain(self, run: Run) -> bool:
        return all(map(_is_plain, self._dtypes[run.start : run.stop]))

    @cached_property
    def _matrix(self) -> NDArray[Any] | None:
        """All the values, if they have one dtype and are cheap to get at once."""
        if len(self._plain_dtypes or ()) != 1:
            return None
        data = self.data
        if self.n_rows > _FEWEST_ROWS_WORTH_VIEWS and not np.may_share_memory(
            data.iloc[:1].to_numpy(), data.iloc[:, 0].to_numpy()
        ):
            return None
        return np.asarray(data.to_numpy())

    def _short_columns(self) -> list[NDArray[Any] | None] | None:
        """Copies of the columns, by way of matrices of floats, if that is cheap and exact."""
        dtypes = self._plain_dtypes
        if self.n_rows > _FEWEST_ROWS_WORTH_VIEWS or not (dtypes and dtypes <= NATIVE):
            return None
        columns: list[NDArray[Any] | None] = []
        # All of a wide frame of bytes would take eight times its memory as floats.
        for part in blocks_of(len(self.names), self.n_rows):
            own = self._dtypes[part]
            is_all = len(own) == len(self.names)
            floats = (self.data if is_all else self.data.iloc[:, part]).to_numpy(np.float64).T
            wide = [at for at, dtype in enumerate(own) if dtype in _WIDE_INTEGERS]
            if np.abs(floats[wide]).max(initial=0) >= 2**53:
                return None
            pairs = zip(floats, own, strict=True)
            columns += [column.astype(dtype, copy=not is_all) for column, dtype in pairs]
        return columns

    def __reduce__(self) -> tuple[Any, ...]:
        return PandasFrame, (self.data,)


class _Column(PandasFrame):
    """A y to be read, without the cost of making a frame of it."""

    def __init__(self, y: pd.Series) -> None:
        self.names, self.n_rows, self._dtypes, self._series = [y.name], len(y), [y.dtype], [y]


class _Header(PandasFrame):
    """A frame without its rows. pandas is slow to make one, and few callers ever need it."""

    def __init__(self, frame: PandasFrame) -> None:
        self.names, self.n_rows, self._dtypes = frame.names, 0, frame._dtypes
        self._labels = frame.data.columns.view()

    @cached_property
    def data(self) -> pd.DataFrame:
        columns = {at: pd.Series([], dtype=dtype) for at, dtype in enumerate(self._dtypes)}
        return pd.DataFrame(columns).set_axis(self._labels, axis=1)


def _assembled(
    blocks: list[tuple[NDArray[Any], list[int]]],
    arrays: dict[int, Any],
    n_rows: int,
    like: pd.DataFrame,
) -> pd.DataFrame:
    """A frame of blocks and single columns at the given positions, with nothing copied."""
    index = pd.RangeIndex(n_rows)
    if _TAKES_BLOCKS:
        placed = [(block.T, np.array(at)) for block, at in blocks]
        placed += [(_as_block(array), np.array([at])) for at, array in arrays.items()]
        out = create_dataframe_from_blocks(placed, index, like.columns.view())
        return out if _is_bare(like) else _dressed_like(like, out)
    if len(blocks) == 1 and not arrays:
        return _dressed_like(like, pd.DataFrame(blocks[0][0], index, copy=False))
    # A frame would turn a bare array of objects into strings or dates.
    columns = {
        at: pd.Series(array, index, np.asarray(array).dtype, copy=False)
        if _is_numpy(array)
        else array
        for at, array in arrays.items()
    }
    columns |= {
        at: column for block, all_at in blocks for at, column in zip(all_at, block.T, strict=True)
    }
    return _dressed_like(like, pd.DataFrame(dict(sorted(columns.items())), index, copy=False))


def _as_block(array: Any) -> Any:
    return np.asarray(array)[None] if _is_numpy(array) else array


def _is_numpy(array: Any) -> bool:
    return type(array) in (np.ndarray, pd.arrays.NumpyExtensionArray)


def _dressed_like(data: pd.DataFrame, out: pd.DataFrame) -> pd.DataFrame:
    """Give a frame the column labels and attributes of `data`."""
    out.columns = data.columns.view()  # or naming the output's axis would name the input's
    return (out if type(data) is pd.DataFrame else data._constructor(out)).__finalize__(data)


def _arrow() -> Any:
    return import_module("manifill.tables.containers.arrow")


def _is_bare(data: Any) -> bool:
    """Whether a frame or series carries nothing but its labels and values."""
    is_base = type(data) in (pd.Series, pd.DataFrame)
    return is_base and not data.attrs and data.flags.allows_duplicate_labels


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _holds_objects(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind == "O"


def _storage(dtype: Any) -> str | None:
    if isinstance(dtype, np.dtype):
        return dtype.str if dtype.kind in "biuf" else None
    if isinstance(dtype, pd.ArrowDtype):
        storage: str | None = _arrow().storage(dtype.pyarrow_dtype)
        return storage
    if isinstance(dtype, pd.SparseDtype):
        return _storage(dtype.subtype)
    is_masked = issubclass(dtype.construct_array_type(), _MASKED_ARRAYS)
    return _storage(dtype.numpy_dtype) if is_masked else None


def _numbers(series: pd.Series, storage: np.dtype[Any]) -> Piece:
    dtype = series.dtype
    if _holds_objects(dtype):
        return objects.Objects(series.to_numpy()).numbers(storage)
    array = series.array
    if isinstance(dtype, pd.ArrowDtype):
        piece: Piece = _arrow().numbers(array.__arrow_array__())
        return piece
    nulls = np.asarray(array.isna())
    if isinstance(dtype, pd.SparseDtype):
        values = np.full(len(array), 0 if pd.isna(dtype.fill_value) else dtype.fill_value, storage)
        values[array.sp_index.to_int_index().indices] = array.sp_values
    else:
        values = array.to_numpy(storage, na_value=storage.type(0))
    return values, nulls if nulls.any() else None


def _extended(old: Any, values: NDArray[Any], nulls: Mask | None, dtype: Any) -> Any:
    """A column's array with new values after its own."""
    if isinstance(dtype, np.dtype):
        cells = objects.column(values, nulls) if _holds_objects(dtype) else values
        return np.concatenate([np.asarray(old), cells], dtype=dtype)
    if isinstance(dtype, pd.ArrowDtype):
        new = type(old)(_arrow().column(values, nulls, dtype.pyarrow_dtype))
    elif isinstance(dtype, pd.SparseDtype):
        new = _sparse_column(values, nulls, dtype, old.kind)
    else:
        new = type(old)(values, np.zeros(len(values), bool) if nulls is None else nulls)
    return old._concat_same_type([old, new])


def _sparse_column(values: NDArray[Any], nulls: Mask | None, dtype: Any, kind: str) -> Any:
    if nulls is None or values.dtype.kind == "f":
        return pd.arrays.SparseArray(values, dtype=dtype, kind=kind)
    cells = np.where(nulls, np.nan, values.astype(object))
    return pd.arrays.SparseArray(cells, fill_value=np.nan, kind=kind).astype(dtype)

"""pandas frames and series."""

from functools import cached_property
from importlib import import_module
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manifill._types import Indices, Mask
from manifill.tables.blocks import copy_columns
from manifill.tables.containers import objects
from manifill.tables.containers.frame import Frame, NewColumns, Piece, Run
from manifill.tables.containers.index import RowIndex
from manifill.tables.levels import Coded, encode

# In columns shorter than this, copying a frame's values costs less than asking for each column.
_FEWEST_ROWS_WORTH_VIEWS = 4096
# A block costs as much to add to a frame as 8 columns; pandas 2 would also copy the whole frame.
_FEWEST_COLUMNS_OF_A_BLOCK = np.inf if pd.__version__.startswith("2.") else 8
_MASKED_ARRAYS = pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray


def frame_of(X: Any) -> Frame:
    if not isinstance(X, pd.DataFrame):
        raise ValueError(f"X must be 2-D, rows by columns, but is a single {type(X).__name__}.")
    return PandasFrame(X)


def column_of(y: Any) -> Any:
    if isinstance(y, pd.DataFrame):
        return PandasFrame(y)
    return y.to_numpy() if _is_plain(y.dtype) else PandasFrame(pd.DataFrame(y))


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
    by_column = matrix.tocsc()
    columns = {
        at: pd.arrays.SparseArray.from_spmatrix(by_column[:, at : at + 1])
        for at in range(matrix.shape[1])
    }
    return dressed_like(data, [pd.DataFrame(columns, copy=False)])


class PandasFrame(Frame):
    def __init__(self, data: pd.DataFrame) -> None:
        self.data, self.names, self.n_rows = data, data.columns.tolist(), len(data)

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self.data.dtypes.tolist())

    @cached_property
    def _series(self) -> list[pd.Series]:
        return [series for _, series in self.data.items()]

    @cached_property
    def _views(self) -> list[NDArray[Any] | None]:
        """Of the columns that are plain NumPy numbers."""
        pairs = zip(self._series, self._dtypes, strict=True)
        return [series.values if _is_plain(dtype) else None for series, dtype in pairs]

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
        return [
            objects.storage(self._series[at].to_numpy())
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
            codes, levels = series.factorize()
        is_zoned = isinstance(levels.dtype, pd.DatetimeTZDtype)
        return codes.astype(np.int32), levels.tz_convert(None) if is_zoned else levels

    def take(self, positions: Indices) -> Frame:
        return PandasFrame(take(self.data, positions))

    def output(self, new: NewColumns, grown: bool) -> Any:
        kept = self.n_rows if grown else 0
        index, arrays = pd.RangeIndex(kept + new.count), self._numeric_arrays(new, kept)
        for at, donors in new.donors.items():
            arrays[at] = take(self._series[at].array, np.concatenate([np.arange(kept), donors]))
        parts = []
        for is_block, starts in groupby(sorted(arrays), lambda at: arrays[at].ndim == 2):
            if is_block:
                parts += [pd.DataFrame(arrays[at], index, copy=False) for at in starts]
            else:
                columns = {at: _uninferred(arrays[at], self._dtypes[at]) for at in starts}
                parts.append(pd.DataFrame(columns, index, copy=False))
        return dressed_like(self.data, parts)

    def _numeric_arrays(self, new: NewColumns, kept: int) -> dict[int, Any]:
        """The first `kept` rows and the new ones, as columns and blocks by their positions."""
        arrays: dict[int, Any] = {}
        others: list[tuple[int, NDArray[Any]]] = []
        targets = []
        for run in new.runs:
            is_plain = all(map(_is_plain, self._dtypes[run.start : run.stop]))
            # NumPy columns go into the frame as they are, so they get room for the input rows.
            room, width = kept if is_plain else 0, run.stop - run.start
            block = np.empty((room + new.count, width), run.dtype, "F")
            targets.append(block[room:])
            if not is_plain:
                others += enumerate(block.T, run.start)
                continue
            copy_columns([values for values, _ in self.numbers(run)], block[:room], new.n_jobs)
            is_block = width >= min(_FEWEST_COLUMNS_OF_A_BLOCK, len(self.names))
            arrays.update([(run.start, block)] if is_block else enumerate(block.T, run.start))
        nulls = new.write(targets)
        for at, values in others:
            old = self._series[at].array[:kept]
            arrays[at] = _extended(old, values, nulls.get(at), self._dtypes[at])
        return arrays

    @cached_property
    def _matrix(self) -> NDArray[Any] | None:
        """All the values, if they have one dtype and are cheap to get at once."""
        dtypes, data = set(self._dtypes), self.data
        if len(dtypes) > 1 or not _is_plain(dtypes.pop()):
            return None
        if self.n_rows > _FEWEST_ROWS_WORTH_VIEWS and not np.may_share_memory(
            data.iloc[:1].to_numpy(), data.iloc[:, 0].to_numpy()
        ):
            return None
        return np.asarray(data.to_numpy())

    def __reduce__(self) -> tuple[Any, ...]:
        return PandasFrame, (self.data,)


def dressed_like(data: pd.DataFrame, parts: list[Any]) -> pd.DataFrame:
    """Put frames side by side, under the column labels and attributes of `data`."""
    out = parts[0] if len(parts) == 1 else pd.concat(parts, axis=1, ignore_index=True)
    out.columns = data.columns.view()  # or naming the output's axis would name the input's
    return (out if type(data) is pd.DataFrame else data._constructor(out)).__finalize__(data)


def _uninferred(array: Any, dtype: Any) -> Any:
    """A frame would turn a bare array of objects into strings or dates."""
    return pd.Series(array, dtype=object, copy=False) if _holds_objects(dtype) else array


def _arrow() -> Any:
    return import_module("manifill.tables.containers.arrow")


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
        return objects.numbers(series.to_numpy(), storage)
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

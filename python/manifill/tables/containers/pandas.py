"""pandas frames, series and their indexes."""

from importlib import import_module
from itertools import count, islice, pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manifill._checks import canonical_rows, copy_rows
from manifill._types import Indices, Mask
from manifill.tables.columns import ColumnRun, Piece
from manifill.tables.containers import Frame, Output, empty_runs, objects
from manifill.tables.levels import Coded, encode

# Before pandas 3, a frame of several blocks can be made only column by column.
_TAKES_BLOCKS = not pd.__version__.startswith("2.")
if _TAKES_BLOCKS:
    from pandas.api.internals import create_dataframe_from_blocks

_FEW_ROWS, _MANY_COLUMNS = 2000, 200
_MASKED_ARRAYS = pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray


def frame_of(X: Any) -> Frame:
    if not isinstance(X, pd.DataFrame):
        raise ValueError(f"X must be 2-D, rows by columns, but is a single {type(X).__name__}.")
    return _Frame(X)


def column_of(y: Any) -> Any:
    is_plain = isinstance(y, pd.Series) and _is_plain(y.dtype)
    return y.to_numpy() if is_plain else _Frame(pd.DataFrame(y))


def column_like(y: pd.Series, values: NDArray[Any]) -> pd.Series:
    return y._constructor(values, copy=False).__finalize__(y)


def take(data: Any, positions: Indices) -> Any:
    taken = repeat(data, positions)
    if isinstance(data, pd.Series | pd.DataFrame):
        taken.index = data.index.take(positions)
    return taken


def repeat(data: Any, positions: Indices) -> Any:
    if isinstance(data, pd.Series):
        values = _take_cells(data.array, positions)
        return data._constructor(values, dtype=data.dtype, copy=False).__finalize__(data)
    if not isinstance(data, pd.DataFrame):
        return _take_cells(data, positions)
    if any(isinstance(dtype, pd.ArrowDtype | pd.SparseDtype) for dtype in data.dtypes.tolist()):
        arrays = [_take_cells(series.array, positions) for _, series in data.items()]
        return _assembled([], dict(enumerate(arrays)), len(positions), data)
    rows = data.copy(deep=False)
    rows.index, rows.flags.allows_duplicate_labels = pd.RangeIndex(len(data)), True
    rows = rows.take(positions)
    rows.index = pd.RangeIndex(len(rows))
    return rows.__finalize__(data)


def detach(data: pd.DataFrame, positions: Indices) -> pd.DataFrame:
    rows = repeat(data, positions)
    for at, dtype in enumerate(rows.dtypes.tolist()):
        if isinstance(dtype, pd.CategoricalDtype):
            rows.isetitem(at, rows.iloc[:, at].array.remove_unused_categories())
        elif isinstance(dtype, pd.ArrowDtype):
            cells = _arrow().detach(data.iloc[:, at].array.__arrow_array__(), positions)
            rows.isetitem(at, pd.arrays.ArrowExtensionArray(cells))
        elif _holds_objects(dtype):
            rows.isetitem(at, pd.Series(objects.detached(rows.iloc[:, at].to_numpy()), dtype=dtype))
    return rows


def index_of(data: Any) -> "RowIndex | None":
    return RowIndex(data.index.view()) if isinstance(data, pd.Series | pd.DataFrame) else None


def sparse_rows(data: pd.DataFrame) -> Any:
    return canonical_rows(data.sparse.to_coo())


def sparse_like(data: pd.DataFrame, matrix: Any) -> pd.DataFrame:
    # By column, as the frame's own from_spmatrix picks its fill value differently in each release.
    by_column, columns = matrix.tocsc(), {}
    column = by_column[:, :1].copy()  # Refilling it is several times quicker than slicing.
    for at, (start, stop) in enumerate(pairwise(by_column.indptr.tolist())):
        column.data, column.indices = by_column.data[start:stop], by_column.indices[start:stop]
        column.indptr[1] = stop - start
        columns[at] = pd.arrays.SparseArray.from_spmatrix(column)
    return _dressed_like(data, pd.DataFrame(columns, copy=False))


class _Frame(Frame):
    def __init__(self, data: pd.DataFrame) -> None:
        self.data, self.names, self.n_rows = data, data.columns.tolist(), len(data)
        self.dtypes = data.dtypes.tolist()
        self._matrix = _as_view(data, self.dtypes)
        self._arrays = [] if self._matrix is not None else _columns(data, self.dtypes)
        self._objects: dict[int, objects.Objects] = {}

    def array(self, position: int) -> Any:
        return self._arrays[position] if self._matrix is None else self._matrix[:, position]

    def is_sparse(self, needs_dense: bool) -> bool:
        dtype = self.dtypes[0]
        if not (isinstance(dtype, pd.SparseDtype) and _is_plain(dtype.subtype)):
            return False
        is_zero_filled = not pd.isna(dtype.fill_value) and dtype.fill_value == 0
        return (
            is_zero_filled
            and all(other == dtype for other in self.dtypes)
            and not any(np.isnan(array.sp_values).any() for array in self._arrays)
            and not (needs_dense and self.data.sparse.density >= 0.5)  # dense costs no more
        )

    def storages(self) -> list[str | None]:
        return list(map(self._storage, range(len(self.names))))

    def numbers(self, run: ColumnRun) -> list[Piece]:
        start, stop, dtype = run
        if self._matrix is not None:
            return [(self._matrix[:, start:stop], None)]
        return [self._numbers(at, dtype) for at in range(start, stop)]

    def levels(self, position: int) -> Coded:
        dtype = self.dtypes[position]
        array = self.array(position)
        if isinstance(array, np.ndarray):
            return encode(array)
        if isinstance(dtype, pd.ArrowDtype):
            coded: Coded = _arrow().levels(array.__arrow_array__())
            return coded
        if isinstance(dtype, pd.CategoricalDtype):
            codes, levels = array.codes, dtype.categories
        else:
            codes, levels = array.factorize()
        is_zoned = isinstance(levels.dtype, pd.DatetimeTZDtype)
        return codes.astype(np.int32), levels.tz_convert(None) if is_zoned else levels

    def allocate(self, *request: Any) -> Output:
        return _Output(self, *request)

    def _storage(self, position: int) -> str | None:
        dtype = self.dtypes[position]
        if _holds_objects(dtype):
            return self._read_objects(position).storages()[0]
        if isinstance(dtype, pd.ArrowDtype):
            storage: str | None = _arrow().storage(self.array(position).__arrow_array__())
            return storage
        if isinstance(dtype, pd.SparseDtype):
            dtype = dtype.subtype
        elif not isinstance(dtype, np.dtype) and isinstance(self.array(position), _MASKED_ARRAYS):
            dtype = dtype.numpy_dtype
        return dtype.str if _is_plain(dtype) else None

    def _numbers(self, position: int, storage: np.dtype[Any]) -> Piece:
        dtype, array = self.dtypes[position], self.array(position)
        if _is_plain(dtype):
            return array, None
        if _holds_objects(dtype):
            return self._read_objects(position).numbers(storage)[0]
        if isinstance(dtype, pd.ArrowDtype):
            piece: Piece = _arrow().numbers(array.__arrow_array__(), storage)
            return piece
        nulls = np.asarray(array.isna())
        if isinstance(dtype, pd.SparseDtype):
            fill_value = 0 if pd.isna(dtype.fill_value) else dtype.fill_value
            values = np.full(len(array), fill_value, storage)
            values[array.sp_index.to_int_index().indices] = array.sp_values
        else:
            values = array.to_numpy(storage, na_value=storage.type(0))
        return values, nulls if nulls.any() else None

    def _read_objects(self, position: int) -> objects.Objects:
        if position not in self._objects:
            self._objects[position] = objects.Objects(self.array(position))
        return self._objects[position]


class _Output(Output):
    """NumPy columns are drawn into the frame's own blocks. Others are joined to their old rows."""

    def __init__(self, frame: _Frame, *request: Any) -> None:
        super().__init__(frame.data, *request)
        runs, n_kept, self._frame = self.columns.runs, self.n_kept, frame
        self._apart = [
            run for run in runs if not all(map(_is_plain, frame.dtypes[slice(*run[:2])]))
        ]
        plain = sorted(set(runs).difference(self._apart))
        self._blocks, parts = empty_runs(plain, n_kept + self.n_new)
        sources = [values for run in plain for values, _ in frame.numbers(run)]
        tops = [part[:n_kept] for part in parts]
        is_scanned = copy_rows(sources, tops, self.n_jobs, self.kept, scan=True)
        self.is_scanned = is_scanned and not self._apart
        targets = {run: part[n_kept:] for run, part in zip(plain, parts, strict=True)}
        targets |= zip(self._apart, empty_runs(self._apart, self.n_new)[1], strict=True)
        self._targets = [targets[run] for run in runs]

    def _assembled(self) -> Any:
        frame = self._frame
        arrays = {
            at: _take_cells(frame.array(at), self._after_kept(rows))
            for at, rows in self._donors_by_column().items()
        }
        apart = {at for start, stop, _ in self._apart for at in range(start, stop)}
        for at, values, nulls in self._new_columns() if apart else ():
            if at in apart:
                arrays[at] = self._extended(frame.array(at), values, nulls)
        return _assembled(self._blocks, arrays, self.n_kept + self.n_new, self.data)

    def _extended(self, old: Any, values: NDArray[Any], nulls: Mask | None) -> Any:
        dtype, kept = old.dtype, self._kept_of(old)
        if isinstance(dtype, np.dtype):
            cells = objects.column(values, nulls, old) if _holds_objects(dtype) else values
            return np.concatenate([kept, cells], dtype=dtype)
        if isinstance(dtype, pd.ArrowDtype):
            new = type(old)(_arrow().column(values, nulls, dtype.pyarrow_dtype))
        elif isinstance(dtype, pd.SparseDtype):
            new = _sparse_column(values, nulls, dtype, old.kind)
        else:
            new = type(old)(values, np.zeros(len(values), bool) if nulls is None else nulls)
        return old._concat_same_type([kept, new])


class RowIndex:
    """Row labels. An output has the input's, and then unique new ones of the same kind."""

    def __init__(self, index: pd.Index) -> None:
        self.index = index

    def check_paired(self, other: "RowIndex", name: str) -> None:
        """Rows are paired by position, unless their labels speak against it."""
        own, theirs = self.index, other.index
        if own.equals(theirs) or len(own) != len(theirs):  # the latter has an error of its own
            return
        # 0 to n - 1 is what a frame has whose labels were lost, as in scaling it. But if the other
        # index has these very labels, one of the two has been shuffled or sorted on its own.
        counted = pd.RangeIndex(len(own))
        for plain, labelled in (own, theirs), (theirs, own):
            if plain.equals(counted) and not counted.isin(labelled.to_flat_index()).all():
                return
        raise ValueError(
            f"X and {name} have different indexes, so their rows may not belong together. To pair "
            f"them by label, pass {name}.loc[X.index]; to pair them by position, "
            f"{name}.set_axis(X.index)."
        )

    def of_output(self, kept: Indices | None, n_new: int) -> pd.Index:
        """The labels of the rows kept, or of all, and then of new ones."""
        index = _extended(self.index, n_new) if n_new else self.index.view()
        if kept is None:
            return index
        return index.take(np.concatenate([kept, np.arange(len(self.index), len(index))]))

    def landmarks(self) -> pd.Index:
        """The few labels that decide the new ones."""
        index = self.index
        if isinstance(index, pd.MultiIndex | pd.CategoricalIndex):
            raise ValueError(
                f"A {type(index).__name__} cannot be extended one partition at a time. "
                "Call reset_index() first."
            )
        index = index.dropna()
        if _is_counted(index):
            return index.take([index.argmax()])
        return index[index.astype(str).str.startswith("new_") | (np.arange(len(index)) == 0)]

    def new_labels(self, start: int, stop: int) -> pd.Index:
        """A stretch of the labels that `of_output` adds to an index with these landmarks."""
        labels = _new_labels(self.index, stop, start).rename(self.index.name)
        if _is_counted(self.index) and labels[0] <= self.index.max():
            raise ValueError(
                f"The index has no room for new labels after {self.index.max()}. "
                "Call reset_index(drop=True) first."
            )
        return labels


def _as_view(data: pd.DataFrame, dtypes: list[Any]) -> NDArray[Any] | None:
    """All the values as one matrix, if pandas holds them so. Asking for each column is slow."""
    if not (dtypes and all(map(_is_plain, dtypes)) and len(set(dtypes)) == 1):
        return None
    is_one_block = np.may_share_memory(data.iloc[:1].to_numpy(), data.iloc[:, 0].to_numpy())
    return np.asarray(data.to_numpy()) if is_one_block or not len(data) else None


def _columns(data: pd.DataFrame, dtypes: list[Any]) -> list[Any]:
    """Short columns are quicker to copy, a dtype at a time, than to ask for one by one."""
    plain = [at for at, dtype in enumerate(dtypes) if _is_plain(dtype)]
    if len(data) > _FEW_ROWS or len(plain) < _MANY_COLUMNS:
        return [_cells(series) for _, series in data.items()]
    arrays: dict[int, Any] = {}
    for dtype in {dtypes[at] for at in plain}:
        alike = [at for at in plain if dtypes[at] == dtype]
        arrays |= zip(alike, data.take(alike, axis=1).to_numpy().T, strict=True)
    return [arrays[at] if at in arrays else _cells(data.iloc[:, at]) for at in range(len(dtypes))]


def _cells(series: pd.Series) -> Any:
    dtype = series.dtype
    is_numpy = isinstance(dtype, np.dtype) and dtype.kind not in "mM"
    return series.values if is_numpy else series.array


def _take_cells(array: Any, positions: Indices) -> Any:
    if isinstance(array.dtype, pd.ArrowDtype):
        return type(array)(_arrow().take(array.__arrow_array__(), positions))
    taken = array.take(positions)
    # pandas 2 widens sparse integers as it takes them.
    return taken if taken.dtype == array.dtype else taken.astype(array.dtype)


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


def _sparse_column(values: NDArray[Any], nulls: Mask | None, dtype: Any, kind: str) -> Any:
    if nulls is None or values.dtype.kind == "f":
        return pd.arrays.SparseArray(values, dtype=dtype, kind=kind)
    cells = np.where(nulls, np.nan, values.astype(object))
    return pd.arrays.SparseArray(cells, fill_value=np.nan, kind=kind).astype(dtype)


def _is_counted(index: pd.Index) -> bool:
    """Whether new labels come after the greatest."""
    is_ordinal = index.dtype.kind in "iufmM" or index.inferred_type in ("integer", "period")
    return is_ordinal and len(index) > 0


def _extended(index: pd.Index, n_new: int) -> pd.Index:
    if isinstance(index, pd.RangeIndex) and index.step == 1:
        return pd.RangeIndex(index.start, index.stop + n_new, name=index.name)
    if isinstance(index, pd.MultiIndex):
        # The new rows form one new group on each outer level, and are told apart on the last.
        sizes = [1] * (index.nlevels - 1) + [n_new]
        levels = [_extended(level, size) for level, size in zip(index.levels, sizes, strict=True)]
        codes = [
            np.concatenate([old, len(level) + np.arange(n_new) % size])
            for old, level, size in zip(index.codes, index.levels, sizes, strict=True)
        ]
        return pd.MultiIndex(levels, codes, names=index.names, verify_integrity=False)
    if isinstance(index, pd.CategoricalIndex):
        categories = _extended(index.categories, n_new)
        all_codes = np.concatenate([index.codes, len(index.categories) + np.arange(n_new)])
        values = pd.Categorical.from_codes(all_codes, categories, index.ordered)
        return pd.CategoricalIndex(values, name=index.name)
    new = _new_labels(index.dropna(), n_new)
    return index.astype(new.dtype).append(new).astype(new.dtype).rename(index.name)


def _new_labels(index: pd.Index, stop: int, start: int = 0) -> pd.Index:
    dtype = index.dtype
    if isinstance(index, pd.PeriodIndex):
        return pd.PeriodIndex.from_ordinals(_unused(index.asi8, stop, start), freq=index.freq)
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        # Steps of the index's own resolution cannot run out of dates, as days might.
        times = pd.Index(_unused(index.asi8, stop, start).view(f"{dtype.kind}8[{index.unit}]"))
        return (
            times.tz_localize("UTC").tz_convert(index.tz) if getattr(index, "tz", None) else times
        )
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind in "mM":
        import pyarrow as pa

        kind = dtype.pyarrow_dtype
        ticks = pa.int32() if kind.bit_width == 32 else pa.int64()
        step = 86_400_000 if pa.types.is_date64(kind) else 1
        used = index.array.__arrow_array__().cast(ticks).to_numpy() // step
        return pd.Index(pa.array(_unused(used, stop, start) * step, ticks).cast(kind), dtype)
    if dtype.kind in "iuf" or index.inferred_type == "integer":
        numbers = pd.Index(_unused(np.asarray(index), stop, start))
        storage = np.dtype(getattr(dtype, "numpy_dtype", dtype))
        with np.errstate(over="ignore"):
            fits = (numbers.to_numpy().astype(storage) == numbers.to_numpy()).all()
        if fits:
            return numbers.astype(dtype)
        wide = "float64" if dtype.kind == "f" else "int64"
        return numbers.astype(wide if isinstance(dtype, np.dtype) else wide.capitalize())
    taken = {label for label in index.tolist() if isinstance(label, str) and label[:4] == "new_"}
    names = (name for number in count() if (name := f"new_{number}") not in taken)
    is_text = pd.api.types.is_string_dtype(dtype) and index.inferred_type in ("string", "empty")
    return pd.Index(list(islice(names, start, stop)), dtype if is_text else object)


def _unused(used: NDArray[Any], stop: int, start: int) -> NDArray[np.int64]:
    """Whole numbers after the greatest in use, or where there is no room, the first free ones."""
    greatest = used.max() if len(used) else -1
    if abs(float(greatest)) + stop < (2**53 if used.dtype.kind == "f" else 2**63 - 2**11):
        return np.arange(start, stop) + (int(greatest) + 1)
    free: NDArray[np.int64] = np.setdiff1d(np.arange(len(used) + stop), used)
    return free[start:stop]

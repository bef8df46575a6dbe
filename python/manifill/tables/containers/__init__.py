"""What every container offers. A library's module is imported when its data first arrives."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._checks import NATIVE, copy_rows, is_sparse
from manifill._types import Indices, Mask
from manifill.tables.columns import ColumnRun, Columns, NewRows, Piece, buffered_blocks
from manifill.tables.levels import Coded
from manifill.tables.numbers import add_origins

_LIBRARIES: dict[type, ModuleType] = {}


class Frame(ABC):
    """A user's dense container, seen as columns."""

    data: Any
    names: Sequence[Any]
    n_rows: int

    def is_sparse(self, needs_dense: bool) -> bool:
        """Whether to read it as a sparse matrix instead, through its module's `sparse_rows`."""
        return False

    @abstractmethod
    def storages(self) -> list[str | None]:
        """For each column, the NumPy dtype of a cell, as text; None if it holds no numbers."""

    @abstractmethod
    def numbers(self, run: ColumnRun) -> list[Piece]:
        """The values of a run, without a copy where that can be done."""

    @abstractmethod
    def levels(self, position: int) -> Coded:
        """The codes of a column that holds no numbers."""

    @abstractmethod
    def allocate(self, *request: Any) -> "Output":
        """Takes the arguments of `Output` that follow the data."""


class Output(ABC):
    """A container in the making: some of a table's rows, and then new ones."""

    is_scanned = False  # whether the kept rows' numbers were all copied, and none was infinite

    def __init__(
        self, data: Any, columns: Columns, kept: Indices | None, n_new: int, n_jobs: int | None
    ) -> None:
        self.data, self.columns, self.n_jobs = data, columns, n_jobs
        self.kept, self.n_new = kept, n_new
        n_rows = data.shape[0] if is_sparse(data) else len(data)
        self.n_kept: int = n_rows if kept is None else len(kept)
        self._n_drawn = 0
        self._nulls = np.empty((n_new, len(columns.nullable)), bool, "F")
        self._drawn_donors = [np.empty((0, len(columns.categorical)), np.int64)]

    @cached_property
    def _targets(self) -> Sequence[NDArray[Any]]:
        """For each run of numeric columns, the matrix that its new numbers are drawn into."""
        return empty_runs(self.columns.runs, self.n_new)[1]

    def draw(self, batch: NewRows) -> None:
        """Add the next of the new rows."""
        if self._targets and len(batch):
            self._write(batch)
        if self.columns.categorical:
            self._drawn_donors.append(batch.donors())
        self._n_drawn += len(batch)

    def finish(self, order: Indices | None = None) -> Any:
        """The user's container, once all new rows are drawn. `order` rearranges its rows."""
        if self.columns.origins:
            add_origins(list(self._targets), self.columns.origins)
        out = labelled(self._assembled(), index_of(self.data), self.kept, self.n_new)
        return out if order is None else repeat(out, order)

    @abstractmethod
    def _assembled(self) -> Any:
        """The container, from the kept rows, the targets and the donors."""

    def _write(self, batch: NewRows) -> None:
        columns, targets, first = self.columns, list(self._targets), self._n_drawn
        if not columns.nullable and all(target.dtype in NATIVE for target in targets):
            batch.write(0, [target[first : first + len(batch)] for target in targets])
            return
        # The rows go through floats, where NaN tells which cells are to be null.
        for block, floats in buffered_blocks(len(batch), len(columns.numeric), columns.dtype):
            batch.write(block.start, [floats])
            rows = slice(first + block.start, first + block.stop)
            copy_rows([floats], [target[rows] for target in targets], self.n_jobs)
            self._nulls[rows] = np.isnan(floats[:, columns.nullable])

    def _donors(self) -> Indices:
        return np.concatenate(self._drawn_donors)

    def _donors_by_column(self) -> dict[int, Indices]:
        donors = np.ascontiguousarray(self._donors().T)
        pairs = zip(self.columns.categorical, donors, strict=True)
        return {position: rows for group, rows in pairs for position in group}

    def _after_kept(self, rows: Indices) -> Indices:
        return np.concatenate([np.arange(self.n_kept) if self.kept is None else self.kept, rows])

    def _kept_of(self, data: Any) -> Any:
        return data if self.kept is None else take(data, self.kept)

    def _new_columns(self) -> Iterator[tuple[int, NDArray[Any], Mask | None]]:
        """The position, new cells and nulls of each numeric column. Vectors have their shape."""
        nulls_of, first = dict(zip(self.columns.nullable, self._nulls.T, strict=True)), 0
        for (start, stop, dtype), target in zip(self.columns.runs, self._targets, strict=True):
            size, shape = math.prod(dtype.shape), (self.n_new, *dtype.shape)
            by_column = target.reshape(self.n_new, stop - start, *dtype.shape).swapaxes(0, 1)
            for position, values in enumerate(by_column, start):
                numbers, first = range(first, first + size), first + size
                if nulls_of.keys().isdisjoint(numbers):
                    yield position, values, None
                    continue
                none = np.zeros(self.n_new, bool)
                nulls = np.column_stack([nulls_of.get(number, none) for number in numbers])
                yield position, values, nulls.reshape(shape)


def empty_runs(
    runs: Sequence[ColumnRun], n_rows: int
) -> tuple[list[tuple[NDArray[Any], list[int]]], list[NDArray[Any]]]:
    """A block for each dtype, with its columns' positions; and each run's matrix within one.

    Large blocks get huge pages, which columns of their own would be too small for.
    """
    positions: dict[np.dtype[Any], list[int]] = {}
    spans = []
    for start, stop, dtype in runs:
        alike, size = positions.setdefault(dtype, []), math.prod(dtype.shape)
        spans.append((dtype, len(alike) * size, (len(alike) + stop - start) * size))
        alike += range(start, stop)
    # Columns lie together in a frame, and so do the numbers of one vector.
    blocks = {
        of: np.empty((n_rows, len(at) * math.prod(of.shape)), of.base, "C" if of.shape else "F")
        for of, at in positions.items()
    }
    parts = [blocks[dtype][:, first:last] for dtype, first, last in spans]
    return [(blocks[dtype], at) for dtype, at in positions.items()], parts


def vector_storage(base: Any, shape: tuple[int, ...]) -> str | None:
    """As `Frame.storages`, for cells that are arrays."""
    if 0 in shape:
        return None
    return f"{shape}{np.dtype(base).str}" if shape else np.dtype(base).str


def vector_piece(flat: Piece, present: Mask, dtype: np.dtype[Any]) -> Piece:
    """A matrix of all rows, from the numbers of the vectors that are `present`, end to end."""
    (values, nulls), size = flat, math.prod(dtype.shape)
    shape = int(present.sum()), size
    if len(values) != shape[0] * size:
        raise ValueError(f"A column of vectors of {size} numbers has some of another length.")
    values, nulls = values.reshape(shape), None if nulls is None else nulls.reshape(shape)
    if present.all():
        return values, nulls
    all_values = np.zeros((len(present), size), values.dtype)
    all_nulls = np.ones(all_values.shape, bool)
    all_values[present], all_nulls[present] = values, False if nulls is None else nulls
    return all_values, all_nulls


def largest_decimal(precision: int, scale: int) -> float:
    """A float that a decimal type can hold, just short of its greatest value."""
    return (10.0**precision - 1) * 10.0**-scale * (1 - 2.0**-50)


def library_of(data: Any) -> ModuleType:
    """The module with `frame_of`, `column_of` and `take` for a table or a column."""
    if type(data) not in _LIBRARIES:
        _LIBRARIES[type(data)] = import_module(f"{__name__}.{_library_name(data)}")
    return _LIBRARIES[type(data)]


def frame_of(X: Any) -> Frame:
    frame: Frame = library_of(X).frame_of(X)
    return frame


def column_of(y: Any) -> Any:
    """A NumPy array if that can hold y, and otherwise a Frame."""
    return y if type(y) is np.ndarray else library_of(y).column_of(y)


def column_like(y: Any, values: NDArray[Any]) -> Any:
    """Other values in the place of `column_of(y)`, or None if y carries more than its values."""
    if type(y) is np.ndarray:
        return values
    return getattr(library_of(y), "column_like", lambda *_: None)(y, values)


def take(data: Any, positions: Indices) -> Any:
    """Some rows of any table or column, in its own kind of container."""
    if type(data) is np.ndarray and data.flags.c_contiguous:
        return data.take(positions, axis=0)  # several times faster than indexing
    return library_of(data).take(data, positions)


def repeat(data: Any, positions: Indices) -> Any:
    """As `take`, for rows that are new: pandas numbers them from 0."""
    return getattr(library_of(data), "repeat", take)(data, positions)


def detach(data: Any, positions: Indices) -> Any:
    """As `repeat`, for a table, leaving out all categories and memory that only other rows use."""
    return getattr(library_of(data), "detach", take)(data, positions)


def index_of(data: Any) -> Any:
    """The RowIndex of a pandas frame or series; None for other containers."""
    library = library_of(data)
    return library.index_of(data) if hasattr(library, "index_of") else None


def check_paired(X: Any, other: Any, name: str) -> None:
    """Refuse a column whose pandas index says that its rows are not in the order of X's."""
    if (of_X := index_of(X)) and (own := index_of(other)):
        of_X.check_paired(own, name)


def labelled(out: Any, index: Any, kept: Indices | None, n_new: int) -> Any:
    """Give an output its row labels. New rows alone stay numbered from 0."""
    if index is not None and (kept is None or len(kept)):
        out.index = index.of_output(kept, n_new)
    return out


def _library_name(data: Any) -> str:
    if isinstance(data, np.ndarray | list | tuple):
        return "numpy"
    if is_sparse(data):
        return "scipy"
    pd, pl, pa = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pd and isinstance(data, pd.DataFrame | pd.Series | pd.api.extensions.ExtensionArray):
        return "pandas"
    if pl and isinstance(data, pl.DataFrame | pl.Series):
        return "polars"
    if pa and isinstance(data, pa.Table | pa.RecordBatch | pa.ChunkedArray | pa.Array):
        return "arrow"
    if hasattr(data, "__dask_graph__"):
        raise TypeError(
            "A Dask collection was passed. Use manifill.dask, or call .compute() first."
        )
    import narwhals  # only now, as it takes longer to load than a small job

    wrapped = narwhals.from_native(data, pass_through=True)
    if isinstance(wrapped, narwhals.LazyFrame):
        raise TypeError(
            f"A {type(data).__name__} is lazy, but its rows are needed in memory. "
            "Collect it first, for example with .collect()."
        )
    if isinstance(wrapped, narwhals.DataFrame):
        raise TypeError(
            f"A frame from {type(data).__module__.partition('.')[0]} would lose its types. "
            "Convert it to pandas, polars or Arrow."
        )
    return "numpy"

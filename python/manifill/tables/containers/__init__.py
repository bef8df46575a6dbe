"""The containers that users bring. A library's module is imported when its data first arrives."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from manifill._checks import is_sparse
from manifill._types import Indices
from manifill.tables.containers import numpy
from manifill.tables.containers.frame import Frame

_LIBRARIES: dict[type, ModuleType] = {np.ndarray: numpy, list: numpy, tuple: numpy}


def library_of(data: Any) -> ModuleType:
    """The module with `frame_of`, `column_of` and `take` for a table or a column.

    If `column_of(y)` is a NumPy column, `wrapper_of(y)` makes a y of another, or is None.
    """
    if type(data) not in _LIBRARIES:
        _LIBRARIES[type(data)] = import_module(f"{__name__}.{_library_name(data)}")
    return _LIBRARIES[type(data)]


def frame_of(X: Any) -> Frame:
    frame: Frame = library_of(X).frame_of(X)
    return frame


def take(data: Any, positions: Indices) -> Any:
    """Some rows of any table or column, in its own kind of container."""
    return library_of(data).take(data, positions)


def repeat(data: Any, positions: Indices) -> Any:
    """As `take`, for rows that are new: pandas numbers them from 0."""
    library = library_of(data)
    return vars(library).get("repeat", library.take)(data, positions)


def compacted(data: Any) -> Any:
    """A table in one chunk, whose columns can be read without a copy."""
    library = library_of(data)
    return library.compacted(data) if hasattr(library, "compacted") else data


def index_of(data: Any) -> Any:
    """The row labels of a pandas frame or series, ready to grow; None for other containers."""
    library = library_of(data)
    return library.index_of(data) if "index_of" in vars(library) else None


def indexed(grown: Any, index: Any) -> Any:
    """Give a new container the labels of `index_of` its input, and new ones."""
    if index is not None and not index.is_default():
        grown.index = index.grown(len(grown))
    return grown


def _library_name(data: Any) -> str:
    if isinstance(data, np.ndarray):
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

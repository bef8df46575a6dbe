"""The containers that users bring. A library's module is imported when its data first arrives."""

from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from manifill._checks import is_sparse
from manifill._types import Indices
from manifill.tables.containers import numpy
from manifill.tables.containers.frame import Frame


def library_of(data: Any) -> ModuleType:
    """The module with `frame_of`, `column_of` and `take` for a table or a column."""
    if isinstance(data, np.ndarray | list | tuple):
        return numpy
    return _module("scipy" if is_sparse(data) else _library_name(data))


def frame_of(X: Any) -> Frame:
    frame: Frame = library_of(X).frame_of(X)
    return frame


def take(data: Any, positions: Indices) -> Any:
    """Some rows of any table or column, in its own kind of container."""
    return library_of(data).take(data, positions)


def repeat(data: Any, positions: Indices) -> Any:
    """As `take`, for rows that are new: pandas numbers them from 0."""
    library = library_of(data)
    return getattr(library, "repeat", library.take)(data, positions)


def index_of(data: Any) -> Any:
    """The row labels of a pandas frame or series, ready to grow; None for other containers."""
    library = library_of(data)
    return library.index_of(data) if hasattr(library, "index_of") else None


def indexed(grown: Any, index: Any) -> Any:
    """Give a grown container the labels of `index_of` its input, and new ones."""
    if index is not None:
        grown.index = index.grown(len(grown))
    return grown


def _library_name(data: Any) -> str:
    from narwhals import dependencies as known

    if known.is_pandas_dataframe(data) or known.is_pandas_series(data):
        return "pandas"
    if known.is_polars_dataframe(data) or known.is_polars_series(data):
        return "polars"
    if known.is_narwhals_dataframe(data) or known.is_narwhals_series(data):
        raise TypeError("A narwhals wrapper was passed. Pass its .to_native() instead.")
    arrow = known.get_pyarrow()
    if arrow and isinstance(
        data, arrow.Table | arrow.RecordBatch | arrow.ChunkedArray | arrow.Array
    ):
        return "arrow"
    if not known.is_pandas_index(data):
        _refuse_lazy(data)
    return "numpy"


def _refuse_lazy(data: Any) -> None:
    import narwhals

    if hasattr(data, "__dask_graph__"):
        raise TypeError(
            "A Dask collection was passed. Use manifill.dask, or call .compute() first."
        )
    if isinstance(narwhals.from_native(data, pass_through=True), narwhals.LazyFrame):
        raise TypeError(
            f"A {type(data).__name__} is lazy, but its rows are needed in memory. "
            "Collect it first, for example with .collect()."
        )


@cache
def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")

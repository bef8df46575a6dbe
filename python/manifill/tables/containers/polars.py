"""polars frames and series. The input's memory is shared with the output, as it cannot change."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manifill._types import Indices, Mask
from manifill.tables.containers.frame import Frame, NewColumns, Piece, Run, largest_decimal
from manifill.tables.levels import Coded, encode, opaque

_STORAGES: dict[type, str] = {
    getattr(pl, name): np.dtype(name.lower()).str
    for name in dir(pl)
    if name.rstrip("123468") in ("Float", "Int", "UInt") and not name.endswith("128")
} | {pl.Boolean: np.dtype(bool).str, pl.Decimal: np.dtype(np.float64).str}


def frame_of(X: Any) -> Frame:
    if isinstance(X, pl.Series):
        raise ValueError("X must be 2-D, rows by columns, but is a Series. Use X.to_frame().")
    return PolarsFrame(X)


def column_of(y: Any) -> Any:
    if isinstance(y, pl.DataFrame):
        return PolarsFrame(y)
    is_plain = (y.dtype.is_integer() and type(y.dtype) in _STORAGES) or y.dtype.is_float()
    return y.to_numpy() if is_plain and not y.null_count() else PolarsFrame(y.to_frame())


def take(data: Any, positions: Indices) -> Any:
    if not len(positions):
        return data.clear()
    return data.gather(positions) if isinstance(data, pl.Series) else data[positions]


class PolarsFrame(Frame):
    def __init__(self, data: pl.DataFrame) -> None:
        self.data, self.names, self.n_rows = data, data.columns, data.height

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self.data.dtypes)

    def storages(self) -> list[str | None]:
        return [_STORAGES.get(type(dtype)) for dtype in self._dtypes]

    def numbers(self, run: Run) -> list[Piece]:
        return [_numbers(self.data.to_series(at), self._dtypes[at]) for at in range(*run[:2])]

    def levels(self, position: int) -> Coded:
        series = self.data.to_series(position)
        if series.dtype == pl.Object:
            return encode(np.fromiter(series.to_list(), object, len(series)))
        if series.dtype.is_nested() or series.dtype == pl.Null:
            return opaque(len(series))
        keys = series.to_physical()
        if type(keys.dtype) not in _STORAGES:
            keys = keys.rank("dense")
        codes, distinct = encode(*_numbers(keys, keys.dtype))
        examples = np.empty(len(distinct) + 1, np.int64)  # the last is for the nulls' code
        examples[codes] = np.arange(len(codes))
        levels = series.gather(examples[:-1])
        return codes, levels.cast(pl.String) if levels.dtype.is_integer() else levels

    def take(self, positions: Indices) -> Frame:
        return PolarsFrame(take(self.data, positions))

    def output(self, new: NewColumns, grown: bool) -> Any:
        columns = {at: take(self.data.to_series(at), donors) for at, donors in new.donors.items()}
        for at, values, nulls in new.numbers():
            columns[at] = _column(self.names[at], values, nulls, self._dtypes[at])
        rows = pl.DataFrame([columns[at] for at in range(len(self.names))])
        return self.data.vstack(rows) if grown else rows


def _numbers(series: pl.Series, dtype: Any) -> Piece:
    if isinstance(dtype, pl.Decimal):
        series = series.cast(pl.Float64)
    if not series.null_count():
        return series.to_numpy(), None
    return series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy()


def _column(name: str, values: NDArray[Any], nulls: Mask | None, dtype: Any) -> pl.Series:
    if isinstance(dtype, pl.Decimal):
        largest = largest_decimal(dtype.precision or 38, dtype.scale)
        series = pl.Series(name, np.nan_to_num(values).clip(-largest, largest)).cast(dtype)
    else:
        series = pl.Series(name, values)
    return series if nulls is None else series.set(pl.Series(nulls), None)

"""polars frames and series. The input's memory is shared with the output, as it cannot change."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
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
    return y.to_numpy() if _is_plain(y) else PolarsFrame(y.to_frame())


def wrapper_of(y: pl.Series) -> Callable[[NDArray[Any]], Any] | None:
    return partial(pl.Series, y.name)


def take(data: Any, positions: Indices) -> Any:
    if not len(positions):
        return data.clear()
    if isinstance(data, pl.DataFrame):
        return data[positions]
    # Series.gather starts the query engine, which takes longer than a small SMOTE.
    if _is_plain(data):
        return pl.Series(data.name, data.to_numpy().take(positions))
    return data.to_frame()[positions].to_series()


def compacted(data: Any) -> Any:
    return data.rechunk()


class PolarsFrame(Frame):
    def __init__(self, data: pl.DataFrame) -> None:
        self.data, self.names, self.n_rows = data, data.columns, data.height

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self.data.dtypes)

    @cached_property
    def _series(self) -> list[pl.Series]:
        return list(self.data.get_columns())

    def storages(self) -> list[str | None]:
        return list(map(_STORAGES.get, map(type, self._dtypes)))

    def numbers(self, run: Run) -> list[Piece]:
        if run.stop - run.start == len(self.names) and self._is_short_matrix():
            return [(self.data.to_numpy(), None)]
        return [_numbers(self._series[at], self._dtypes[at]) for at in range(run.start, run.stop)]

    def _is_short_matrix(self) -> bool:
        kinds = set(map(type, self._dtypes))
        return (
            self.n_rows <= FEWEST_ROWS_WORTH_VIEWS
            and len(kinds) == 1
            and pl.Decimal not in kinds
            and not any(self.data.null_count().row(0))
        )

    def levels(self, position: int) -> Coded:
        series = self._series[position]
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
        levels = take(series, examples[:-1])
        return codes, levels.cast(pl.String) if levels.dtype.is_integer() else levels

    def __reduce__(self) -> tuple[Any, ...]:
        return PolarsFrame, (self.data,)

    def take(self, positions: Indices) -> Frame:
        return PolarsFrame(take(self.data, positions))

    def room(self, runs: list[Run], kept: int, count: int, n_jobs: int | None) -> Room:
        return arrow_room(self.data.columns, runs, kept, count)

    def output(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        rows = pl.DataFrame(room.store if room.runs else None)
        if nulls or rows.columns != self.names or pl.Decimal in map(type, self._dtypes):
            columns = {
                at: _finished(series, nulls.get(at), self._dtypes[at])
                for at, series in room.by_position(rows.get_columns()).items()
            }
            columns |= {at: take(self._series[at], picked) for at, picked in donors.items()}
            rows = pl.DataFrame({name: columns[at] for at, name in enumerate(self.names)})
        return self.data.vstack(rows) if room.kept else rows


def _is_plain(series: pl.Series) -> bool:
    """Whether NumPy can hold it as it is."""
    kind = type(series.dtype)
    return kind in _STORAGES and kind is not pl.Decimal and not series.null_count()


def _numbers(series: pl.Series, dtype: Any) -> Piece:
    if type(dtype) is pl.Decimal:
        series = series.cast(pl.Float64)
    if not series.null_count():
        return series.to_numpy(), None
    return series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy()


def _finished(series: pl.Series, nulls: Mask | None, dtype: Any) -> pl.Series:
    if type(dtype) is pl.Decimal:
        largest = largest_decimal(dtype.precision or 38, dtype.scale)
        series = series.fill_nan(None).clip(-largest, largest).cast(dtype)
    return series if nulls is None else series.set(pl.Series(nulls), None)

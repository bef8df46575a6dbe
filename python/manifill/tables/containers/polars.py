"""polars frames and series. The input's memory is shared with the output, as it cannot change.

Series lose their names while they are worked on: polars would read `^a$` or `*` as a pattern.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manifill._types import Indices, Mask
from manifill.tables.columns import ColumnRun, Piece
from manifill.tables.containers import Frame, Output, largest_decimal, vector_piece, vector_storage
from manifill.tables.levels import Coded, encode, opaque

_PLAIN: dict[type, str] = {
    getattr(pl, name): np.dtype(name.lower()).str
    for name in dir(pl)
    if name.rstrip("123468") in ("Float", "Int", "UInt") and not name.endswith("128")
} | {pl.Boolean: np.dtype(bool).str}
_STORAGES = _PLAIN | {pl.Decimal: np.dtype(np.float64).str}


def frame_of(X: Any) -> Frame:
    if isinstance(X, pl.Series):
        raise ValueError("X must be 2-D, rows by columns, but is a Series. Use X.to_frame().")
    return _Frame(X)


def column_of(y: Any) -> Any:
    if isinstance(y, pl.DataFrame):
        return _Frame(y)
    return y.to_numpy() if type(y.dtype) in _PLAIN and not y.null_count() else _Frame(y.to_frame())


def column_like(y: pl.Series, values: NDArray[Any]) -> pl.Series:
    return pl.Series(y.name, values)


def take(data: Any, positions: Indices) -> Any:
    if not len(positions):
        return data.clear()
    if isinstance(data, pl.Series):
        return data.alias("").to_frame()[positions].to_series().alias(data.name)
    numbered = data.clone()
    numbered.columns = list(map(str, range(data.width)))
    taken = numbered[positions]
    taken.columns = data.columns
    return taken


def detach(data: pl.DataFrame, positions: Indices) -> pl.DataFrame:
    if not len(positions):
        return data.clear()
    return pl.DataFrame({series.name: _detached(series) for series in take(data, positions)})


class _Frame(Frame):
    def __init__(self, data: pl.DataFrame) -> None:
        self.data, self.names, self.n_rows = data, data.columns, data.height
        pairs = zip(data.get_columns(), data.dtypes, strict=True)
        self.series = [of if type(dtype) in _PLAIN else of.alias("") for of, dtype in pairs]

    def storages(self) -> list[str | None]:
        return list(map(_storage, self.series))

    def numbers(self, run: ColumnRun) -> list[Piece]:
        start, stop, dtype = run
        if not dtype.shape:
            return list(map(_numbers, self.series[start:stop]))
        return [
            vector_piece(_numbers(_exploded(series)), series.is_not_null().to_numpy(), dtype)
            for series in self.series[start:stop]
        ]

    def levels(self, position: int) -> Coded:
        series = self.series[position]
        if series.dtype == pl.Object:
            return encode(np.fromiter(series.to_list(), object, len(series)))
        if series.null_count() == len(series):
            return encode(np.full(len(series), np.nan))
        if series.dtype.is_nested():
            return opaque(len(series))
        keys = series.to_physical()
        if type(keys.dtype) not in _STORAGES:
            keys = keys.rank("dense")
        codes, distinct = encode(*_numbers(keys))
        examples = np.empty(len(distinct) + 1, np.int64)  # the last is for the nulls' code
        examples[codes] = np.arange(len(codes))
        levels = take(series, examples[:-1])
        return codes, levels.cast(pl.String) if levels.dtype.is_integer() else levels

    def allocate(self, *request: Any) -> Output:
        return _Output(self.data, *request)


class _Output(Output):
    def _assembled(self) -> Any:
        if not self.n_new:
            return self._kept_of(self.data).clone()
        data, dtypes = self.data, self.data.dtypes
        new = {at: _series(values, nulls, dtypes[at]) for at, values, nulls in self._new_columns()}
        new |= {at: take(data.to_series(at), rows) for at, rows in self._donors_by_column().items()}
        rows = pl.DataFrame({name: new[at] for at, name in enumerate(data.columns)})
        return self._kept_of(data).vstack(rows) if self.n_kept else rows


def _storage(series: pl.Series) -> str | None:
    dtype = series.dtype
    if not (isinstance(dtype, pl.List | pl.Array) and type(dtype.inner) in _PLAIN):
        return _STORAGES.get(type(dtype))
    is_fixed = isinstance(dtype, pl.Array)
    lengths = (series.arr if is_fixed else series.list).len().drop_nulls().unique()
    return vector_storage(_PLAIN[type(dtype.inner)], (lengths[0],)) if len(lengths) == 1 else None


def _exploded(lists: pl.Series) -> pl.Series:
    return lists.drop_nulls().explode()


def _numbers(series: pl.Series) -> Piece:
    if type(series.dtype) is pl.Decimal:
        series = series.cast(pl.Float64)
    if not series.null_count():
        return series.to_numpy(), None
    series = series.alias("")
    return series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy()


def _series(values: NDArray[Any], nulls: Mask | None, dtype: Any) -> pl.Series:
    if values.ndim > 1:
        flat = _series(values.ravel(), None if nulls is None else nulls.ravel(), dtype.inner)
        vectors = flat.reshape(values.shape).cast(dtype)
        return _with_nulls(vectors, None if nulls is None else np.asarray(nulls.all(axis=1)))
    series = pl.Series(values)
    if type(dtype) is pl.Decimal:
        largest = largest_decimal(dtype.precision or 38, dtype.scale)
        series = series.fill_nan(None).clip(-largest, largest).cast(dtype)
    return _with_nulls(series, nulls)


def _with_nulls(series: pl.Series, nulls: Mask | None) -> pl.Series:
    if nulls is None:
        return series
    return pl.select(pl.when(pl.Series(~nulls)).then(series)).to_series()


def _detached(series: pl.Series) -> pl.Series:
    if type(series.dtype) in _STORAGES or series.dtype == pl.Object:
        return series
    # Taken strings point into the buffers of all rows. The oldest Arrow format has no such views.
    series = series.alias("")
    narrowed = series.cast(_narrowed(series)).to_frame()
    written = narrowed.write_ipc(None, compat_level=pl.CompatLevel.oldest())
    return pl.read_ipc(written.getvalue()).to_series().cast(narrowed.dtypes[0])


def _narrowed(series: pl.Series) -> Any:
    """Its dtype, with only the categories that it holds in any Enum."""
    dtype = series.dtype
    if isinstance(dtype, pl.Enum):
        return pl.Enum(series.drop_nulls().unique().sort().cast(pl.String))
    if isinstance(dtype, pl.List | pl.Array):
        inner = _narrowed(_exploded(series))
        return pl.List(inner) if isinstance(dtype, pl.List) else pl.Array(inner, dtype.size)
    if isinstance(dtype, pl.Struct):
        return pl.Struct({of.name: _narrowed(of.alias("")) for of in series.struct.unnest()})
    return dtype

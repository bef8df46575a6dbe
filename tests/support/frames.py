"""Columns of every dtype, in each library that has them."""

from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

_NUMPY = [np.dtype(code).name for code in "dfebBhHiIqQ?"]


def _words(seeds):
    return [None if seed is None else f"word {seed % 4}" for seed in seeds]


def _mapped(convert):
    return lambda seeds: [None if seed is None else convert(seed) for seed in seeds]


_VALUES = {
    "float": _mapped(lambda seed: seed / 4),
    "int": _mapped(int),
    "huge": _mapped(lambda seed: 2**62 + seed),
    "bool": _mapped(lambda seed: seed % 2 == 0),
    "text": _words,
    "bytes": _mapped(lambda seed: bytes([seed % 3])),
    "date": _mapped(lambda seed: date(2020, 1, 1) + timedelta(seed)),
    "span": _mapped(lambda seed: timedelta(hours=seed)),
    "decimal": _mapped(lambda seed: Decimal(seed) / 4),
    "list": _mapped(lambda seed: [seed] * (seed % 3)),
    "struct": _mapped(lambda seed: {"a": seed}),
    "null": lambda seeds: [None] * len(seeds),
}
_ARROW = {
    **{name: (name.strip("u0123468"), pa.from_numpy_dtype(np.dtype(name))) for name in _NUMPY},
    "huge": ("huge", pa.int64()),
    "huge unsigned": ("huge", pa.uint64()),
    "string": ("text", pa.string()),
    "large string": ("text", pa.large_string()),
    "string view": ("text", pa.string_view()),
    "binary": ("bytes", pa.binary()),
    "dictionary": ("text", pa.dictionary(pa.int8(), pa.string())),
    "date": ("date", pa.date32()),
    "zoned": ("huge", pa.timestamp("ns", "Asia/Tokyo")),
    "time": ("int", pa.time64("us")),
    "duration": ("span", pa.duration("us")),
    "decimal": ("decimal", pa.decimal128(5, 2)),
    "list": ("list", pa.list_(pa.int64())),
    "struct": ("struct", pa.struct({"a": pa.int64()})),
    "null": ("null", pa.null()),
    "empty floats": ("null", pa.float64()),
    "empty integers": ("null", pa.int64()),
    "empty strings": ("null", pa.string()),
}


def _arrow(name):
    values, kind = _ARROW[name]
    if name == "float16":
        return lambda seeds: pa.array(_VALUES[values](seeds), pa.float32()).cast(kind)
    return lambda seeds: pa.array(_VALUES[values](seeds), kind)


def _pandas(values, dtype):
    return lambda seeds: pd.Series(_VALUES[values](seeds), dtype=dtype)


def _gapless(values, dtype):
    return lambda seeds: _pandas(values, dtype)([seed or 0 for seed in seeds])


def _backed_by_arrow(make):
    return lambda seeds: pd.Series(pd.arrays.ArrowExtensionArray(make(seeds)))


def _in_polars(make):
    return lambda seeds: pl.Series(make(seeds))


def _chunked(make):
    return lambda seeds: pa.chunked_array([make(seeds)[:5], make(seeds[5:])])


# Each makes a column from a list of small integers and Nones.
COLUMNS = {
    "pandas": {
        **{name: _gapless(name.strip("u0123468"), name) for name in _NUMPY},
        **{f"object {values}": _pandas(values, object) for values in _VALUES},
        **{
            f"arrow {name}": _backed_by_arrow(_arrow(name)) for name in _ARROW if "view" not in name
        },
        **{name: _pandas("int", name) for name in ("Int8", "UInt32", "Int64")},
        "float with gaps": _pandas("float", "float64"),
        "Float32": _pandas("float", "Float32"),
        "huge": _gapless("huge", "int64"),
        "huge nullable": _pandas("huge", "Int64"),
        "boolean": _pandas("bool", "boolean"),
        "inferred text": _pandas("text", None),
        "string": _pandas("text", "string[python]"),
        "category": _pandas("text", "category"),
        "ordered": _pandas("int", pd.CategoricalDtype(range(200, -1, -1), ordered=True)),
        "datetime": _pandas("date", "datetime64[s]"),
        "zoned": lambda seeds: _pandas("date", "datetime64[ns]")(seeds).dt.tz_localize("CET"),
        "period": lambda seeds: _pandas("date", "datetime64[s]")(seeds).dt.to_period("D"),
        "interval": lambda seeds: pd.cut(_pandas("float", float)(seeds), [-1, 5, 99]).astype(
            pd.IntervalDtype("float64", "right")
        ),
        "timedelta": _pandas("span", "timedelta64[ns]"),
        "sparse int": _gapless("int", pd.SparseDtype("int32", 0)),
        "sparse int with gaps": lambda seeds: _pandas("int", pd.SparseDtype(float))(seeds).astype(
            pd.SparseDtype(int, np.nan)
        ),
        "sparse bool": _gapless("bool", pd.SparseDtype(bool, False)),
        "sparse float": _pandas("float", pd.SparseDtype(float, np.nan)),
    },
    "polars": {
        **{name: _in_polars(_arrow(name)) for name in _ARROW},
        "enum": lambda seeds: pl.Series(_words(seeds), dtype=pl.Enum(_words([3, 2, 1, 0]))),
        "int128": lambda seeds: pl.Series(seeds, dtype=pl.Int128),
    },
    "arrow": {
        **{name: _arrow(name) for name in _ARROW},
        **{f"chunked {name}": _chunked(_arrow(name)) for name in _ARROW},
    },
}


def frame(library, columns):
    return {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}[library](columns)


def dtypes(data):
    return data.schema.types if isinstance(data, pa.Table) else list(data.dtypes)


def cells(data, name):
    """A column as Python values, with None for each gap."""
    column = data[name]
    if isinstance(column, pd.Series):
        gaps = np.asarray(column.isna())
        return [None if gap else cell for gap, cell in zip(gaps, column.array, strict=True)]
    column = (
        column.to_arrow() if isinstance(column, pl.Series) and column.dtype != pl.Int128 else column
    )
    return column.to_list() if isinstance(column, pl.Series) else column.to_pylist()

"""The input rows of a Parquet file come out equal in value and type, whoever wrote it."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from support.command import CUSTOMERS, HEADER, fail, succeed, values

N = 9
BASE = {"x": np.linspace(0, 1, N), "class": ["a"] * 6 + ["b"] * 3}
WORDS = st.text("aé, \n", max_size=3)
NEAR = st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1))
PRICES = st.integers(-99999, 99999).map(lambda cents: Decimal(cents).scaleb(-2))
KINDS = {
    pa.bool_(): st.booleans(),
    pa.int8(): st.integers(-128, 127),
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.float16(): st.floats(-100, 100, width=16),
    pa.float32(): st.floats(-1e6, 1e6, width=32),
    pa.decimal128(7, 2): PRICES,
    pa.decimal256(50, 2): PRICES,
    **dict.fromkeys([pa.string(), pa.large_string(), pa.string_view()], WORDS),
    pa.dictionary(pa.int8(), pa.string(), ordered=True): WORDS,
    pa.binary(): st.binary(max_size=3),
    **dict.fromkeys([pa.date32(), pa.date64()], st.dates()),
    pa.time32("ms"): st.builds(time, st.integers(0, 23)),
    pa.time64("us"): st.times(),
    pa.timestamp("us"): st.datetimes(),
    pa.timestamp("ns"): NEAR,
    pa.timestamp("us", "+05:30"): NEAR,
    pa.timestamp("us", "Europe/Berlin"): NEAR,
    pa.duration("us"): st.timedeltas(timedelta(-9), timedelta(9)),
    pa.uuid(): st.uuids().map(lambda value: value.bytes),
    pa.json_(): st.sampled_from(["{}", "[1]"]),
    pa.null(): st.none(),
    pa.list_(pa.int32()): st.lists(st.integers(0, 9), max_size=2),
    pa.struct({"at": pa.timestamp("us")}): st.fixed_dictionaries({"at": st.datetimes()}),
    pa.map_(pa.string(), pa.int8()): st.dictionaries(WORDS, st.integers(0, 9), max_size=2),
}
SPARK = {"use_deprecated_int96_timestamps": True, "store_schema": False, "flavor": "spark"}
WRITERS = {
    "pyarrow": lambda table, path: pq.write_table(table, path, row_group_size=4),
    "spark": lambda table, path: pq.write_table(
        table, path, store_decimal_as_integer=True, **SPARK
    ),
    "pandas": lambda table, path: table.to_pandas(types_mapper=pd.ArrowDtype).to_parquet(path),
    "polars": lambda table, path: pl.DataFrame(table).write_parquet(path),
}
NOT_IN_POLARS = pa.decimal256(50, 2), pa.timestamp("us", "+05:30")


def resampled(path, *options):
    out = path.with_name("out.parquet")
    succeed("resample", path, out, "--target", "class", "--sampler", "smote", *options)
    return out


@pytest.mark.parametrize("writer", WRITERS)
@settings(max_examples=8)
@given(st.randoms(use_true_random=True), st.data())
def test_input_rows_are_unchanged(tmp_path, writer, random, data):
    kinds = [kind for kind in KINDS if writer != "polars" or kind not in NOT_IN_POLARS]
    columns = dict(BASE)
    for at, kind in enumerate(kinds):
        pool = [*data.draw(st.lists(KINDS[kind], min_size=2, max_size=2)), None]
        columns[f"c{at}"] = pa.array(random.choices(pool, k=N), kind)
    WRITERS[writer](pa.table(columns), path := tmp_path / "in.parquet")
    given, written = (
        pq.ParquetFile(of, coerce_int96_timestamp_unit="us") for of in (path, resampled(path))
    )
    assert written.metadata.num_rows == 12
    assert written.schema_arrow == given.schema_arrow
    assert written.read()[:N].to_pylist() == given.read().to_pylist()
    if writer == "polars":
        assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet")[:N], pl.read_parquet(path))


@pytest.mark.parametrize(
    "stamps",
    [
        pa.array([datetime(9999, 12, 31, 1, 2, 3, 4), datetime(1600, 1, 1), datetime(1, 1, 1)] * 3),
        pa.array(range(N), pa.timestamp("ns")),
    ],
)
def test_sparks_timestamps(tmp_path, stamps):
    pq.write_table(pa.table({"at": stamps, **BASE}), tmp_path / "in.parquet", **SPARK)
    out = resampled(tmp_path / "in.parquet")
    written = pq.ParquetFile(out, coerce_int96_timestamp_unit=stamps.type.unit)
    assert written.schema.column(0).physical_type == "INT96"
    assert written.read()["at"][:N] == pa.chunked_array([stamps])


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(N) ** 2 * 10, name="customer"),
        pd.RangeIndex(100, 100 + 2 * N, 2, name="row"),
        pd.date_range("2024-01-01", periods=N, tz="Asia/Kolkata", name="day"),
        pd.MultiIndex.from_product([[10, 20, 90], list("abc")], names=["shop", None]),
    ],
    ids=lambda index: type(index).__name__,
)
def test_pandas_gets_its_index_and_types_back(tmp_path, index):
    frame = pd.DataFrame(BASE).assign(
        size=pd.Categorical(list("SLM") * 3, list("SMLX"), ordered=True),
        code=pd.Categorical([100, 500, 900] * 3),
        count=pd.array([1, None, 2**60 + 1] * 3, "Int64"),
        flag=pd.array([True, None, False] * 3, "boolean"),
        month=pd.period_range("2024-01", periods=N, freq="M"),
        band=pd.cut(BASE["x"], 2).astype("interval[float64]"),
    )
    frame.set_axis(index).to_parquet(path := tmp_path / "in.parquet")
    written = pd.read_parquet(resampled(path))
    pd.testing.assert_frame_equal(written[:N], pd.read_parquet(path), check_freq=False)
    assert set(written["code"]) == {100, 500, 900}
    assert isinstance(index, pd.RangeIndex) or written.index.isin(index).all()


def test_a_range_index_follows_rows_that_are_removed(tmp_path):
    frame = pd.DataFrame({"x": [0, 5, 9, 14, 20, 20.1], "class": list("aaaaab")})
    frame.set_axis(pd.RangeIndex(1, 7, name="id"))[::-1].to_parquet(tmp_path / "in.parquet")
    out = resampled(tmp_path / "in.parquet", "--sampler", "tomek-links")
    assert pd.read_parquet(out)["x"].to_dict() == {6: 20.1, 4: 14, 3: 9, 2: 5, 1: 0}


def test_polars_gets_its_types_back(tmp_path):
    frame = pl.DataFrame(BASE).with_columns(
        pl.col("class").cast(pl.Enum(["z", "b", "a"])),
        pl.Series("^a$", list("pqr") * 3, pl.Categorical),
        pair=pl.Series([[1.5, 2.5]] * N, dtype=pl.Array(pl.Float32, 2)),
    )
    frame.write_parquet(tmp_path / "in.parquet")
    written = pl.read_parquet(resampled(tmp_path / "in.parquet"))
    assert (written.schema, written.rows()[:N]) == (frame.schema, frame.rows())


def test_typed_columns_as_text(tmp_path):
    noon = pa.array([datetime(2024, 1, 1, 12)] * N, pa.timestamp("ms", "+05:30"))
    table = pa.table({"at": noon, "day": [date(1, 1, 1)] * N, "word": ["a,b"] * N, **BASE})
    pq.write_table(table, tmp_path / "in.parquet")
    succeed("resample", tmp_path / "in.parquet", tmp_path / "out.csv", "--target", "class")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[2] == '2024-01-01 17:30:00.000+0530,0001-01-01,"a,b",0.125,a'


def test_folders_names_are_columns(tmp_path):
    root = tmp_path / "dt=2024" / "in"
    frame = pd.DataFrame(CUSTOMERS, columns=HEADER).rename(columns={"city": "my region"})
    frame.loc[0, "my region"] = None
    frame.to_parquet(root, partition_cols=["postcode", "my region", "class"])
    for folder in list(root.glob("*/my region=*")):
        folder.rename(folder.with_name(folder.name.replace(" ", "%20")))
    (root / "_SUCCESS").touch()
    expected = {row[0]: [row[1], row[2], row[-1]] for row in CUSTOMERS}
    expected[CUSTOMERS[0][0]][1] = None
    assert {row[0]: row[-3:] for row in values(root)} == expected
    assert "my region" in pq.read_schema(resampled(root)).names


@pytest.mark.parametrize("inner", ["", "year=2024"])
def test_a_delta_table_is_refused(tmp_path, inner):
    for name in ("_delta_log", "year=2024"):
        (tmp_path / "in" / name).mkdir(parents=True)
    pq.write_table(pa.table(BASE), tmp_path / "in" / "year=2024" / "a.parquet")
    assert "Delta table" in fail("conformance", tmp_path / "in" / inner, "--target", "class")

"""Containers other than the frames' own dtypes, and what is special to each library."""

import subprocess
import sys
import tracemalloc
from collections import namedtuple
from decimal import Decimal
from http import HTTPStatus

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manifill import SMOTE, SMOTENC
from manifill.tables import Encoding, Roles, read_table
from support.inputs import imbalanced, layouts

X, Y = imbalanced()
FRAMES = {
    "pandas": lambda values: pd.DataFrame(values),
    "pandas by column": lambda values: pd.DataFrame(dict(enumerate(values.T.copy())), copy=False),
    "polars": lambda values: pl.from_numpy(values, orient="row"),
    "arrow": lambda values: pa.table({f"{at}": column for at, column in enumerate(values.T)}),
    "arrow batch": lambda values: FRAMES["arrow"](values).to_batches()[0],
}
Row = namedtuple("Row", "size count colour flag")


def smote(data, y=Y, **parameters):
    return SMOTE(random_state=0, **parameters).fit_resample(data, y)[0]


def mixed_rows():
    return [
        Row(size, at % 9, "rgb"[at % 3], at % 2 == 0) for at, size in enumerate(X[:, 0].tolist())
    ]


@pytest.mark.parametrize("container", FRAMES)
@pytest.mark.parametrize("dtype", ["float64", "float32", "uint8", "int64"])
@pytest.mark.parametrize("shape", [(250, 4), (5000, 130)])
def test_frames_give_the_rows_that_arrays_give(container, dtype, shape):
    values = (np.random.default_rng(0).random(shape) * 255).astype(dtype)
    y = np.arange(len(values)) % 50 == 0
    data = FRAMES[container](values)
    grown = smote(data, y)
    assert type(grown) is type(data)
    np.testing.assert_array_equal(np.asarray(grown), smote(values, y), strict=True)


@pytest.mark.parametrize("dtype", list("?bHiqefdg"))
def test_layout_changes_nothing(dtype, tmp_path):
    values = np.abs(np.tile(X, 3) * 9).round().astype(dtype)
    for name, laid_out in layouts(values, tmp_path).items():
        grown = smote(laid_out)
        assert grown.dtype == laid_out.dtype, name
        np.testing.assert_array_equal(grown, smote(values), name)


@given(
    dtype=st.sampled_from("bBhHiIqQ"),
    end=st.sampled_from(["min", "max"]),
    width=st.sampled_from([3, 100, 2**64]),
    seed=st.integers(0, 99),
)
def test_integers_at_their_limits_stay_in_range(dtype, end, width, seed):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    low, high = (low, min(high, low + width)) if end == "min" else (max(low, high - width), high)
    values = np.random.default_rng(seed).integers(low, high, (250, 2), dtype, endpoint=True)
    grown = smote(values)
    np.testing.assert_array_equal(grown[:250], values, strict=True)
    assert (values.min(axis=0) <= grown).all()
    assert (grown <= values.max(axis=0)).all()
    assert len(np.unique(grown[250:])) > 3


@pytest.mark.parametrize("start", [2**53 - 220, 2**53, -(2**53) - 220])
def test_integers_around_the_limit_of_floats_give_the_rows_of_small_ones(start):
    small = np.arange(250)[:, None]
    np.testing.assert_array_equal(smote(small + start) - start, smote(small))


def test_a_sentinel_does_not_blur_small_integers():
    values = np.arange(250)[:, None]
    values[0] = np.iinfo(np.int64).min
    assert set(smote(values)[250:, 0]) <= set(range(200, 250))


@pytest.mark.parametrize("outer", [list, tuple])
@pytest.mark.parametrize("inner", [list, tuple, Row._make])
def test_rows_keep_their_python_types(outer, inner):
    rows = outer(map(inner, mixed_rows()))
    sampler = SMOTE(random_state=0)
    grown, more = sampler.fit_resample(rows, Y)[0], sampler.sample(150)[0]
    assert grown == rows + more
    assert {type(row) for row in grown} == {type(rows[0])}
    assert {tuple(map(type, row)) for row in grown} == {(float, int, str, bool)}
    assert list(map(list, grown)) == smote(pd.DataFrame(mixed_rows())).to_numpy().tolist()


def test_output_lists_are_not_the_inputs_own():
    rows = X.tolist()
    smote(rows)[0][0] = read_table(rows).take(np.array([0])).data[0][0] = None
    assert rows == X.tolist()


@pytest.mark.parametrize(
    ("cells", "is_numeric"),
    [
        ([1, 2.5, None, pd.NA], True),
        ([True, np.nan, np.False_], True),
        ([True, 2.5], False),
        ([True, 2], False),
        ([1, "2"], False),
        ([1, 2**70], False),
        ([HTTPStatus.OK, HTTPStatus.GONE], False),
    ],
)
def test_objects_are_numeric_only_if_they_can_come_back(cells, is_numeric):
    assert bool(read_table([[cell] for cell in cells]).columns.numeric) == is_numeric


def test_a_list_of_arrays():
    grown = smote(list(X.astype(np.float32)))
    assert type(grown) is list
    np.testing.assert_array_equal(np.array(grown), smote(X.astype(np.float32)), strict=True)


def test_object_and_structured_arrays_match_a_frame():
    data = pd.DataFrame(mixed_rows())
    expected = smote(data).to_numpy().tolist()
    assert smote(data.to_numpy()).tolist() == expected
    records = data.to_records(index=False, column_dtypes={"colour": "U1"})
    grown = smote(records)
    assert (type(grown), grown.dtype) == (np.recarray, records.dtype)
    assert list(map(list, grown.tolist())) == expected


@pytest.mark.parametrize("dtype", ["U9", "S9", "T", "M8[D]"])
def test_strings_and_dates_come_from_the_class(dtype):
    values = (X * 2).astype(int).astype(dtype)
    grown = smote(values)
    assert grown.dtype == values.dtype
    assert {*map(tuple, grown[250:].tolist())} <= {*map(tuple, values[200:].tolist())}


@pytest.mark.parametrize("dtype", [float, np.int16, "U9"])
@pytest.mark.filterwarnings("ignore:Column . looks numeric")
def test_masked_cells_are_missing(dtype):
    values = np.ma.masked_array((X * 9).astype(dtype), X > 1, fill_value=7)
    sampler = SMOTE(random_state=0)
    grown = sampler.fit_resample(values, Y)[0]
    assert (grown.dtype, grown.fill_value) == (values.dtype, values.fill_value)
    np.testing.assert_array_equal(grown.mask, values.mask[sampler.sample_indices_])
    np.testing.assert_array_equal(grown.data[:250], values.data)
    values.data[values.mask] = 99
    assert smote(values).tolist() == grown.tolist()


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix():
    grown = smote(np.matrix(X))
    assert type(grown) is np.matrix
    np.testing.assert_array_equal(grown, smote(X))


@pytest.mark.parametrize(
    "names",
    [
        pd.Index(["a", "a", 3, None], name="repeated"),
        pd.MultiIndex.from_product([["x", "y"], [1, 2]]),
        pd.date_range("2020", periods=4),
    ],
)
def test_any_column_names_and_attributes(names):
    data = pd.DataFrame(mixed_rows()).set_axis(names, axis=1)
    data.attrs["source"] = "survey"
    grown = smote(data)
    pd.testing.assert_frame_equal(grown.iloc[:250], data)
    assert grown.attrs == data.attrs


def test_the_output_can_be_written_to_without_touching_the_input():
    data = pd.DataFrame(mixed_rows()).astype({"colour": "category", "count": "Int8"})
    before, grown = data.copy(), smote(data)
    grown.iloc[0] = [0.5, 8, "b", False]
    pd.testing.assert_frame_equal(data, before)


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table])
def test_null_and_nan_stay_apart(convert):
    gaps = X[:, 0] > 0.5
    nulls, nans = pa.array(X[:, 0], mask=gaps), np.where(gaps, np.nan, X[:, 0])
    both = pa.array(nans, mask=X[:, 0] > 1)
    data = convert({"null": nulls, "nan": nans, "both": both, "x": X[:, 1]})
    grown = pl.DataFrame(smote(data))
    assert grown[:250].equals(pl.DataFrame(data))
    assert not grown["null"].is_nan().any()
    assert grown["nan"].null_count() == 0
    assert grown["null"].is_null().equals(grown["nan"].is_nan())
    assert grown["both"][250:].is_null().equals(grown["nan"][250:].is_nan())


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table])
@pytest.mark.parametrize(("digits", "scale"), [(3, 1), (20, 0), (38, 18)])
def test_decimals_at_their_limit(convert, digits, scale):
    values = [Decimal(f"{10**digits - 1 - row % 3}e-{scale}") for row in range(250)]
    data = convert({"x": X[:, 0], "amount": pa.array(values, pa.decimal128(digits, scale))})
    amounts = pl.DataFrame(smote(data))["amount"].to_list()
    assert amounts[:250] == values
    assert min(values) * Decimal(1 - 1e-14) <= min(amounts) <= max(amounts) <= max(values)


def test_polars_objects():
    rows = mixed_rows()
    data = pl.DataFrame(rows)
    grown = smote(data.with_columns(colour=pl.Series(data["colour"].to_list(), dtype=pl.Object)))
    assert grown.schema["colour"] == pl.Object
    assert grown.rows() == smote(rows)


def test_arrow_slices_and_metadata():
    rows = mixed_rows()
    padded = pa.Table.from_pylist([row._asdict() for row in rows[:3] + rows], metadata={"a": "b"})
    grown = smote(padded.slice(3))
    assert grown.schema.equals(padded.schema, check_metadata=True)
    assert [tuple(row.values()) for row in grown.to_pylist()] == smote(rows)


@pytest.mark.parametrize("container", [np.asarray, *FRAMES.values()])
def test_declared_columns_are_never_blended(container):
    values = np.column_stack([np.eye(3)[np.arange(250) % 3], X[:, 0], np.arange(250) % 4 * 2.5])
    sampler = SMOTENC([4], one_hot_groups=[[0, 1, 2]], random_state=0)
    grown = np.asarray(sampler.fit_resample(container(values), Y)[0])
    np.testing.assert_array_equal(np.sort(grown[:, :3]), np.tile([0, 0, 1], (400, 1)))
    assert set(grown[:, 4]) == set(values[:, 4])
    assert len(set(grown[:, 3])) == 400
    values[7, :3] = 0
    with pytest.raises(ValueError, match="row 7 has"):
        sampler.fit_resample(container(values), Y)


def test_many_levels_take_no_more_memory_than_two():
    peaks, y = [], np.arange(20_000) % 10 == 0
    for levels in (2, 20_000):
        data = pd.DataFrame(np.tile(X, (80, 1)))
        data["shop"] = pd.Categorical(np.arange(20_000) % levels, range(20_000))
        tracemalloc.start()
        smote(data, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("container", [np.asfortranarray, *FRAMES.values()])
def test_floats_are_written_once(container):
    data, y = container(np.tile(X, (240, 16))), np.arange(60_000) % 100 == 0
    tracemalloc.start()
    grown = smote(data, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * len(grown) * 64 * 8


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, *FRAMES.values()])
def test_whole_rows_are_not_checked(container):
    values = np.where(X > 1, np.inf, X)
    taken = read_table(container(values), Roles(whole_rows=True)).take(np.array([9, 2, 9]))
    np.testing.assert_array_equal(np.asarray(taken.allocate(None, 0).finish()), values[[9, 2, 9]])


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (pl.LazyFrame({"a": [1]}), TypeError, "LazyFrame is lazy.*collect"),
        (pd.Series([1.0]), ValueError, "2-D"),
        (pl.Series([1.0]), ValueError, "2-D"),
        (pa.array([1.0]), ValueError, "2-D"),
        ([1.0, 2.0], ValueError, "2-D"),
        ([], ValueError, "2-D"),
        ("data.csv", ValueError, "2-D"),
        ([[1, 2], [3]], ValueError, r"different lengths: \[1, 2\]"),
        ([[1, 2], 3], ValueError, "2-D"),
        (pd.DataFrame({"a": []}), ValueError, "no rows"),
        (pd.DataFrame(index=[0]), ValueError, "no columns"),
        (X * 1j, ValueError, "Complex"),
        (pl.DataFrame({"a": ["x", "y"], "b": [1.0, np.inf]}), ValueError, "column 'b', row 1"),
        (np.array([[0, 1], [-np.inf, 0]], "e"), ValueError, "infinity in column 0, row 1"),
    ],
)
def test_refusals(data, error, message):
    with pytest.raises(error, match=message):
        read_table(data)


def test_an_encoding_refuses_what_it_cannot_read():
    numbers, words = (read_table([[cell]]).encoding() for cell in (1, "one"))
    with pytest.raises(ValueError, match="Column 0 holds numbers in some partitions"):
        Encoding.merge([numbers, words])
    with pytest.raises(ValueError, match="2 columns, but 1"):
        read_table([[1, 2]], encoding=numbers)


def test_no_other_frame_library_is_imported():
    script = """
import sys, numpy as np
from manifill.tables import read_labelled
def grow(X, y):
    table, labels = read_labelled(X, y)
    table.keep(np.arange(2)).allocate(None, 0).finish(), labels.output(np.arange(3))
grow(np.eye(3, dtype=int), ["a", "b", "a"])
assert not {"narwhals", "pandas", "polars", "pyarrow"} & set(sys.modules)
import polars as pl
X = pl.DataFrame({"a": [1, None, 3], "b": ["x", "y", None], "y": ["a", "b", "a"]})
grow(X, X["y"])
assert not {"pandas", "pyarrow"} & set(sys.modules)
grow(X.to_arrow(), X.to_arrow()["y"])
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("ratio", [0.01, 1])
def test_naming_the_axes_of_the_output_leaves_the_input_alone(ratio):
    data = pd.DataFrame(X)
    grown = smote(data, sampling_strategy=ratio)
    grown.index.name, grown.columns.name = "row", "feature"
    assert (data.index.name, data.columns.name) == (None, None)


def test_a_short_wide_frame_of_bytes_is_never_held_whole_as_floats():
    values = np.random.default_rng(0).integers(0, 3, (4000, 1500), np.int8)
    X, y = pd.DataFrame(values).astype({700: np.int16}), np.arange(4000) < 100
    expected = SMOTE(random_state=0).fit_resample(values, y)[0]
    tracemalloc.start()
    grown = SMOTE(random_state=0).fit_resample(X, y)[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.5 * expected.nbytes
    assert np.array_equal(grown, expected)


@pytest.mark.parametrize("size", [2**51 - 9, 2**51, -(2**51), 2**52, -(2**53) + 9])
def test_large_integers_are_the_same_in_a_matrix_and_in_columns(instruction_set, size):
    values = (X * 2).astype(np.int64).clip(-9, 9) + np.array([0, 0, 0, size])
    np.testing.assert_array_equal(smote(values), smote(pd.DataFrame(values)), strict=True)

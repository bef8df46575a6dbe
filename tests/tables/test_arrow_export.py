"""New polars and Arrow columns, which travel through Arrow's C data interface."""

import gc
import os
import subprocess
import sys

import numpy as np
import polars as pl
import psutil
import pyarrow as pa
import pytest

from manifill import SMOTE, _core
from support.inputs import imbalanced

X, Y = imbalanced()
EXPECTED = SMOTE(random_state=0).fit_resample(X, Y)[0]


def smote(data):
    return SMOTE(random_state=0).fit_resample(data, Y)[0]


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table, pa.record_batch])
@pytest.mark.parametrize("names", [["", "größe", "a b", "0"], ["a\0b", "a\0c", "1", "0"]])
def test_any_column_names(convert, names):
    data = convert(dict(zip(names, X.T.copy(), strict=True)))
    grown = smote(data)
    assert (type(grown), grown.schema) == (type(data), data.schema)
    np.testing.assert_array_equal(np.column_stack([grown[name] for name in names]), EXPECTED)


def test_repeated_names_and_the_details_of_an_arrow_schema():
    fields = [pa.field("a", pa.float64(), nullable=False, metadata={"unit": "m"})] * 4
    data = pa.table(list(X.T.copy()), pa.schema(fields, {"origin": "test"}))
    sampler = SMOTE(random_state=0)
    for rows in sampler.fit_resample(data, Y)[0], sampler.sample(3)[0], sampler.sample(0)[0]:
        rows.validate(full=True)
        assert rows.schema.equals(data.schema, check_metadata=True)


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table])
def test_a_column_outlives_its_table(convert):
    data = convert(dict(zip("abcd", X.T.copy(), strict=True)))
    column = smote(data)["c"]
    gc.collect()
    others = [SMOTE(random_state=seed).fit_resample(data, Y) for seed in range(1, 9)]
    np.testing.assert_array_equal(column, EXPECTED[:, 2])
    del others


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer holds on to freed memory")
@pytest.mark.parametrize(
    "consume", [pl.DataFrame, pa.record_batch, lambda of: of.__arrow_c_array__()]
)
def test_the_memory_is_released_whether_or_not_it_is_imported(consume):
    resident = []
    for _ in range(6):
        columns = _core.NewColumns(["a", "b"], [(0, 2, np.dtype(float))], 2_500_000)
        columns.matrices[0][...] = 1
        consume(columns)
        resident.append(psutil.Process().memory_info().rss)
    assert resident[-1] - resident[0] < 100e6  # each round takes 40 MB


def test_python_exits_while_results_are_held():
    script = """
import numpy as np, polars as pl
from manifill.tables import read_table
X = pl.DataFrame(np.eye(3))
held = read_table(X).grown([]), read_table(X.to_arrow()).grown([])
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


@pytest.mark.parametrize("count", [0, 1, 8, 13, 64])
def test_bools_become_bits_however_often_they_are_exported(count):
    columns = _core.NewColumns(["a", "b"], [(0, 2, np.dtype(bool))], count)
    columns.matrices[0][...] = flags = X[:count, :2] > 0
    for table in pa.record_batch(columns), pl.DataFrame(columns):
        np.testing.assert_array_equal(np.column_stack([table["a"], table["b"]]), flags)


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.uint64])
@pytest.mark.parametrize("gaps", [None, X[:, 0] > 1])
def test_a_short_table_in_slices_and_chunks(dtype, gaps):
    values = np.abs(X * 9).astype(dtype)
    whole = pa.table([pa.array(column, mask=gaps) for column in values.T], list("abcd"))
    chunks = pa.concat_tables([whole[:0], whole[:7], whole[7:]])
    shifted = pa.concat_tables([whole[:3], whole]).combine_chunks()[3:]
    expected = smote(pl.DataFrame(whole))
    for data in chunks, shifted, shifted.to_batches()[0]:
        assert pl.DataFrame(smote(data)).equals(expected)

"""What is special to Arrow's memory format, in pyarrow and in polars."""

import gc
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from manifill import SMOTE, RandomOverSampler, TomekLinks
from support.frames import COLUMNS
from support.inputs import imbalanced

X, Y = imbalanced()
WORDS = np.array(["usual", "rare"])
EXPECTED = SMOTE(random_state=0).fit_resample(X, Y)[0]


def smote(data):
    return SMOTE(random_state=0).fit_resample(data, Y)[0]


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table, pa.record_batch])
@pytest.mark.parametrize(
    "names", [["", "größe", "a b", "0"], ["a\0b", "a\0c", "1", "0"], ["^a$", "*", "a", "^.*$"]]
)
def test_any_column_names(convert, names):
    data = convert(dict(zip(names, X.T.copy(), strict=True)))
    grown = smote(data)
    assert (type(grown), grown.schema) == (type(data), data.schema)
    np.testing.assert_array_equal(np.column_stack(list(grown)), EXPECTED)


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


def test_python_exits_while_results_are_held():
    script = """
import numpy as np, polars as pl
from manifill import SMOTE
X, y = pl.DataFrame(np.eye(5)), [0, 0, 0, 1, 1]
held = SMOTE().fit_resample(X, y), SMOTE().fit_resample(X.to_arrow(), y)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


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


@pytest.mark.parametrize("name", ["^a$", "*"])
@pytest.mark.parametrize("sampler", [SMOTE, RandomOverSampler, TomekLinks])
@pytest.mark.parametrize("kind", ["int16", "decimal", "string", "enum", "list", "date"])
def test_a_polars_name_is_never_a_pattern(name, sampler, kind):
    cells = COLUMNS["polars"][kind]([None if row % 9 == 0 else row % 50 for row in range(250)])
    found = []
    for called in name, "b":
        data, y = pl.DataFrame({called: cells, "a": X[:, 0]}), pl.Series(called, WORDS[Y])
        fitted = sampler() if sampler is TomekLinks else sampler(random_state=0)
        out, labels = fitted.fit_resample(data, y)
        assert (out.schema, labels.name) == (data.schema, called)
        found.append((out.to_arrow().columns, labels.to_list()))
    assert found[0] == found[1]


def own_dictionaries(words):
    """Together, the chunks have more levels than their indices can number."""
    kind = pa.dictionary(pa.int8(), pa.string())
    return pa.chunked_array([pa.array(words[at : at + 10], kind) for at in range(0, 250, 10)])


VIEW = pa.string_view()
AWKWARD = {
    "list of views": lambda words: pa.array([[word] for word in words], pa.list_(VIEW)),
    "fixed list of views": lambda words: pa.array([[word] for word in words], pa.list_(VIEW, 1)),
    "struct of views": lambda words: pa.array([(word,) for word in words], pa.struct({"a": VIEW})),
    "map of views": lambda words: pa.array([[(word, 1)] for word in words], pa.map_(VIEW, "int8")),
    "runs": lambda words: pc.run_end_encode(pa.array(words), run_end_type=pa.int16()),
    "own dictionaries": own_dictionaries,
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("sampler", [SMOTE, RandomOverSampler, TomekLinks])
def test_types_that_arrow_cannot_gather_from(kind, sampler):
    words = [f"a word too long to be inlined {row}" for row in range(250)]
    data = pa.table({"x": X[:, 0], "cell": AWKWARD[kind](words)})
    fitted = sampler() if sampler is TomekLinks else sampler(random_state=0)
    expected = fitted.fit_resample(data.set_column(1, "cell", [words]), Y)[0]
    out = fitted.fit_resample(data, Y)[0]
    out.validate(full=True)
    assert out.schema == data.schema
    cell_of = dict(zip(words, data["cell"].to_pylist(), strict=True))
    assert out["cell"].to_pylist() == [cell_of[word] for word in expected["cell"].to_pylist()]
    if sampler is not TomekLinks:
        assert fitted.sample(150)[0].to_pylist() == out[250:].to_pylist()


def test_small_dictionaries_in_a_pandas_column():
    words = [f"word {row}" for row in range(250)]
    data = pd.DataFrame(
        {"x": X[:, 0], "word": pd.arrays.ArrowExtensionArray(own_dictionaries(words))}
    )
    for sampler in SMOTE(), RandomOverSampler():
        out = sampler.fit_resample(data, Y)[0]
        assert out["word"].dtype == data["word"].dtype
        assert out["word"].tolist()[:250] == words


def test_runs_of_numbers_are_interpolated_beyond_what_one_chunk_holds():
    runs = pc.run_end_encode(pa.array(X[:, 0]), run_end_type=pa.int16())
    sampler = SMOTE(sampling_strategy={1: 40_000}, random_state=0)
    out = sampler.fit_resample(pa.table({"x": runs}), Y)[0]
    assert out["x"].type == runs.type
    assert out["x"].to_pylist() == sampler.fit_resample(X[:, :1], Y)[0][:, 0].tolist()


@pytest.mark.skipif(psutil.virtual_memory().available < 12e9, reason="it needs about 8 GB")
def test_more_text_than_32_bit_offsets_can_reach():
    chunk = pa.array(["a" * 10**7, "b" * 10**7] * 5)
    data = pa.table({"x": X[:, 0], "text": pa.chunked_array([chunk] * 25)})
    out = SMOTE(sampling_strategy={1: 53}).fit_resample(data, Y)[0]
    assert out.schema == data.schema
    assert pc.binary_length(out["text"]).to_pylist() == [10**7] * 253

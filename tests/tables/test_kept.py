"""A fitted sampler holds nothing of the rows that it does not draw from."""

import gc
import pickle
import pickletools
import re
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from manifill import SMOTE, RandomOverSampler
from manifill.tables import read_table

N = 20_000
IS_RARE = np.arange(N) % 1000 == 500
NUMBERS = np.random.default_rng(0).normal(size=N)
EMAILS = [f"{'rare' if rare else 'other'}{row}@example.org" for row, rare in enumerate(IS_RARE)]


def in_pandas(dtype):
    return lambda: pd.DataFrame({"x": NUMBERS, "email": pd.Series(EMAILS, dtype=dtype)})


def in_arrow(kind, cell=str):
    return lambda: pa.table({"x": NUMBERS, "email": pa.array(list(map(cell, EMAILS)), kind)})


def in_polars(dtype, cell=str):
    return lambda: pl.DataFrame(
        {"x": NUMBERS, "email": pl.Series(list(map(cell, EMAILS)), dtype=dtype)}
    )


DICTIONARY = pa.dictionary(pa.int32(), pa.string())
TABLES = {
    "objects": in_pandas(object),
    "str": in_pandas("str"),
    "categorical": in_pandas("category"),
    "arrow-backed dictionary": in_pandas(pd.ArrowDtype(DICTIONARY)),
    "index": lambda: in_pandas(object)().set_index(pd.CategoricalIndex(EMAILS)),
    "multi-index": lambda: in_pandas(object)().set_index([pd.Index(EMAILS), np.arange(N)]),
    "arrow": in_arrow(pa.string()),
    "arrow views": in_arrow(pa.string_view()),
    "arrow dictionary": in_arrow(DICTIONARY),
    "arrow list of dictionaries": in_arrow(pa.list_(DICTIONARY), lambda cell: [cell]),
    "arrow list view": in_arrow(pa.list_view(pa.string()), lambda cell: [cell]),
    "arrow from a polars enum": lambda: TABLES["polars enum"]().to_arrow(),
    "polars": in_polars(pl.String),
    "polars categorical": in_polars(pl.Categorical),
    "polars enum": in_polars(pl.Enum(EMAILS)),
    "polars struct": in_polars(
        pl.Struct({"a": pl.Enum(EMAILS), "b": pl.String}), lambda cell: {"a": cell, "b": cell}
    ),
    "polars list": in_polars(pl.List(pl.String), lambda cell: [cell]),
    "array": lambda: in_pandas(object)().to_numpy(),
    "rows": lambda: list(zip(NUMBERS.tolist(), EMAILS, strict=True)),
}


@pytest.mark.parametrize("container", TABLES)
@pytest.mark.parametrize("make", [SMOTE, RandomOverSampler])
def test_a_pickle_has_only_the_rare_rows(container, make):
    X = TABLES[container]()
    y = pd.Series(IS_RARE, X.index) if isinstance(X, pd.DataFrame) else IS_RARE
    sampler = make(sampling_strategy={True: 60}, random_state=0)
    grown = sampler.fit_resample(X, y)[0]
    written = pickle.dumps(sampler)
    assert not re.search(rb"other\d", written)
    assert len(written) < 12_000
    names = [of for _, of, _ in pickletools.genops(written) if str(of).startswith("manifill.")]
    assert not [name for name in names if name.startswith("manifill.tables")]
    more = pickle.loads(written).sample(40)[0]
    assert type(more) is type(X)
    assert addresses(more) == addresses(grown[N:]) != []


def addresses(table):
    if isinstance(table, pa.Table):
        return table["email"].to_pylist()
    return (
        [row[1] for row in table]
        if isinstance(table, list | np.ndarray)
        else table["email"].to_list()
    )


@pytest.mark.parametrize(
    "container", [name for name in TABLES if name.startswith(("arrow", "polars"))]
)
def test_no_buffer_of_the_other_rows_stays_in_memory(container):
    kept = read_table(TABLES[container]()).keep(IS_RARE.nonzero()[0]).data
    if isinstance(kept, pl.DataFrame):
        kept = kept.to_arrow(compat_level=pl.CompatLevel.newest())  # the very buffers
    assert pa.table(kept).get_total_buffer_size() < 5000


def test_vectors_do_not_hold_the_matrix_that_they_are_views_of():
    matrix = np.random.default_rng(0).normal(size=(N, 3))
    alive, sampler = weakref.ref(matrix), SMOTE(sampling_strategy={True: 60})
    sampler.fit_resample(pd.DataFrame({"vector": list(matrix)}), IS_RARE)
    del matrix
    gc.collect()
    assert alive() is None


def test_the_least_and_greatest_account_number_are_not_kept():
    accounts = 2**60 + 123_456_789 + np.arange(N) * 7919
    columns = read_table(accounts[:, None]).keep(IS_RARE.nonzero()[0]).columns
    known = {columns.origins[0] + int(count) for count in (0, *columns.limits[:2, 0])}
    assert known.isdisjoint(accounts.tolist())


def test_sampled_categories_are_the_class_s_in_their_order():
    levels = pd.CategoricalDtype(["low", "middle", "high"], ordered=True)
    grades = pd.Categorical.from_codes(
        np.where(IS_RARE, np.arange(N) // 10_000 * 2, 1), dtype=levels
    )
    X = pd.DataFrame({"x": NUMBERS, "grade": grades})
    more = SMOTE().fit(X, IS_RARE).sample(9)[0]
    assert more["grade"].dtype == pd.CategoricalDtype(["low", "high"], ordered=True)
    assert more.astype(X.dtypes)["grade"].tolist() == more["grade"].tolist()

import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from manifill import SMOTE
from manifill.tables import read_table
from manifill.tables.features import Features
from support.frames import COLUMNS, frame


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_only_the_training_rows_are_learnt_from(convert):
    table = read_table(
        convert(
            {
                "id": list("abcdef"),
                "colour": ["red", "blue", "blue", "red", "green", "blue"],
                "day": np.array([0, 0, 2, 2, 5, 1], "M8[D]").astype("M8[ms]"),
                "size": [1.0, 3.0, 1.0, 3.0, np.nan, 12.0],
            }
        )
    )
    features = Features(table.take(np.arange(4)))
    held_out = table.take(np.array([4, 5]))
    for data in (held_out, held_out.data, read_table(held_out.data)):
        np.testing.assert_allclose(features.transform(data), [[0, 4, 0, 0], [10, 0, 0, 1]])


@pytest.mark.parametrize("library", COLUMNS)
def test_a_samplers_output_is_read_like_its_input(library):
    seeds = [None if seed % 7 == 0 else seed % 11 for seed in range(40)]
    X = frame(library, {name: make(seeds) for name, make in COLUMNS[library].items()})
    table = read_table(X)
    features = pickle.loads(pickle.dumps(Features(table)))
    grown = features.transform(SMOTE(random_state=0).fit_resample(X, np.arange(40) < 10)[0])
    assert np.isfinite(grown).all()
    np.testing.assert_array_equal(grown[:40], Features(table).transform(table), strict=True)


@pytest.mark.parametrize(
    "make",
    [
        lambda day: date(2020, 1, 1 + day),
        lambda day: datetime(2020, 1, 1 + day, tzinfo=UTC),
        timedelta,
        Decimal,
    ],
)
def test_objects_on_a_scale_become_numbers(make):
    features = Features(read_table([[make(0)], [make(2)]]))
    np.testing.assert_allclose(features.transform([[make(5)], [None]]), [[4], [0]])


def test_sparse_stays_sparse():
    X = sparse.random_array((50, 20), density=0.2, format="csr", random_state=0)
    table = read_table(X)
    expected = StandardScaler(with_mean=False).fit_transform(X)
    np.testing.assert_allclose(Features(table).transform(table).toarray(), expected.toarray())


def test_the_width_is_bounded_and_never_zero():
    for repeats, width in [(1, 1), (2, 32)]:
        table = read_table(np.arange(500).repeat(repeats).astype(str)[:, None])
        assert Features(table).transform(table).shape == (500 * repeats, width)


def test_far_rows_stay_finite():
    features = Features(read_table(np.array([[0.0], [1e-300]])))
    assert 1e9 < features.transform(np.array([[1e300]])).item() < np.finfo(np.float32).max

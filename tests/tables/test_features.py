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


def test_only_levels_that_repeat_are_kept():
    emails = [f"user{row}@example.org" for row in range(100)]
    days = pd.date_range("2020", periods=100)
    X = pd.DataFrame(
        {"email": emails, "shop": ["b", "a", "a", "c"] * 24 + list("wxyz"), "day": days}
    )
    features = Features(read_table(X))
    assert b"example.org" not in pickle.dumps(features)
    assert [None if of is None else of.tolist() for of in features.levels] == [
        [],
        list("abc"),
        None,
    ]
    later = features.read(X.iloc[:4].assign(shop=["c", "new", None, "a"]))
    assert later.codes[:, 1].tolist() == [2, 3, -1, 0]
    assert features.amounts(later)[:, 0].tolist() == [day.timestamp() for day in days[:4]]


def test_all_levels_as_sparse_flags():
    words = np.arange(200).repeat(2).astype(str)
    table = read_table(words[:, None])
    flags = Features(table, most_levels=None, sparse=True).transform(table)
    np.testing.assert_array_equal(flags.toarray(), np.eye(200).repeat(2, axis=0))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_later_rows_may_have_other_types_or_only_gaps(convert):
    days = [date(2020, 1, 1), date(2020, 1, 3)] * 2
    known = {
        "count": [1, 3, 1, 3],
        "id": [2**60, 2**60 + 2**11] * 2,
        "word": list("abab"),
        "day": days,
    }
    features = Features(read_table(convert(known)))
    floats = {"count": [2.5], "id": [2.0**60], "word": ["b"], "day": days[:1]}
    np.testing.assert_array_equal(features.transform(convert(floats)), [[0.5, -1, -1, 0, 1]])
    for gap in None, np.nan:
        gaps = convert({name: [gap] for name in known})
        np.testing.assert_array_equal(features.transform(gaps), np.zeros((1, 5)))
    with pytest.raises(ValueError, match=r"'count' must hold numbers.*'many'"):
        features.transform(convert(floats | {"count": ["many"]}))

"""What every sampler promises about awkward numbers, types and containers."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from support.inputs import extreme_scales, far_from_origin, layouts
from support.samplers import (
    BETWEEN_PARENTS,
    COMBINED,
    FAMILY,
    GROWING,
    MANIFOLD,
    REMOVING,
    SINGLE_LABEL,
    classes,
    each,
    make,
)

pytestmark = pytest.mark.filterwarnings("ignore:Class .* equally often:UserWarning")
EVEN_SEEDS = ["SMOTE", "SMOTENC", "RandomOverSampler", *MANIFOLD]


def new_rows(name, X, y, **parameters):
    return make(name, **parameters).fit_resample(X, y)[0][len(y) :]


@each(SINGLE_LABEL)
def test_memory_layout_changes_nothing(name, tmp_path):
    X, y = classes(60, 20)
    expected = make(name).fit_resample(X, y)[0]
    for layout in layouts(X, tmp_path).values():
        assert_array_equal(make(name).fit_resample(layout, y)[0], expected)
        assert_array_equal(layout, X)


@each(SINGLE_LABEL)
@pytest.mark.parametrize("case", [*far_from_origin(), *extreme_scales()])
def test_offsets_and_extreme_scales_give_rows_of_that_size(name, case):
    X = (far_from_origin() | extreme_scales())[case]
    y = np.arange(len(X)) % 10 == 0
    X_new, y_new = make(name).fit_resample(X, y)
    width = np.ptp(X, axis=0)
    assert X_new.dtype == X.dtype
    assert (X_new >= X.min(axis=0) - width).all()
    assert (X_new <= X.max(axis=0) + width).all()
    assert name not in GROWING or y_new.sum() == 450


@each(SINGLE_LABEL, but=["SMOTEN"])
def test_a_column_offset_moves_the_rows_and_nothing_else(name):
    X, y = classes(120, 30)
    X = np.round(X * 1024) / 1024  # so that adding the offset is exact
    offset = np.array([1e9, 0, 0, 0])
    moved = make(name).fit_resample(X + offset, y)[0]
    assert_allclose(moved - offset, make(name).fit_resample(X, y)[0], atol=1e-3)


@each(SINGLE_LABEL)
@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.empty((0, 3)), [], "no rows"),
        (np.empty((4, 0)), [0, 0, 1, 1], "no columns"),
        (np.arange(4.0), [0, 0, 1, 1], "2-D"),
        (np.eye(4), [0, 0, 1], "4 rows"),
        (np.eye(4), [1, 1, 1, 1], "more than 1 class"),
        (np.eye(4), [0, 0, 1, np.nan], "y is missing"),
        (np.eye(4), ["a", "a", "b", None], "y is missing"),
        (np.eye(4), ["a", "a", "b", np.nan], "y is missing"),
        (np.eye(4), pd.Series(["a", "a", "b", pd.NA], dtype="string"), "y is missing"),
        (np.eye(4), pl.Series([0, 0, 1, None]), "y is missing"),
        (pd.DataFrame(np.eye(4)), pd.Series([0, 0, 1, 1], index=[3, 2, 1, 0]), "index"),
    ],
)
def test_bad_input_is_named(name, X, y, message):
    with pytest.raises(ValueError, match=message):
        make(name).fit_resample(X, y)


@each(SINGLE_LABEL, but=["SMOTEN", "RandomOverSampler", "RandomUnderSampler"])
def test_infinity_is_refused_by_column(name):
    X, y = classes(30, 10)
    X[np.argmin(y), 1] = np.inf
    with pytest.raises(ValueError, match="infinity in column 'b'"):
        make(name).fit_resample(pd.DataFrame(X, columns=list("abcd")), y)


@each(GROWING)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint32, np.float16])
def test_narrow_types_do_not_wrap_around(name, dtype):
    info = np.finfo(dtype) if dtype == np.float16 else np.iinfo(dtype)
    _, y = classes(150, 30)
    shares = np.random.default_rng(0).uniform(size=(len(y), 4))
    shares[:, 0] = 0.9 + 0.1 * shares[:, 0]  # near the limit, where a wrap would show
    X = (float(info.min) + shares * (float(info.max) - float(info.min))).astype(dtype)
    new = new_rows(name, X, y)
    assert new.dtype == dtype
    assert np.isfinite(new).all()
    assert new[:, 0].min() > 0.5 * float(info.max)
    if name in BETWEEN_PARENTS:
        assert (new >= X[y == 1].min(axis=0)).all()
        assert (new <= X[y == 1].max(axis=0)).all()


@each(EVEN_SEEDS)
@pytest.mark.parametrize("dtype", [bool, np.int64])
@pytest.mark.parametrize("share", [0.5, 0.2])
def test_flags_keep_their_share(name, dtype, share):
    X, y = classes(4000, 400)
    frame = pd.DataFrame(X, columns=list("abcd"))
    flags = np.zeros(len(y), dtype)
    flags[np.flatnonzero(y == 1)[: int(400 * share)]] = 1
    flags[np.flatnonzero(y == 0)[:2000]] = 1
    frame.insert(0, "flag", flags)
    new = new_rows(name, frame, y)["flag"]
    assert new.dtype == dtype
    assert set(new) == {0, 1}
    assert new.mean() == pytest.approx(share, abs=0.05)


@each(FAMILY + REMOVING + COMBINED, but=["SMOTEN"])
def test_word_counts_stay_sparse(name):
    rng = np.random.default_rng(0)
    _, y = classes(600, 150)
    words = (rng.integers(40, size=(len(y), 30)) * 5000).ravel()
    documents = np.repeat(np.arange(len(y)), 30)
    X = sparse.csr_array((np.ones(len(words), np.int64), (documents, words)), (len(y), 200_000))
    tracemalloc.start()
    X_new, _ = make(name).fit_resample(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y) * 200_000  # an eighth of its dense form
    assert (type(X_new), X_new.dtype) == (sparse.csr_array, np.int64)
    assert (X_new.data != 0).all()
    assert X_new.sum(axis=1).mean() == pytest.approx(30, rel=0.02)


@each(MANIFOLD, but=["AutoSampler"])
def test_a_sampler_that_would_make_sparse_data_dense_says_so(name):
    X, y = classes(30, 10)
    with pytest.raises(TypeError, match="dense"):
        make(name).fit_resample(sparse.csr_array(X), y)


def mixed_frame():
    X, y = classes(150, 40)
    rng = np.random.default_rng(1)
    levels = rng.integers(3, size=len(y)) + y  # each class lacks one level
    frame = pd.DataFrame(
        {
            "huge": 2**62 + rng.integers(1000, size=len(y)) * 2 + 1,
            "float": X[:, 0],
            "single": X[:, 1].astype(np.float32),
            "nullable": pd.array(np.where(X[:, 2] > 2, None, (X[:, 3] * 9).astype(int)), "Int16"),
            "arrow": pd.array(X[:, 2], "double[pyarrow]"),
            "flag": X[:, 3] > 0.5,
            "grade": pd.Categorical(levels * 10, ordered=True),
            "day": pd.Timestamp("2024-03-01", tz="Europe/Berlin") + pd.to_timedelta(levels, "D"),
            "postcode": pd.array([f"0{level}234" for level in levels], "string"),
        }
    )
    frame.index = [f"row {number}" for number in rng.permutation(len(y))]
    return frame, pd.Series(np.where(y == 1, "rare", "common"), frame.index, "category", "kind")


def make_for_mixed(name):
    return make(name, categorical_features="auto") if name == "SMOTENC" else make(name)


@each(SINGLE_LABEL)
def test_a_mixed_pandas_frame_keeps_its_types_rows_and_levels(name):
    X, y = mixed_frame()
    X_new, y_new = make_for_mixed(name).fit_resample(X, y)
    pd.testing.assert_series_equal(X_new.dtypes, X.dtypes)
    assert (y_new.dtype, y_new.name) == (y.dtype, "kind")
    assert X_new.index.equals(y_new.index)
    assert X_new.index.is_unique
    kept = X_new.index[X_new.index.isin(X.index)]
    assert len(kept) == len(X) or name in REMOVING + COMBINED
    pd.testing.assert_frame_equal(
        X_new.loc[kept], X.loc[kept], check_exact=True, check_index_type=False
    )
    for column in ("grade", "day", "postcode"):
        assert set(X_new[column][y_new == "rare"]) <= set(X[column][y == "rare"])
    assert (X_new["huge"] - 2**62).between(0, 2000).all()


@each(SINGLE_LABEL)
def test_polars_and_arrow_give_the_rows_that_pandas_gives(name):
    X, y = mixed_frame()
    X = X.assign(grade=X["grade"].astype(str).astype("category")).reset_index(drop=True)
    y = y.astype(str).to_numpy()
    expected = pl.from_pandas(make_for_mixed(name).fit_resample(X, y)[0])
    for frame, labels in [
        (pl.from_pandas(X), pl.Series("kind", y.tolist())),
        (pa.Table.from_pandas(X), pa.chunked_array([y.tolist()])),
    ]:
        X_new, y_new = make_for_mixed(name).fit_resample(frame, labels)
        assert (type(X_new), X_new.schema, type(y_new)) == (type(frame), frame.schema, type(labels))
        assert pl.DataFrame(X_new).equals(expected)


@each(GROWING)
def test_one_hot_groups_keep_exactly_one_set(name):
    X, y = classes(150, 40)
    groups = np.eye(3)[np.random.default_rng(0).integers(3, size=len(y))]
    new = new_rows(name, np.hstack([groups, X]), y, one_hot_groups=[[0, 1, 2]])
    assert_array_equal(np.unique(new[:, :3], axis=0), np.eye(3)[::-1])


@each(GROWING)
def test_new_rows_are_missing_where_their_seeds_are(name):
    X, y = classes(900, 100)
    X[np.random.default_rng(0).uniform(size=X.shape) < [0.3, 0.1, 0, 0.2]] = np.nan
    sampler = make(name)
    X_new, _ = sampler.fit_resample(X, y)
    assert_array_equal(np.isnan(X_new), np.isnan(X[sampler.sample_indices_]))


@each(SINGLE_LABEL)
def test_twenty_thousand_levels_are_not_spread_into_columns(name):
    X, y = classes(2000, 100)
    levels = [f"shop {number}" for number in range(20_000)]
    shops = np.random.default_rng(0).integers(20_000, size=len(y))
    frame = pd.DataFrame(X).assign(shop=pd.Categorical.from_codes(shops, levels))
    tracemalloc.start()
    X_new, y_new = make(name).fit_resample(frame, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16e6  # the levels that occur would take 34 MB as columns
    assert set(X_new["shop"][y_new == 1]) <= set(frame["shop"][y == 1])


@each(SINGLE_LABEL)
def test_lists_and_one_hot_labels_come_back_as_they_went_in(name):
    X, y = classes(50, 15)
    X_expected, y_expected = make(name).fit_resample(X, y)
    X_new, y_new = make(name).fit_resample(X.tolist(), np.eye(2, dtype=int)[y].tolist())
    assert X_new == X_expected.tolist()
    assert y_new == np.eye(2, dtype=int)[y_expected].tolist()


@each(GROWING)
def test_wide_data_with_constant_and_collinear_columns(name):
    X, y = classes(30, 6, columns=80)
    X[:, 0], X[:, 1] = 7.0, 2 * X[:, 2]
    new = new_rows(name, X, y)
    assert new.shape == (24, 80)
    assert (new[:, 0] == 7).all()
    assert np.isfinite(new).all()

import tracemalloc
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from imblearn import over_sampling
from scipy import sparse

from manifill import SMOTE, SMOTENC, SVC, knn
from manifill.tables import Roles, Statistics, read_table

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
Y = np.repeat([0, 1, 2], [70, 20, 10])
FORMATS = ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")


def counts(dtype=np.int64, columns=12):
    return np.random.default_rng(0).poisson(0.4, (100, columns)).astype(dtype)


def smote(X, **parameters):
    return SMOTE(random_state=0, **parameters).fit_resample(X, Y)[0]


@pytest.mark.parametrize("family", ["array", "matrix"])
@pytest.mark.parametrize("form", FORMATS)
def test_the_format_comes_back(form, family):
    X = getattr(sparse, f"{form}_{family}")(counts())
    sampler = SMOTE(random_state=0)
    grown, more = sampler.fit_resample(X, Y)[0], sampler.sample(9)[0]
    copied = read_table(X, Roles(whole_rows=True)).allocate(None, 0).finish()
    assert {type(out) for out in (grown, more, copied, read_table(X).take(Y[:3]).data)} == {type(X)}
    np.testing.assert_array_equal(grown.toarray(), smote(counts()), strict=True)
    dense = SMOTE(random_state=0).fit(counts(), Y).sample(9)[0]
    np.testing.assert_array_equal(more.toarray(), dense, strict=True)


@pytest.mark.parametrize("dtype", list("?bBhHiIqQfdg"))
def test_sparse_and_dense_give_the_same_rows(instruction_set, dtype):
    grown = smote(sparse.csr_array(counts(dtype)))
    np.testing.assert_array_equal(grown.toarray(), smote(counts(dtype)), strict=True)
    assert grown.data.all()
    assert grown.has_canonical_format
    assert grown.indices.dtype == grown.indptr.dtype == np.int32


def test_untidy_entries_are_summed_and_the_input_is_left_alone():
    tidy = sparse.csr_array(counts())
    rows = np.split(np.arange(tidy.nnz), tidy.indptr[1:-1])
    order = np.concatenate([np.tile(entries[::-1], 3) for entries in rows])
    factors = np.concatenate([np.repeat([2, 0, -1], len(entries)) for entries in rows])
    parts = tidy.data[order] * factors, tidy.indices[order], tidy.indptr * 3
    X = sparse.csr_array(tuple(part.copy() for part in parts), tidy.shape)
    grown = smote(X)
    assert grown.data.all()
    np.testing.assert_array_equal(grown.toarray(), smote(counts()))
    for after, before in zip((X.data, X.indices, X.indptr), parts, strict=True):
        np.testing.assert_array_equal(after, before)


def test_64_bit_indices_are_kept():
    X = sparse.csr_array(counts())
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    grown = smote(X)
    assert grown.indices.dtype == np.int64
    np.testing.assert_array_equal(grown.toarray(), smote(counts()))


def test_columns_past_32_bits_cost_no_memory():
    narrow = sparse.csr_array(counts(float))
    columns = narrow.indices.astype(np.int64) << 32
    X = sparse.csr_array((narrow.data, columns, narrow.indptr), (100, 12 << 32))
    tracemalloc.start()
    grown = smote(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e7
    np.testing.assert_array_equal(grown.data, smote(narrow, snap=False).data)
    np.testing.assert_array_equal(grown.indices >> 32, smote(narrow, snap=False).indices)


def test_rounding_keeps_the_length_of_documents():
    X = sparse.csr_array(np.random.default_rng(0).poisson(0.05, (100, 2000)))
    grown = smote(X, sampling_strategy={1: 3020})
    unrounded = smote(X.astype(float), sampling_strategy={1: 3020})
    assert grown.sum() == pytest.approx(unrounded.sum(), rel=0.005)


def test_declared_categories_and_one_hot_groups_match_dense():
    X = counts()
    X[:, [7, 2, 9]] = np.eye(3, dtype=int)[np.random.default_rng(1).integers(3, size=100)]
    sampler = SMOTENC([4, 0], one_hot_groups=[[7, 2, 9]], random_state=0)
    grown = sampler.fit_resample(sparse.csc_array(X), Y)[0]
    np.testing.assert_array_equal(grown.toarray(), sampler.fit_resample(X, Y)[0], strict=True)
    X[5, [7, 2]] = 1
    with pytest.raises(ValueError, match="row 5 has"):
        sampler.fit_resample(sparse.csr_array(X), Y)


@pytest.mark.parametrize("scale", [1, 1e160, 1e-170])
def test_statistics_match_dense(scale):
    X = counts(float) * np.tile([1, -1], 6)
    X[:, 0], X[:, 1], X[:, 2] = 0, 3, X[:, 2] + 1e9
    expected = astuple(Statistics.of(X * scale))
    np.testing.assert_allclose(astuple(Statistics.of(sparse.csr_array(X * scale))), expected)


def test_standardising_matches_dense():
    X = counts(float) * np.random.default_rng(1).random((100, 12)) * 10.0 ** np.arange(12)
    X[:, 0] = np.random.default_rng(2).random(100)  # so that no distances tie
    grown = smote(sparse.csr_array(X), standardize=True)
    np.testing.assert_array_equal(grown.toarray(), smote(X, standardize=True))


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_values_that_are_not_finite_are_refused(value, word):
    X = counts(float)
    X[40, 3] = value
    with pytest.raises(ValueError, match=f"{word} in column 3, row 40"):
        smote(sparse.csr_array(X))


@pytest.mark.parametrize("dtype", [np.float32, np.int64, bool])
def test_a_sparse_pandas_frame_stays_sparse(dtype):
    X = pd.DataFrame(counts(dtype), index=np.arange(100) * 2).add_prefix("word")
    X = X.astype(pd.SparseDtype(dtype, dtype(0)))
    table, grown = read_table(X), smote(X)
    assert table.columns.sparse
    pd.testing.assert_frame_equal(grown.iloc[:100], X)
    pd.testing.assert_frame_equal(table.take(np.array([5, 3])).data, X.iloc[[5, 3]])
    np.testing.assert_array_equal(grown.to_numpy(), smote(counts(dtype)))


def test_documents_are_as_long_as_unrounded_smote_makes_them():
    X = sparse.csr_array(np.random.default_rng(0).poisson(0.05, (1000, 1000)))
    y = np.arange(1000) % 5 == 0
    ours = SMOTE(random_state=0).fit_resample(X, y)[0][1000:]
    theirs = over_sampling.SMOTE(random_state=0).fit_resample(X.astype(float), y)[0][1000:]
    assert ours.sum() == pytest.approx(theirs.sum(), rel=0.02)


@pytest.mark.parametrize(
    "use", [SMOTE().fit_resample, SVC().fit, lambda X, y: knn(X, 2)], ids=["SMOTE", "SVC", "knn"]
)
def test_a_matrix_with_a_column_beyond_its_width_is_refused(use):
    X = sparse.csr_array(np.arange(1.0, 41).reshape(20, 2))
    X.indices[-1] = 10**6
    with pytest.raises(ValueError, match="must be < 2"):
        use(X, np.arange(20) < 8)

"""The public calls: their results, and awkward input."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.linalg import hadamard

from manifill.dimension import METHODS, conformance, conformance_all
from support.factors import factor_data
from support.inputs import extreme_scales, far_from_origin, gaussian, layouts

X = factor_data(300, 24, 3)


def assert_eigenvalues_of(table, plain, tolerance=1e-10):
    result = conformance(table, "mean")
    expected = np.linalg.eigvalsh(np.corrcoef(plain.T))[::-1]
    assert result.eigenvalues == pytest.approx(expected, abs=tolerance)
    assert result.n_rows == len(plain)
    return result


def test_score_and_verdict():
    results = conformance_all(X, ["comp", "af", "map"], random_state=0)
    assert [result.score for result in results.values()] == [3 / 24] * 3
    assert [result.conforms for result in results.values()] == [True, False, None]
    assert str(results["af"]) == (
        "af: 3 factors in 24 columns, 300 rows; score 0.125, does not conform (not below 0.016)"
    )
    assert repr(pickle.loads(pickle.dumps(results))) == repr(results)


def test_a_count_at_max_factors_is_flagged():
    results = conformance_all(X, ["map", "vss", "bic", "abic", "cd", "comp"], 2, random_state=0)
    assert results.pop("comp").n_factors == 3
    for result in results.values():
        assert result.hit_max_factors
        assert "at least 2 factors" in str(result)
    assert not conformance(X, "map").hit_max_factors


def test_a_seed_gives_the_same_result_alone_or_with_the_others():
    together = conformance_all(X[:, :9], max_factors=2, random_state=5)
    assert tuple(together) == METHODS
    for method, result in together.items():
        np.testing.assert_array_equal(conformance(X[:, :9], method, 2, 5).curve, result.curve)
    assert not np.array_equal(conformance(X[:, :9], random_state=6).curve, together["comp"].curve)


@pytest.mark.parametrize("name", far_from_origin())
def test_offsets_cost_nothing(name):
    table = far_from_origin()[name]
    assert_eigenvalues_of(table, table.astype(float) - table[0])


@pytest.mark.parametrize("name", extreme_scales())
def test_extreme_scales(name):
    assert_eigenvalues_of(extreme_scales()[name], gaussian(), 1e-6)


@pytest.mark.parametrize("n_rows", [10, 300])
def test_columns_that_vary_in_their_last_bit_or_span_all_floats(n_rows):
    flags = (X[:n_rows] > 0).astype(float)
    assert_eigenvalues_of(1 + flags * np.finfo(float).eps, flags)
    assert_eigenvalues_of((2 * flags - 1) * 1.5e308, flags)


def test_layouts_and_dtypes(tmp_path):
    for table in layouts(X, tmp_path).values():
        assert_eigenvalues_of(table, X)
        assert np.array_equal(table, factor_data(300, 24, 3))
    for table in ((X * 20 + 128).astype(np.uint8), X > 0, X.astype(np.float16)):
        assert_eigenvalues_of(table, table.astype(float))


def test_constant_and_empty_columns_do_not_count():
    padded = np.column_stack([np.full(300, 0.1), X, np.full(300, np.nan)])
    result = assert_eigenvalues_of(padded, X)
    assert result.notes == ("Constant columns (2) were left out.",)


def test_incomplete_rows_are_dropped():
    holed = np.column_stack([X, np.arange(300) == 0])  # constant once row 0 is gone
    holed[:40, 3] = np.nan
    assert "(40 of 300) were left out" in str(assert_eigenvalues_of(holed, X[40:]))


def test_missing_cells_are_filled_when_few_rows_are_complete():
    holed = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)
    filled = np.where(np.isnan(holed), np.nanmean(holed, axis=0), holed)
    assert "filled in" in str(assert_eigenvalues_of(holed, filled))
    assert conformance(holed, random_state=0).n_factors == 3


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_count_their_numbers_and_flags(frame):
    columns = {"a": X[:, 0], "kind": ["x", "y", "z"] * 100, "b": X[:, 3] > 0, "c": np.arange(300)}
    plain = np.column_stack([columns[name] for name in "abc"])
    assert "Categorical columns (1)" in str(assert_eigenvalues_of(frame(columns), plain))
    with pytest.raises(ValueError, match="only categorical"):
        conformance(frame({"kind": columns["kind"]}))


@pytest.mark.parametrize("container", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("n_rows", [20, 3000])
def test_sparse_matrices(container, n_rows):
    counts = np.random.default_rng(0).poisson(0.5, (n_rows, 150))
    assert_eigenvalues_of(container(np.pad(counts, [(0, 0), (0, 5)])), counts)


SINGULAR = {
    "two rows": factor_data(2, 300, 1),
    "three rows": factor_data(3, 20, 2),
    "wide": factor_data(25, 70, 2),
    "repeated columns": np.tile(X[:, :6], 2),
    "a sum of columns": np.column_stack([X[:, :8], X[:, :8].sum(axis=1)]),
    "one column over again": np.outer(X[:, 0], np.arange(1, 81)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SINGULAR)
def test_singular_correlations_get_a_count(name):
    table = SINGULAR[name]
    rank = np.linalg.matrix_rank(table - table.mean(axis=0), tol=1e-8)
    results = conformance_all(table, max_factors=3, random_state=0)
    assert all(0 <= result.n_factors <= rank for result in results.values())
    assert np.count_nonzero(results["pl"].eigenvalues) == rank
    assert "singular" in str(results["bic"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_columns", [7, 100])
def test_exactly_uncorrelated_columns(n_columns):
    results = conformance_all(hadamard(128)[:, 1 : n_columns + 1], None, 2, random_state=0)
    assert (results["mean"].n_factors, results["comp"].n_factors) == (n_columns, 0)


@pytest.mark.parametrize(
    ("n_columns", "unable"),
    [(1, set(METHODS) - {"mean"}), (2, {"pl", "oc", "af", "bic", "abic"}), (3, {"bic", "abic"})],
)
def test_a_method_with_no_degrees_of_freedom_says_so(n_columns, unable):
    results = conformance_all(X[:, :n_columns], random_state=0)
    assert {method for method, result in results.items() if result.n_factors is None} == unable
    assert "no degrees of freedom" in str(results["bic"])
    with pytest.raises(ValueError, match="'bic' has no degrees of freedom"):
        conformance(X[:, :n_columns], "bic")


@pytest.mark.parametrize(("shape", "copies"), [((12, 20_000), 20), ((400_000, 12), 0.25)])
def test_memory_follows_the_smaller_side(shape, copies):
    table = factor_data(*shape, 2)
    conformance(X, "vss", 1)  # Imports are not the job's memory.
    tracemalloc.start()
    results = conformance_all(table, set(METHODS) - {"cd"}, 2, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert results["comp"].n_factors == 2
    assert peak < copies * table.nbytes


def test_a_table_both_long_and_wide_is_refused_at_once():
    with pytest.raises(ValueError, match="10,000"):
        conformance(sparse.eye_array(50_000, format="csr"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: conformance(X, "scree"), "method must be one of"),
        (lambda: conformance(X, max_factors=0), "max_factors"),
        (lambda: conformance(X, random_state="a"), "random_state"),
        (lambda: conformance_all(X, "comp"), "methods must be a list"),
        (lambda: conformance(X[:1]), "1 row"),
        (lambda: conformance(X[:0]), "no rows"),
        (lambda: conformance(np.ones((5, 3))), "constant"),
        (lambda: conformance(np.where(X > 2, np.inf, X)), "infinity in column"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_scikit_learn_is_not_imported():
    script = (
        "import sys, manifill, numpy\n"
        "manifill.conformance_all(numpy.random.rand(30, 5), max_factors=2)\n"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)

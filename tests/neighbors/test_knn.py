import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from manifill import _core, knn
from support.brute_force import brute_force
from support.inputs import extreme_scales, far_from_origin, gaussian, layouts
from support.interrupts import assert_ctrl_c_stops
from support.platforms import needs_fork
from support.search_inputs import KINDS, make


def assert_exact(X, k, queries=None, n_jobs=None, checked=60):
    """Compare the answers for some queries, spread over all, with brute force, bit for bit."""
    distances, indices = knn(X, k, queries, n_jobs)
    assert (distances.dtype, indices.dtype) == (np.float64, np.int64)
    chosen = np.unique(np.linspace(0, len(indices) - 1, checked).astype(int))
    asked, own = (X, chosen) if queries is None else (queries, None)
    expected, positions = brute_force(X, k, asked[chosen], own=own)
    np.testing.assert_array_equal(indices[chosen], positions)
    np.testing.assert_array_equal(distances[chosen], expected)


@given(
    kind=st.sampled_from(KINDS),
    rows=st.integers(2, 700),
    columns=st.integers(1, 70) | st.sampled_from([127, 129, 513, 1100]),
    share=st.floats(0, 1),
    n_queries=st.none() | st.integers(1, 70),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_awkward_sizes(instruction_set, kind, rows, columns, share, n_queries, dtype):
    X = make(kind, rows, columns).astype(dtype)
    queries = n_queries and make(kind, n_queries, columns, seed=1).astype(dtype)
    assert_exact(X, round((rows - (queries is None)) ** share), queries)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rows", "columns"), [(9001, 3), (8200, 41), (1100, 530)])
def test_sizes_that_use_trees_and_threads(instruction_set, kind, rows, columns):
    X = make(kind, rows, columns)
    assert_exact(X, 5, checked=12)
    queries = make(kind, rows // 7, columns, seed=1)
    assert_exact(X.astype(np.float32), 12, queries.astype(np.float32), checked=8)


@pytest.mark.parametrize("k", [1, 24, 25, 100, 129, 700])
@pytest.mark.parametrize(("kind", "columns"), [("noise", 2), ("noise", 30), ("lattice", 30)])
def test_short_and_long_lists(instruction_set, kind, columns, k):
    assert_exact(make(kind, 3000, columns), k, checked=20)


def assert_all_exact(X, k, queries=None):
    """Check some answers by brute force, and all by the plainest set, which has no 8-bit screen."""
    assert_exact(X, k, queries, checked=10)
    answer, active = knn(X, k, queries), _core.active_instruction_set()
    _core.use_instruction_set("baseline")
    try:
        np.testing.assert_equal(answer, knn(X, k, queries))
    finally:
        _core.use_instruction_set(active)


@pytest.mark.parametrize(("columns", "k"), [(47, 1), (64, 2), (65, 2), (203, 5), (530, 1)])
def test_noise_on_eight_bits(columns, k):
    X = make("noise", 3100, columns).astype(np.float32)
    assert_all_exact(X, k)
    assert_all_exact(X[600:], k, X[:600])


@pytest.mark.parametrize("pattern", [[1], [-1], [1, 1, 0, 0], [1, -1], [1] * 2 + [0] * 62])
def test_rows_that_would_overflow_sums_of_bytes(pattern):
    X = make("noise", 3100, 128)
    sizes = np.geomspace(1, 12, 30)[:, None]
    X[1::105] = sizes * np.resize(pattern, 128) + 0.1 * X[1::105]
    assert_all_exact(X, 2)


def test_rounding_errors_that_line_up():
    # Equal columns have equal errors, which do not cancel as the 8-bit screen guesses they will.
    X = make("noise", 6000, 128)
    X[:, 40:] = 0
    X[::100] = np.outer(np.random.default_rng(0).uniform(0.6, 1.2, 60), np.arange(128) >= 40)
    assert_all_exact(X, 1)


@pytest.mark.parametrize("columns", [1, 8, 9, 33])
@pytest.mark.parametrize(("rows", "n_queries"), [(13, 9001), (70_001, 7)])
def test_few_rows_or_few_queries(instruction_set, rows, n_queries, columns):
    X, queries = make("decimals", rows, columns), make("decimals", n_queries, columns, seed=1)
    assert_exact(X, 3, queries, checked=7)
    assert_exact(X, 1, queries, checked=min(n_queries, 200))
    assert_exact(make("noise", rows, columns).astype(np.float32), 1, queries.astype(np.float32))
    assert_exact(X.astype(np.float32), 13, queries.astype(np.float32), checked=7)


def test_rows_that_are_all_equally_far_apart(instruction_set):
    distances, indices = knn(np.eye(700), 3)
    assert (distances == np.sqrt(2)).all()
    assert indices[:3].tolist() == [[1, 2, 3], [0, 2, 3], [0, 1, 3]]
    assert (indices[3:] == [0, 1, 2]).all()


@pytest.mark.parametrize("power", [-900, 900])
def test_a_few_sparse_rows_whose_squares_overflow_or_underflow(instruction_set, power):
    X = make("one-hot", 330, 600)
    X[:2] = 0
    X[:2, 0] = np.ldexp([2, 5], power)
    queries = np.zeros((40, 600))
    queries[:, 0] = np.ldexp(4.0, power)
    for rows in (X, scipy.sparse.csr_array(X)):
        distances, indices = knn(rows, 1, queries)
        assert (indices == 1).all()
        assert (distances == np.ldexp(1.0, power)).all()


def test_a_few_sparse_rows_that_tie_with_all(instruction_set):
    rng = np.random.default_rng(0)
    X = rng.random((900, 700)) * (rng.random((900, 700)) < 0.02)
    X[:, :60] = 0
    X[:60] = np.eye(60, 700)
    assert_exact(X / np.linalg.norm(X, axis=1, keepdims=True), 3)


@pytest.mark.parametrize("spread", [1e-2, 1e-5, 1e-7])
@pytest.mark.parametrize("columns", [2, 7, 24])
def test_many_small_clumps(instruction_set, columns, spread):
    X = np.tile(make("manifold", 300, columns), (20, 1)) + spread * make("noise", 6000, columns)
    assert_exact(X, 5)
    assert_exact(X[::2].astype(np.float32), 2, X[1::2].astype(np.float32), checked=30)


@pytest.mark.parametrize("kind", ["noise", "halves", "outliers", "heavy tails"])
@pytest.mark.parametrize("columns", [1, 4, 30])
def test_one_column_that_decides(instruction_set, kind, columns):
    X = make("noise", 5003, columns) / 1e4
    X[:, -1:] = make(kind, 5003, 1, seed=1)
    assert_exact(X, 5)
    assert_exact(X[::2].astype(np.float32), 20, 2 * X[1::2].astype(np.float32), checked=20)


@pytest.mark.parametrize("clumped", [100, 900])
def test_a_column_that_decides_for_all_but_a_clump(instruction_set, clumped):
    X = make("noise", 9000, 3) * [1, 1e6, 1]
    X[:clumped, 1] = 0
    assert_exact(X, 5)


def test_ties_on_both_sides_in_one_column(instruction_set):
    X = np.random.default_rng(0).integers(3000, size=(5000, 1))
    assert_exact(X, 4, checked=200)
    assert_exact(X, 3, np.arange(-9, 3009, 0.5)[:, None], checked=200)


@pytest.mark.parametrize("name", far_from_origin())
def test_far_from_the_origin(instruction_set, name):
    X = far_from_origin()[name]
    assert_exact(X, 5, checked=len(X))
    assert_exact(X[::2], 5, X[1::2])


@pytest.mark.parametrize("name", extreme_scales())
def test_squares_that_overflow_or_underflow(instruction_set, name):
    X = extreme_scales()[name]
    scale = 2.0 ** np.frexp(X[0, 0])[1]
    expected, positions = brute_force(X.astype(np.float64) / scale, 5)
    distances, indices = knn(X, 5)
    np.testing.assert_array_equal(indices, positions)
    np.testing.assert_array_equal(distances, expected * scale)


@pytest.mark.parametrize(
    ("kind", "rows", "columns", "k", "n_queries"),
    [
        ("manifold", 6000, 1, 5, None),
        ("manifold", 6000, 3, 5, None),
        ("manifold", 6000, 40, 5, None),
        ("manifold", 6000, 40, 5, 2),
        ("noise", 200, 3, 1, 200),
        ("noise", 200, 600, 5, None),
        ("one-hot", 200, 600, 5, None),
    ],
)
@pytest.mark.parametrize(("dtype", "power"), [("f8", 900), ("f8", -900), ("f4", 120), ("f4", -100)])
def test_a_power_of_two_only_scales_the_distances(kind, rows, columns, k, n_queries, dtype, power):
    X = make(kind, rows, columns).astype(dtype)
    distances, indices = knn(X, k, n_queries and X[:n_queries])
    scaled = np.ldexp(X, power)
    scaled_distances, scaled_indices = knn(scaled, k, n_queries and scaled[:n_queries])
    np.testing.assert_array_equal(scaled_indices, indices)
    np.testing.assert_array_equal(scaled_distances, np.ldexp(distances, power))


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_subnormal_distances_tie_once_they_are_rounded(instruction_set, columns):
    X = np.round(15 * make("noise", 1000, columns))
    lengths = np.round(np.linalg.norm(X[:200, None] - X, axis=2))
    np.fill_diagonal(lengths, np.inf)
    # Larger rows make a tree worth its time.
    others = 1e-40 * (9 + make("noise", 5000, columns))
    distances, indices = knn(np.vstack([np.ldexp(X, -1074), others]), 5)
    np.testing.assert_array_equal(indices[:200], np.argsort(lengths, kind="stable")[:, :5])
    np.testing.assert_array_equal(distances[:200], np.ldexp(np.sort(lengths)[:, :5], -1074))


def test_distances_beyond_float64_are_infinite():
    X = np.repeat([[1.7e308], [-1.7e308]], 6, axis=0)
    distances, indices = knn(X, 7)
    assert distances[0].tolist() == [0] * 5 + [np.inf] * 2
    assert indices[0].tolist() == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("k", [3, 9, 12])
def test_a_repeated_row_is_left_out_by_index(instruction_set, k):
    X = np.tile(gaussian(), (10, 1))
    assert_exact(X, k)
    assert knn(X, k)[1][507, :3].tolist() == [7, 1007, 1507]


def test_a_million_copies_are_not_compared_in_pairs():
    X = np.zeros((1_000_000, 2))
    X[1::2] = 1
    distances, indices = knn(X, 2)
    assert not distances.any()
    assert indices[[0, 2, 4, -2, -1]].tolist() == [[2, 4], [0, 4], [0, 2], [0, 2], [1, 3]]


@pytest.mark.parametrize("columns", [3, 40])
def test_queries_far_from_all_rows(instruction_set, columns):
    queries = make("manifold", 900, columns, seed=1)
    queries[::3] *= 1e5
    assert_exact(make("manifold", 5000, columns), 5, queries)


def test_tens_of_thousands_of_columns(instruction_set):
    X = make("noise", 70, 30_001).astype(np.float32)
    X[-1] *= 1.3
    assert_exact(X, 3, checked=5)


@pytest.mark.parametrize("kind", ["manifold", "noise", "binary", "halves"])
def test_threads_and_other_queries_change_nothing(kind):
    X = make(kind, 4000, 24)
    distances, indices = knn(X, 6, n_jobs=1)
    for n_jobs in (2, 3, 7, -1):
        np.testing.assert_equal(knn(X, 6, n_jobs=n_jobs), (distances, indices))
    together = knn(X, 6, X, n_jobs=1)
    for count in (1, 5, 40, 700):
        np.testing.assert_equal(knn(X, 6, X[:count], n_jobs=3), [a[:count] for a in together])


@pytest.mark.parametrize("name", ["highdim/gamma_right", "highdim/fruit_purees_ftir", "uci/letter"])
def test_real_data(shared, name):
    table = pd.read_csv(shared / "data" / f"{name}.csv.gz")
    assert_exact(table.select_dtypes("number").to_numpy(), 5)


def test_layouts(tmp_path):
    X = gaussian()
    for given_X in layouts(X, tmp_path).values():
        np.testing.assert_equal(knn(given_X, 5), brute_force(X, 5))
        np.testing.assert_equal(knn(X, 5, given_X), brute_force(X, 5, X))
        np.testing.assert_array_equal(given_X, X)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u4", "?", "f2", "f4"])
def test_other_types_beside_float64(dtype):
    X = np.random.default_rng(0).integers(256, size=(200, 9)).astype(dtype)
    assert_exact(X, 4)
    assert_exact(X, 4, gaussian()[:30, :9])
    assert_exact(gaussian()[:, :9], 4, X)


ROWS = np.arange(8.0).reshape(4, 2)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((ROWS, 4), ValueError, "k is 4, but each row of X has only 3 other rows"),
        ((ROWS, 5, ROWS), ValueError, "k is 5, but X has only 4 rows"),
        ((ROWS, 0), ValueError, "k must be at least 1"),
        ((ROWS, 1.5), TypeError, "k must be an integer"),
        ((ROWS[:0], 1), ValueError, "X has no rows"),
        ((ROWS[:, :0], 1), ValueError, "X has no columns"),
        ((ROWS[0], 1), ValueError, "X must be 2-D"),
        ((ROWS, 1, ROWS[:0]), ValueError, "queries has no rows"),
        ((ROWS, 1, ROWS[:, :1]), ValueError, "queries has 1 columns, but X has 2"),
        ((ROWS, 1, [[0, np.inf]]), ValueError, "queries contains infinity in column 1"),
        ((pd.DataFrame({"age": [1, np.nan]}), 1), ValueError, "NaN in column 'age'"),
        ((scipy.sparse.diags([1, np.nan]), 1), ValueError, "NaN in column 1, row 1"),
        ((ROWS, 1, None, 0), ValueError, "n_jobs"),
        ((np.zeros((10**6, 1)), 10**6 - 1), ValueError, "k=999999 .* GB of memory"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        knn(*arguments)


def test_several_python_threads():
    inputs = [make(kind, 3000, 20) for kind in KINDS[:4]]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda X: assert_exact(X, 5), inputs))


@pytest.mark.filterwarnings("ignore:.*fork")
@needs_fork
def test_after_fork():
    X = make("noise", 3000, 20)
    expected = knn(X, 5, n_jobs=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(knn, (X, 5, None, 2)).get(60), expected)


@pytest.mark.parametrize(("rows", "columns", "k"), [(300_000, 24, 5), (600_000, 8, 20)])
def test_ctrl_c_stops_a_long_search(rows, columns, k):
    X = np.random.default_rng(0).standard_normal((rows, columns), dtype=np.float32)
    assert_ctrl_c_stops(lambda: knn(X, k))


def test_ctrl_c_stops_a_search_in_which_all_pairs_tie():
    X = scipy.linalg.hadamard(4096, np.float32) / 3
    assert_ctrl_c_stops(lambda: knn(X, 5))


def test_ctrl_c_stops_a_search_of_sparse_rows():
    X = scipy.sparse.random_array((200_000, 500), density=0.01, rng=0)
    assert_ctrl_c_stops(lambda: knn(X, 5))


def test_import_is_light():
    code = "import sys, manifill.neighbors; assert not {'scipy', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manifill import knn
from support.brute_force import brute_force


def assert_exact(X, k, queries=None, n_jobs=None, checked=60):
    """Compare the answers for some queries, spread over all, with brute force, bit for bit."""
    distances, indices = knn(X, k, queries, n_jobs)
    assert (distances.dtype, indices.dtype) == (np.float64, np.int64)
    chosen = np.unique(np.linspace(0, len(indices) - 1, checked).astype(int))
    if queries is None:
        expected, positions = brute_force(X, k + 1, X[chosen])
        others = np.argsort(positions == chosen[:, None], axis=1, kind="stable")[:, :k]
        expected, positions = (np.take_along_axis(a, others, 1) for a in (expected, positions))
    else:
        expected, positions = brute_force(X, k, queries[chosen])
    np.testing.assert_array_equal(indices[chosen], positions)
    np.testing.assert_array_equal(distances[chosen], expected)


def make(kind, rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    mixing = np.random.default_rng(99).standard_normal((3, columns))
    match kind:
        case "manifold":
            X = np.tanh(rng.standard_normal((rows, 3)) @ mixing / 2) + 0.01 * X
        case "lattice":  # Flat, so a projection keeps every distance, and full of ties.
            X = rng.integers(24, size=(rows, 3)) @ np.round(2 * mixing)
        case "manifold and strays":
            X[rows // 20 :] = 30 * rng.standard_normal((rows - rows // 20, 3)) @ mixing
            X[: rows // 20] *= 300
        case "binary":
            X = X > 0.8
        case "decimals":  # Ties but for the last bit.
            X = np.round(X, 0) / 10 + 0.3
        case "few values":
            X = X[rng.integers(min(rows, 7), size=rows)]
        case "halves":
            X = X * 1e-3 + np.where(rng.random((rows, 1)) < 0.5, 1e6, -1e6)
        case "outliers":
            X[::17] *= 10 ** rng.uniform(0, 12, (len(X[::17]), 1))
        case "heavy tails":
            X = np.exp(3 * X)
        case "huge column":
            X[:, 0] *= 1e6
        case "many scales":
            X *= 10.0 ** rng.integers(-15, 15, (rows, 1))
    return X.astype(np.float64)


KINDS = [
    "noise",
    "manifold",
    "lattice",
    "manifold and strays",
    "binary",
    "decimals",
    "few values",
    "halves",
    "outliers",
    "heavy tails",
    "huge column",
    "many scales",
]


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
    assert_exact(X, 5, checked=30)
    queries = make(kind, rows // 7, columns, seed=1)
    assert_exact(X.astype(np.float32), 12, queries.astype(np.float32), checked=20)

"""The index gives one answer, however the rows are stored and whatever else it holds."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_distances, nan_euclidean_distances

from manifill import SMOTE, _core
from manifill.neighbors.index import Index, Request, merged
from support.brute_force import brute_force
from support.search_inputs import make, with_codes, with_gaps

CONTAINERS = [np.asarray, sparse.csr_array]


def one_decimal(count=600, columns=21):
    return make("noise", count, columns).round(1) * (make("noise", count, columns, seed=1) > 0)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_and_an_unrelated_gap_change_no_bit(metric):
    X = one_decimal()
    expected = Index(X, metric=metric).query_own(5)
    np.testing.assert_equal(Index(sparse.csr_array(X), metric=metric).query_own(5), expected)
    with_gap = np.vstack([X, np.r_[np.nan, np.full(20, -50.0)] * (-1) ** np.arange(21)])
    found = Index(with_gap, metric=metric).query_own(5, among=np.arange(600))
    np.testing.assert_equal([part[:600] for part in found], expected)


@pytest.mark.parametrize("standardize", [False, True])
def test_smote_makes_the_same_rows_from_sparse_rows(standardize):
    X, y = one_decimal(columns=12), np.arange(600) % 4 == 0
    sampler = SMOTE(standardize=standardize, random_state=0)
    dense = sampler.fit_resample(X, y)[0]
    np.testing.assert_array_equal(sampler.fit_resample(sparse.csr_array(X), y)[0].toarray(), dense)


def test_smote_makes_the_same_rows_beside_a_gap_in_another_class():
    X, y = one_decimal(columns=12), np.arange(600) % 4 == 0
    expected = SMOTE(random_state=0).fit_resample(X, y)[0][600:]
    X[1, 0] = np.nan
    np.testing.assert_array_equal(SMOTE(random_state=0).fit_resample(X, y)[0][600:], expected)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kind", ["manifold", "few values"])
@pytest.mark.parametrize("share", [0.02, 0.9, None])
def test_some_own_rows_among_some_within_a_distance(container, kind, share):
    rng, X = np.random.default_rng(0), make(kind, 3000, 6)
    index = Index(container(X))
    index.prepare()
    among = share and np.flatnonzero(rng.random(3000) < share)
    positions, radii = rng.integers(3000, size=40), rng.choice([0, 0.1, 0.5, np.inf], 40)
    for k in (3, 7):
        expected = brute_force(X, k, X[positions], own=positions, among=among)
        np.testing.assert_equal(index.query_own(k, positions, among=among), expected)
        everyone = index.query_own(k, among=among)
        np.testing.assert_equal([part[positions] for part in everyone], expected)
    found = index.search(Request(4, index.take(positions), positions, radii), among)
    expected = brute_force(X, 4, X[positions], own=positions, among=among, within=radii)
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("n_distinct", [2, 40, 700])
def test_repeated_rows_and_queries_are_searched_once(monkeypatch, container, n_distinct):
    rng, searched, search = np.random.default_rng(0), [], _core.SearchRows.search

    def spy(*arguments):
        found = search(*arguments)
        searched.append(len(found[0]))
        return found

    monkeypatch.setattr(_core.SearchRows, "search", spy)
    # With whole numbers and gaps, distinct rows tie, even at distance 0.
    pool = with_gaps(make("noise", n_distinct, 5).round(), 0.1 * (container is np.asarray))
    X, queries = (pool[rng.integers(n_distinct, size=n)] for n in (1000, 600))
    index, own = Index(container(X)), rng.integers(-1, 1000, 600)
    for k in (1, 4, 30):
        np.testing.assert_equal(index.query_own(k), brute_force(X, k, X, own=np.arange(1000)))
        found = index.search(Request(k, Index(container(queries)), own, np.full(600, 1.0)))
        np.testing.assert_equal(found, brute_force(X, k, queries, own=own, within=np.ones(600)))
    assert max(searched) <= min(n_distinct, 550)


def test_no_queries_and_no_rows_to_search():
    index, none = Index(make("noise", 9, 2)), np.empty(0, np.int64)
    assert index.query_own(2, none)[1].shape == (0, 2)
    np.testing.assert_equal(index.query_own(1, np.array([3]), among=none), ([[np.inf]], [[-1]]))


def test_gaps_are_rescaled_as_in_scikit_learn():
    X = with_gaps(make("noise", 80, 8), 0.2)
    distances, found = Index(X).query_own(5)
    np.testing.assert_allclose(distances, np.take_along_axis(nan_euclidean_distances(X), found, 1))


@pytest.mark.parametrize("container", CONTAINERS)
def test_cosine_distances_are_those_of_scikit_learn(container):
    X = make("noise", 200, 9) * np.geomspace(1e-3, 1e3, 200)[:, None]
    X[7] = 0
    expected = cosine_distances(X) + np.diag(np.full(200, np.inf))
    index = Index(container(X), metric="cosine")
    distances, found = index.query_own(150)
    np.testing.assert_allclose(distances, np.sort(expected)[:, :150], atol=1e-14)
    np.testing.assert_allclose(distances, np.take_along_axis(expected, found, 1), atol=1e-14)


@pytest.mark.parametrize("scale", [2.0**530, 2.0**-570])
@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(("count", "columns"), [(300, 8), (6000, 2)])
def test_extreme_scales_change_nothing(scale, container, count, columns):
    X, codes = with_codes(make("noise", count, columns), [3])
    distances, found = Index(X, codes).query_own(5)
    scaled = Index(container(X * scale), codes, mismatch=scale).query_own(5)
    np.testing.assert_equal(scaled, (distances * scale, found))


def test_sparse_rows_of_very_many_columns_and_queries_of_another_scale():
    X = make("one-hot", 300, 40) * make("noise", 300, 40)
    X[:200, :5] = 0

    def spread(dense):
        rows = sparse.csr_array(dense)
        parts = rows.data, rows.indices.astype(np.int64) << 30, rows.indptr
        return sparse.csr_array(parts, (len(dense), 40 << 30))

    index = Index(spread(X[:200]))
    for queries in (X[200:], X[200:] * 1e150, X[200:] * 1e-150):
        distances = index.query(spread(queries), 3)[0]
        np.testing.assert_allclose(distances, brute_force(X[:200], 3, queries)[0], rtol=1e-14)


@pytest.mark.parametrize("container", CONTAINERS)
def test_partitions_and_threads_agree_with_the_whole(container):
    X, codes = with_codes(make("noise", 2500, 9), [4, 300])
    question = container(X[:900]), 4, codes[:900]
    whole = Index(container(X), codes, n_jobs=3).query(*question)
    parts = [
        Index(container(X[at]), codes[at], n_jobs=1).query(*question) for at in np.s_[:70, 70:]
    ]
    distances = np.hstack([parts[0][0], parts[1][0]])
    found = np.hstack([parts[0][1], parts[1][1] + 70])
    best = np.lexsort([found, distances])[:, :4]
    np.testing.assert_equal(
        whole, [np.take_along_axis(each, best, 1) for each in (distances, found)]
    )


def test_threads_share_an_index_while_it_builds_its_tree():
    X, queries = make("manifold", 20_000, 5), make("manifold", 400, 5, seed=1)
    index = Index(X)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda some: index.query(some, 3)[1], np.split(queries, 100)))
    np.testing.assert_array_equal(np.vstack(found)[::9], brute_force(X, 3, queries[::9])[1])


def test_a_tree_without_gaps_takes_queries_with_gaps():
    for columns in (4, 30):
        X = make("manifold", 8000, columns)
        index, queries = Index(X), with_gaps(make("manifold", 20, columns, seed=1), 0.1)
        index.prepare()
        np.testing.assert_equal(index.query(queries, 3), brute_force(X, 3, queries))


def test_wide_rows_with_gaps_in_a_few_columns_keep_their_tree():
    X = make("manifold", 8000, 80)
    X[:, 3:9] = with_gaps(X[:, 3:9], 0.3)
    distances, found, engines = Index(X).native.search(None, 3)
    expected = brute_force(X, 3, X[:20], own=np.arange(20))
    np.testing.assert_equal((distances[:20], found[:20]), expected)
    assert engines["tree"] > 7000


def test_it_pickles():
    index = Index(make("noise", 50, 4), metric="cosine")
    expected = index.query_own(3)
    np.testing.assert_equal(pickle.loads(pickle.dumps(index)).query_own(3), expected)


def test_merged_lists_put_a_row_at_no_finite_distance_before_an_empty_place():
    """Rows that share no number are infinitely far apart, and are neighbours all the same."""
    short = np.array([[1.0, np.inf]]), np.array([[4, -1]])
    gapped = np.array([[np.inf, np.inf]]), np.array([[2, 7]])
    assert merged(short, gapped, k=3)[1].tolist() == [[4, 2, 7]]

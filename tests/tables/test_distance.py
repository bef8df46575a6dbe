"""Searches among mixed, incomplete and sparse rows, against a direct one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances, nan_euclidean_distances
from sklearn.neighbors import NearestNeighbors

from manifill.samplers.machinery.points import points_of
from manifill.samplers.machinery.population import Distance
from manifill.tables import Rows, Statistics, search


def direct(rows, k, queries=None, mismatch=1.0):
    asked = rows if queries is None else queries
    shape = len(asked), len(rows)
    sums, shared = np.zeros(shape), np.zeros(shape)
    for mine, theirs in zip(asked.numbers.T.astype(float), rows.numbers.T, strict=True):
        gaps = mine[:, None] - theirs
        sums += np.nan_to_num(gaps * gaps)
        shared += ~np.isnan(gaps)
    with np.errstate(all="ignore"):
        sums = np.where(shared > 0, sums * (rows.numbers.shape[1] / shared), np.inf)
    sums[np.isnan(asked.numbers).all(axis=1)] = 0
    steps = (asked.codes[:, None] != rows.codes).sum(axis=2) * (mismatch * mismatch)
    distances = np.sqrt(sums + steps)
    if queries is None:
        np.fill_diagonal(distances, np.nan)
    found = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, found, axis=1), found


def random_rows(rng, count, width, levels, kind, gaps=0.0, dtype=np.float64):
    numbers = rng.standard_normal((count, width))
    numbers = {"normal": numbers, "ties": numbers.round(), "offset": numbers + 1e6}[kind]
    numbers[rng.random(numbers.shape) < gaps] = np.nan
    codes = rng.integers(-1, np.array(levels, int), (count, len(levels)), np.int32)
    return Rows(numbers.astype(dtype), codes)


def as_sparse(rows):
    return rows and Rows(sparse.csr_array(rows.numbers), rows.codes)


def assert_same(found, expected):
    np.testing.assert_array_equal(found[1], expected[1])
    np.testing.assert_allclose(found[0], expected[0], rtol=1e-15)


PROBLEMS = {
    "seed": st.integers(0, 99),
    "count": st.sampled_from([2, 7, 33, 150, 300]),
    "width": st.sampled_from([0, 1, 3, 9, 40]),
    "levels": st.lists(st.sampled_from([1, 2, 5, 70, 20_000]), max_size=4),
    "kind": st.sampled_from(["normal", "ties", "offset"]),
    "k": st.sampled_from([1, 5, 40]),
    "n_queries": st.sampled_from([None, 1, 50]),
}


@pytest.mark.parametrize("shortlist_from", [1, 2**62])
@given(**PROBLEMS, gaps=st.sampled_from([0, 0.02, 0.6]), dtype=st.sampled_from("fd"))
def test_mixed_search_is_exact(
    instruction_set, shortlist_from, seed, count, width, levels, kind, k, n_queries, gaps, dtype
):
    rng, k, levels = np.random.default_rng(seed), min(k, count - 1), levels or [3] * (not width)
    rows = random_rows(rng, count, width, levels, kind, gaps, dtype)
    queries = n_queries and random_rows(rng, n_queries, width, levels, kind, gaps, dtype)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_FEWEST_CELLS_TO_SHORTLIST", shortlist_from)
        found = Distance(mismatch=0.7).nearest(rows, k, queries)
    assert_same(found, direct(rows, k, queries, 0.7))


@given(**PROBLEMS, density=st.sampled_from([0.01, 0.15, 0.9]), dtype=st.sampled_from("fd"))
def test_sparse_search_is_exact(
    instruction_set, seed, count, width, levels, kind, k, n_queries, density, dtype
):
    rng, k, width = np.random.default_rng(seed), min(k, count - 1), width + 1

    def thinned(size):
        rows = random_rows(rng, size, width, levels, kind, 1 - density, dtype)
        return Rows(np.nan_to_num(rows.numbers), rows.codes)

    rows, queries = thinned(count), n_queries and thinned(n_queries)
    found = Distance(mismatch=0.7).nearest(as_sparse(rows), k, as_sparse(queries))
    assert_same(found, direct(rows, k, queries, 0.7))


@pytest.mark.parametrize("apart", [1e3, 1e6, 1e30])
def test_gaps_and_far_clusters_together_stay_exact(instruction_set, apart):
    rows = random_rows(np.random.default_rng(0), 400, 9, [], "normal", 0.1)
    rows.numbers[::2] += apart  # float32 cannot tell the rows of the far cluster apart
    assert_same(Distance().nearest(rows, 5), direct(rows, 5))


def test_gaps_are_rescaled_as_in_scikit_learn():
    rows = random_rows(np.random.default_rng(0), 80, 8, [], "normal", 0.2)
    distances, found = Distance().nearest(rows, 5)
    expected = nan_euclidean_distances(rows.numbers)
    np.testing.assert_allclose(distances, np.take_along_axis(expected, found, axis=1))


@pytest.mark.parametrize("scale", [2.0**530, 2.0**-570])
@pytest.mark.parametrize("convert", [lambda rows: rows, as_sparse])
def test_extreme_scales_change_nothing(scale, convert):
    rows = random_rows(np.random.default_rng(0), 80, 8, [3], "normal")
    distances, found = direct(rows, 5)
    scaled = convert(Rows(rows.numbers * scale, rows.codes))
    assert_same(Distance(mismatch=scale).nearest(scaled, 5), (distances * scale, found))


@pytest.mark.parametrize("convert", [lambda rows: rows, as_sparse])
def test_partitions_and_threads_agree_with_the_whole(convert):
    rows = random_rows(np.random.default_rng(0), 2500, 9, [4, 300], "normal")
    queries = convert(rows[:900])
    whole = Distance(n_jobs=3).nearest(convert(rows), 4, queries)
    parts = [
        Distance(n_jobs=1).nearest(convert(rows[part]), 4, queries) for part in np.s_[:70, 70:]
    ]
    distances = np.hstack([parts[0][0], parts[1][0]])
    found = np.hstack([parts[0][1], parts[1][1] + 70])
    best = np.lexsort([found, distances])[:, :4]
    assert_same(whole, [np.take_along_axis(merged, best, 1) for merged in (distances, found)])


def test_an_identifier_changes_no_neighbour():
    rows = random_rows(np.random.default_rng(0), 2000, 6, [3], "normal")
    with_id = Rows(rows.numbers, np.column_stack([rows.codes, np.arange(2000, dtype=np.int32)]))
    np.testing.assert_array_equal(Distance().nearest(with_id, 5)[1], Distance().nearest(rows, 5)[1])
    np.testing.assert_array_equal(
        *(points_of(of, Distance(), Statistics.of(of.numbers)) for of in (with_id, rows))
    )


@pytest.mark.parametrize("levels", [[], [3, 4], [3, 100, 100, 100]])
@pytest.mark.parametrize("convert", [lambda rows: rows, as_sparse])
def test_a_neighbours_object_sees_the_same_distances_and_stays_unfitted(levels, convert):
    rng = np.random.default_rng(0)
    rows, queries = (convert(random_rows(rng, size, 5, levels, "normal")) for size in (200, 30))
    standard, finder = Statistics.of(rows.numbers), NearestNeighbors(n_neighbors=2)
    for asked in (None, queries):
        distances, found = Distance(standard, 0.7, finder=finder).nearest(rows, 5, asked)
        expected = Distance(standard, 0.7).nearest(rows, 5, asked)
        np.testing.assert_array_equal(found, expected[1])
        np.testing.assert_allclose(distances, expected[0])
    assert not hasattr(finder, "n_samples_fit_")


def test_a_neighbours_object_decides():
    rows = random_rows(np.random.default_rng(0), 100, 5, [], "normal")
    found = Distance(finder=NearestNeighbors(metric="cosine")).nearest(rows, 3)[1]
    directions = rows.numbers / np.linalg.norm(rows.numbers, axis=1, keepdims=True)
    np.testing.assert_array_equal(found, euclidean_distances(directions).argsort()[:, 1:4])


def test_a_neighbours_object_gets_gaps_only_if_it_takes_them():
    rows = random_rows(np.random.default_rng(0), 100, 8, [], "normal", 0.1)
    aware = Distance(finder=NearestNeighbors(metric="nan_euclidean"))
    np.testing.assert_array_equal(aware.nearest(rows, 3)[1], direct(rows, 3)[1])
    filled = np.where(np.isnan(rows.numbers), np.nanmean(rows.numbers, axis=0), rows.numbers)
    found = Distance(finder=NearestNeighbors()).nearest(rows, 3)[1]
    np.testing.assert_array_equal(found, direct(Rows(filled, rows.codes), 3)[1])

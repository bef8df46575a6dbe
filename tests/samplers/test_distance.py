"""How samplers measure, with our search or a user's."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from manifill.samplers.machinery.points import points_of
from manifill.samplers.machinery.population import Distance
from manifill.tables import Rows, Statistics
from support.brute_force import brute_force


def random_rows(rng, count, width, levels, gaps=0.0):
    numbers = rng.standard_normal((count, width))
    numbers[rng.random(numbers.shape) < gaps] = np.nan
    codes = rng.integers(-1, np.array(levels, int), (count, len(levels)), np.int32)
    return Rows(numbers, codes)


def as_sparse(rows):
    return rows and Rows(sparse.csr_array(rows.numbers), rows.codes)


def test_an_identifier_changes_no_neighbour():
    rows = random_rows(np.random.default_rng(0), 2000, 6, [3])
    with_id = Rows(rows.numbers, np.column_stack([rows.codes, np.arange(2000, dtype=np.int32)]))
    np.testing.assert_array_equal(Distance().nearest(with_id, 5)[1], Distance().nearest(rows, 5)[1])
    np.testing.assert_array_equal(
        *(points_of(of, Distance(), Statistics.of(of.numbers)) for of in (with_id, rows))
    )


@pytest.mark.parametrize("levels", [[], [3, 4], [3, 100, 100, 100]])
@pytest.mark.parametrize("convert", [lambda rows: rows, as_sparse])
def test_a_neighbours_object_sees_the_same_distances_and_stays_unfitted(levels, convert):
    rng = np.random.default_rng(0)
    rows, queries = (convert(random_rows(rng, size, 5, levels)) for size in (200, 30))
    standard, finder = Statistics.of(rows.numbers), NearestNeighbors(n_neighbors=2)
    for asked in (None, queries):
        distances, found = Distance(standard, 0.7, finder=finder).nearest(rows, 5, asked)
        expected = Distance(standard, 0.7).nearest(rows, 5, asked)
        np.testing.assert_array_equal(found, expected[1])
        np.testing.assert_allclose(distances, expected[0])
    assert not hasattr(finder, "n_samples_fit_")


def test_a_neighbours_object_decides():
    rows = random_rows(np.random.default_rng(0), 100, 5, [])
    found = Distance(finder=NearestNeighbors(metric="cosine")).nearest(rows, 3)[1]
    directions = rows.numbers / np.linalg.norm(rows.numbers, axis=1, keepdims=True)
    np.testing.assert_array_equal(found, euclidean_distances(directions).argsort()[:, 1:4])


def test_a_neighbours_object_gets_gaps_only_if_it_takes_them():
    rows = random_rows(np.random.default_rng(0), 100, 8, [], 0.1)
    aware = Distance(finder=NearestNeighbors(metric="nan_euclidean"))
    np.testing.assert_array_equal(aware.nearest(rows, 3)[1], brute_force(rows.numbers, 3)[1])
    filled = np.where(np.isnan(rows.numbers), np.nanmean(rows.numbers, axis=0), rows.numbers)
    found = Distance(finder=NearestNeighbors()).nearest(rows, 3)[1]
    np.testing.assert_array_equal(found, brute_force(filled, 3)[1])

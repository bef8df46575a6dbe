import numpy as np
import pytest
from imblearn import over_sampling
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans

from manifill import KMeansSMOTE
from manifill.samplers.machinery.points import mean_distance
from support.family import grow, steps


def blobs():
    """Two minority blobs of different density, and a stray minority row in the majority."""
    rng = np.random.default_rng(0)
    parts = [(0, 1, 401), (30, 1, 60), (-30, 0.9, 12)]
    X = np.vstack([rng.normal(centre, spread, (size, 2)) for centre, spread, size in parts])
    return X, np.repeat([0, 1], [400, 73])


@pytest.mark.parametrize("exponent", ["auto", 2])
@pytest.mark.parametrize("clusterer", [3, KMeans(3, random_state=0)], ids=str)
def test_clusters_get_imbalanced_learns_shares_but_the_exact_total(clusterer, exponent):
    X, y = blobs()
    options = {"kmeans_estimator": clusterer, "density_exponent": exponent, "random_state": 1}
    ours, theirs = KMeansSMOTE(**options), over_sampling.KMeansSMOTE(**options)
    new, seeds = grow(ours, X, y)
    expected = theirs.fit_resample(X, y)[0][len(X) :]
    clusters = ours.kmeans_estimator_.labels_
    assert_array_equal(clusters, theirs.kmeans_estimator_.labels_)
    assert len(new) == 327
    assert abs((new[:, 0] > 0).sum() - (expected[:, 0] > 0).sum()) <= 1
    assert 400 not in seeds
    assert_array_equal(clusters[steps(new, seeds, X)[0]], clusters[seeds])


def test_a_few_new_rows_are_shared_between_clusters_too():
    sampler = KMeansSMOTE(kmeans_estimator=3, density_exponent=0, sampling_strategy={1: 73 + 6})
    new = grow(sampler.set_params(random_state=1), *blobs())[0]
    assert (new[:, 0] > 0).sum() == 1  # weights of 1/60 and 1/12


@pytest.mark.parametrize(("scale", "offset"), [(1e160, 0), (1e-170, 0), (1, 1e9)])
def test_units_and_origin_do_not_matter(scale, offset):
    X, y = blobs()
    sampler = KMeansSMOTE(kmeans_estimator=3, density_exponent=2, random_state=1)
    expected = grow(sampler, X, y)[0]
    assert_allclose((grow(sampler, X * scale + offset, y)[0] - offset) / scale, expected, atol=1e-5)


@pytest.mark.parametrize("convert", [np.asarray, np.float32, sparse.csr_array])
def test_the_mean_distance_counts_every_pair_once(convert):
    points = np.random.default_rng(0).normal(size=(1100, 5))
    assert mean_distance(convert(points), None) == pytest.approx(pdist(points).mean(), rel=1e-5)

import numpy as np
import pytest
from numpy.testing import assert_allclose

from manifill import KDESampler
from manifill.samplers.kde import DiagonalGaussians
from manifill.samplers.machinery.models import Draw
from support.manifold import plain_units, rows_of
from support.samplers import classes


@pytest.mark.parametrize("width", [1, 3, 8, 21])
def test_the_native_loop_is_the_formula(instruction_set, width):
    rng = np.random.default_rng(0)
    centres, deviations = rng.normal(size=(9, width)), rng.random(width)
    draw = Draw(rng.integers(9, size=70), 7, 100, 2)
    found = rows_of(DiagonalGaussians(plain_units(width), centres, deviations), draw)
    assert_allclose(found, centres[draw.seeds] + deviations * draw.normals(width), atol=1e-12)


@pytest.mark.parametrize("bandwidth", [0.3, "auto"])
def test_rows_are_shrunk_seeds_plus_noise_of_the_bandwidth(bandwidth):
    X, y = classes(40, 20, columns=3)
    X *= [1, 10, 0.1]
    sampler = KDESampler(
        bandwidth=bandwidth, bounded=False, sampling_strategy={1: 20_000}, random_state=0
    )
    new = sampler.fit_resample(X, y)[0][len(y) :]
    silverman = (4 / (5 * 20)) ** (1 / 7)
    width = silverman / np.hypot(1, silverman) if bandwidth == "auto" else bandwidth
    mean, deviation = X[y == 1].mean(axis=0), X[y == 1].std(axis=0)
    centres = mean + np.sqrt(1 - width**2) * (X[sampler.sample_indices_[len(y) :]] - mean)
    assert_allclose(np.cov((new - centres).T / deviation[:, None]) / width**2, np.eye(3), atol=0.04)
    assert_allclose(new.std(axis=0), deviation, rtol=0.02)


@pytest.mark.parametrize("bandwidth", [-1, "scott", None, np.nan])
def test_a_bad_bandwidth_is_named(bandwidth):
    with pytest.raises((TypeError, ValueError), match="bandwidth"):
        KDESampler(bandwidth=bandwidth).fit(*classes(9, 4))

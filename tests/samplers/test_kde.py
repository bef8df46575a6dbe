import numpy as np
import pytest
from numpy.testing import assert_allclose

from manifill import KDESampler
from support.samplers import classes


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

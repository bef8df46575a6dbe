import numpy as np
import pytest
from imblearn import over_sampling
from numpy.testing import assert_array_equal

from manifill import BorderlineSMOTE
from support.brute_force import brute_force
from support.family import far_apart, grow, overlapping, steps


@pytest.mark.parametrize("m", [3, 10])
@pytest.mark.parametrize("sizes", [(200, 50), (150, 60, 40)])
def test_seeds_are_imbalanced_learns_danger_set(sizes, m):
    X, y = overlapping(*sizes)
    ours = BorderlineSMOTE(m_neighbors=m, random_state=0)
    theirs = over_sampling.BorderlineSMOTE(m_neighbors=m, random_state=0)
    seeds = grow(ours, X, y)[1]
    theirs.fit_resample(X, y)
    assert ours.in_danger_indices.keys() == theirs.in_danger_indices.keys()
    for label, expected in theirs.in_danger_indices.items():
        assert_array_equal(ours.in_danger_indices[label], expected)
        used, counts = np.unique(seeds[y[seeds] == label], return_counts=True)
        assert_array_equal(used, expected)
        assert np.ptp(counts) <= 1


@pytest.mark.parametrize("k", [4, 12])
def test_the_second_kind_goes_at_most_halfway_to_another_class(k):
    X, y = overlapping(200, 50)
    sampler = BorderlineSMOTE(
        kind="borderline-2", k_neighbors=k, sampling_strategy={1: 1000}, random_state=0
    )
    new, seeds = grow(sampler, X, y)
    partners, fractions = steps(new, seeds, X)
    assert (brute_force(X, k)[1][seeds] == partners[:, None]).any(axis=1).all()
    assert fractions.min() > 0
    assert 0.45 < fractions[y[partners] == 0].max() < 0.5
    assert 0.9 < fractions[y[partners] == 1].max() < 1


def test_a_new_fit_forgets_the_old_danger_set():
    sampler = BorderlineSMOTE().fit(*overlapping(200, 50))
    with pytest.warns(UserWarning, match="no borderline rows"):
        assert sampler.fit(*far_apart()).in_danger_indices == {}

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from manifill import ProWSyn
from support.brute_force import brute_force
from support.family import grow, overlapping, steps


@pytest.mark.parametrize(("n_levels", "theta"), [(5, 1.0), (3, 0.3)])
def test_levels_weights_and_partners_follow_the_paper(n_levels, theta):
    X, y = overlapping(130, 120, shift=3)
    levels = np.where(y == 1, n_levels - 1, -1)
    for level in range(n_levels - 1):
        left = np.flatnonzero(levels == n_levels - 1)
        levels[left[brute_force(X[left], 3, X[y == 0])[1]]] = level
    sampler = ProWSyn(n_neighbors=3, n_levels=n_levels, theta=theta, random_state=0)
    new, seeds = grow(sampler.set_params(sampling_strategy={1: 1120}), X, y)
    weights = np.bincount(levels[y == 1]) * np.exp(-theta * np.arange(n_levels))
    assert_allclose(np.bincount(levels[seeds]), 1000 * weights / weights.sum(), atol=1)
    partners, fractions = steps(new, seeds, X)
    assert_array_equal(levels[partners], levels[seeds])
    assert ((fractions > 0) & (fractions < 1)).all()


def test_a_row_alone_in_its_level_is_not_merely_copied():
    X, y = np.arange(40.0)[:, None], np.repeat([0, 1], [36, 4])
    new = grow(ProWSyn(n_neighbors=1, random_state=0, snap=False), X, y)[0]
    assert not np.isin(new, X).any()
    assert 36 < new.min() < new.max() < 39

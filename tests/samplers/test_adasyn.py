import numpy as np
import pytest
from imblearn import over_sampling
from numpy.testing import assert_array_equal

from manifill import ADASYN
from support.brute_force import brute_force
from support.family import grow, overlapping, steps


@pytest.mark.parametrize("k", [2, 5])
def test_each_seed_gets_the_rows_that_imbalanced_learn_gives_it(k):
    X, y = overlapping(120, 40)
    others = (y[brute_force(X, k)[1]] != 1).sum(axis=1) * y
    # A multiple of the total leaves nothing to round.
    options = {"n_neighbors": k, "sampling_strategy": {1: 40 + 2 * int(others.sum())}}
    new, seeds = grow(ADASYN(**options, random_state=0), X, y)
    assert_array_equal(np.bincount(seeds, minlength=len(X)), 2 * others)
    theirs = over_sampling.ADASYN(**options, random_state=0).fit_resample(X, y)[0][len(X) :]
    for rows, origins in ((new, seeds), (theirs, np.sort(seeds))):  # theirs come seed by seed
        partners, fractions = steps(rows, origins, X)
        assert (y[partners] == 1).all()
        assert ((fractions > 0) & (fractions < 1)).all()


def test_five_new_rows_go_to_the_hardest_seeds():
    X, y = overlapping(105, 100)
    seeds = grow(ADASYN(random_state=0), X, y)[1]
    others = (y[brute_force(X, 5)[1]] != 1).sum(axis=1) * y
    assert_array_equal(np.sort(others[seeds]), np.sort(others)[-5:])

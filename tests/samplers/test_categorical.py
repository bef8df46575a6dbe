import numpy as np
import pandas as pd
import pytest
from imblearn import over_sampling
from imblearn.metrics.pairwise import ValueDifferenceMetric
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from manifill import SMOTEN, SMOTENC
from support.brute_force import brute_force
from support.family import grow, overlapping, steps


def mixed(levels=4):
    X, y = overlapping(300, 60)
    return np.column_stack([X, np.random.default_rng(1).integers(levels, size=(360, 2))]), y


def assert_commonest(chosen, voters):
    """`voters` has a list of levels for each chosen one."""
    votes = (voters[:, :, None] == voters[:, None]).sum(axis=2)
    assert_array_equal((voters == chosen[:, None]).sum(axis=1), votes.max(axis=1))


def test_smotenc_uses_the_papers_distance_and_vote():
    X, y = mixed()
    ours, theirs = SMOTENC([3, 4], random_state=0), over_sampling.SMOTENC([3, 4])
    new, seeds = grow(ours, X, y)
    theirs.fit_resample(X, y)
    assert_allclose(ours.median_std_[1], theirs.median_std_[1])
    assert_array_equal(ours.categorical_features_, theirs.categorical_features_)
    assert_array_equal(ours.continuous_features_, theirs.continuous_features_)
    one_hot = np.eye(4)[X[:, 3:].astype(int)].reshape(len(X), -1) * theirs.median_std_[1] / 2**0.5
    members = np.flatnonzero(y == 1)
    found = brute_force(np.hstack([X[:, :3], one_hot])[members], 5)[1]
    neighbors = members[found[members.searchsorted(seeds)]]
    assert (neighbors == steps(new[:, :3], seeds, X[:, :3])[0][:, None]).any(axis=1).all()
    for column in (3, 4):
        assert_commonest(new[:, column], X[neighbors, column])


@pytest.mark.parametrize("numbers", [np.zeros(40), np.arange(40) * 1e-12, np.arange(40)])
def test_odd_numeric_columns_leave_categories_to_the_neighbours(numbers):
    levels = np.r_[np.zeros(28, int), np.repeat([1, 2], 6)]
    X, y = np.column_stack([numbers, levels]), (levels > 0).astype(int)
    new, seeds = grow(SMOTENC([1], k_neighbors=3, random_state=0), X, y)
    assert_array_equal(new[:, 1], levels[seeds])


def test_tied_votes_fall_evenly():
    X, y = np.column_stack([np.arange(15.0), np.arange(15) % 5]), np.repeat([0, 1], [10, 5])
    new = SMOTENC([1], random_state=0).fit(X, y).sample(5000)[0]
    assert_allclose(np.bincount(new[:, 1].astype(int)), 1000, rtol=0.1)


def test_a_missing_level_is_kept_by_its_seed_and_wins_no_vote():
    X, y = mixed()
    X[::3, 3] = np.nan
    new, seeds = grow(SMOTENC([3, 4], random_state=0), X, y)
    assert_array_equal(np.isnan(new[:, 3]), np.isnan(X[seeds, 3]))


def test_auto_finds_categories_strings_and_bools():
    X, y = mixed()
    frame = pd.DataFrame(X, columns=list("abcde")).astype({"d": "category", "e": str})
    frame["f"] = X[:, 0] > 0
    sampler = SMOTENC("auto", random_state=0)
    assert sampler.fit_resample(frame, y)[0].dtypes.equals(frame.dtypes)
    assert sampler.categorical_features_.tolist() == [3, 4, 5]


@pytest.mark.parametrize("features", ["auto", "all", [], [7], None], ids=str)
def test_categorical_features_must_find_a_column(features):
    with pytest.raises(ValueError, match="categorical_features"):
        SMOTENC(features).fit_resample(*mixed())


def test_smoten_votes_among_the_nearest_by_value_difference():
    rng = np.random.default_rng(0)
    X, y = rng.integers(7, size=(900, 6)), (np.arange(900) < 90).astype(int)
    new, seeds = grow(SMOTEN(random_state=0), X, y)
    voters = np.argsort(ValueDifferenceMetric().fit(X, y).pairwise(X[:90]))[seeds, :6]
    for column in range(6):
        assert_commonest(new[:, column], X[voters, column])


def test_smoten_says_that_it_works_on_sparse_input_densely():
    X, y = mixed()
    with pytest.warns(UserWarning, match="dense"):
        X_new = SMOTEN(random_state=0).fit_resample(sparse.csr_array(X[:, 3:]), y)[0]
    assert_array_equal(X_new.toarray(), SMOTEN(random_state=0).fit_resample(X[:, 3:], y)[0])
    with pytest.raises(ValueError, match="GB"):
        SMOTEN().fit_resample(sparse.eye_array(10**6), np.arange(10**6) % 2)

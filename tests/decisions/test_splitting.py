import numpy as np
import pytest

from manifill import ClassWarning
from manifill.decisions.folds import in_time_order, stratified, thinned, with_every_class


@pytest.mark.parametrize("grouped", [False, True])
def test_training_rows_come_before_the_held_out_ones(grouped):
    rng = np.random.default_rng(0)
    times, groups = rng.integers(40, size=500), rng.integers(400, size=500)
    splits = in_time_order(times, 3, groups if grouped else None)
    assert len(splits) == 3
    for train, test in splits:
        assert times[train].max() < times[test].min()
        assert 100 < len(test) < 150
        assert np.isin(groups[train], groups[test]).any() != grouped


def test_one_moment_cannot_be_split():
    with pytest.raises(ValueError, match="same time"):
        in_time_order(np.zeros(9), 3)


def test_many_groups_stay_whole_and_share_out_the_rare_class():
    rng = np.random.default_rng(0)
    groups, codes = rng.integers(3000, size=9000), (np.arange(9000) < 30).astype(int)
    for train, test in stratified(codes, groups, 3, rng):
        assert not np.isin(groups[test], groups[train]).any()
        assert abs(codes[test].sum() - 10) <= 1


def test_an_early_fold_without_the_rare_class_borrows_nothing_from_the_future():
    codes = np.r_[np.zeros(30, int), np.arange(50) % 2]
    splits = with_every_class(in_time_order(np.arange(80), 3), codes, ["a", "b"])
    assert [(train.max(), test.min()) for train, test in splits] == [(39, 40), (59, 60)]


def test_a_class_of_one_row_is_borrowed_with_a_warning():
    codes = (np.arange(9) == 0).astype(int)
    with pytest.warns(ClassWarning, match="'b'"):
        splits = with_every_class(
            list(stratified(codes, None, 3, np.random.default_rng(0))), codes, ["a", "b"]
        )
    assert all(0 in train for train, _ in splits)


def test_thinned_rows_stand_for_all():
    codes = np.repeat([0, 1, 2], [900, 30, 5])
    rows, weights = thinned(codes, 20, np.random.default_rng(0))
    assert np.bincount(codes[rows]).tolist() == [20, 20, 5]
    assert np.bincount(codes[rows], weights) == pytest.approx([900, 30, 5])

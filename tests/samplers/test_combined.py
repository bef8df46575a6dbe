import numpy as np
import pytest
from imblearn import under_sampling
from numpy.testing import assert_array_equal

from manifill import ADASYN, SMOTE, SMOTEENN, SMOTENC, RandomOverSampler, SMOTETomek
from support.family import overlapping

PEERS = {SMOTEENN: under_sampling.EditedNearestNeighbours, SMOTETomek: under_sampling.TomekLinks}


@pytest.mark.parametrize("first", [None, ADASYN(), RandomOverSampler(shrinkage=1)], ids=str)
@pytest.mark.parametrize("combined", PEERS)
def test_any_sampler_is_followed_by_imbalanced_learns_cleaning(combined, first):
    X, y = overlapping(150, 40, 60)
    grower = SMOTE(random_state=3) if first is None else type(first)(**first.get_params())
    X_grown, y_grown = grower.set_params(random_state=3).fit_resample(X, y)
    peer = PEERS[combined](sampling_strategy="all")
    peer.fit_resample(X_grown, y_grown)
    kept = np.sort(peer.sample_indices_)
    sampler = combined(smote=first, random_state=3)
    X_new, y_new = sampler.fit_resample(X, y)
    assert_array_equal(X_new, X_grown[kept])
    assert_array_equal(y_new, y[sampler.sample_indices_])
    assert_array_equal(sampler.sample_indices_, grower.sample_indices_[kept])
    assert first is None or first.random_state is None


def test_imbalanced_learns_cleaner_may_be_the_second_step():
    X, y = overlapping(150, 40)
    sampler = SMOTEENN(enn=under_sampling.RepeatedEditedNearestNeighbours(), random_state=0)
    assert_array_equal(sampler.fit_resample(X, y)[1], y[sampler.sample_indices_])


def test_the_cleaner_does_not_measure_declared_categories_as_numbers():
    X, y = overlapping(150, 40)
    levels = np.random.default_rng(0).integers(3, size=len(X))
    sampler = SMOTEENN(smote=SMOTENC([3]), random_state=0)
    kept = [
        sampler.fit(np.column_stack([X, levels * step]), y).sample_indices_ for step in (1e-3, 1e3)
    ]
    assert_array_equal(*kept)

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import manifill
from manifill import SVMSMOTE
from support.brute_force import brute_force
from support.family import grow, overlapping, steps


@pytest.mark.parametrize("svm", [None, SVC(kernel="linear", class_weight={1: 3})], ids=str)
def test_support_vectors_step_inwards_in_danger_and_outwards_in_safety(svm):
    X, y = overlapping(200, 70, shift=1.8)
    sampler = SVMSMOTE(svm_estimator=svm, out_step=0.3, sampling_strategy={1: 670}, random_state=0)
    new, seeds = grow(sampler, X, y)
    assert type(sampler.svm_estimator_) is (manifill.SVC if svm is None else SVC)
    others = (y[brute_force(X, 10)[1]] != 1).sum(axis=1)
    support = np.sort(sampler.svm_estimator_.support_)
    assert_array_equal(np.unique(seeds), support[(y[support] == 1) & (others[support] < 10)])
    partners, fractions = steps(new, seeds, X)
    safe = others[seeds] < 5
    assert safe.sum() == 300
    assert (y[partners] == 1).all()
    assert -0.3 < fractions[safe].min() < -0.28
    assert fractions[safe].max() < 0 < fractions[~safe].min()


def test_an_estimator_without_support_vectors_is_refused():
    with pytest.raises(TypeError, match="svm_estimator must have support_"):
        SVMSMOTE(svm_estimator=LogisticRegression()).fit_resample(*overlapping(30, 10))

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logit, softmax
from sklearn import svm
from sklearn.exceptions import NotFittedError

from manifill import SVC, ClassWarning, SVCSearch, rbf_kernel
from manifill.svm.probabilities import couple
from support.comparing import blobs


@pytest.mark.skipif("probability" not in svm.SVC().get_params(), reason="scikit-learn dropped it")
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("counts", [(500, 100), (300, 100, 200)])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_probabilities_are_libsvms_but_for_the_folds(counts, class_weight):
    (X, y), (X_test, _) = blobs(counts), blobs(counts, seed=1)
    options = {"probability": True, "random_state": 0, "class_weight": class_weight}
    ours, theirs = (kind(gamma=0.1, **options).fit(X, y) for kind in (SVC, svm.SVC))
    assert np.abs(ours.predict_proba(X_test) - theirs.predict_proba(X_test)).mean() < 0.01
    assert_allclose(ours.probA_, theirs.probA_, rtol=0.15)
    assert_allclose(ours.probB_, theirs.probB_, atol=0.2)
    assert_allclose(np.exp(ours.predict_log_proba(X_test)).sum(axis=1), 1)


def test_coupling_recovers_the_probabilities_behind_consistent_pairs():
    truth = softmax(2 * np.random.default_rng(0).normal(size=(20, 5)), axis=1)
    first, second = (truth[:, side] for side in np.triu_indices(5, 1))
    assert_allclose(couple(logit(first / (first + second)).T, -1, 0, 5), truth, atol=1e-9)


def test_a_seed_gives_the_same_probabilities_for_any_form_of_the_rows():
    X, y = blobs((60, 30, 30))
    options = {"probability": True, "random_state": 0, "gamma": 0.25, "tol": 1e-6}
    expected = SVC(**options).fit(X, y).predict_proba(X)
    forms = [("rbf", sparse.csr_array(X)), ("precomputed", rbf_kernel(X)), (rbf_kernel, X)]
    for kernel, rows in forms:
        found = SVC(kernel=kernel, **options).fit(rows, y).predict_proba(rows)
        assert_allclose(found, expected, atol=1e-3)
    search = SVCSearch(SVC(**options), C=[1], gamma=[0.25], cv=2).fit(X, y)
    assert_array_equal(search.predict_proba(X), expected)


def test_a_class_of_one_row_or_of_no_weight_gets_little_probability():
    X, y = blobs((60, 30, 1, 20))
    with pytest.warns(ClassWarning, match=r"Classes \[2\]"):
        svc = SVC(probability=True, random_state=0).fit(X, y, sample_weight=y != 3)
    assert_allclose(svc.predict_proba(X[y < 2]).mean(axis=0), [0.65, 0.33, 0, 0], atol=0.06)


def test_probabilities_must_be_asked_for_before_the_fit():
    svc = SVC().fit(*blobs())
    assert not any(hasattr(model, "predict_proba") for model in (svc, SVCSearch()))
    with pytest.raises(NotFittedError, match="probability=True"):
        svc.set_params(probability=True).predict_proba(blobs()[0])

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.utils.estimator_checks import parametrize_with_checks

from manifill import SVC, SVCSearch
from support.svm import direct_rbf, overlapping


def log_loss_score(svc, X, y, sample_weight=None):
    """Unlike accuracy, this moves with every decision value."""
    decisions = svc.decision_function(X).reshape(len(y), -1)[:, -1]
    losses = np.logaddexp(0, np.where(y == y.max(), -decisions, decisions))
    return -np.average(losses, weights=sample_weight)


@parametrize_with_checks(
    [SVCSearch(C=[1], gamma=["scale"], cv=2)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "solved only to tol"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("kernel", "columns", "classes", "container"),
    [
        ("rbf", 5, 2, np.asarray),
        ("rbf", 200, 3, np.asarray),
        ("rbf", 5, 2, sparse.csr_array),
        ("linear", 5, 3, np.asarray),
        ("precomputed", 5, 2, lambda X: direct_rbf(X, X, 0.2)),
    ],
)
def test_matches_a_grid_search_over_libsvm(kernel, columns, classes, container):
    X, y = overlapping(150, columns, classes)
    X, weights = container(X), np.linspace(0.5, 2, len(y))
    grid = {"C": [10, 0.1, 1]} | ({"gamma": [0.002, "auto"]} if kernel == "rbf" else {})
    options = {"kernel": kernel, "class_weight": "balanced", "tol": 1e-7}
    shared = {"scoring": log_loss_score, "cv": GroupKFold(3)}
    fitting = {"sample_weight": weights, "groups": np.arange(len(y)) % 7}
    ours = SVCSearch(SVC(**options), **grid, **shared).fit(X, y, **fitting)
    theirs = GridSearchCV(svm.SVC(**options), grid, **shared).fit(X, y, **fitting)

    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for name in ("split1_test_score", "mean_test_score", "std_test_score"):
        assert_allclose(ours.cv_results_[name], theirs.cv_results_[name], atol=1e-4)
    assert (ours.best_params_, ours.best_index_) == (theirs.best_params_, theirs.best_index_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-4)


def test_a_candidate_that_fails_scores_nan_as_in_a_grid_search():
    (X, y), costs, svc = overlapping(100, 2), [np.inf, 1, 10], SVC(kernel="linear")
    with pytest.warns(FitFailedWarning, match="5 of 15 fits failed.*hard margin"):
        ours = SVCSearch(svc, costs).fit(X, y)
    with pytest.warns(UserWarning, match="non-finite"), pytest.warns(FitFailedWarning):
        theirs = GridSearchCV(svc, {"C": costs}).fit(X, y)
    for name in ("mean_test_score", "rank_test_score"):
        assert_allclose(ours.cv_results_[name], theirs.cv_results_[name])
    with pytest.raises(ValueError, match=r"All 5 fits failed.*hard margin"):
        ours.set_params(C=[np.inf]).fit(X, y)
    assert ours.best_params_ == theirs.best_params_


def test_stored_distances_survive_distant_halves():
    X, y = overlapping(120, 200)
    X = X * 1e-3 + np.repeat([[1e6], [-1e6]], 60, axis=0)
    search = {"C": [1, 10], "gamma": [5e3], "scoring": log_loss_score}
    ours = SVCSearch(SVC(tol=1e-7), **search).fit(X, y)
    exact = SVCSearch(SVC(tol=1e-7, kernel="precomputed"), **search | {"gamma": None})
    exact.fit(direct_rbf(X, X, 5e3), y)
    assert_allclose(*(found.cv_results_["mean_test_score"] for found in (ours, exact)), atol=1e-6)


def test_the_default_grid_follows_the_scale_of_the_data():
    X, y = overlapping(150)
    plain, scaled = SVCSearch().fit(X, y), SVCSearch().fit(X * 1024, y)
    assert scaled.best_params_["gamma"] * 1024**2 == pytest.approx(plain.best_params_["gamma"])


@pytest.mark.parametrize("cost", [0.01, 100], ids=["weights at their bounds", "free weights"])
def test_warm_starts_save_steps(cost):
    X, y = overlapping(100, 200)

    def steps(svc, X, y):
        return svc.n_iter_[0]

    cold, warm = (
        SVCSearch(C=costs, gamma="scale", scoring=steps)
        .fit(X, y)
        .cv_results_["mean_test_score"][-1]
        for costs in ([2 * cost], [cost, 2 * cost])
    )
    assert warm < cold / 2


@pytest.mark.parametrize(
    "options",
    [
        {"C": []},
        {"C": [1, -1]},
        {"gamma": ["wide"]},
        {"gamma": [1], "estimator": SVC(kernel="linear")},
        {"estimator": svm.SVC()},
        {"scoring": ["accuracy", "f1"]},
        {"cv": []},
    ],
    ids=str,
)
def test_bad_parameters_are_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        SVCSearch(**options).fit(*overlapping(50))

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from manifill import SMOTE
from manifill.ensemble import (
    BalancedBaggingClassifier,
    BalancedRandomForestClassifier,
    EasyEnsembleClassifier,
    RUSBoostClassifier,
    SelfPacedEnsembleClassifier,
)
from support.samplers import classes

ENSEMBLES = [
    BalancedRandomForestClassifier(8),
    BalancedBaggingClassifier(n_estimators=8),
    EasyEnsembleClassifier(2, AdaBoostClassifier(n_estimators=4)),
    RUSBoostClassifier(n_estimators=8),
    SelfPacedEnsembleClassifier(n_estimators=8),
]


@pytest.fixture(params=ENSEMBLES, ids=lambda each: type(each).__name__)
def model(request):
    return clone(request.param).set_params(random_state=0)


def test_it_finds_a_rare_class_that_a_plain_tree_misses(model):
    (X, y), (X_test, y_test) = classes(1500, 40), classes(1000, 300, seed=1)
    plain = recall_score(y_test, DecisionTreeClassifier(random_state=0).fit(X, y).predict(X_test))
    model.fit(X, y)
    assert recall_score(y_test, model.predict(X_test)) > plain + 0.1
    least = 0.6 if isinstance(model, RUSBoostClassifier) else 0.75  # it may stop at one stump
    assert roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]) > least


def test_containers_labels_threads_and_pickles_change_nothing(model):
    X, y = classes(90, 30, 15)
    expected = model.fit(X, y).predict_proba(X)
    if "n_jobs" in model.get_params():
        model.set_params(n_jobs=3)
    frame, names = pd.DataFrame(X, columns=list("abcd")), np.array(["a", "b", "c"])
    model = pickle.loads(pickle.dumps(model.fit(frame, pd.Series(names[y]))))
    assert_allclose(model.predict_proba(frame), expected)
    assert_array_equal(model.classes_, names)
    assert model.fit(sparse.csr_array(X), y).score(sparse.csr_array(X), y) > 0.3


def test_a_refused_fit_names_the_fault_and_keeps_the_earlier_one(model):
    X, y = classes(40, 10)
    expected = model.fit(X, y).predict(X)
    for bad, labels, message in [
        (pd.DataFrame({"amount": X[:, 0], "shop": "a"}), y, "Column 'shop'"),
        (pd.DataFrame({"amount": np.where(y, np.inf, 0)}), y, "infinity in column 'amount'"),
        (X, 0 * y, "more than 1 class"),
        (X, np.where(y, np.nan, 0), "y is missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(bad, labels)
    with pytest.raises(ValueError, match="no rows of class 0"):
        model.set_params(sampling_strategy={0: 0}).fit(X[:, :2], y)
    assert_array_equal(model.predict(X), expected)


def test_weights_reach_the_members(model):
    X, y = np.zeros((60, 1)), np.arange(60) % 3 == 0
    for heavy in (False, True):
        assert (model.fit(X, y, np.where(y == heavy, 50, 1)).predict(X) == heavy).all()


def test_scikit_learns_checks_of_the_interface(model):
    check_estimator(model, legacy=False)


@pytest.mark.parametrize("options", [{}, {"min_samples_leaf": 3}, {"replacement": False}])
def test_a_tree_is_that_of_its_samplers_rows(options):
    X, y = classes(200, 30, columns=1)
    forest = BalancedRandomForestClassifier(3, random_state=0, **options).fit(X, y)
    for tree, rows, pipeline in zip(
        forest, forest.estimators_samples_, forest.pipelines_, strict=True
    ):
        assert np.bincount(y[rows]).tolist() == [30, 30]
        assert_allclose(tree.predict_proba(X), clone(pipeline).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("kind", [BalancedRandomForestClassifier, BalancedBaggingClassifier])
def test_out_of_bag_scores_do_not_flatter(kind):
    X, y = classes(300, 300)
    X[:, :] = np.random.default_rng(1).standard_normal(X.shape)
    X[::7, 0] = np.nan
    model = kind(n_estimators=25, oob_score=True, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95
    assert model.oob_score_ == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("kind", [BalancedRandomForestClassifier, BalancedBaggingClassifier])
def test_a_warm_start_gives_the_same_members(kind):
    X, y = classes(80, 20)
    warm = kind(n_estimators=2, warm_start=True, random_state=0).fit(X, y)
    first = warm[0]
    assert warm.set_params(n_estimators=5).fit(X, y)[0] is first
    assert_allclose(warm.predict_proba(X), clone(warm).fit(X, y).predict_proba(X))


@pytest.mark.filterwarnings("ignore::manifill.ClassWarning")
@pytest.mark.parametrize("sampler", [None, SMOTE()])
def test_a_bag_never_lacks_a_class_and_can_be_fitted_again(sampler):
    X, y = classes(80, 20, 1)
    options = {"sampler": sampler, "max_features": 2, "max_samples": 0.5, "random_state": 0}
    model = BalancedBaggingClassifier(LogisticRegression(), 4, **options).fit(X, y)
    for member, rows, columns in zip(
        model, model.estimators_samples_, model.estimators_features_, strict=True
    ):
        assert member.classes_.tolist() == [0, 1, 2]
        assert_allclose(member[-1].coef_, clone(member).fit(X[rows][:, columns], y[rows])[-1].coef_)


def test_a_pickle_has_no_rows_of_the_members_samplers():
    X, y = classes(80, 20)
    stored = pickle.dumps(BalancedBaggingClassifier(sampler=SMOTE(), n_estimators=2).fit(X, y))
    assert not any(row.tobytes() in stored for row in X)


def test_members_without_probabilities_vote():
    X, y = classes(80, 20)
    model = BalancedBaggingClassifier(LinearSVC(), 4, random_state=0).fit(X, y)
    assert_allclose(model.predict_proba(X)[:, 1], np.mean([each.predict(X) for each in model], 0))
    assert model.decision_function(X).shape == (100,)


def test_boosting_that_draws_every_row_is_adaboost():
    X, y = classes(50, 30, 20)
    ours = RUSBoostClassifier(n_estimators=8, learning_rate=0.7, sampling_strategy={}).fit(X, y)
    plain = AdaBoostClassifier(n_estimators=8, learning_rate=0.7).fit(X, y)
    assert_allclose(ours.estimator_weights_, plain.estimator_weights_)
    assert_allclose(ours.decision_function(X), plain.decision_function(X))


def test_each_easy_member_is_the_adaboost_of_its_rows():
    X, y = classes(150, 40)
    for member in EasyEnsembleClassifier(2, AdaBoostClassifier(n_estimators=5)).fit(X, y):
        assert_allclose(member.predict_proba(X), clone(member).fit(X, y).predict_proba(X))


def test_the_pace_moves_the_draws_towards_the_hard_rows():
    X, y = classes(3000, 100)
    model = SelfPacedEnsembleClassifier(LogisticRegression(), 10, random_state=0).fit(X, y)
    nearness = [X[rows[y[rows] == 0]].mean() for rows in model.estimators_samples_]
    assert nearness[1] + 0.2 < nearness[9]
    assert nearness[9] > X[y == 0].mean() + 0.2


def test_boosting_survives_a_first_member_with_many_false_alarms():
    X, y = (np.arange(330) % 3 > 0)[:, None], (np.arange(330) % 3 > 0) & (np.arange(330) < 30)
    assert RUSBoostClassifier(random_state=0).fit(X, y).estimator_errors_[0] < 0.4

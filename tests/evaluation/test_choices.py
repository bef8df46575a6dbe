"""The classifiers and metrics that compare takes, and the model that it gives back."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import (
    average_precision_score,
    fbeta_score,
    get_scorer,
    make_scorer,
    recall_score,
)
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from manifill import SMOTE, compare
from manifill.evaluation import classifiers
from support.comparing import ALONE, NOTHING, THRESHOLD, WEIGHTS, blobs, column

FOLDS = StratifiedKFold(4)
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression())


@pytest.fixture(autouse=True)
def _one_blas_thread():
    """On a busy machine, scikit-learn's logistic regression crawls with more."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.mark.parametrize(
    ("name", "kind", "title"),
    [
        ("boosting", LGBMClassifier, "boosting"),
        ("forest", RandomForestClassifier, "a random forest"),
        ("logistic", LogisticRegression, "logistic regression"),
    ],
)
def test_classifiers_by_name(name, kind, title):
    rows = np.arange(400)
    comparison = compare(*blobs((300, 100)), [], name, [(rows[:300], rows[300:])], random_state=0)
    assert not comparison.failures
    assert f"Under {title}" in comparison.verdict
    assert comparison.scores["roc_auc"].min() > 0.85
    assert type(comparison._plan.setup.estimator) is kind


def merchants():
    """Fraud happens at 20 of 200 merchants, none of them among the commonest."""
    rng = np.random.default_rng(0)
    merchant = np.append(rng.integers(200, size=3000), rng.integers(40, size=1000))
    y = rng.random(4000) < np.where(merchant >= 180, 0.5, 0.01)
    return pd.DataFrame({"merchant": [f"shop {number}" for number in merchant]}), y


@pytest.mark.parametrize("most_dense", [10**9, 0], ids=["dense", "sparse"])
def test_the_classifier_sees_every_level_of_a_large_category(most_dense, monkeypatch):
    monkeypatch.setattr(classifiers, "_DENSE_FLAGS", most_dense)
    X, y = merchants()
    in_use = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    expected = cross_val_score(in_use, X, y, cv=FOLDS, scoring="average_precision")
    found = column(compare(X, y, [], "logistic", FOLDS), NOTHING, "average_precision")
    assert_allclose(found, expected, atol=0.02)
    assert found.mean() > 0.3


def test_levels_are_cut_only_to_fit_in_memory_and_with_a_note(monkeypatch):
    monkeypatch.setattr(classifiers, "_MOST_DENSE_FLAGS", 500_000)
    notes = compare(*merchants(), [], GaussianNB(), FOLDS).notes
    assert "only the 50 commonest of the 200 levels of column 'merchant'" in notes[0]


@pytest.mark.parametrize(
    "scorer", ["matthews_corrcoef", "neg_log_loss", make_scorer(fbeta_score, beta=2)], ids=str
)
def test_any_scorer_scores_as_in_scikit_learn(scorer):
    X, y = blobs((24, 12), gap=1)
    comparison = compare(X, y, [], "logistic", FOLDS, metric=scorer)
    expected = cross_val_score(LOGISTIC, X, y, cv=FOLDS, scoring=scorer)
    assert_allclose(column(comparison, NOTHING, comparison.metric), expected, atol=1e-4)
    assert max(map(len, comparison.summary().splitlines())) <= 80


def test_a_plain_function_can_score_and_gets_the_users_rows():
    def caught(model, X, y):
        return X["amount"][(model.predict(X) == 1) & (y == 1)].sum() - model.predict(X).sum()

    X, y = blobs()
    frame = pd.DataFrame({"x": X[:, 1], "amount": 100 + X[:, 2]})
    comparison = compare(frame, y, [], "logistic", 2, metric=caught, random_state=0)
    assert column(comparison, ALONE, "caught").mean() > 1500


def test_costs_tune_the_thresholds_and_decide():
    X, y = blobs((1900, 100))
    comparison = compare(X, y, [], "logistic", FOLDS, metric={"miss": 50, "false_alarm": 1})
    predicted = cross_val_predict(LOGISTIC, X, y, cv=FOLDS)
    costs = {name: -column(comparison, name, comparison.metric).mean() for name in (NOTHING, ALONE)}
    assert costs[NOTHING] == pytest.approx(np.mean(50 * (y > predicted) + (y < predicted)))
    assert costs[ALONE] < costs[NOTHING] / 2
    assert comparison.best != NOTHING


@pytest.mark.parametrize("method", [None, "SMOTE"])
@pytest.mark.parametrize("limit", [{"recall": 0.8}, {"precision": 0.6}, {"alerts": 0.03}], ids=str)
def test_the_fitted_method_keeps_a_limit_on_new_rows(limit, method):
    (X, y), (X_new, y_new) = blobs((3600, 400)), blobs((18_000, 2000), seed=1)
    comparison = compare(X, y, [], "logistic", FOLDS, metric=limit, random_state=0)
    assert comparison.best in (ALONE, THRESHOLD)
    alerts = comparison.fit_best(method).predict(X_new) == 1
    found = {"recall": alerts[y_new == 1], "precision": y_new[alerts], "alerts": alerts}
    [(kind, level)] = limit.items()
    assert found[kind].mean() == pytest.approx(level, rel=0.12)


@pytest.mark.parametrize("method", [NOTHING, ALONE, WEIGHTS, THRESHOLD, "SMOTE"])
def test_the_fitted_method_takes_raw_rows_and_has_calibrated_probabilities(method):
    X, y = blobs((900, 100))
    frame = pd.DataFrame(
        {"a": 1000 * X[:, 0], "b": X[:, 1], "id": [f"u{n}@x" for n in range(1000)]}
    )
    labels = np.where(y, "ill", "fine")
    stored = pickle.dumps(compare(frame, labels, [], cv=4, random_state=0).fit_best(method))
    model = pickle.loads(stored)
    assert b"@x" not in stored
    risk = model.predict_proba(frame)[:, 1]
    assert risk.mean() == pytest.approx(0.1, abs=0.02)
    assert_array_equal(model.predict(frame) == "ill", risk > model.threshold_)
    accuracy = get_scorer("balanced_accuracy")(model, frame, labels)
    assert (accuracy > 0.82) == (method != NOTHING)


def test_the_fitted_method_learns_from_all_rows_but_not_after_pickling():
    X, y = blobs((900, 100))
    comparison = compare(X, y, SMOTE(random_state=0), "logistic", 4, max_rows=100)
    scaled = StandardScaler().fit_transform(X)
    expected = LogisticRegression().fit(*SMOTE(random_state=0).fit_resample(scaled, y))
    assert_allclose(comparison.fit_best("SMOTE").estimator_.coef_, expected.coef_, atol=0.01)
    assert comparison.fit_best().method_ == comparison.best
    with pytest.raises(ValueError, match="before pickling"):
        pickle.loads(pickle.dumps(comparison)).fit_best()


def test_many_classes_are_scored_one_by_one():
    X, y = blobs(np.arange(12, 108, 4), columns=24, gap=3)
    labels = np.array([f"kind {number:02}" for number in y])
    comparison = compare(X, labels, [], "logistic", FOLDS)
    found = comparison.class_scores.groupby("method").get_group(NOTHING)
    assert found["rows"].tolist() == np.bincount(y).tolist()
    recalls = recall_score(labels, cross_val_predict(LOGISTIC, X, labels, cv=FOLDS), average=None)
    assert_allclose(found["recall"], recalls)
    margins = cross_val_predict(LOGISTIC, X, y, cv=FOLDS, method="decision_function")
    areas = [average_precision_score(y[at] == 0, margins[at, 0]) for _, at in FOLDS.split(X, y)]
    assert found["average_precision"].iloc[0] == pytest.approx(np.mean(areas))
    assert all(f"\n{label} " in comparison.summary() for label in set(labels))


class NumbersOnly(GaussianNB):
    """As XGBoost is."""

    def fit(self, X, y, sample_weight=None):
        if np.unique(y).tolist() != list(range(len(set(y)))):
            raise ValueError("Invalid classes inferred from unique values of y.")
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("labels", [["a", "b", "c"], [1, 2, 3]])
def test_a_classifier_that_takes_only_numbered_classes_works_with_any_labels(labels):
    X, y = blobs((100, 50, 30))
    named, numbered = (
        compare(X, each, [], NumbersOnly(), FOLDS, random_state=0)
        for each in (np.array(labels)[y], y)
    )
    assert named.scores.equals(numbered.scores)
    assert_array_equal(
        named.fit_best().predict(X), np.array(labels)[numbered.fit_best().predict(X)]
    )

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from manifill import SMOTE, SMOTEN, AutoSampler, LocalManifoldSampler, conformance
from support.samplers import classes


def chosen(X, y, **parameters):
    """A fitted AutoSampler, whose recorded choice must make the rows that it made."""
    auto = AutoSampler(random_state=0, **parameters)
    new = auto.fit_resample(X, y)[0]
    assert (new != auto.sampler_.fit_resample(X, y)[0]).sum().sum() == 0
    return auto


@pytest.mark.parametrize(
    ("sizes", "strategy", "k_neighbors", "reason"),
    [
        ((400, 10), "auto", 8, "10 rows"),
        ((400, 300), "auto", 5, "300 rows"),
        ((400, 300, 5), "auto", 8, "5 rows"),
        ((400, 20, 5), {1: 400}, 5, "20 rows"),
    ],
)
def test_the_default_goes_by_the_smallest_class_to_grow(sizes, strategy, k_neighbors, reason):
    auto = chosen(*classes(*sizes), sampling_strategy=strategy)
    assert type(auto.sampler_) is LocalManifoldSampler
    assert auto.sampler_.k_neighbors == k_neighbors
    assert auto.sampler_.vet
    assert reason in auto.reason_


def test_a_table_of_categories_gets_new_combinations():
    levels = np.random.default_rng(0).choice(list("abcd"), size=(500, 8))
    X, y = pd.DataFrame(levels).add_prefix("c"), np.arange(500) < 40
    auto = chosen(X, y)
    assert type(auto.sampler_) is SMOTEN
    new = auto.fit_resample(X, y)[0].to_numpy()[500:]
    assert np.mean([row not in levels.tolist() for row in new.tolist()]) > 0.5


def test_rare_levels_keep_their_share_in_a_table_of_categories():
    X = pd.DataFrame(np.random.default_rng(0).random((1000, 30)) < 0.15).astype(str)
    y = np.arange(1000) < 100
    new = AutoSampler(random_state=0).fit_resample(X, y)[0][1000:]
    assert (new == "True").mean(axis=None) == pytest.approx(0.15, abs=0.035)


def test_sparse_data_gets_smote():
    X, y = classes(40, 10)
    auto = chosen(sparse.csr_array(X.clip(0)), y)
    assert type(auto.sampler_) is SMOTE
    assert "sparse" in auto.reason_


def test_balanced_data_needs_no_choice():
    X, y = classes(20, 20)
    auto = AutoSampler()
    assert_array_equal(auto.fit_resample(X, y)[0], X)
    assert auto.sampler_ is None


@pytest.mark.parametrize(("factors", "kind"), [(2, LocalManifoldSampler), (6, SMOTE)])
def test_the_published_rule_follows_the_threshold(factors, kind):
    latent, y = classes(300, 20, columns=factors)
    X = np.repeat(latent, 24 // factors, axis=1)
    X += np.random.default_rng(1).normal(0, 0.3, X.shape)
    auto = chosen(X, y, rule="conformance")
    assert type(auto.sampler_) is kind
    assert auto.conformance_.score == conformance(X).score == factors / 24
    assert "0.176" in auto.reason_


def test_the_published_rule_says_when_it_cannot_judge():
    auto = chosen(*classes(40, 10, columns=1), rule="conformance")
    assert type(auto.sampler_) is SMOTE
    assert "unknown" in auto.reason_


def test_cross_validation_picks_what_suits_the_estimator():
    X, y = classes(200, 12, columns=25)
    wide = chosen(X, y, rule="cv", scoring="recall", cv=StratifiedKFold(3))
    assert wide.scores_["SMOTE(standardize=True)"] < max(wide.scores_.values())
    assert type(wide.sampler_) is not SMOTE

    # Thin stripes: only rows that stay between close neighbours help a nearest-neighbour rule.
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [600, 60])
    X = np.c_[rng.integers(3, size=len(y)) + 0.2 * y, 0.02 * rng.random(len(y))]
    X[:, 0] += rng.normal(0, 0.01, len(y))
    thin = chosen(X, y, estimator=KNeighborsClassifier(1), scoring="precision", cv=2)
    assert thin.scores_["KDESampler()"] < 0.9 < max(thin.scores_.values())
    assert f"{max(thin.scores_.values()):.3f}" in thin.reason_


def test_cross_validation_gives_the_estimator_the_user_s_frame_and_labels():
    X, y = classes(40, 3, columns=2)
    frame = pd.DataFrame({"a": X[:, 0], "kind": np.where(X[:, 1] > 0, "up", "down")})
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    auto = chosen(
        frame,
        np.array(["common", "rare"])[y],
        estimator=make_pipeline(encode, LogisticRegression()),
        sampling_strategy={"rare": 30},
        cv=2,
    )
    assert "6 folds" in auto.reason_


def test_a_class_of_one_row_is_not_cross_validated():
    with pytest.warns(UserWarning, match="one row"):
        assert "one row" in chosen(*classes(30, 1), rule="cv").reason_


@pytest.mark.parametrize(
    "bad",
    [
        {"rule": "best"},
        {"estimator": "svm"},
        {"cv": 1},
        {"scoring": "luck", "rule": "cv"},
        {"method": "map", "rule": "conformance"},
    ],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
        AutoSampler(**bad).fit(*classes(9, 4))


def test_the_default_estimator_takes_a_mixed_frame():
    X, y = classes(60, 12)
    frame = pd.DataFrame({"size": X[:, 0], "town": ["Ulm", "Kiel", None] * 23 + ["a", "b", "c"]})
    frame["day"] = pd.date_range("2024", periods=72)
    assert len(AutoSampler(rule="cv", cv=StratifiedKFold(2)).fit(frame, y).scores_) == 8


def test_scores_of_nan_decide_nothing():
    with pytest.raises(ValueError, match="NaN in 2 of 2 folds"):
        AutoSampler(rule="cv", cv=StratifiedKFold(2), scoring=lambda *_: np.nan).fit(*classes(9, 4))


def test_the_reason_is_one_line_when_conformance_has_notes():
    X, y = classes(60, 12)
    reason = AutoSampler(rule="conformance").fit(np.c_[X, np.ones(72)], y).reason_
    assert "). Constant columns (1) were left out." in reason
    assert ".." not in reason

import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn import over_sampling, under_sampling
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from manifill import SMOTE, SMOTEENN, ResampledClassifier, TomekLinks
from support.family import overlapping
from support.samplers import SINGLE_LABEL, make

ESTIMATORS = [LogisticRegression(), RandomForestClassifier(30, random_state=0), LinearSVC()]


def resampled(estimator=None, **options):
    estimator = LogisticRegression() if estimator is None else estimator
    return ResampledClassifier(estimator, SMOTE(random_state=0), **options)


def risks(n_rows, seed):
    """Rows, labels at 5% prevalence, and the true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 4))
    truth = expit(X[:, 0] + X[:, 1] - 3.8)
    return X, (rng.random(n_rows) < truth).astype(int), truth


@pytest.fixture
def spy():
    """A classifier class that lists what its fit and its scores were given."""

    class Spy(GaussianNB):
        fits, tests = [], []

        def fit(self, X, y, sample_weight=None, groups=None, extra=None):
            self.fits.append({"X": X, "y": y, "rows": (sample_weight, groups, extra)})
            return super().fit(X, y)

        def predict_proba(self, X):
            self.tests.append(X)
            return super().predict_proba(X)

    return Spy


def not_applicable(model):
    weights = "A row repeated is its own neighbour, so it is not the same as a row weighted."
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": weights for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [resampled(cv=2), resampled(calibrate=False)], expected_failed_checks=not_applicable
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_probabilities_match_the_true_risk_and_the_boundary_stays(estimator):
    (X, y, _), (X_test, _, truth) = risks(3000, 0), risks(10_000, 1)
    model = resampled(estimator).fit(X, y)
    risk = model.predict_proba(X_test)[:, 1]
    assert abs(risk.mean() - y.mean()) < 0.006
    for part in np.array_split(np.argsort(risk), 5):
        assert abs(risk[part].mean() - truth[part].mean()) < 0.025
    plain = resampled(estimator, calibrate=False).fit(X, y)
    assert_array_equal(model.predict(X_test), plain.predict(X_test))
    assert_array_equal(model.predict(X_test), risk > model.threshold_)


def test_uncalibrated_probabilities_overstate_the_rare_class():
    X, y, _ = risks(3000, 0)
    assert resampled(calibrate=False).fit(X, y).predict_proba(X)[:, 1].mean() > 0.25


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_several_classes_get_their_prevalence_and_a_threshold_each(estimator):
    (X, y), (X_test, _) = overlapping(800, 150, 50), overlapping(3200, 600, 200, seed=1)
    model = resampled(estimator).fit(X, np.array(["c", "a", "b"])[y])
    probabilities = model.predict_proba(X_test)
    assert_allclose(probabilities.mean(axis=0), [0.15, 0.05, 0.8], atol=0.015)
    ratios = probabilities / model.threshold_
    chosen = ratios[np.arange(len(ratios)), model.classes_.searchsorted(model.predict(X_test))]
    assert_allclose(chosen, ratios.max(axis=1))


@pytest.mark.parametrize("seed", range(5))
def test_a_tied_vote_lies_on_the_threshold(seed):
    X, y = overlapping(200, 40, seed=seed)
    model = resampled(KNeighborsClassifier(4), cv=2).fit(X, y)
    assert_array_equal(model.predict(X), model.predict_proba(X)[:, 1] > model.threshold_)


def test_scores_for_pairs_of_classes_are_not_taken_for_classes():
    with pytest.raises(ValueError, match="decision_function_shape"):
        resampled(SVC(decision_function_shape="ovo")).fit(*overlapping(30, 10, 10))


def test_weights_shift_the_calibrated_prevalence():
    X, y, _ = risks(3000, 0)
    weights = 1 + 3 * y
    risk = resampled().fit(X, y, sample_weight=weights).predict_proba(X)[:, 1]
    assert_allclose(np.average(risk, weights=weights), np.average(y, weights=weights), atol=0.01)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("sampler", [SMOTE(random_state=0), SMOTEENN(random_state=0)], ids=str)
def test_weights_groups_and_other_rows_follow_and_groups_are_held_out_whole(spy, sampler, routing):
    X, y = overlapping(160, 40, shift=3)
    groups = np.arange(200) % 10
    X[:, 2] = groups * 100  # so that a new row stays beside its seed's group
    metadata = {"sample_weight": groups + 1.0, "groups": groups, "extra": list(-groups)}
    with config_context(enable_metadata_routing=routing):
        inner = spy().set_fit_request(**dict.fromkeys(metadata, True)) if routing else spy()
        model = ResampledClassifier(inner, sampler).fit(X, y, **metadata)
    assert_array_equal(spy.fits[0]["rows"][1], groups[model.sampler_.sample_indices_])
    for fit, test in zip(spy.fits[1:], spy.tests, strict=True):
        weights, seen, extra = fit["rows"]
        assert len(weights) == len(fit["y"])
        assert_array_equal([weights - 1, -extra], [seen, seen])
        assert not np.isin(test[:, 2] / 100, seen).any()
    assert_array_equal(np.sort(np.vstack(spy.tests), axis=0), np.sort(X, axis=0))


def test_routing_reaches_it_through_a_pipeline_and_cross_validation(spy):
    X, y = overlapping(160, 40)
    params = {"groups": np.arange(200) % 10, "sample_weight": np.full(200, 2.0)}
    with config_context(enable_metadata_routing=True):
        model = resampled(spy().set_fit_request(sample_weight=True, groups=True))
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), model)
        scorer = get_scorer("accuracy").set_score_request(sample_weight=True)
        cross_validate(
            pipeline, X, y, cv=GroupKFold(2), scoring=scorer, params=params, error_score="raise"
        )
    assert [len(set(fit["rows"][1])) for fit in spy.fits] == [5, 4, 4, 4, 4, 4] * 2
    assert all((fit["rows"][0] == 2).all() for fit in spy.fits)


def test_groups_reach_an_inner_search():
    X, y = overlapping(160, 40)
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=GroupKFold(2))
    assert resampled(search, cv=2).fit(X, y, groups=np.arange(200) % 10).score(X, y) > 0.7


def test_a_mixed_frame_reaches_a_pipeline_inside_a_search():
    X, y = overlapping(160, 40)
    frame = pd.DataFrame({"x": X[:, 1], "kind": np.where(X[:, 0] > 0.6, "high", "low")})
    frame.index = labels_index = np.arange(200)[::-1]
    encode = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = resampled(make_pipeline(encode, LogisticRegression()), cv=2)
    search = GridSearchCV(model, {"sampler__k_neighbors": [2, 5]}, cv=2, scoring="neg_log_loss")
    search.fit(frame, pd.Series(y, labels_index), sample_weight=np.ones(200))
    assert search.best_score_ > -0.45
    assert search.best_estimator_.feature_names_in_.tolist() == ["x", "kind"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sizes", [(50, 2), (3, 2), (50, 20, 3)])
def test_tiny_classes_are_calibrated_without_complaint(sizes):
    X, y = overlapping(*sizes)
    probabilities = resampled().fit(X, y).predict_proba(X)
    assert_allclose(probabilities.mean(axis=0), np.bincount(y) / len(y), atol=0.2)


@pytest.mark.filterwarnings("ignore:Class 1 has one row")
def test_a_class_that_cannot_be_held_out_is_named():
    with pytest.warns(UserWarning, match=r"Classes \[1\] have too few rows"):
        resampled().fit(*overlapping(50, 1))


def test_row_counts_shrink_with_the_folds(spy):
    model = ResampledClassifier(spy(), SMOTE(sampling_strategy={0: 100, 1: 50}))
    model.fit(*overlapping(100, 20))
    assert [np.bincount(fit["y"]).tolist() for fit in spy.fits] == [[100, 50]] + [[80, 40]] * 5


def test_other_samplers_and_splitters_work_unless_weights_cannot_follow():
    X, y = overlapping(100, 30)
    splitter = ShuffleSplit(3, test_size=0.3, random_state=0)
    model = ResampledClassifier(GaussianNB(), under_sampling.RandomUnderSampler(), cv=splitter)
    assert model.fit(X, y, sample_weight=np.ones(130)).predict_proba(X).shape == (130, 2)
    with pytest.raises(TypeError, match="sample_indices_"):
        model.set_params(sampler=over_sampling.SMOTE()).fit(X, y, sample_weight=np.ones(130))


@pytest.mark.parametrize("name", ["sample_weight", "groups"])
def test_weights_and_groups_in_another_order_are_not_paired_by_position(name):
    X, y = overlapping(80, 20)
    values = pd.Series(np.arange(100) % 10 + 1)
    resampled().fit(pd.DataFrame(X), y, **{name: values})
    with pytest.raises(ValueError, match=f"X and {name} have different indexes"):
        resampled().fit(pd.DataFrame(X), y, **{name: values[::-1]})


def test_coefficients_and_importances_are_the_estimators():
    X, y = overlapping(80, 20)
    linear, forest = (resampled(each, calibrate=False).fit(X, y) for each in ESTIMATORS[:2])
    assert_array_equal(linear.coef_, linear.estimator_.coef_)
    assert_array_equal(forest.feature_importances_, forest.estimator_.feature_importances_)
    assert not any(hasattr(model, "coef_") for model in (forest, resampled()))
    assert RFE(linear, n_features_to_select=1).fit(X, y).support_.sum() == 1


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*SINGLE_LABEL, "imbalanced-learn"])
def test_it_holds_no_training_rows_or_text(name):
    X, y = overlapping(80, 20)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    if name == "imbalanced-learn":
        sampler = over_sampling.SMOTE()
    else:
        sampler, frame["mail"] = make(name), [f"user{row}@example.org" for row in range(100)]
    numbers = make_column_transformer(("passthrough", ["a", "b"]))
    model = ResampledClassifier(make_pipeline(numbers, LogisticRegression()), sampler, cv=2)
    stored = pickle.dumps(model.fit(frame, y))
    assert b"example.org" not in stored
    assert not any(value.tobytes() in stored for value in X[:, :2].ravel())
    assert_array_equal(pickle.loads(stored).predict_proba(frame), model.predict_proba(frame))


def test_a_refused_fit_leaves_the_earlier_one():
    X, y = overlapping(80, 20)
    model = resampled().fit(X, y)
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.where(X > 2, np.nan, X)[:, :2], y)
    assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("nothing", [None, []])
def test_with_no_sampler_it_only_calibrates(nothing):
    X, y, _ = risks(1000, 0)
    model = ResampledClassifier(LinearSVC(), nothing).fit(X, y)
    assert_array_equal(model.coef_, LinearSVC().fit(X, y).coef_)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)
    assert model.sampler_ == nothing


def test_a_list_of_samplers_runs_in_order_and_weights_follow_through_all(spy):
    X, y = overlapping(160, 40)
    grow, clean = SMOTE(random_state=0), TomekLinks(sampling_strategy="all")
    model = ResampledClassifier(spy(), [grow, clean]).fit(X, y, sample_weight=np.arange(200.0))
    assert_array_equal(spy.fits[0]["X"], clean.fit_resample(*grow.fit_resample(X, y))[0])
    assert_array_equal(spy.fits[0]["rows"][0], grow.sample_indices_[clean.sample_indices_])
    assert len(model.sampler_[1].sample_indices_) < 320
    with pytest.raises(TypeError, match="sampler must be an object with fit_resample"):
        model.set_params(sampler=[grow, StandardScaler()]).fit(X, y)


def test_splits_may_be_masks():
    (X, y), odd = overlapping(80, 20), np.arange(100) % 2 == 1
    by_mask = resampled(cv=[(odd, ~odd)]).fit(X, y)
    by_position = resampled(cv=[(odd.nonzero()[0], (~odd).nonzero()[0])]).fit(X, y)
    assert_array_equal(by_mask.predict_proba(X), by_position.predict_proba(X))


def test_a_regressor_and_missing_groups_are_refused():
    X, y = overlapping(80, 20)
    with pytest.raises(TypeError, match="estimator must be a classifier"):
        resampled(LinearRegression()).fit(X, y)
    with pytest.raises(ValueError, match=r"groups is missing .* row 98"):
        resampled().fit(X, y, groups=["a", "b"] * 49 + [None] * 2)

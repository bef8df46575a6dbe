import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn import pipeline as theirs
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.preprocessing import OrdinalEncoder, StandardScaler

from manifill import SMOTE, SMOTENC, FunctionSampler, RandomUnderSampler, TomekLinks
from manifill.pipeline import Pipeline, make_pipeline
from support.samplers import classes


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, groups=None, X_val=None):
        self.X_, self.y_, self.weights_, self.groups_ = X, y, sample_weight, groups
        self.X_val_ = X_val
        return self


def steps():
    return StandardScaler(), SMOTE(random_state=0), None, TomekLinks(), PCA(2), LogisticRegression()


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_answers_equal_imbalanced_learns(method):
    X, y = classes(90, 20)
    model = pickle.loads(pickle.dumps(make_pipeline(*steps()).fit(X, y)))
    expected = theirs.make_pipeline(*steps()).fit(X, y)
    assert_array_equal(getattr(model, method)(X), getattr(expected, method)(X))
    assert model.score(X, y) == expected.score(X, y)
    assert model[:-1].transform(X).shape == (110, 2)
    assert model[:-1].get_feature_names_out().tolist() == ["pca0", "pca1"]
    with pytest.raises(NotFittedError):
        getattr(make_pipeline(*steps()), method)(X)


def test_methods_are_those_of_the_last_step():
    methods = ("predict", "transform", "fit_transform", "fit_resample", "fit_predict")
    offered = [
        [name for name in methods if hasattr(make_pipeline(SMOTE(), last), name)]
        for last in (LogisticRegression(), PCA(), TomekLinks())
    ]
    assert offered == [["predict"], ["transform", "fit_transform"], ["fit_resample"]]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cached", [False, True])
def test_weights_and_groups_follow_their_rows_through_each_sampler(routing, cached, tmp_path):
    X, y = classes(90, 20)
    grow, cut = SMOTE(sampling_strategy=0.5, random_state=0), RandomUnderSampler(random_state=0)
    cut.fit_resample(*grow.fit_resample(X, y))
    sources = grow.sample_indices_[cut.sample_indices_]
    given = {"sample_weight": np.arange(110.0), "groups": list(range(110)), "X_val": X}
    with config_context(enable_metadata_routing=routing):
        last = Recorder().set_fit_request(**dict.fromkeys(given, True)) if routing else Recorder()
        model = make_pipeline(grow, cut, last, memory=str(tmp_path) if cached else None)
        for _ in range(2):
            model.fit(X, y, **{("" if routing else "recorder__") + at: given[at] for at in given})
            assert_array_equal(model[-1].weights_, sources)
            assert_array_equal(model[-1].groups_, sources)
            assert model[-1].X_val_ is X


def test_a_search_routes_weights_and_groups():
    X, y = classes(90, 30)
    with config_context(enable_metadata_routing=True):
        learner = LogisticRegression().set_fit_request(sample_weight=True)
        model = make_pipeline(SMOTE(random_state=0), learner)
        grid = {"smote": ["passthrough", SMOTE(random_state=0)]}
        scorer = get_scorer("roc_auc").set_score_request(sample_weight=False)
        search = GridSearchCV(model, grid, scoring=scorer, cv=GroupKFold(2), error_score="raise")
        search.fit(X, y, sample_weight=np.where(y == 1, 1e3, 1), groups=np.arange(120) % 4)
    assert search.predict(X).mean() > 0.8


def test_validation_rows_are_transformed_but_not_resampled():
    X, y = classes(40, 10)
    with config_context(enable_metadata_routing=True):
        last = Recorder().set_fit_request(X_val=True)
        model = make_pipeline(SMOTE(), StandardScaler(), last, transform_input=["X_val"])
        model.fit(X, y, X_val=X)
    assert_array_equal(last.X_val_, model[1].transform(X))


def test_a_cached_sampler_is_not_run_again(tmp_path):
    X, y = classes(40, 10)
    first, second = (
        make_pipeline(SMOTE(), Recorder(), memory=str(tmp_path)).fit(X, y)[-1].X_ for _ in range(2)
    )
    assert_array_equal(first, second)  # though it has no seed


def test_a_selector_finds_the_categories_after_a_column_transformer():
    X, y = classes(60, 15)
    frame = pd.DataFrame({"shop": np.where(X[:, 0] > 0, "a", "c"), "amount": X[:, 1]})
    columns = make_column_transformer((StandardScaler(), ["amount"]), (OrdinalEncoder(), ["shop"]))
    sampler = SMOTENC(make_column_selector("^ordinal"), random_state=0)
    model = make_pipeline(columns, sampler, Recorder()).set_output(transform="pandas").fit(frame, y)
    assert sampler.categorical_features_.tolist() == [1]
    assert set(model[-1].X_["ordinalencoder__shop"]) == {0, 1}
    with pytest.raises(ValueError, match="set_output"):
        sampler.fit_resample(X, y)


def test_weights_follow_a_function_only_if_it_names_its_rows():
    X, y = classes(8, 4)
    backwards = FunctionSampler(func=lambda X, y: (X[::-1], y[::-1], np.arange(12)[::-1]))
    model = make_pipeline(backwards, Recorder()).fit(X, y, recorder__sample_weight=X[:, 0])
    assert_array_equal(model[-1].weights_, model[-1].X_[:, 0])
    backwards.func = lambda X, y: (X[::-1], y[::-1])
    with pytest.raises(TypeError, match="sample_weight cannot follow"):
        model.fit(X, y, recorder__sample_weight=X[:, 0])


@pytest.mark.parametrize(
    ("steps", "params", "message"),
    [
        ([("a", LogisticRegression()), ("b", Recorder())], {}, "'a' must have either"),
        ([("a", SMOTE), ("b", Recorder())], {}, r"SMOTE\(\)"),
        ([("a", make_pipeline(PCA(), SMOTE())), ("b", Recorder())], {}, "pipeline with a sampler"),
        ([("a", SMOTE()), ("a", Recorder())], {}, "Rename 'a'"),
        ([("a", SMOTE()), ("b", Recorder())], {"groups": 1}, "b__groups"),
        ([("a", SMOTE()), ("b", Recorder())], {"c__groups": 1}, "no step 'c'"),
    ],
)
def test_bad_steps_and_arguments_are_named(steps, params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Pipeline(steps).fit(*classes(8, 4), **params)

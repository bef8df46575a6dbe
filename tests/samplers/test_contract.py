"""What every sampler promises about counts, provenance, randomness and its place in pipelines."""

import pickle
from collections import Counter

import numpy as np
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import manifill
from manifill import _core
from support.samplers import (
    COMBINED,
    FAMILY,
    GROWING,
    REMOVING,
    SINGLE_LABEL,
    classes,
    each,
    make,
)

pytestmark = pytest.mark.filterwarnings("ignore:Class .* equally often:UserWarning")


def test_the_contract_covers_every_public_sampler():
    public = {name for name in manifill.__all__ if hasattr(getattr(manifill, name), "fit_resample")}
    assert public == {*SINGLE_LABEL, "MLSMOTE", "FunctionSampler", "Pipeline"}


@each(GROWING)
def test_input_rows_come_first_then_the_exact_count_of_each_class(name):
    X, y = classes(120, 31, 17)
    sampler = make(name)
    X_new, y_new = sampler.fit_resample(X, y)
    assert_array_equal(X_new[: len(X)], X)
    assert_array_equal(y_new, [*y, *[1] * 89, *[2] * 103])
    assert_array_equal(sampler.sample_indices_[: len(X)], np.arange(len(X)))
    assert_array_equal(y[sampler.sample_indices_], y_new)
    assert sampler.sampling_strategy_ == {1: 89, 2: 103}
    assert np.isfinite(X_new).all()


@each(GROWING, but=["RandomOverSampler", "SMOTEN"])
def test_new_rows_are_not_copies_and_lie_near_their_own_class(name):
    X, y = classes(200, 40)
    X[y == 1] += 1
    new = make(name).fit_resample(X, y)[0][len(X) :]
    assert len(np.unique(np.vstack([X, new]), axis=0)) == len(X) + len(new)
    own, other = (np.linalg.norm(new.mean(0) - X[y == label].mean(0)) for label in (1, 0))
    assert own < other


@each(REMOVING + COMBINED, but=["ClusterCentroids"])
def test_cleaning_keeps_input_order_and_names_each_source(name):
    X, y = classes(150, 50)
    sampler = make(name)
    X_new, y_new = sampler.fit_resample(X, y)
    sources = sampler.sample_indices_
    is_input = (X_new == X[sources]).all(axis=1)
    assert 0 < is_input.sum() < len(X)
    assert is_input.all() == (name in REMOVING)
    assert (np.diff(sources[is_input]) > 0).all()
    assert_array_equal(y[sources], y_new)
    assert not hasattr(sampler, "sample")


@each(GROWING)
@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("minority", [100, 60, 100]),
        ("not minority", [100, 100, 20]),
        (0.5, [100, 60, 50]),
        (0.2, [100, 60, 20]),
        ({0: 105, 2: 21}, [105, 60, 21]),
        (lambda y: {1: len(y)}, [100, 180, 20]),
    ],
)
def test_strategies_give_exact_counts(name, strategy, expected):
    X, y = classes(100, 60, 20)
    X_new, y_new = make(name, sampling_strategy=strategy).fit_resample(X, y)
    assert np.bincount(y_new).tolist() == expected
    assert_array_equal(X_new[: len(X)], X)


@each(GROWING + COMBINED)
@pytest.mark.parametrize(
    ("target", "message"),
    [(10**12, r"sampling_strategy.*GB of memory"), (100.5, "100.5 rows of class 1"), (3, "has 20")],
)
def test_impossible_targets_are_refused(name, target, message):
    with pytest.raises(ValueError, match=message):
        make(name, sampling_strategy={1: target}).fit_resample(*classes(50, 20))


@each(GROWING)
def test_any_stretch_of_the_stream_can_be_drawn_alone(name):
    X, y = classes(90, 30, 12)
    X_grown, y_grown = make(name).fit_resample(X, y)
    sampler = make(name).fit(X, y)
    X_all, y_all = sampler.sample(400)
    assert Counter(y_all[:138].tolist()) == {1: 60, 2: 78}
    for label in (1, 2):
        added = X_grown[len(X) :][y_grown[len(X) :] == label]
        assert_array_equal(X_all[y_all == label][: len(added)], added)
        assert_array_equal(sampler.sample(7, label, start=5)[0], added[5:12])
    restored = pickle.loads(pickle.dumps(sampler))
    for start, stop in [(0, 0), (0, 1), (3, 50), (137, 400)]:
        X_part, y_part = restored.sample(stop - start, start=start)
        assert_array_equal(X_part, X_all[start:stop])
        assert_array_equal(y_part, y_all[start:stop])


@each(GROWING)
def test_a_fit_outlives_changes_to_the_input_and_fixes_its_seed(name):
    X, y = classes(60, 20)
    sampler = make(name, random_state=None).fit(X, y)
    first = sampler.sample(30)
    X[:], y[:] = 0, 0
    for before, after in zip(first, sampler.sample(30), strict=True):
        assert_array_equal(before, after)


@each(GROWING)
def test_sample_explains_what_it_cannot_do(name):
    sampler = make(name)
    with pytest.raises(NotFittedError):
        sampler.sample(1)
    sampler.fit(*classes(40, 20))
    with pytest.raises(ValueError, match="label 7"):
        sampler.sample(1, label=7)
    with pytest.raises(ValueError, match="GB of memory"):
        sampler.sample(10**12)


@each(SINGLE_LABEL)
def test_rows_follow_the_seed_and_not_the_threads(name):
    X, y = classes(6000, 60, columns=12)
    alone = make(name, n_jobs=1).fit_resample(X, y)[0]
    assert_array_equal(make(name, n_jobs=3).fit_resample(X, y)[0], alone)
    if "random_state" in make(name).get_params():
        assert not np.array_equal(make(name, random_state=1).fit_resample(X, y)[0], alone)


@each(FAMILY + REMOVING + COMBINED, but=["SVMSMOTE"])
def test_rows_do_not_depend_on_the_instruction_set(name, instruction_set):
    X, y = classes(300, 70, columns=19)
    rows = make(name).fit_resample(X, y)[0]
    _core.use_instruction_set("baseline")
    assert_array_equal(make(name).fit_resample(X, y)[0], rows)


@each(GROWING)
@pytest.mark.parametrize("size", [2, 3, 5])
def test_a_tiny_class_uses_the_neighbours_that_it_has(name, size):
    X, y = classes(80, 30, size)
    X_new, y_new = make(name).fit_resample(X, y)
    assert np.bincount(y_new).tolist() == [80, 80, 80]
    assert np.isfinite(X_new).all()


@each(GROWING)
@pytest.mark.parametrize("size", [1, 6])
def test_a_class_without_variety_is_copied(name, size, recwarn):
    X, y = classes(40, size)
    X[y == 1] = X[y == 1][0]
    X_new, _ = make(name).fit_resample(X, np.where(y == 1, "rare", "common"))
    assert_array_equal(X_new[len(X) :], np.tile(X[y == 1][0], (40 - size, 1)))
    warned = any("'rare'" in str(warning.message) for warning in recwarn)
    assert warned or name == "RandomOverSampler"  # copies are what it was asked for


@each(GROWING)
def test_equal_classes_have_independent_streams(name):
    X, y = classes(100, 25)
    X = np.vstack([X, X[y == 1]])
    y = np.concatenate([y, [2] * 25])
    sampler = make(name)
    X_new, y_new = sampler.fit_resample(X, y)
    first, second = (X_new[len(X) :][y_new[len(X) :] == label] for label in (1, 2))
    assert (first == second).all(axis=1).mean() < 0.25


@each(GROWING, but=["BorderlineSMOTE", "SVMSMOTE", "KMeansSMOTE", "ADASYN", "ProWSyn"])
def test_doubling_a_class_makes_every_row_a_seed_once(name):
    X, y = classes(74, 37)
    sampler = make(name)
    sampler.fit_resample(X, y)
    assert_array_equal(np.sort(sampler.sample_indices_[len(X) :]), np.flatnonzero(y == 1))


@each(SINGLE_LABEL)
def test_clones_and_pickles_give_the_same_rows(name):
    X, y = classes(60, 20)
    sampler = make(name)
    rows = sampler.fit_resample(X, y)[0]
    for twin in (clone(sampler), pickle.loads(pickle.dumps(sampler))):
        assert_array_equal(twin.fit_resample(X, y)[0], rows)


@each(SINGLE_LABEL)
def test_works_in_a_pipeline_inside_a_search(name):
    X, y = classes(150, 60)
    pipeline = make_pipeline(make(name), LogisticRegression())
    # Editing a class that has not grown can remove all of it.
    other = 0.9 if name == "SMOTEENN" else "not minority"
    grid = {f"{name.lower()}__sampling_strategy": ["auto", other]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc", error_score="raise").fit(X, y)
    assert search.best_score_ > 0.7
    assert len(search.predict(X)) == len(X)


@each(["SMOTE", "LocalManifoldSampler", "TomekLinks", "SMOTEENN"])
def test_works_in_balanced_bagging(name):
    X, y = classes(90, 30)
    bagging = BalancedBaggingClassifier(sampler=make(name), n_estimators=3, random_state=0)
    assert bagging.fit(X, y).score(X, y) > 0.75

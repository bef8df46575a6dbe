"""What a fitted sampler holds, and what it can still do."""

import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import normalize

import manifill
from manifill import ADASYN, SMOTE, SMOTEENN, ClassWarning, TomekLinks
from support.samplers import GROWING, SINGLE_LABEL, classes, each, make

pytestmark = pytest.mark.filterwarnings("ignore::manifill.ClassWarning")
SEARCHING = ["SMOTE", "ADASYN", "BorderlineSMOTE", "ProWSyn", "TomekLinks", "SMOTEENN"]


def customers(n_rows=2000, n_rare=20):
    X, y = classes(n_rows - n_rare, n_rare, columns=3)
    emails = [f"{'rare' if label else 'common'}{at}@example.org" for at, label in enumerate(y)]
    return pd.DataFrame(X, columns=list("abc")).assign(email=emails), y


@each(SINGLE_LABEL)
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_pickle_has_no_text_of_the_majority(name, dtype):
    X, y = customers(400)
    sampler = make(name)
    sampler.fit_resample(X.astype({"email": dtype}), y)
    assert b"common" not in pickle.dumps(sampler)


@each(["SMOTE", "ADASYN", "RandomOverSampler", "PCASampler", "KDESampler"])
def test_a_pickle_does_not_grow_with_the_majority(name):
    small, large = (len(pickle.dumps(make(name).fit(*customers(n)))) for n in (2000, 20_000))
    assert large < small + 100


@each(SINGLE_LABEL)
@pytest.mark.parametrize("bad", [{"sampling_strategy": {7: 1}}, {"n_jobs": 0}, {}])
@pytest.mark.parametrize("method", ["fit", "fit_resample"])
def test_a_refused_fit_leaves_the_earlier_one(name, bad, method):
    sampler = make(name)
    sampler.fit_resample(*classes(40, 15))
    before, (X, y) = pickle.dumps(sampler), classes(50, 20, columns=6)
    settings = {parameter: getattr(sampler, parameter) for parameter in bad}
    with pytest.raises((TypeError, ValueError)):
        getattr(sampler.set_params(**bad), method)(X, y if bad else np.zeros_like(y))
    assert pickle.dumps(sampler.set_params(**settings)) == before


@each(GROWING)
@pytest.mark.parametrize("strategy", ["all", {0: 60, 1: 30, 2: 40}])
def test_a_class_that_needed_no_rows_can_be_sampled(name, strategy):
    X, y = classes(60, 30, 12)
    resampled = make(name, sampling_strategy=strategy)
    expected = [clone(resampled).fit(X, y).sample(9, label) for label in range(3)]
    resampled.fit_resample(X, y)
    indices = resampled.sample_indices_
    X[:] = 0  # as a caller may, once the call has returned
    reopened = pickle.loads(pickle.dumps(resampled))
    for label in range(3):
        assert_array_equal(resampled.sample(9, label)[0], expected[label][0])
    assert_array_equal(resampled.sample_indices_, indices)
    assert_array_equal(reopened.sample(9, 1)[0], expected[1][0])
    with pytest.raises(ValueError, match="label 0"):  # a pickle leaves out the majority
        reopened.sample(9, 0)


def test_balanced_data_can_be_sampled():
    X, y = classes(20, 20)
    sampler = SMOTE(random_state=0)
    sampler.fit_resample(X, y)
    assert_array_equal(sampler.sample(5)[0], clone(sampler).fit(X, y).sample(5)[0])


@pytest.mark.parametrize(("own", "expected"), [(None, True), (False, False)])
def test_a_combined_sampler_fills_only_the_settings_left_unset(own, expected):
    combined = SMOTEENN(smote=SMOTE(standardize=own), standardize=True, metric="cosine")
    combined.fit(*classes(40, 15))
    assert (combined.smote_.standardize, combined.enn_.standardize) == (expected, True)
    assert combined.smote_.metric == combined.enn_.metric == "cosine"


@each(SEARCHING)
def test_cosine_chooses_the_neighbours_of_unit_rows(name):
    X, y = classes(90, 30, columns=6)
    lengths = np.random.default_rng(0).uniform(0.1, 10, (len(X), 1))
    by_angle, on_sphere = make(name, metric="cosine"), make(name)
    found = by_angle.fit_resample(X * lengths, y)[0]
    on_sphere.fit_resample(normalize(X), y)
    assert not np.array_equal(found, make(name).fit_resample(X * lengths, y)[0])
    if name != "SMOTEENN":  # whose new rows lie at other angles when their parents' lengths differ
        assert_array_equal(by_angle.sample_indices_, on_sphere.sample_indices_)


def test_an_unknown_metric_is_named():
    with pytest.raises(ValueError, match="metric must be one of"):
        TomekLinks(metric="manhattan").fit(*classes(9, 5))


@pytest.mark.parametrize("kind", [SMOTE, ADASYN])
@pytest.mark.parametrize("standardize", [False, True])
def test_sparse_storage_does_not_change_the_rows(kind, standardize):
    X, y = classes(900, 300, columns=12)
    X = X.round(1).clip(0) + np.eye(12)[0] * 100
    sampler = kind(random_state=0, standardize=standardize)
    stored = sampler.fit_resample(sparse.csr_array(X), y)[0]
    assert_array_equal(stored.toarray(), sampler.fit_resample(X, y)[0])


def test_a_gap_in_the_majority_does_not_change_the_rows():
    X, y = classes(900, 300, columns=12)
    X = X.round(1)
    expected = SMOTE(random_state=0).fit_resample(X, y)[0][len(X) :]
    X[np.argmin(y), 3] = np.nan
    assert_array_equal(SMOTE(random_state=0).fit_resample(X, y)[0][len(X) :], expected)


@pytest.mark.parametrize("kind", [SMOTE, SMOTEENN])
def test_a_warning_has_its_category_and_points_at_the_caller(kind):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kind().fit_resample(*classes(20, 1))
    assert {(each.category, each.filename) for each in caught} == {(ClassWarning, __file__)}


def test_smote_on_a_frame_runs_through_few_files():
    (X, y), package, files = customers(), Path(manifill.__file__).parent, set()
    SMOTE().fit_resample(X, pd.Series(y))  # so that every import is done
    sys.setprofile(lambda frame, *_: files.add(Path(frame.f_code.co_filename)))
    try:
        SMOTE().fit_resample(X, pd.Series(y))
    finally:
        sys.setprofile(None)
    ours = sorted(path.relative_to(package).as_posix() for path in files if package in path.parents)
    assert "samplers/smote.py" in ours
    assert len(ours) <= 14, ours

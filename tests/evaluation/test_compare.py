import pickle
import threading
import warnings
from contextlib import ExitStack

import imblearn.over_sampling
import imblearn.pipeline
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.svm
import threadpoolctl
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from manifill import SMOTE, SMOTEENN, SMOTENC, SVC, compare
from manifill.evaluation.running import collected_warnings
from support.comparing import ALONE, CONTROLS, NOTHING, WEIGHTS, Broken, SpySampler, blobs, column

SCORERS = ["roc_auc", "average_precision", "balanced_accuracy", "f1", "recall"]
FOLDS = StratifiedKFold(3)


def assert_scores_of(comparison, method, steps, X, y, atol=1e-9):
    pipeline = imblearn.pipeline.make_pipeline(StandardScaler(), *steps)
    expected = cross_validate(pipeline, X, y, cv=FOLDS, scoring=SCORERS)
    for name in SCORERS:
        found = column(comparison, method, name)
        np.testing.assert_allclose(found, expected[f"test_{name}"], atol=atol, err_msg=name)


def test_scores_are_those_of_cross_validate():
    X, y = blobs()
    X *= [1, 100, 0.01, 1]
    ours, theirs = SMOTE(random_state=1), imblearn.over_sampling.ADASYN(random_state=1)
    model = LogisticRegression()
    comparison = compare(X, y, [ours, theirs], model, FOLDS)
    assert_scores_of(comparison, NOTHING, [model], X, y)
    assert_scores_of(comparison, WEIGHTS, [LogisticRegression(class_weight="balanced")], X, y)
    assert_scores_of(comparison, "SMOTE", [ours, model], X, y)
    assert_scores_of(comparison, "ADASYN", [theirs, model], X, y)
    assert not hasattr(model, "classes_")
    assert not ours.standardize


@pytest.mark.parametrize(("kernel", "columns"), [("rbf", 4), ("rbf", 70), ("linear", 4)])
def test_the_built_in_svms_score_as_scikit_learns(kernel, columns):
    X, y = blobs(columns=columns)
    sampler = SMOTE(random_state=1)
    comparison = compare(X, y, [sampler], kernel, FOLDS)
    svm = sklearn.svm.SVC(kernel=kernel, gamma="auto")
    assert_scores_of(comparison, "SMOTE", [sampler, svm], X, y, atol=0.005)
    assert_scores_of(comparison, WEIGHTS, [svm.set_params(class_weight="balanced")], X, y, 0.005)


@pytest.mark.parametrize("model", [GaussianNB(), make_pipeline(StandardScaler(), GaussianNB())])
def test_without_class_weight_the_control_uses_sample_weights(model):
    X, y = blobs()
    comparison = compare(X, y, [], model, FOLDS)
    assert_scores_of(comparison, WEIGHTS, [GaussianNB(priors=[0.5, 0.5])], X, y, atol=1e-6)


@pytest.mark.parametrize("counts", [(600, 40), (600, 50, 40)])
def test_without_any_weights_the_threshold_is_still_tuned(counts):
    comparison = compare(*blobs(counts, gap=1.2), [], KNeighborsClassifier(25), 3, random_state=0)
    assert comparison.failures[WEIGHTS].startswith("not possible")
    assert f"No scores for {WEIGHTS}" in comparison.summary()
    tuned, plain = (column(comparison, name, "balanced_accuracy") for name in (ALONE, NOTHING))
    assert tuned.mean() > plain.mean() + 0.1


def test_the_rare_class_is_the_positive_one_whatever_its_label():
    X, y = blobs()
    plain = compare(X, y, [], cv=FOLDS)
    named = compare(X, np.where(y, "a", "b"), [SMOTE(sampling_strategy={"a": 99})], cv=FOLDS)
    assert not named.failures
    for metric in SCORERS:
        found, expected = (column(each, WEIGHTS, metric) for each in (named, plain))
        np.testing.assert_allclose(found, expected, atol=0.005)


@pytest.mark.parametrize(
    ("samplers", "names"),
    [
        ("adasyn", ["ADASYN", "SMOTE"]),
        (SMOTE(), ["SMOTE"]),
        ([SMOTE(), imblearn.over_sampling.SMOTE()], ["SMOTE", "SMOTE (2)"]),
        ({"k=3": SMOTE(k_neighbors=3), NOTHING: "SMOTEENN"}, ["k=3", "nothing (2)"]),
    ],
)
def test_samplers_are_named(samplers, names):
    methods = compare(*blobs(), samplers, cv=2).scores["method"].unique().tolist()
    assert methods == [*CONTROLS, *names]


def test_a_failure_is_reported_and_the_rest_go_on():
    class Fussy:
        def fit_resample(self, X, y):
            assert len(X) % 2, "an even number of rows"
            return X, y

    comparison = compare(*blobs(), [Broken(), Fussy()], cv=FOLDS)
    assert comparison.failures["Broken"] == "RuntimeError: out of ideas (in 3 of 3 folds)"
    assert comparison.failures["Fussy"].endswith("(in 1 of 3 folds)")
    assert set(comparison.scores["method"]) == {*CONTROLS, "SMOTE"}
    assert "out of ideas" in comparison.summary()


def mixed_table():
    """Only the colour tells the classes apart."""
    X, y = blobs(gap=0)
    frame = pd.DataFrame({"size": X[:, 0], "count": (X[:, 1] * 5).astype(int)})
    frame["colour"] = np.where(y, "red", np.where(X[:, 2] > 0, "green", "blue"))
    frame.loc[::9, "size"] = np.nan
    frame.loc[0, "colour"] = "seen once"
    return frame, y


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_mixed_frames_go_in_and_their_kind_of_frame_comes_out(convert):
    frame, y = mixed_table()
    samplers = ["SMOTE", "local", SMOTENC(["colour"]), imblearn.over_sampling.SMOTE()]
    comparison = compare(convert(frame), y, samplers, cv=2, random_state=0)
    assert not comparison.failures
    assert type(comparison.scores) is type(comparison.differences) is type(convert(frame))
    assert np.min(np.asarray(comparison.scores["roc_auc"])) > 0.95


def test_without_preprocessing_a_pipeline_gets_its_named_columns():
    frame, y = mixed_table()
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour"]))
    comparison = compare(frame, y, [], make_pipeline(encoder, SVC()), 2, preprocess=False)
    assert not comparison.failures
    assert comparison.scores["roc_auc"].min() > 0.95


def test_sparse_rows_stay_sparse():
    X, y = blobs(gap=4)
    wide = sparse.hstack([sparse.csr_array(X.clip(0)), sparse.csr_array((200, 100_000))])
    comparison = compare(wide, y, ["SMOTE", "PCASampler"], cv=2)
    assert list(comparison.failures) == ["PCASampler"]
    assert comparison.scores["roc_auc"].min() > 0.95


def test_units_and_offsets_change_nothing():
    X, y = blobs()
    plain = compare(X, y, cv=2, random_state=0)
    moved = compare(X * [1e6, 1, 1e-6, 1] + [0, 1e9, 0, 0], y, cv=2, random_state=0)
    pd.testing.assert_frame_equal(plain.scores, moved.scores, atol=0.005)


@pytest.mark.parametrize("standardize", [None, False])
@pytest.mark.parametrize("is_combined", [False, True])
def test_only_an_unset_standardize_is_filled_in(standardize, is_combined):
    def scores(units):
        sampler = SMOTE(standardize=standardize)
        if is_combined:
            sampler = SMOTEENN(smote=SMOTE(), standardize=standardize)
        comparison = compare(X * units, y, {"own": sampler}, cv=2, random_state=0)
        return column(comparison, "own", "roc_auc")

    X, y = blobs()
    assert np.allclose(scores(1), scores([1, 1, 1024, 1]), atol=1e-4) == (standardize is None)


def test_a_seed_gives_the_same_scores_on_threads_and_on_dask():
    from distributed import Client

    def run(seed=0, **options):
        samplers = ["SMOTE", imblearn.over_sampling.RandomOverSampler()]
        return compare(*mixed_table(), samplers, cv=3, random_state=seed, **options).scores

    serial = run(n_jobs=1)
    assert serial.equals(run(n_jobs=3))
    assert serial.equals(run())
    assert not serial.equals(run(seed=1))
    client = Client(n_workers=1, host="127.0.0.1", dashboard_address=None)
    with client, joblib.parallel_config("dask"):
        assert serial.equals(run())
        assert client.cluster.scheduler.n_tasks >= 1


def test_folds_share_the_threads():
    seen = []

    class Counting(SpySampler):
        def fit_resample(self, X, y):
            pools = threadpoolctl.threadpool_info()
            seen.append((threading.get_ident(), max(pool["num_threads"] for pool in pools)))
            return X, y

    before = threadpoolctl.threadpool_info()
    compare(*blobs(), [Counting()], cv=4, n_jobs=2)
    assert threading.get_ident() not in dict(seen)
    assert {threads for _, threads in seen} == {1}
    assert threadpoolctl.threadpool_info() == before


def test_a_small_tables_fits_fail_one_by_one():
    class OneClass(SpySampler):
        def fit_resample(self, X, y):
            return X[y == 0], y[y == 0]

    samplers, options = [OneClass(), "ADASYN"], {"cv": 3, "random_state": 0}
    beside, serial = (compare(*blobs(), samplers, n_jobs=n, **options) for n in (None, 1))
    assert list(beside.failures) == ["OneClass"]
    assert beside.failures == serial.failures
    assert beside.scores.equals(serial.scores)


def test_a_comparisons_pickle_has_its_figures_and_no_rows():
    frame, y = mixed_table()
    comparison = compare(pl.from_pandas(frame), y, [], cv=2)
    stored = pickle.dumps(comparison)
    assert b"green" not in stored
    assert frame["size"].to_numpy()[1].tobytes() not in stored
    assert pickle.loads(stored).summary() == comparison.summary()
    assert pickle.loads(stored).scores.equals(comparison.scores)


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learns_settings_hold_on_every_thread(routing):
    by_name = make_column_transformer(("passthrough", ["x0", "x1"]))
    model = make_pipeline(StandardScaler(), by_name, GaussianNB())
    with config_context(transform_output="pandas", enable_metadata_routing=routing):
        assert not compare(*blobs(), [], model, cv=2, n_jobs=2).failures


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"samplers": ["SMOT"]}, "SMOT"),
        ({"samplers": [SMOTE]}, "samplers must be"),
        ({"estimator": "tree"}, "estimator must be"),
        ({"estimator": LinearRegression()}, "estimator must be"),
        ({"estimator": SVC(kernel="precomputed")}, "precomputed"),
        ({"estimator": SVC(C=-1)}, "fails without any sampler.*C must be"),
        ({"cv": 1}, "cv must be at least 2"),
        ({"cv": [([0, 1], [999])]}, "cv must give"),
        ({"groups": [1, 2]}, "groups has shape"),
        ({"groups": [np.nan, 1.0] * 100}, "groups is missing"),
        ({"metric": "luck"}, "metric must be"),
        ({"metric": "neg_log_loss"}, "needs probabilities"),
        ({"times": np.arange(200).astype(str)}, "times holds text"),
        ({"times": [np.nan, 1.0] * 100}, "times is missing in row 0"),
        ({"times": np.arange(200), "cv": FOLDS}, "cv must be a number"),
        ({"max_minority": 0}, "max_minority"),
        ({"max_rows": "all"}, "max_rows"),
        ({"y": np.zeros(200)}, "more than 1 class"),
        ({"y": np.ones((200, 2))}, "multi-label"),
        ({"X": np.ones((400, 2)), "y": np.arange(400) // 2}, "200 classes"),
    ],
)
def test_bad_input_is_named(options, message):
    X, y = blobs()
    with pytest.raises((ValueError, TypeError), match=message):
        compare(**{"X": X, "y": y, **options})


def test_overlapping_calls_leave_later_warnings_visible():
    with warnings.catch_warnings(record=True) as shown:
        first, second = collected_warnings(), collected_warnings()
        with ExitStack() as later, first:
            later.enter_context(second)
        warnings.warn("afterwards", stacklevel=1)
    assert len(shown) == 1


@pytest.mark.parametrize("container", [pd.DataFrame, np.ndarray.tolist, np.int16, sparse.coo_array])
def test_the_default_svm_takes_any_numbers_unprocessed(container):
    X, y = blobs()
    X = (10 * X).round()
    given, plain = (
        compare(rows, y, ["SMOTE"], cv=2, random_state=0, preprocess=False)
        for rows in (container(X), X)
    )
    assert not given.failures
    assert column(given, WEIGHTS, "roc_auc") == pytest.approx(
        column(plain, WEIGHTS, "roc_auc"), abs=0.002
    )


def test_a_column_that_the_default_svm_cannot_take_unprocessed_is_named():
    X, y = blobs()
    with pytest.raises(ValueError, match="town"):
        compare(pd.DataFrame({"size": X[:, 0], "town": "Ulm"}), y, preprocess=False)


def test_a_classifier_that_needs_counts_is_pointed_to_preprocess():
    X, y = blobs()
    with pytest.raises(ValueError, match="preprocess=False"):
        compare(np.abs(X), y, ["SMOTE"], MultinomialNB(), cv=2)


def test_groups_in_another_order_are_not_paired_by_position():
    X, y = blobs()
    groups = pd.Series(np.arange(200) // 2)
    with pytest.raises(ValueError, match="X and groups have different indexes"):
        compare(pd.DataFrame(X), y, groups=groups.sample(frac=1, random_state=0))
    with pytest.raises(TypeError, match="value for each row"):
        compare(pd.DataFrame(X), y, groups="patient")


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_classifier_that_is_weighted_already_is_pointed_out(class_weight):
    comparison = compare(*blobs(), [], LogisticRegression(class_weight=class_weight), cv=2)
    assert ("own class_weight" in " ".join(comparison.notes)) == bool(class_weight)


def test_a_small_table_stays_on_the_calling_thread():
    seen = set()

    class Noting:
        def fit_resample(self, X, y):
            seen.add(threading.get_ident())
            return X, y

    with threadpoolctl.threadpool_limits(2, "openmp"):
        compare(*blobs(), [Noting()], cv=2)
    assert seen == {threading.get_ident()}


def test_pairwise_scores_from_a_search_are_not_read_as_class_scores():
    X, y = np.random.default_rng(0).standard_normal((90, 3)), np.repeat([0, 1, 2], [50, 20, 20])
    search = GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2)
    with pytest.raises(ValueError, match="decision_function_shape='ovr'"):
        compare(X, y, [], search, cv=2)

import pickle
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, make_scorer, roc_auc_score
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from manifill import AutoClassifier, ClassWarning
from manifill.auto import classifier, members, problem
from manifill.auto.summary import figures_of
from support.fraud import payments, quick_members  # noqa: F401

quick = pytest.mark.usefixtures("quick_members")


def fitted(X, y, *options, groups=None, sample_weight=None, n_jobs=1):
    model = AutoClassifier(*options, random_state=0, n_jobs=n_jobs)
    return model.fit(X, y, sample_weight, groups)


def blobs(n_rows, share=0.1, columns=4, seed=0, gap=2.0):
    rng = np.random.default_rng(seed)
    y = (rng.permutation(n_rows) < share * n_rows).astype(int)
    X = rng.standard_normal((n_rows, columns))
    X[:, -1] += gap * y
    return X, y


@pytest.fixture(scope="module")
def fraud():
    return fitted(*payments(2000), {"alerts": 0.05}, n_jobs=2), *payments(6000, seed=1)


def test_it_learns_from_hours_levels_and_gaps(fraud):
    model, X, y = fraud
    amount = np.log(X[["amount"]])
    plain = LogisticRegression().fit(amount, y).predict_proba(amount)[:, 0]
    found = average_precision_score(y == "fraud", model.predict_proba(X)[:, 0])
    assert found > 0.55 > 2 * average_precision_score(y == "fraud", plain)


def test_probabilities_and_the_budget_hold_on_new_rows(fraud):
    model, X, y = fraud
    probabilities, predicted = model.predict_proba(X), model.predict(X)
    # The folds that calibrate have fewer rows than the model, which makes high risks cautious.
    for rows, tolerance in ((slice(None), 0.2), (probabilities[:, 0] > 0.3, 0.3)):
        share = np.mean(y[rows] == "fraud")
        assert probabilities[rows, 0].mean() == pytest.approx(share, rel=tolerance)
    assert np.mean(predicted == "fraud") == pytest.approx(0.05, rel=0.25)
    np.testing.assert_array_equal(predicted == "ok", probabilities[:, 1] > model.threshold_)


def test_the_intervals_hold_what_new_rows_show(fraud):
    model, X, y = fraud
    is_fraud, found, promised = y == "fraud", [], []
    # One interval may miss by chance, so this takes the mean of three.
    for each in [model, *(fitted(*payments(2000, seed=seed), model.decide) for seed in (2, 3))]:
        figures, is_alert = figures_of(each._held_out), each.predict(X) == "fraud"
        ranking = average_precision_score(is_fraud, each.predict_proba(X)[:, 0])
        found.append([ranking, is_alert[is_fraud].mean(), is_fraud[is_alert].mean()])
        promised.append([figures[name] for name in ("average precision", "recall", "precision")])
    for value, (_, low, high) in zip(np.mean(found, 0), np.mean(promised, 0), strict=True):
        assert low < value < high + 0.08  # A fold has a third fewer rows to learn from.
        assert high - low < 0.3
    assert "alerts on at most 5% of rows" in " ".join(model.summary().split())


def test_the_plot_marks_the_summarys_point(fraud):
    from matplotlib.figure import Figure

    curve, calibration = fraud[0].plot(Figure()).axes
    figures = figures_of(fraud[0]._held_out)
    point = curve.containers[0].lines[0].get_xydata()
    np.testing.assert_allclose(point, [[figures["recall"].value, figures["precision"].value]])
    said, found = calibration.lines[1].get_xydata().T
    assert np.abs(said - found).max() < 0.25


def test_a_pickle_predicts_alike_and_holds_no_identifier(fraud):
    model, X, _ = fraud
    stored = pickle.dumps(model)
    assert b"example.org" not in stored
    np.testing.assert_array_equal(
        pickle.loads(stored).predict_proba(X[:50]), model.predict_proba(X[:50])
    )


def test_new_rows_may_differ_in_levels_gaps_types_and_library(fraud):
    model, X, _ = fraud
    expected = model.predict_proba(X[:20])
    other = X[:20].astype({"items": float, "shop": "category", "time": "datetime64[ns]"})
    for rows in (other, pl.from_pandas(X[:20])):
        np.testing.assert_allclose(model.predict_proba(rows), expected)
    np.testing.assert_allclose(model.predict_proba(X[7:8]), expected[7:8], rtol=1e-5)
    strange = X[:3].assign(shop=["new", None, "shop 1"], amount=[np.nan, 1e300, 0], time=pd.NaT)
    assert np.isfinite(model.predict_proba(strange)).all()
    with pytest.raises(ValueError, match="amount"):
        model.predict(X.drop(columns="amount"))


@quick
def test_threads_do_not_change_the_model():
    X, y = payments(400)
    one, many = (fitted(X, y, n_jobs=n_jobs).predict_proba(X) for n_jobs in (1, 8))
    np.testing.assert_array_equal(one, many)


@quick
def test_noise_is_not_reported_as_skill():
    """Wide noise and a category of many levels would leak through screening and rates."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((200, 1200))).add_prefix("x")
    X = pd.concat([X, pd.Series(rng.integers(60, size=200), dtype="category", name="code")], axis=1)
    model = fitted(X, np.arange(200) < 40)
    assert figures_of(model._held_out)["ROC AUC"].value < 0.62
    assert "do not show that the model is better" in " ".join(model.summary().split())


@quick
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_groups_are_held_out_together():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 5)
    X, y = rng.standard_normal((60, 4))[groups] + rng.normal(0, 0.01, (300, 4)), groups < 15
    leaky, honest = (
        figures_of(fitted(X, y, groups=at)._held_out)["ROC AUC"] for at in (None, groups)
    )
    assert leaky.low > 0.85
    assert honest.low < 0.5
    with pytest.raises(ValueError, match="puts a group among both"):
        fitted(X, y, "f1", KFold(3, shuffle=True, random_state=0), groups=groups)


@quick
def test_folds_in_time_never_train_on_the_future(monkeypatch):
    X, y = blobs(400)
    y[:110], seen, fit = 0, [], classifier.Fitted.fit
    monkeypatch.setattr(
        classifier.Fitted, "fit", lambda *given: seen.append(given[1]) or fit(*given)
    )
    model = fitted(X, y, "f1", TimeSeriesSplit(3))
    assert [rows.max() + 1 for rows in seen] == [400, 200, 300]
    assert len(model._held_out.codes) == 200
    with pytest.raises(ValueError, match="No fold both trains on every class"):
        fitted(X, np.arange(400) >= 380, "f1", TimeSeriesSplit(3))


@quick
def test_each_form_of_decide_moves_the_threshold_its_way():
    X, y = blobs(600)
    forms = [
        {"miss": 100, "false_alarm": 1},
        {"recall": 0.8},
        make_scorer(f1_score),
        {"alerts": 0.01},
    ]
    thresholds = [fitted(X, y, form).threshold_ for form in forms]
    assert all(low < high for low, high in pairwise(thresholds))


@quick
def test_a_precision_out_of_reach_is_told():
    X = np.repeat([[0.0], [1.0]], 100, axis=0)
    with pytest.warns(ClassWarning, match="precision of at least 90%"):
        model = fitted(X, np.arange(200) % 10 == 0, {"precision": 0.9})
    assert "No threshold finds" in model.summary()


@quick
def test_ten_hits_out_of_ten_are_not_certain():
    recall = figures_of(fitted(*blobs(200, 0.05, gap=30))._held_out)["recall"]
    assert recall == pytest.approx((1, 0.6915, 1), abs=1e-4)  # Clopper and Pearson's interval


@quick
def test_many_classes_with_a_tiny_one():
    rng = np.random.default_rng(0)
    codes = np.repeat([0, 1, 2, 3], [200, 40, 12, 1])
    X, y = rng.standard_normal((253, 4)) + 5 * np.eye(4)[codes], np.array(list("dcba"))[codes]
    with pytest.warns(ClassWarning, match="'a'"):
        model = fitted(X, y)
    assert model.predict(5 * np.eye(4)[:3]).tolist() == list("dcb")
    assert re.search(r"\nc +40 ", model.summary())


@quick
def test_weights_set_the_shares_and_zero_leaves_a_row_out():
    X, y = blobs(500)
    weights = np.where(y, 9.0, 1.0)
    X, y = np.r_[X, X], np.r_[y, 1 - y]
    model = fitted(X, y, sample_weight=np.r_[weights, 0 * weights])
    risks = model.predict_proba(X[:500])[:, 1]
    assert np.average(risks, weights=weights) == pytest.approx(0.5, abs=0.06)
    assert roc_auc_score(y[:500], risks) > 0.9


@quick
def test_thinning_a_large_table_keeps_the_calibration(monkeypatch):
    for name in ("_SMOOTHED_ROWS", "_FOREST_ROWS", "_SVM_ROWS", "_LINEAR_ROWS"):
        monkeypatch.setattr(members, name, 600)
    monkeypatch.setattr(members, "_MOST_CELLS", 6000)
    monkeypatch.setattr(problem, "_HELD_OUT_BUDGET", 8000)
    model, (X, _) = fitted(*blobs(10_000, 0.02), {"alerts": 0.03}), blobs(10_000, 0.02, seed=1)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.02, rel=0.2)
    assert model.predict(X).mean() == pytest.approx(0.03, rel=0.3)


@quick
def test_the_telling_one_of_many_sparse_columns_is_found():
    y = (np.arange(300) < 45).astype(int)
    X = sparse.random_array((300, 20_000), density=0.002, rng=0).tolil()
    X[:, [-1]] = (y + 0.2 * np.random.default_rng(0).random(300))[:, None]
    X = X.tocsr()
    model = fitted(X[::2], y[::2])
    risks = model.predict_proba(X[1::2])
    assert roc_auc_score(y[1::2], risks[:, 1]) > 0.99
    np.testing.assert_allclose(model.predict_proba(X[1::2].toarray()), risks, rtol=1e-5)


@quick
def test_columns_that_say_nothing_give_the_classes_shares():
    X = pd.DataFrame({"same": 1.0, "empty": np.nan, "id": list(map(str, range(100)))})
    model = fitted(X, np.arange(100) < 20)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], 0.2, atol=0.03)


@quick
def test_a_refused_fit_leaves_the_earlier_one():
    X, y = blobs(100)
    model = fitted(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="pos_label"):
        model.set_params(decide=make_scorer(f1_score)).fit(X[:, :2], np.where(y, "a", "b"))
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_an_interrupted_fit_leaves_no_trace(monkeypatch):
    def interrupted(data, *_):
        raise KeyboardInterrupt

    monkeypatch.setattr(members.Members, "fit", interrupted)
    model = AutoClassifier(n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*blobs(100))
    assert vars(model) == vars(AutoClassifier(n_jobs=2))


EXPECTED = {
    "check_classifiers_train": "predict follows threshold_, not the largest probability",
    "check_sample_weight_equivalence_on_dense_data": "folds and new rows are random by row",
    "check_sample_weight_equivalence_on_sparse_data": "folds and new rows are random by row",
}


@quick
@pytest.mark.filterwarnings("ignore::manifill.ClassWarning")
@parametrize_with_checks(
    [AutoClassifier(cv=2, n_jobs=1)], expected_failed_checks=lambda _: EXPECTED
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)

"""Which rows each step sees."""

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, StratifiedKFold

from manifill import SMOTE, compare
from support.comparing import (
    ALONE,
    NOTHING,
    THRESHOLD,
    SpyClassifier,
    SpySampler,
    blobs,
    column,
    numbered,
)

FRACTIONS = SMOTE(snap=False)  # so that the spy can tell new rows by their numbers


@pytest.fixture(autouse=True)
def _clear_logs():
    SpyClassifier.log.clear()
    SpySampler.log.clear()


def spy_on(y, **options):
    """Return the rows of each fit on real rows alone, and the rows that it scored."""
    compare(numbered(y), y, [FRACTIONS], SpyClassifier(), preprocess=False, n_jobs=1, **options)
    real = [pair for pair in SpyClassifier.log if (pair[0] % 1 == 0).all()]
    return [(fitted.astype(int), scored.astype(int)) for fitted, scored in real]


def test_scaling_and_sampling_see_training_rows_only():
    X, y = blobs()
    splits = list(StratifiedKFold(3).split(X, y))
    compare(X, y, [SpySampler()], cv=splits, n_jobs=1)
    for (train, _), (X_seen, y_seen) in zip(splits, SpySampler.log, strict=True):
        np.testing.assert_allclose(X_seen, (X[train] - X[train].mean(0)) / X[train].std(0))
        np.testing.assert_array_equal(y_seen, y[train])


def test_the_threshold_is_tuned_on_held_out_training_rows():
    y = blobs()[1]
    fits = spy_on(y, cv=[(np.arange(150), np.arange(150, 200))])
    inner = [scored for _, scored in fits if scored.max() < 150]
    assert sorted(np.concatenate(inner)) == sorted([*range(150)] * 2)
    for fitted, scored in fits:
        assert fitted.max() < 150
        assert not np.isin(scored, fitted).any()


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_no_group_is_both_fitted_and_scored(cv):
    y = blobs()[1]
    groups = np.array([f"patient {row % 23}" for row in range(len(y))])
    fits = spy_on(y, cv=cv, groups=groups)
    assert len(fits) >= 15
    for fitted, scored in fits:
        assert not np.isin(groups[scored], groups[fitted]).any()


@pytest.mark.parametrize("cv", [None, 1])
def test_with_times_every_test_row_is_later_than_every_training_row(cv):
    y = blobs()[1]
    days = np.random.default_rng(0).integers(50, size=200).astype("datetime64[D]")
    compare(
        numbered(y), y, [FRACTIONS], SpyClassifier(), cv, times=days, preprocess=False, n_jobs=1
    )
    resampled = [pair for pair in SpyClassifier.log if (pair[0] % 1).any()]
    assert len(resampled) == (cv or 5)
    for fitted, scored in resampled:
        assert days[fitted[: len(fitted) // 2].astype(int)].max() < days[scored.astype(int)].min()


def test_splits_that_leak_are_refused():
    X, y = blobs()
    with pytest.raises(ValueError, match="cv puts a group among both"):
        compare(X, y, cv=list(KFold(3).split(X)), groups=np.arange(200) % 20)
    with pytest.raises(ValueError, match="cv puts a row among both"):
        compare(X, y, cv=[(np.arange(200), np.arange(100))])


def test_default_folds_test_each_row_once_in_each_repeat():
    y = blobs()[1]
    compare(numbered(y), y, [SpySampler()], preprocess=False, random_state=0)
    trained = np.concatenate([X[:, 0] for X, _ in SpySampler.log]).astype(int)
    assert set(np.bincount(trained)) == {12}
    assert {tuple(np.bincount(y)) for _, y in SpySampler.log} == {(128, 32)}


def test_max_minority_caps_training_rows_and_nests_them():
    y = blobs((100, 50, 20))[1]
    for most in (5, 25):
        options = {"max_minority": most, "preprocess": False, "n_jobs": 1, "random_state": 0}
        compare(numbered(y), y, [SpySampler()], cv=2, **options)
    (few, y_few), _, (more, y_more), _ = SpySampler.log
    assert (np.bincount(y_few).tolist(), np.bincount(y_more).tolist()) == ([50, 5, 5], [50, 25, 10])
    assert np.isin(few, more).all()


@pytest.mark.parametrize(("counts", "kept"), [((2000, 800), [100, 40]), ((2000, 30), [100, 10])])
def test_max_rows_keeps_the_ratio_unless_that_starves_a_class(counts, kept):
    comparison = compare(*blobs(counts), [SpySampler()], cv=2, max_rows=200)
    assert np.bincount(SpySampler.log[0][1]).tolist() == kept
    assert f"a sample of about {sum(kept)} rows" in " ".join(comparison.notes)


def test_sampled_test_rows_keep_the_true_prevalence():
    X, y = blobs((20_000, 200), gap=0)
    comparison = compare(np.zeros_like(X), y, [], cv=2, max_rows=100)
    assert column(comparison, NOTHING, "average_precision") == pytest.approx(200 / 20_200)


def test_a_large_table_is_cut_down_with_a_warning(monkeypatch):
    monkeypatch.setattr("manifill.evaluation.classifiers._SVM_ROWS", 400)
    with pytest.warns(UserWarning, match="sample of about 250 rows.*max_rows=None"):
        compare(*blobs((800, 200)), [], cv=2)


def test_a_tiny_class_reduces_the_folds():
    comparison = compare(*blobs((60, 3)), random_state=0)
    assert not comparison.failures
    assert "Class 1 has only 3 rows, so there are 3 folds, not 5." in comparison.notes


def test_two_rows_leave_none_to_tune_on():
    comparison = compare(*blobs((60, 2)), ["SMOTE"], random_state=0)
    assert list(comparison.failures) == [ALONE, THRESHOLD]
    assert "Warning: Class 1 has one row, so its new rows are copies." in comparison.notes


def test_a_class_that_cannot_be_split_is_named():
    with pytest.raises(ValueError, match="Class 1 has only 1 row"):
        compare(*blobs((60, 1)))
    X, y = blobs()
    with pytest.raises(ValueError, match="Class 1 has only 1 group"):
        compare(X, y, groups=np.where(y, -1, np.arange(200)))
    with pytest.raises(ValueError, match="no fold with every class"):
        compare(X, y, cv=LeaveOneOut())


def test_folds_that_lack_a_class_are_left_out_and_counted():
    X, y = blobs()
    order = np.argsort(np.where(y, np.linspace(0.5, 1, 200), np.linspace(0, 1, 200)))
    comparison = compare(X[order], y[order], [], cv=KFold(5))
    assert len(column(comparison, NOTHING, "f1")) == 3
    assert any(note.startswith("2 of 5 folds were left out") for note in comparison.notes)

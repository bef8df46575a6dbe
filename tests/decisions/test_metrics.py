import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.metrics import geometric_mean_score
from sklearn import metrics

from manifill.decisions.metrics import measure
from manifill.decisions.rules import read_rule
from manifill.decisions.thresholds import Scored


def best_offsets(scores, codes, weights, metric, rarest):
    scored = Scored(scores, codes, weights, np.arange(scores.shape[1]), rarest)
    return read_rule(metric, "metric").offsets(scored)


def tied_scores(seed, n_classes, levels, n_rows=60):
    rng = np.random.default_rng(seed)
    codes = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=n_rows)])
    scores = rng.integers(levels, size=(len(codes), n_classes)) + np.eye(n_classes)[codes]
    return codes, scores, rng.uniform(1, 5, n_classes)[codes]


@given(st.integers(0, 999), st.integers(2, 4), st.sampled_from([1, 3, 1000]), st.integers(0, 1))
def test_metrics_are_scikit_learns(seed, n_classes, levels, rarest):
    codes, scores, weights = tied_scores(seed, n_classes, levels)
    predicted, weighted = scores.argmax(axis=1), {"sample_weight": weights}
    judged = [rarest] if n_classes == 2 else range(n_classes)
    areas = [
        np.mean([area(codes == at, scores[:, at], **weighted) for at in judged])
        for area in (metrics.roc_auc_score, metrics.average_precision_score)
    ]
    expected = [
        *areas,
        metrics.balanced_accuracy_score(codes, predicted, **weighted),
        geometric_mean_score(codes, predicted, **weighted),
        metrics.f1_score(codes, predicted, labels=judged, average="macro", **weighted),
        metrics.recall_score(codes, predicted, labels=[rarest], average="macro", **weighted),
    ]
    assert measure(codes, scores, predicted, weights, rarest) == pytest.approx(expected)


@given(st.integers(0, 999), st.sampled_from([3, 20]), st.integers(0, 1))
@pytest.mark.parametrize(("metric", "place"), [("balanced_accuracy", 2), ("g_mean", 3), ("f1", 4)])
def test_no_threshold_between_scores_beats_the_tuned_one(metric, place, seed, levels, rarest):
    codes, scores, weights = tied_scores(seed, 2, levels)
    margins = scores[:, 1] - scores[:, 0]

    def value(predicted):
        return measure(codes, scores, predicted.astype(int), weights, rarest)[place]

    offsets = best_offsets(scores, codes, weights, metric, rarest)
    best = max(value(margins > threshold) for threshold in np.unique(margins)[:-1])
    assert value((scores + offsets).argmax(axis=1)) == pytest.approx(best)


def test_offsets_undo_a_bias_among_several_classes():
    codes = np.arange(600) % 3
    fair = 2 * np.eye(3)[codes] + np.random.default_rng(0).standard_normal((600, 3))
    biased = fair + np.array([3, 0, -2])
    offsets = best_offsets(biased, codes, np.ones(600), "balanced_accuracy", 2)
    assert np.mean(biased.argmax(axis=1) == codes) < 0.55
    assert np.mean((biased + offsets).argmax(axis=1) == codes) >= np.mean(fair.argmax(1) == codes)


def test_constant_scores_are_left_alone():
    assert not best_offsets(np.zeros((6, 2)), np.arange(6) % 2, np.ones(6), "f1", 1).any()

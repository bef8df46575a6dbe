"""The six scores of a set of predictions.

scikit-learn's functions spend about 10 ms on checks for these, which is more than a small SVM
takes to fit. The tests hold the two to the same values.
"""

import numpy as np

from manifill._types import Floats, Indices, Mask

TITLES = {
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "balanced_accuracy": "balanced accuracy",
    "g_mean": "G-mean",
    "f1": "F1",
    "recall": "recall",
}
METRICS = tuple(TITLES)
RANKING_METRICS = METRICS[:2]  # No threshold changes these.


def judged_classes(n_classes: int, rarest: int) -> list[int]:
    """Two classes are judged by the rarer one, and more by the mean over all."""
    return [rarest] if n_classes == 2 else list(range(n_classes))


def geometric_mean(recalls: Floats) -> Floats:
    """Over the first axis. Roots come first, so that many classes cannot underflow."""
    return np.asarray(np.multiply.reduce(recalls ** (1 / len(recalls))))


def label_metrics(
    hits: Floats, predicted: Floats, actual: Floats, rarest: int
) -> dict[str, Floats]:
    """Score counts by class: the first axis. Any further axis holds alternative predictions."""
    recalls, f1 = hits / actual, 2 * hits / (predicted + actual)
    judged = judged_classes(len(hits), rarest)
    return {
        "balanced_accuracy": np.add.reduce(recalls) / len(hits),
        "g_mean": geometric_mean(recalls),
        "f1": np.add.reduce(f1.take(judged, axis=0)) / len(judged),
        "recall": recalls[rarest],
    }


def class_totals(
    codes: Indices, predicted: Indices, weights: Floats, n_classes: int
) -> tuple[Floats, Floats, Floats]:
    """The weight of each class's hits, of its predictions, and of its rows."""
    return (
        np.bincount(codes, weights * (codes == predicted), n_classes),
        np.bincount(predicted, weights, n_classes),
        np.bincount(codes, weights, n_classes),
    )


def _areas(scores: Floats, is_member: Mask, weights: Floats) -> tuple[float, float]:
    """The areas under the ROC curve and the precision-recall steps."""
    order = (-scores).argsort()
    scores, weights = scores[order], weights[order]
    last_of_tie = np.concatenate([scores[1:] != scores[:-1], [True]])
    taken = weights.cumsum()[last_of_tie]
    hits = (weights * is_member[order]).cumsum()[last_of_tie]
    misses = taken - hits
    new_hits, new_misses = (run - np.concatenate([[0], run[:-1]]) for run in (hits, misses))
    roc_auc = new_misses @ (hits - new_hits / 2) / (hits[-1] * misses[-1])
    return roc_auc, new_hits @ (hits / taken) / hits[-1]


def measure(
    codes: Indices, scores: Floats, predicted: Indices, weights: Floats, rarest: int
) -> list[float]:
    """Return each of METRICS. `scores` has a column for each class, and `codes` holds them all."""
    n_classes = scores.shape[1]
    judged = judged_classes(n_classes, rarest)
    by_class = [_areas(scores[:, at], codes == at, weights) for at in judged]
    areas = [sum(each) / len(judged) for each in zip(*by_class, strict=True)]
    by_label = label_metrics(*class_totals(codes, predicted, weights, n_classes), rarest)
    return [float(value) for value in (*areas, *by_label.values())]

"""Moves a classifier's boundaries to where held-out rows score best.

A row's class is the one with the highest score plus offset. With two classes that is a threshold.
With more, each class's offset in turn is set to its best value while the others are held.
"""

import numpy as np

from manifill._types import Floats, Indices
from manifill.evaluation.metrics import judged_classes, label_metrics

_ROUNDS = 2
_TIE = 1e-12


def best_offsets(
    scores: Floats, codes: Indices, weights: Floats, metric: str, rarest: int
) -> Floats:
    """Return the offset of each class, for scores of rows that the model was not fitted on."""
    # No threshold changes a ranking, and recall alone would call every row rare.
    metric = metric if metric in ("g_mean", "f1") else "balanced_accuracy"
    offsets = np.zeros(scores.shape[1])
    moved = judged_classes(len(offsets), rarest)
    for number in moved * min(_ROUNDS, len(moved)):
        offsets[number] += _best_move(scores + offsets, number, codes, weights, metric, rarest)
    return offsets


def _best_move(
    scores: Floats, number: int, codes: Indices, weights: Floats, metric: str, rarest: int
) -> float:
    """Raising one class's score wins it the rows one by one. Find where to stop."""
    classes = np.arange(scores.shape[1])[:, None]
    others = np.where(number == classes.T, -np.inf, scores)
    deficits = others.max(axis=1) - scores[:, number]
    order = deficits.argsort()
    deficits, rivals = deficits[order], others.argmax(axis=1)[order]
    stops = np.flatnonzero(deficits[1:] > deficits[:-1])
    if not stops.size:
        return 0.0

    def totals(shares: Floats) -> Floats:
        """By class and stop, the sum of the shares of the rows that the class then holds."""
        before, after = shares * (classes == rivals), shares * (classes == number)
        gains: Floats = (after - before).cumsum(axis=1)[:, stops]
        gains += before.sum(axis=1)[:, None]
        return gains

    own = weights[order] * (classes == codes[order])
    actual = own.sum(axis=1)[:, None]
    # Rounding in the running sums can leave a count just below zero.
    values = label_metrics(totals(own).clip(0), totals(weights[order]), actual, rarest)[metric]
    best = stops[values >= values.max() - _TIE]
    stop = best[len(best) // 2]
    return float(deficits[stop] + deficits[stop + 1]) / 2

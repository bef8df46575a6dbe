"""Turns a classifier's scores into probabilities without moving its boundary.

The map is Platt's (1999) for any number of classes: p = softmax(slope * scores + offsets), with one
positive slope. Then the class of the highest score has the highest p / softmax(offsets), so the
classifier's boundary is a threshold on the probabilities. Isotonic regression, or a slope for each
class, would lose that, and scikit-learn's calibrators offer no other way for several classes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from manifill._stored import record
from manifill._types import Floats, Indices

# Added to probabilities before their logarithm. A forest's 0 means "under a few percent", while a
# boosted model's 1e-6 means what it says, so the held-out rows choose.
_FLOORS = (1e-12, 1e-4, 1e-3, 1e-2, 3e-2, 0.1, 1.0)
_LEAST_SLOPE = 1e-3  # in deviations of the scores


@record("calibration")
@dataclass
class Calibration:
    floor: float | None  # None for margins
    slope: float
    offsets: Floats
    loss: float

    @classmethod
    def fit(
        cls, scores: Floats, classes: Indices, weights: Floats, are_margins: bool
    ) -> "Calibration":
        # Platt's soft targets keep the slope finite where the classes are separated.
        n_classes = scores.shape[1]
        doubt = 1 / (np.bincount(classes, weights > 0)[classes, None] + 2)
        targets = np.where(
            np.eye(n_classes, dtype=bool)[classes], 1 - doubt, doubt / (n_classes - 1)
        )
        targets *= (weights / weights.sum())[:, None]
        floors = [None] if are_margins else _FLOORS
        fits = [cls(floor, *_fit_softmax(_logits(scores, floor), targets)) for floor in floors]
        return min(fits, key=lambda fit: fit.loss)

    def probabilities(self, scores: Floats) -> Floats:
        logits = _logits(scores, self.floor)
        logits = logits - logits.max(axis=1, keepdims=True)  # so that a tie is on the threshold
        return np.asarray(softmax(self.slope * logits + self.offsets, axis=1))

    def thresholds(self) -> Floats:
        return np.asarray(softmax(self.offsets))


def _logits(scores: Floats, floor: float | None) -> Floats:
    return scores if floor is None else np.log(scores + floor)


def _fit_softmax(logits: Floats, targets: Floats) -> tuple[float, Floats, float]:
    """The slope, offsets and loss of the least cross-entropy; `targets` sum to 1 in all."""
    logits = logits - logits.mean(axis=1, keepdims=True)
    centre = logits.mean(axis=0)
    spread = float((logits - centre).std()) or 1.0
    # A row for each class, as NumPy reduces short rows slowly.
    inputs, targets = ((logits - centre) / spread).T.copy(), targets.T.copy()
    weights = targets.sum(axis=0)

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        logs = log_softmax(point[0] * inputs + point[1:, None], axis=0)
        errors = np.exp(logs) * weights - targets
        return -np.sum(targets * logs), np.r_[np.sum(errors * inputs), errors.sum(axis=1)]

    start = np.r_[_LEAST_SLOPE, np.log(targets.sum(axis=1))]
    bounds = [(_LEAST_SLOPE, None)] + [(None, None)] * len(inputs)
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-10)
    slope = float(best.x[0]) / spread
    return slope, best.x[1:] - slope * centre, float(best.fun)

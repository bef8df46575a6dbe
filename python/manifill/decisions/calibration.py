"""Turns a classifier's scores into probabilities without moving its boundary.

The map is Platt's (1999) for any number of classes: p = softmax(slope * scores + offsets), with one
positive slope. Then the class of the highest score has the highest p / softmax(offsets), so the
classifier's boundary is a threshold on the probabilities. Isotonic regression, or a slope for each
class, would lose that, and scikit-learn's calibrators offer no other way for several classes.

A blend of several classifiers is the same map with a slope for each of them.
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
_ROUNDING = 1e-12  # Scores that vary by less than this share of their size are constant.
# The penalty on a blend's unequal slopes, against the cross-entropy summed over rows. It keeps
# them nearly equal for ten rare rows, and lets hundreds overrule that.
_SHRINKAGE = 30.0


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
        targets, fits = _targets(classes, weights, scores.shape[1]), []
        for floor in [None] if are_margins else _FLOORS:
            [slope], offsets, loss = _fit_softmax(_logits(scores, floor)[None], targets)
            fits.append(cls(floor, float(slope), offsets, loss))
        return min(fits, key=lambda fit: fit.loss)

    def probabilities(self, scores: Floats) -> Floats:
        logits = _logits(scores, self.floor)
        logits = logits - logits.max(axis=1, keepdims=True)  # so that a tie is on the threshold
        return np.asarray(softmax(self.slope * logits + self.offsets, axis=1))

    def thresholds(self) -> Floats:
        return np.asarray(softmax(self.offsets))


@record("blend")
@dataclass
class Blend:
    """Margins are by member, row and class."""

    slopes: Floats
    offsets: Floats

    @classmethod
    def fit(cls, margins: Floats, classes: Indices, weights: Floats) -> "Blend":
        return cls(*_fit_softmax(margins, _targets(classes, weights, margins.shape[2]))[:2])

    def log_probabilities(self, margins: Floats) -> Floats:
        logits = (self.slopes[:, None, None] * margins).sum(axis=0) + self.offsets
        return np.asarray(log_softmax(logits, axis=1))


def _targets(classes: Indices, weights: Floats, n_classes: int) -> Floats:
    """Platt's soft targets, which keep slopes finite where classes are separated. They sum to 1."""
    doubt = 1 / (np.bincount(classes, weights > 0)[classes, None] + 2)
    targets = np.where(np.eye(n_classes, dtype=bool)[classes], 1 - doubt, doubt / (n_classes - 1))
    return np.asarray(targets * (weights / weights.sum())[:, None])


def _logits(scores: Floats, floor: float | None) -> Floats:
    return scores if floor is None else np.log(scores + floor)


def _fit_softmax(logits: Floats, targets: Floats) -> tuple[Floats, Floats, float]:
    """The slopes, offsets and loss of the least cross-entropy, for logits by member, row, class."""
    n_members, n_rows, n_classes = logits.shape
    # A row for each class, as NumPy reduces short rows slowly.
    inputs, targets = logits.transpose(0, 2, 1).astype(np.float64, order="C"), targets.T.copy()
    inputs -= inputs.mean(axis=1, keepdims=True)
    centres = inputs.mean(axis=2)
    inputs -= centres[:, :, None]
    inputs = inputs.reshape(n_members, -1)
    spreads = inputs.std(axis=1)
    spreads[spreads <= _ROUNDING * np.abs(centres).max(axis=1)] = 1
    inputs /= spreads[:, None]
    weights, shrinkage = targets.sum(axis=0), _SHRINKAGE / n_rows

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        slopes, offsets = point[:n_members], point[n_members:, None]
        logs = log_softmax((slopes @ inputs).reshape(n_classes, -1) + offsets, axis=0)
        errors, uneven = np.exp(logs) * weights - targets, slopes - slopes.mean()
        loss = shrinkage * uneven @ uneven - np.sum(targets * logs)
        return loss, np.r_[inputs @ errors.ravel() + 2 * shrinkage * uneven, errors.sum(axis=1)]

    start = np.r_[[_LEAST_SLOPE] * n_members, np.log(targets.sum(axis=1))]
    bounds = [(_LEAST_SLOPE, None)] * n_members + [(None, None)] * n_classes
    best = minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-10)
    slopes = best.x[:n_members] / spreads
    return slopes, best.x[n_members:] - slopes @ centres, float(best.fun)


def as_attribute(thresholds: Floats) -> float | Floats:
    """As `threshold_` shows them: of two classes, only the second's."""
    return float(thresholds[1]) if len(thresholds) == 2 else thresholds


def decided(probabilities: Floats, threshold: float | Floats) -> Indices:
    """Each row's class number, by a `threshold_`."""
    if probabilities.shape[1] == 2:
        return (probabilities[:, 1] > threshold).astype(np.int64)
    return np.asarray((probabilities / threshold).argmax(axis=1))

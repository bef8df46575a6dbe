"""Differences between methods, with intervals that allow for overlapping folds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from manifill._stored import record
from manifill._types import Floats
from manifill.decisions.metrics import METRICS
from manifill.evaluation.methods import CONTROLS

CONFIDENCE = 0.95


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.mean:+.3f} ({self.low:+.3f} to {self.high:+.3f})"


def corrected_interval(values: Floats, test_ratio: float, n_chances: int = 1) -> Interval:
    """The corrected resampled t-interval of Nadeau and Bengio (2003), for a mean over folds.

    Folds share rows, so the mean's variance is (1 / folds + test rows / training rows) times that
    of the values. Bonferroni's rule makes the intervals of `n_chances` methods hold together, so
    that the best of them can be picked afterwards.
    """
    n_folds, mean = len(values), float(np.mean(values))
    if n_folds < 2:
        return Interval(mean, -math.inf, math.inf)
    error = math.sqrt((1 / n_folds + test_ratio) * np.var(values, ddof=1))
    reach = float(stdtrit(n_folds - 1, 1 - (1 - CONFIDENCE) / (2 * n_chances))) * error
    return Interval(mean, mean - reach, mean + reach)


@record("comparison results")
@dataclass
class Results:
    """The scores of the methods that ran in every fold."""

    by_method: dict[str, Floats]  # a row for each fold and a column for each of METRICS
    test_ratio: float
    chance_variance: float = math.inf  # of a fold's ROC AUC

    @property
    def controls(self) -> list[str]:
        return [name for name in self.by_method if name in CONTROLS]

    @property
    def samplers(self) -> list[str]:
        return [name for name in self.by_method if name not in CONTROLS]

    @property
    def n_folds(self) -> int:
        return len(next(iter(self.by_method.values())))

    def values(self, method: str, metric: str) -> Floats:
        return self.by_method[method][:, METRICS.index(metric)]

    def mean(self, method: str, metric: str) -> float:
        return float(self.values(method, metric).mean())

    def best(self, methods: list[str], metric: str) -> str:
        return max(methods, key=lambda method: self.mean(method, metric))

    def references(self, metric: str, smote: str) -> list[str]:
        """What methods are measured against: the best control, and SMOTE unless it failed."""
        return [self.best(self.controls, metric), *({smote} & self.by_method.keys())]

    def difference(self, method: str, reference: str, metric: str) -> Interval:
        gains = self.values(method, metric) - self.values(reference, metric)
        return corrected_interval(gains, self.test_ratio, max(1, len(self.samplers)))

    def beats_chance(self, method: str) -> bool:
        aucs, n_methods = self.values(method, "roc_auc"), len(self.by_method)
        if corrected_interval(aucs, self.test_ratio, n_methods).low > 0.5:
            return True
        # Two or three folds say little about their own variance, but that of chance is known.
        error = math.sqrt((1 / self.n_folds + self.test_ratio) * self.chance_variance)
        return bool(aucs.mean() - 0.5 > ndtri(1 - (1 - CONFIDENCE) / (2 * n_methods)) * error)

"""Differences between methods, with intervals that allow for overlapping folds."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from manifill._stored import record
from manifill._types import Floats
from manifill.decisions.metrics import METRICS, RANKING_METRICS, TITLES
from manifill.evaluation.methods import CONTROLS

CONFIDENCE = 0.95
PRECISION = "average_precision"
_SHARES = 0.0, 1.0


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


@record("comparison results")
@dataclass
class Results:
    """The scores of the methods that ran in every fold."""

    by_method: dict[str, Floats]  # a row for each fold and a column for each metric
    test_ratio: float  # test rows for each training row
    chance_variance: float = math.inf  # of a fold's ROC AUC
    # Each metric's least and greatest value, in the columns' order.
    ranges: dict[str, tuple[float, float]] = field(
        default_factory=lambda: dict.fromkeys(METRICS, _SHARES)
    )
    # With few folds: scores by fold, bootstrap draw and metric, and their degrees of freedom.
    draws: dict[str, Floats] = field(default_factory=dict)
    freedom_of_draws: int = 0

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
        return self.by_method[method][:, list(self.ranges).index(metric)]

    def mean(self, method: str, metric: str) -> float:
        return float(self.values(method, metric).mean())

    def best(self, methods: list[str], metric: str) -> str:
        return max(methods, key=lambda method: self.mean(method, metric))

    def references(self, metric: str, smote: str) -> list[str]:
        """What methods are measured against: the best control, and SMOTE unless it failed."""
        return [self.best(self.controls, metric), *({smote} & self.by_method.keys())]

    def unit(self, metric: str) -> float:
        """What differences are weighed against: 1 for a share, and else the best control's size."""
        if metric in METRICS or self.ranges[metric] == _SHARES:
            return 1.0
        return abs(self.mean(self.best(self.controls, metric), metric)) or 1.0

    def error(self, method: str, reference: str, metric: str) -> tuple[float, int]:
        """The standard error of the mean difference, and its degrees of freedom.

        Folds share rows, so the mean's variance is (1 / folds + test rows / training rows) times
        that of one fold's difference (Nadeau and Bengio, 2003). Up to three folds say little about
        that, so it is taken from the bootstrap of their test rows, unless their own is larger.
        One holdout judges one fitted model, and its test rows are all that varies.
        """
        gains = self.values(method, metric) - self.values(reference, metric)
        n_folds, share = self.n_folds, 1 / self.n_folds + self.test_ratio
        variance = float(np.var(gains, ddof=1)) if n_folds > 1 else math.inf
        if not self.draws:
            return math.sqrt(share * variance), max(1, n_folds - 1)
        drawn = (self.draws[method] - self.draws[reference])[..., list(self.ranges).index(metric)]
        of_rows = float(drawn.var(axis=1, ddof=1).mean())
        variance = share * max(of_rows, variance) if n_folds > 1 else of_rows
        return math.sqrt(variance), self.freedom_of_draws

    def difference(self, method: str, reference: str, metric: str) -> Interval:
        """By Bonferroni's rule all samplers' intervals hold together, so the best may be picked."""
        base, (least, greatest) = self.mean(reference, metric), self.ranges[metric]
        mean = float(np.mean(self.values(method, metric) - self.values(reference, metric)))
        error, freedom = self.error(method, reference, metric)
        reach = float(stdtrit(freedom, _level(max(1, len(self.samplers))))) * error
        return Interval(mean, max(mean - reach, least - base), min(mean + reach, greatest - base))

    def beats_chance(self, method: str) -> bool:
        aucs, level = self.values(method, "roc_auc"), _level(len(self.by_method))
        # Two or three folds say little about their own variance, but that of chance is known.
        reach = ndtri(level) * math.sqrt(self.chance_variance)
        if self.n_folds > 1:
            reach = min(reach, stdtrit(self.n_folds - 1, level) * aucs.std(ddof=1))
            reach *= math.sqrt(1 / self.n_folds + self.test_ratio)
        return bool(aucs.mean() - 0.5 > reach)

    def number(self, value: float, metric: str, sign: str = "") -> str:
        digits = max(3, 1 - math.floor(math.log10(self.unit(metric))))
        return f"{value:{sign}.{digits}f}"

    def words(self, method: str, reference: str, metric: str) -> str:
        """The difference and its interval."""
        interval = self.difference(method, reference, metric)
        return "{} ({} to {})".format(*(self.number(value, metric, "+") for value in interval))


def title(metric: str) -> str:
    return TITLES.get(metric, metric)


def with_other_kind(metric: str) -> list[str]:
    """A ranking is shown beside a metric that depends on the threshold, and the reverse."""
    return [metric, "balanced_accuracy" if metric in RANKING_METRICS else PRECISION]


def _level(n_chances: int) -> float:
    return 1 - (1 - CONFIDENCE) / (2 * n_chances)

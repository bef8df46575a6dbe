"""Every decision that can be reached by moving one class's boundary.

A row's class is the one with the highest score plus offset. With two classes that is a threshold.
Raising one class's offset wins it the rows one by one, so running sums count all outcomes at once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._types import Floats, Indices

# With this many rows in the rarest class, labels and calibrated probabilities count the same.
_ROWS_FOR_HALF_TRUST = 50


@dataclass
class Scored:
    """Rows that a classifier has scored, and was not fitted on."""

    scores: Floats  # a column for each class
    codes: Indices
    weights: Floats
    classes: NDArray[Any]
    rarest: int
    probabilities: Floats | None = None
    X: Any = None  # for a scorer that reads it
    are_calibrated: bool = False

    @property
    def n_rare(self) -> int:
        return int(np.count_nonzero(self.weights[self.codes == self.rarest]))

    def memberships(self, smoothed: bool) -> Floats:
        """By class and row, the weight that the row gives the class.

        The best threshold for a few rare rows sits right below one of them, and misses the next.
        Calibrated probabilities say where the next may fall, so `smoothed` mixes them in.
        """
        shares = (np.arange(len(self.classes))[:, None] == self.codes).astype(np.float64)
        if smoothed and self.are_calibrated and self.probabilities is not None:
            doubt = _ROWS_FOR_HALF_TRUST / (_ROWS_FOR_HALF_TRUST + self.n_rare)
            shares += doubt * (self.probabilities.T - shares)
        return np.asarray(shares * self.weights)


class Sweep:
    """Class `number` takes no row at the first stop, and all at the last. Ties are never split."""

    def __init__(self, scores: Floats, number: int) -> None:
        others = np.where(number == np.arange(scores.shape[1]), -np.inf, scores)
        deficits = others.max(axis=1) - scores[:, number]
        self.number, self._n_classes = number, scores.shape[1]
        self._order = deficits.argsort()
        deficits, self._rivals = deficits[self._order], others.argmax(axis=1)[self._order]
        edges = np.concatenate([[deficits[0] - 1], deficits, [deficits[-1] + 1]])
        self.n_taken = np.flatnonzero(np.r_[True, deficits[1:] > deficits[:-1], True])
        self.moves = (edges[self.n_taken] + edges[self.n_taken + 1]) / 2  # of the class's offset

    def taken(self, weights: Floats) -> Floats:
        """At each stop, the weight of the rows that the moving class holds."""
        return np.append(0.0, weights[self._order].cumsum())[self.n_taken]

    def held(self, weights: Floats) -> Floats:
        """By class and stop, the same for each class. `weights` may have a row for each."""
        classes = np.arange(self._n_classes)[:, None]
        weights = weights[..., self._order]
        before, after = weights * (classes == self._rivals), weights * (classes == self.number)
        changes = np.column_stack([before.sum(axis=1), after - before])
        # Rounding in the running sums can leave a total just below zero.
        return np.asarray(changes.cumsum(axis=1)[:, self.n_taken].clip(0))


@dataclass
class Curves:
    """What each threshold for the rarest class gives, from no alerts to all."""

    recall: Floats
    precision: Floats  # 0 where there are no alerts
    alerts: Floats  # as a share of all rows

    @classmethod
    def of(cls, scored: Scored, sweep: Sweep | None = None) -> "Curves":
        sweep = sweep or Sweep(scored.scores, scored.rarest)
        hits = sweep.taken(scored.weights * (scored.codes == scored.rarest))
        alerts = sweep.taken(scored.weights)
        return cls(hits / hits[-1], hits / np.where(alerts > 0, alerts, 1), alerts / alerts[-1])

"""ProWSyn (Barua, Islam and Murase, 2013).

Level 0 has the class's rows that are among the k nearest to any row of another class. Level 1 is
found in the same way among those left, and so on. A row of level i is a seed in proportion to
exp(-theta * i), and steps towards any other row of its level.
"""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from manifill._checks import check_integer, check_number
from manifill._progress import progress
from manifill._types import Indices
from manifill.samplers.machinery.base import OverSampler, Searching, neighbor_count, parameters
from manifill.samplers.machinery.models import Model, Segments
from manifill.samplers.machinery.population import Distance, Minority
from manifill.samplers.machinery.shares import share_among


@parameters
class ProWSyn(Searching, OverSampler):
    """Peel a class into levels by nearness to the other classes, and interpolate within each.

    Nearer levels get more new rows. A partner is any other row of the seed's level, however far
    away, so new rows spread more widely than SMOTE's.

    Parameters
    ----------
    sampling_strategy, random_state, standardize, metric, snap, one_hot_groups, n_jobs
        As for `SMOTE`.
    n_neighbors : int or neighbours object, default=5
        Each row of another class puts this many of its nearest remaining rows in the next level.
    n_levels : int, default=5
        The most levels. The last takes the rows that are left.
    theta : float, default=1.0
        A row's weight is `exp(-theta * level)`.

    Attributes
    ----------
    sample_indices_, sampling_strategy_
        As for `SMOTE`.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import ProWSyn
    >>> X, y = np.arange(30.0)[:, None], np.repeat([0, 1], [20, 10])
    >>> X_new, y_new = ProWSyn(random_state=0).fit_resample(X, y)
    >>> int((X_new[30:] < 25).sum()), int((X_new[30:] > 25).sum())
    (7, 3)
    """

    n_neighbors: Any = 5
    n_levels: int = 5
    theta: float = 1.0

    _needs_whole_table: ClassVar[bool] = True

    def _check_parameters(self) -> None:
        neighbor_count(self.n_neighbors, "n_neighbors")
        check_integer(self.n_levels, "n_levels")
        check_number(self.theta, "theta")

    @progress("Fitting")
    def _fit_class(self, minority: Minority) -> Model:
        k, distance = self._search(minority, "n_neighbors")
        levels = list(self._levels(minority, k, distance))
        weights = np.exp(-self.theta * np.arange(len(levels))) * [len(level) for level in levels]
        partners, spans = _within_levels(levels, minority, distance)
        shares = share_among(levels, weights, minority)
        return Segments(minority.rows.numbers, partners, spans, None, shares)

    def _levels(self, minority: Minority, k: int, distance: Distance) -> Iterator[Indices]:
        is_other = minority.are_others(np.arange(minority.population.n_rows))
        others = minority.population.rows(is_other.nonzero()[0])
        left = np.arange(len(minority))
        for _ in range(self.n_levels - 1):
            if len(left) <= k:
                break
            is_near = np.zeros(len(left), bool)
            is_near[distance.nearest(minority.rows[left], k, others)[1]] = True
            yield left[is_near]
            left = left[~is_near]
        if len(left):
            yield left


def _within_levels(
    levels: list[Indices], minority: Minority, distance: Distance
) -> tuple[Indices, Indices]:
    """Each level is listed twice, so that all its other rows follow any one of them."""
    rings, spans, first = [], np.empty((len(minority), 2), np.int64), 0
    for level in levels:
        # A row alone in its level has its nearest neighbour instead.
        rest = level if len(level) > 1 else minority.neighbors(1, distance)[level[0]]
        rings += [level, rest]
        spans[level, 0] = first + 1 + np.arange(len(level))
        spans[level, 1] = max(1, len(level) - 1)
        first += 2 * len(level)
    return np.concatenate(rings), spans

"""ProWSyn (Barua, Islam and Murase, 2013)."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from manifill._checks import check_integer, check_number
from manifill._types import Indices
from manifill.samplers.base import parameters
from manifill.samplers.model import Model
from manifill.samplers.neighborhoods import neighbor_count
from manifill.samplers.oversampler import OverSampler
from manifill.samplers.population import Group
from manifill.samplers.segments import Segments
from manifill.samplers.shares import share_among
from manifill.tables.distance import Metric


@parameters
class ProWSyn(OverSampler):
    """Peel a class into levels by nearness to the other classes, and interpolate within each.

    Nearer levels get more new rows. A partner is any other row of the seed's level, however far
    away, so new rows spread more widely than SMOTE's.

    Parameters
    ----------
    sampling_strategy, random_state, standardize, one_hot_groups, n_jobs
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
    standardize: bool = False

    _needs_whole_table: ClassVar[bool] = True

    def _check_parameters(self) -> None:
        neighbor_count(self.n_neighbors, "n_neighbors")
        check_integer(self.n_levels, "n_levels")
        check_number(self.theta, "theta")

    def _fit_class(self, group: Group) -> Model:
        k, finder = neighbor_count(self.n_neighbors, "n_neighbors")
        metric = group.metric(self.standardize, finder)
        levels = list(self._levels(group, k, metric))
        weights = np.exp(-self.theta * np.arange(len(levels))) * [len(level) for level in levels]
        partners, spans = _within_levels(levels, group, metric)
        shares = share_among(levels, weights, group)
        return Segments(group.rows.numbers, partners, spans, None, shares)

    def _levels(self, group: Group, k: int, metric: Metric) -> Iterator[Indices]:
        is_other = group.are_others(np.arange(group.population.n_rows))
        others = group.population.rows(is_other.nonzero()[0])
        left = np.arange(len(group.rows))
        for _ in range(self.n_levels - 1):
            if len(left) <= k:
                break
            is_near = np.zeros(len(left), bool)
            is_near[metric.nearest(group.rows[left], k, others)[1]] = True
            yield left[is_near]
            left = left[~is_near]
        if len(left):
            yield left


def _within_levels(levels: list[Indices], group: Group, metric: Metric) -> tuple[Indices, Indices]:
    """Each level is listed twice, so that all its other rows follow any one of them."""
    rings, spans, first = [], np.empty((len(group.rows), 2), np.int64), 0
    for level in levels:
        # A row alone in its level has its nearest neighbour instead.
        rest = level if len(level) > 1 else group.neighbors(1, metric)[level[0]]
        rings += [level, rest]
        spans[level, 0] = first + 1 + np.arange(len(level))
        spans[level, 1] = max(1, len(level) - 1)
        first += 2 * len(level)
    return np.concatenate(rings), spans

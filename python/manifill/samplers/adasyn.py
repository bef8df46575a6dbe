"""ADASYN (He, Bai, Garcia and Li, 2008).

As SMOTE, but a row is a seed in proportion to its difficulty: the share of its k nearest rows,
among all classes, that are of another class.
"""

from typing import Any

from manifill.samplers.machinery.base import (
    OverSampler,
    Searching,
    neighbor_count,
    neighbors_attribute,
    parameters,
)
from manifill.samplers.machinery.models import Model, Segments
from manifill.samplers.machinery.population import Minority


@parameters
class ADASYN(Searching, OverSampler):
    """SMOTE that grows each row in proportion to the other classes' share of its neighbours.

    Parameters
    ----------
    sampling_strategy, random_state, standardize, metric, snap, one_hot_groups, n_jobs
        As for `SMOTE`.
    n_neighbors : int or neighbours object, default=5
        The neighbours, among all rows, that weigh a seed; and those in its class to step towards.

    Attributes
    ----------
    sample_indices_, sampling_strategy_
        As for `SMOTE`.
    nn_ : neighbours object
        An unfitted equivalent of `n_neighbors`.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import ADASYN
    >>> X = np.random.default_rng(0).normal(size=(205, 3))
    >>> X_new, y_new = ADASYN(random_state=0).fit_resample(X, np.repeat([0, 1], [105, 100]))
    >>> np.bincount(y_new).tolist()
    [105, 105]
    """

    n_neighbors: Any = 5

    nn_ = neighbors_attribute("n_neighbors")

    def _check_parameters(self) -> None:
        neighbor_count(self.n_neighbors, "n_neighbors")

    def _fit_class(self, minority: Minority) -> Model:
        k, distance = self._search(minority, "n_neighbors")
        difficulty = minority.are_others(minority.neighbors_among_all(k, distance)).mean(axis=1)
        if not difficulty.any():
            minority.warn_of_even_seeds("has no row with a neighbour of another class")
            difficulty = None
        elif difficulty.min() == 1:
            minority.warn_of_even_seeds(
                "has only noise: rows whose neighbours are of other classes"
            )
            difficulty = None
        neighbors = minority.neighbors(k, distance, difficulty)
        return Segments.to_neighbors(minority.rows.numbers, neighbors, difficulty)

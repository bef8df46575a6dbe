"""ADASYN (He, Bai, Garcia and Li, 2008)."""

from typing import Any

from manifill.samplers.base import parameters
from manifill.samplers.model import Model
from manifill.samplers.neighborhoods import neighbor_count, neighbors_attribute
from manifill.samplers.oversampler import OverSampler
from manifill.samplers.population import Group
from manifill.samplers.segments import Segments


@parameters
class ADASYN(OverSampler):
    """SMOTE that grows each row in proportion to the other classes' share of its neighbours.

    Parameters
    ----------
    sampling_strategy, random_state, standardize, one_hot_groups, n_jobs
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
    standardize: bool = False

    nn_ = neighbors_attribute("n_neighbors")
    _searches_all_rows = True

    def _check_parameters(self) -> None:
        neighbor_count(self.n_neighbors, "n_neighbors")

    def _fit_class(self, group: Group) -> Model:
        k, finder = neighbor_count(self.n_neighbors, "n_neighbors")
        metric = group.metric(self.standardize, finder)
        difficulty = group.are_others(group.neighbors_among_all(k, metric)).mean(axis=1)
        if not difficulty.any():
            group.warn_of_even_seeds("has no row with a neighbour of another class")
            difficulty = None
        elif difficulty.min() == 1:
            group.warn_of_even_seeds("has only noise: rows whose neighbours are of other classes")
            difficulty = None
        neighbors = group.neighbors(k, metric, difficulty)
        return Segments.to_neighbors(group.rows.numbers, neighbors, difficulty)

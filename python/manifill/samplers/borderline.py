"""Borderline-SMOTE (Han, Wang and Mao, 2005).

As SMOTE, but only rows in danger are seeds: those of whose m nearest rows at least half, though not
all, are of other classes.
"""

from typing import Any

import numpy as np

from manifill._checks import check_choice, stack_rows
from manifill._types import Indices, Mask
from manifill.samplers.machinery.base import neighbor_count, neighbors_attribute, parameters
from manifill.samplers.machinery.models import Model, Segments
from manifill.samplers.machinery.population import Minority
from manifill.samplers.smote import SMOTE


def danger_and_noise(minority: Minority, neighbors: Indices) -> tuple[Mask, Mask]:
    """A row is noise if all its neighbours are of other classes, else in danger if half are."""
    others = minority.are_others(neighbors).mean(axis=1)
    return (others >= 0.5) & (others < 1), others == 1


@parameters
class BorderlineSMOTE(SMOTE):
    """SMOTE from the rows in danger: those with half or more, but not all, foreign neighbours.

    Parameters
    ----------
    sampling_strategy, random_state, k_neighbors, standardize, metric, snap, one_hot_groups, n_jobs
        As for `SMOTE`.
    m_neighbors : int or neighbours object, default=10
        The neighbours, among all rows, that decide whether a row is in danger.
    kind : {"borderline-1", "borderline-2"}, default="borderline-1"
        The first steps towards neighbours in the class. The second steps towards neighbours of
        any class, going at most halfway to those of another.

    Attributes
    ----------
    sample_indices_, sampling_strategy_, nn_k_
        As for `SMOTE`.
    nn_m_ : neighbours object
        An unfitted equivalent of `m_neighbors`.
    in_danger_indices : dict
        The input rows in danger, for each class that has any.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import BorderlineSMOTE
    >>> X, y = np.arange(12.0)[:, None], np.repeat([0, 1], [8, 4])
    >>> sampler = BorderlineSMOTE(m_neighbors=2).fit(X, y)
    >>> sampler.in_danger_indices
    {1: array([8])}
    """

    m_neighbors: Any = 10
    kind: str = "borderline-1"

    nn_m_ = neighbors_attribute("m_neighbors")
    _reported_by_class = ("in_danger_indices",)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        neighbor_count(self.m_neighbors, "m_neighbors")
        check_choice(self.kind, "kind", ("borderline-1", "borderline-2"))

    def _fit_class(self, minority: Minority) -> Model:
        m, distance = self._search(minority, "m_neighbors")
        around = minority.neighbors_among_all(m, distance)
        danger, noise = danger_and_noise(minority, around)
        if not danger.any():
            cause = "only noise, among other classes" if noise.all() else "no borderline rows"
            return self._even_segments(minority, f"has {cause}")
        minority.report("in_danger_indices", minority.positions[danger])
        if self.kind == "borderline-1":
            return self._segments(minority, danger.astype(np.float64))
        k, k_distance = self._search(minority, "k_neighbors")
        if k <= m and k_distance.finder is distance.finder:
            return _towards_any_class(minority, danger, around[danger, :k])
        nearest = minority.neighbors_among_all(k, k_distance, danger.nonzero()[0])
        return _towards_any_class(minority, danger, nearest)


def _towards_any_class(minority: Minority, is_seed: Mask, nearest: Indices) -> Segments:
    """`nearest` has a list of positions in the population for each seed."""
    positions, partners = np.unique(nearest.reshape(-1), return_inverse=True)
    numbers = stack_rows([minority.rows.numbers, minority.population.rows(positions).numbers])
    spans = np.full((len(is_seed), 2), nearest.shape[1])
    spans[:, 0] *= np.maximum(is_seed.cumsum() - 1, 0)
    reach = np.where(minority.are_others(nearest), 0.5, 1.0).reshape(-1)
    return Segments(numbers, partners + len(is_seed), spans, reach, is_seed.astype(np.float64))

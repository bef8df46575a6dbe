"""Borderline-SMOTE (Han, Wang and Mao, 2005)."""

from typing import Any

import numpy as np
from scipy import sparse

from manifill._checks import check_choice, is_sparse
from manifill._types import Indices, Mask
from manifill.samplers.base import parameters
from manifill.samplers.model import Model
from manifill.samplers.neighborhoods import neighbor_count, neighbors_attribute
from manifill.samplers.population import Group
from manifill.samplers.segments import Segments
from manifill.samplers.smote import SMOTE
from manifill.tables import Labels, Table


def danger_and_noise(group: Group, neighbors: Indices) -> tuple[Mask, Mask]:
    """A row is noise if all its neighbours are of other classes, else in danger if half are."""
    others = group.are_others(neighbors).mean(axis=1)
    return (others >= 0.5) & (others < 1), others == 1


@parameters
class BorderlineSMOTE(SMOTE):
    """SMOTE from the rows in danger: those with half or more, but not all, foreign neighbours.

    Parameters
    ----------
    sampling_strategy, random_state, k_neighbors, standardize, one_hot_groups, n_jobs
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
    _searches_all_rows = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        neighbor_count(self.m_neighbors, "m_neighbors")
        check_choice(self.kind, "kind", ("borderline-1", "borderline-2"))

    def _accept(self, table: Table, labels: Labels) -> None:
        super()._accept(table, labels)
        self.in_danger_indices: dict[Any, Indices] = {}

    def _fit_class(self, group: Group) -> Model:
        m, metric = self._search(group, "m_neighbors")
        around = group.neighbors_among_all(m, metric)
        danger, noise = danger_and_noise(group, around)
        if not danger.any():
            cause = "only noise, among other classes" if noise.all() else "no borderline rows"
            return self._even_segments(group, f"has {cause}")
        self.in_danger_indices[group.label] = group.positions[danger]
        if self.kind == "borderline-1":
            return self._segments(group, danger.astype(np.float64))
        k, k_metric = self._search(group, "k_neighbors")
        if k <= m and k_metric.finder is metric.finder:
            return _towards_any_class(group, danger, around[danger, :k])
        nearest = group.neighbors_among_all(k, k_metric, danger.nonzero()[0])
        return _towards_any_class(group, danger, nearest)


def _towards_any_class(group: Group, is_seed: Mask, nearest: Indices) -> Segments:
    """`nearest` has a list of positions in the population for each seed."""
    positions, partners = np.unique(nearest.reshape(-1), return_inverse=True)
    own = group.rows.numbers
    stack = sparse.vstack if is_sparse(own) else np.vstack
    numbers = stack([own, group.population.rows(positions).numbers])
    spans = np.full((len(is_seed), 2), nearest.shape[1])
    spans[:, 0] *= np.maximum(is_seed.cumsum() - 1, 0)
    reach = np.where(group.are_others(nearest), 0.5, 1.0).reshape(-1)
    return Segments(numbers, partners + len(is_seed), spans, reach, is_seed.astype(np.float64))

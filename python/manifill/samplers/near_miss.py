"""NearMiss (Mani and Zhang, 2003): keep rows by their mean distance to the smallest class."""

from typing import Any

import numpy as np

from manifill._checks import check_integer
from manifill._progress import tracked
from manifill._types import Floats, Indices
from manifill._warnings import ClassWarning, warn
from manifill.neighbors.index import Index
from manifill.samplers.machinery.base import (
    Searching,
    neighbor_count,
    neighbors_attribute,
    parameters,
)
from manifill.samplers.machinery.population import Distance, LocalPopulation
from manifill.samplers.machinery.removal import Report, UnderSampler, smallest_class
from manifill.tables import Rows
from manifill.tables.columns import blocks


@parameters
class NearMiss(Searching, UnderSampler):
    """Keep the rows of each larger class that lie near the smallest class.

    Parameters
    ----------
    sampling_strategy
        As for `RandomUnderSampler`.
    version : {1, 2, 3}, default=1
        1 keeps the rows with the least mean distance to their `n_neighbors` nearest rows of the
        smallest class, and 2 to their farthest. 3 lists the `n_neighbors_ver3` rows nearest each
        row of the smallest class, and of those keeps the ones that version 1 ranks last.
    n_neighbors, n_neighbors_ver3 : int or neighbours object, default=3
        See `version`.
    standardize, metric, one_hot_groups, n_jobs
        As for `SMOTE`.

    Attributes
    ----------
    sample_indices_, sampling_strategy_
        As for `RandomUnderSampler`.
    nn_, nn_ver3_ : neighbours object
        Unfitted equivalents of `n_neighbors` and `n_neighbors_ver3`.

    Examples
    --------
    >>> from manifill import NearMiss
    >>> NearMiss().fit_resample([[0], [1], [2], [3], [8], [9]], [0, 0, 0, 0, 1, 1])
    ([[2], [3], [8], [9]], [0, 0, 1, 1])
    """

    version: int = 1
    n_neighbors: Any = 3
    n_neighbors_ver3: Any = 3

    nn_ = neighbors_attribute("n_neighbors", counts_itself=False)
    nn_ver3_ = neighbors_attribute("n_neighbors_ver3", counts_itself=False)

    def _check_parameters(self) -> None:
        if check_integer(self.version, "version") > 3:
            raise ValueError(f"version must be 1, 2 or 3, not {self.version}.")
        for name in ("n_neighbors", "n_neighbors_ver3"):
            neighbor_count(getattr(self, name), name, counts_itself=False)

    def _chosen(
        self, population: LocalPopulation, sizes: dict[int, int], report: Report
    ) -> dict[int, Indices]:
        rare = population.rows(population.members(smallest_class(population.labels)))
        k, distance = self._search(population, "n_neighbors", counts_itself=False)
        index, chosen = distance.index(rare), {}
        for number, size in sizes.items():
            listed = population.members(number)
            if self.version == 3:
                listed = self._nearest_to(rare, population, listed)
                if len(listed) < size:
                    warn(
                        f"Class {population.labels.classes[number]!r} keeps {len(listed):,} rows, "
                        f"not {size:,}: version 3 lists no more. Raise n_neighbors_ver3.",
                        ClassWarning,
                    )
            sums = self._summed_distances(population.rows(listed), index, distance, k)
            chosen[number] = listed[_least(-sums if self.version == 3 else sums, size)]
        return chosen

    def _nearest_to(self, rare: Rows, population: LocalPopulation, members: Indices) -> Indices:
        k, distance = self._search(population, "n_neighbors_ver3", counts_itself=False)
        found = distance.nearest(population.rows(members), min(k, len(members)), rare)[1]
        return members[np.unique(found)]

    def _summed_distances(self, rows: Rows, index: Index, distance: Distance, k: int) -> Floats:
        length = len(index) if self.version == 2 else min(k, len(index))
        parts = blocks(len(rows), length)
        return np.concatenate(
            [
                distance.query(index, rows[block], length)[0][:, -k:].sum(axis=1)
                for block in tracked(parts, "Measuring", len(parts))
            ]
        )


def _least(values: Floats, count: int) -> Indices:
    """Of equal values, the first."""
    if count >= len(values):
        return np.arange(len(values))
    near = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return near[np.argsort(values[near], kind="stable")[:count]]

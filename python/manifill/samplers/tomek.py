"""Tomek's links (1976): two rows of different classes that are each other's nearest neighbour."""

import numpy as np

from manifill._types import Indices, Mask
from manifill.neighbors.index import Index
from manifill.samplers.machinery.base import parameters
from manifill.samplers.machinery.population import LocalPopulation
from manifill.samplers.machinery.removal import Cleaner, Report


@parameters
class TomekLinks(Cleaner):
    """Remove rows of different classes that are each other's nearest neighbour.

    Parameters
    ----------
    sampling_strategy : str or list, default="auto"
        The classes to clean, as for `EditedNearestNeighbours`. "all" removes both ends of a link.
    standardize, metric, one_hot_groups, n_jobs
        As for `SMOTE`.

    Attributes
    ----------
    sample_indices_, sampling_strategy_
        As for `EditedNearestNeighbours`.

    Examples
    --------
    >>> from manifill import TomekLinks
    >>> TomekLinks().fit_resample([[0], [2], [5], [6], [9]], [0, 0, 0, 1, 1])
    ([[0], [2], [6], [9]], [0, 0, 1, 1])
    """

    def _removed(self, population: LocalPopulation, classes: list[int], report: Report) -> Mask:
        index = population.index(population.distance(self.standardize, self.metric))
        codes = population.labels.codes
        return are_linked(index, codes) & np.isin(codes, classes)


def are_linked(index: Index, classes: Indices, among: Indices | None = None) -> Mask:
    """Every link has an end outside the largest class, so the search starts from those rows."""
    rows = np.arange(len(classes)) if among is None else among
    outside = rows[classes[rows] != np.bincount(classes[rows]).argmax()]
    nearest = np.full(len(classes), -1)
    nearest[outside] = index.query_own(1, outside, among=among)[1][:, 0]
    ends = outside[classes[nearest[outside]] != classes[outside]]
    partners = nearest[ends]
    if len(unasked := np.unique(partners[nearest[partners] < 0])):
        nearest[unasked] = index.query_own(1, unasked, among=among)[1][:, 0]
    ends = ends[nearest[partners] == ends]
    is_linked = np.zeros(len(classes), bool)
    is_linked[ends] = is_linked[nearest[ends]] = True
    return is_linked

"""Samplers that remove rows: edited nearest neighbours (Wilson, 1972) and Tomek's links (1976)."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from manifill._checks import check_choice
from manifill._types import Indices, Mask
from manifill._warnings import ClassWarning, warn
from manifill.samplers.machinery.base import (
    Sampler,
    Searching,
    neighbor_count,
    neighbors_attribute,
    parameters,
)
from manifill.samplers.machinery.plan import Plan, classes_to_clean
from manifill.samplers.machinery.population import LocalPopulation, Population


@parameters
class Cleaner(Searching, Sampler):
    """A subclass says which rows are out of place."""

    _sampling_type: ClassVar[str] = "clean-sampling"
    _needs_whole_table: ClassVar[bool] = True

    @abstractmethod
    def _misplaced(self, population: LocalPopulation, suspects: Indices) -> Mask:
        """Whether each of the rows `suspects` should go."""

    def _plan(self, population: Population) -> Plan:
        assert isinstance(population, LocalPopulation)
        labels = population.labels
        numbers = classes_to_clean(self.sampling_strategy, labels)
        suspects = np.isin(labels.codes, numbers).nonzero()[0]
        is_removed = np.zeros(population.n_rows, bool)
        if len(suspects):
            is_removed[suspects] = self._misplaced(population, suspects)
        removed = np.bincount(labels.codes[is_removed], minlength=len(labels.classes)).tolist()
        for number in numbers:
            if removed[number] == labels.counts[number]:
                name, label = type(self).__name__, labels.classes[number]
                warn(f"Class {label!r} lost all its rows to {name}.", ClassWarning)
        return Plan.keeping((~is_removed).nonzero()[0], {at: removed[at] for at in numbers}, labels)


@parameters
class EditedNearestNeighbours(Cleaner):
    """Remove rows whose nearest neighbours are of another class.

    Parameters
    ----------
    sampling_strategy : str or list, default="auto"
        The classes to clean: "auto" (the same as "not minority"), "majority", "not majority",
        "all", or a list of them.
    n_neighbors : int or neighbours object, default=3
        The neighbours that judge a row.
    kind_sel : {"all", "mode"}, default="all"
        Keep a row if all its neighbours are of its class, or if that class is the commonest among
        them. A tie goes to the class that sorts first.
    standardize, metric, one_hot_groups, n_jobs
        As for `SMOTE`.

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows kept, ascending.
    sampling_strategy_ : dict
        The number of rows removed from each class that was cleaned.
    nn_ : neighbours object
        An unfitted equivalent of `n_neighbors`.

    Examples
    --------
    >>> from manifill import EditedNearestNeighbours
    >>> X, y = [[0], [1], [2], [3], [20], [21], [22]], [0, 0, 0, 0, 1, 0, 1]
    >>> EditedNearestNeighbours().fit(X, y).sample_indices_
    array([0, 1, 2, 3, 4, 6])
    """

    n_neighbors: Any = 3
    kind_sel: str = "all"

    nn_ = neighbors_attribute("n_neighbors")

    def _check_parameters(self) -> None:
        neighbor_count(self.n_neighbors, "n_neighbors")
        check_choice(self.kind_sel, "kind_sel", ("all", "mode"))

    def _misplaced(self, population: LocalPopulation, suspects: Indices) -> Mask:
        (k, distance), classes = self._search(population, "n_neighbors"), population.labels.codes
        k = min(k, population.n_rows - 1)
        around = classes[population.index(distance).query_own(k, suspects)[1]]
        verdicts = around if self.kind_sel == "all" else _commonest(around)
        return np.asarray((verdicts != classes[suspects, None]).any(axis=1))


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

    def _misplaced(self, population: LocalPopulation, suspects: Indices) -> Mask:
        index = population.index(population.distance(self.standardize, self.metric))
        nearest, classes = index.query_own(1)[1][:, 0], population.labels.codes
        partners = nearest[suspects]
        is_mutual: Mask = nearest[partners] == suspects
        return np.asarray(is_mutual & (classes[partners] != classes[suspects]))


def _commonest(classes: Indices) -> Indices:
    """Of each row, as a column; the lowest of those that tie."""
    ordered = np.sort(classes, axis=1)
    counts = sum(ordered == column[:, None] for column in ordered.T)
    return np.take_along_axis(ordered, np.argmax(counts, axis=1, keepdims=True), axis=1)

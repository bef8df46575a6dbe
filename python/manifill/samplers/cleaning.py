"""Samplers that remove rows: edited nearest neighbours (Wilson, 1972) and Tomek's links (1976)."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from manifill._checks import check_choice
from manifill._types import Indices, Mask
from manifill.samplers.base import Sampler, parameters
from manifill.samplers.neighborhoods import neighbor_count, neighbors_attribute
from manifill.samplers.population import LocalPopulation, nearest_others
from manifill.samplers.strategy import classes_to_clean
from manifill.tables import Labels, Rows, Table
from manifill.tables.distance import Metric
from manifill.tables.table import blocks


@parameters
class Cleaner(Sampler):
    """A subclass says which rows are out of place."""

    standardize: bool = False

    _sampling_type: ClassVar[str] = "clean-sampling"
    _needs_whole_table: ClassVar[bool] = True

    @abstractmethod
    def _misplaced(self, rows: Rows, classes: Indices, suspects: Indices, metric: Metric) -> Mask:
        """Whether each of the rows `suspects` should go."""

    def fit(self, X: Any, y: Any) -> Self:
        """Find the rows to keep, as `sample_indices_`."""
        self._fit_table(*self._read(X, y))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the rows of X and y that are kept, in their order and their own containers."""
        return self._clean(*self._read(X, y))

    def _clean(self, table: Table, labels: Labels) -> tuple[Any, Any]:
        kept = self._fit_table(table, labels)
        return table.take(kept).data, labels.take(kept).data

    def _fit_table(self, table: Table, labels: Labels) -> Indices:
        numbers = classes_to_clean(self.sampling_strategy, labels)
        suspects = np.isin(labels.codes, numbers).nonzero()[0]
        is_removed = np.zeros(table.n_rows, bool)
        if len(suspects):
            metric = LocalPopulation(table, labels).metric_by(
                self.standardize, None, lambda: table.statistics, table.n_jobs
            )
            rows, metric = _scaled_rows(table, metric), replace(metric, standard=None)
            is_removed[suspects] = self._misplaced(rows, labels.codes, suspects, metric)
        removed = np.bincount(labels.codes[is_removed], minlength=len(labels.classes)).tolist()
        self.sampling_strategy_ = {labels.classes[number]: removed[number] for number in numbers}
        for number in numbers:
            if removed[number] == labels.counts[number]:
                name, label = type(self).__name__, labels.classes[number]
                warnings.warn(f"Class {label!r} lost all its rows to {name}.", stacklevel=2)
        self.sample_indices_ = kept = (~is_removed).nonzero()[0]
        return kept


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
    standardize, one_hot_groups, n_jobs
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

    def _misplaced(self, rows: Rows, classes: Indices, suspects: Indices, metric: Metric) -> Mask:
        k, metric.finder = neighbor_count(self.n_neighbors, "n_neighbors")
        around = classes[nearest_others(rows, min(k, len(rows) - 1), suspects, metric)]
        verdicts = around if self.kind_sel == "all" else _commonest(around)
        return np.asarray((verdicts != classes[suspects, None]).any(axis=1))


@parameters
class TomekLinks(Cleaner):
    """Remove rows of different classes that are each other's nearest neighbour.

    Parameters
    ----------
    sampling_strategy : str or list, default="auto"
        The classes to clean, as for `EditedNearestNeighbours`. "all" removes both ends of a link.
    standardize, one_hot_groups, n_jobs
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

    def _misplaced(self, rows: Rows, classes: Indices, suspects: Indices, metric: Metric) -> Mask:
        nearest = metric.nearest(rows, 1)[1][:, 0]
        partners = nearest[suspects]
        is_mutual: Mask = nearest[partners] == suspects
        return is_mutual & np.not_equal(classes[partners], classes[suspects])


def _scaled_rows(table: Table, metric: Metric) -> Rows:
    """Dense ones are scaled a block at a time, so that a frame is not copied twice."""
    if metric.standard is None or table.columns.sparse:
        rows = table.rows()
        return Rows(metric.scaled(rows.numbers), rows.codes)
    numbers = np.empty((table.n_rows, len(table.columns.numeric)), table.columns.dtype)
    for block in blocks(*numbers.shape):
        numbers[block] = metric.scaled(table.rows(block).numbers)
    return Rows(numbers, table.codes)


def _commonest(classes: Indices) -> Indices:
    """Of each row, as a column; the lowest of those that tie."""
    ordered = np.sort(classes, axis=1)
    counts = sum(ordered == column[:, None] for column in ordered.T)
    return np.take_along_axis(ordered, np.argmax(counts, axis=1, keepdims=True), axis=1)

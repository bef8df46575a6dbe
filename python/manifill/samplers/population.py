"""What a sampler may know when it fits one class."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manifill._types import Floats, Indices, Mask
from manifill._warnings import ClassWarning, warn
from manifill.tables import Columns, Labels, Rows, Statistics, Table
from manifill.tables.distance import Metric, not_self


class Population(ABC):
    """All rows of all classes, wherever they are stored. Rows are known by their positions."""

    columns: Columns
    has_missing: bool
    n_rows: int

    @property
    @abstractmethod
    def statistics(self) -> Statistics:
        """Of the numeric columns, over all classes."""

    @abstractmethod
    def members(self, number: int) -> Indices:
        """The positions of a class's rows, ascending."""

    @abstractmethod
    def rows(self, positions: Indices) -> Rows:
        """A copy of some rows."""

    @abstractmethod
    def belongs(self, number: int, positions: Indices) -> Mask:
        """Whether each position, in an array of any shape, is a row of a class."""

    @abstractmethod
    def nearest(
        self, queries: Rows, k: int, metric: Metric, outside: int | None = None
    ) -> tuple[Floats, Indices]:
        """Distances to, and positions of, the k rows nearest each query.

        With `outside`, rows of that class are passed over. k must not exceed the rows searched.
        """

    def metric(self, standardize: bool, finder: Any, rows: Rows, n_jobs: int | None) -> Metric:
        """The distance to search by. Unless standardised, `rows` set what a category counts."""
        return self.metric_by(
            standardize, finder, lambda: Statistics.of(rows.numbers, n_jobs), n_jobs
        )

    def metric_by(
        self, standardize: bool, finder: Any, of_rows: Callable[[], Statistics], n_jobs: int | None
    ) -> Metric:
        """As `metric`, for rows that are known only by their statistics."""
        standard = self.statistics.rounded() if standardize else None
        metric = Metric(standard, 1.0, self.has_missing, finder, n_jobs)
        if standardize or not self.columns.categorical:
            return metric
        # SMOTE-NC's rule: a differing category counts as the median deviation.
        deviations = of_rows().deviation
        varied = deviations[deviations > 0]
        return replace(metric, mismatch=float(np.median(varied))) if varied.size else metric


class LocalPopulation(Population):
    """A table in this process's memory."""

    def __init__(self, table: Table, labels: Labels) -> None:
        self.table, self.labels = table, labels
        self.columns, self.has_missing, self.n_rows = table.columns, table.has_missing, table.n_rows

    @property
    def statistics(self) -> Statistics:
        return self.table.statistics

    def members(self, number: int) -> Indices:
        return self.labels.members(number)

    def rows(self, positions: Indices) -> Rows:
        return self.table.rows(positions)

    def belongs(self, number: int, positions: Indices) -> Mask:
        return self.labels.belongs(number)[positions]

    def nearest(
        self, queries: Rows, k: int, metric: Metric, outside: int | None = None
    ) -> tuple[Floats, Indices]:
        if outside is None:
            return metric.nearest(self.table.rows(), k, queries)
        others = (~self.labels.belongs(outside)).nonzero()[0]
        distances, found = metric.nearest(self.table.rows(others), k, queries)
        return distances, others[found]


@dataclass
class Group:
    """One class that is being fitted."""

    label: Any
    number: int
    positions: Indices  # of its rows in the population
    rows: Rows
    n_new: int  # rows that the strategy asks for
    key: int  # for any randomness in fitting
    population: Population
    n_jobs: int | None

    def metric(self, standardize: bool, finder: Any = None) -> Metric:
        return self.population.metric(standardize, finder, self.rows, self.n_jobs)

    def neighbors(self, k: int, metric: Metric, weights: Floats | None = None) -> Indices:
        """For each of the class's rows, up to k nearest others of the class.

        Rows of weight 0 are never seeds, so their lists are left as zeros.
        """
        k = min(k, len(self.rows) - 1)
        if weights is None:
            return metric.nearest(self.rows, k)[1]
        seeds, found = weights.nonzero()[0], np.zeros((len(self.rows), k), np.int64)
        found[seeds] = nearest_others(self.rows, k, seeds, metric)
        return found

    def neighbors_among_all(self, k: int, metric: Metric, of: Indices | None = None) -> Indices:
        """For the class's rows, or those numbered `of`, the positions of up to k nearest others."""
        queries = self.rows if of is None else self.rows[of]
        own = self.positions if of is None else self.positions[of]
        found = self.population.nearest(queries, min(k + 1, self.population.n_rows), metric)[1]
        return _without_self(found, own)

    def are_others(self, positions: Indices) -> Mask:
        """Whether each position is a row of another class."""
        return ~self.population.belongs(self.number, positions)

    def warn_of_even_seeds(self, cause: str) -> None:
        self.warn(f"{cause}, so all its rows are seeds equally often.")

    def warn(self, cause: str) -> None:
        warn(f"Class {self.label!r} {cause}", ClassWarning)


def nearest_others(rows: Rows, k: int, of: Indices, metric: Metric) -> Indices:
    """For the rows numbered `of`, the k nearest other rows."""
    if 4 * len(of) > 3 * len(rows):  # a self-search measures each pair only once
        return metric.nearest(rows, k)[1][of]
    return _without_self(metric.nearest(rows, k + 1, rows[of])[1], of)


def _without_self(found: Indices, own: Indices) -> Indices:
    """Drop from each list of neighbours the row that it was made for."""
    if (found[:, 0] == own).all():  # as it is unless rows repeat
        return found[:, 1:].copy()
    return np.reshape(found[not_self(found, own)], (len(found), found.shape[1] - 1))

"""What a sampler may know when it fits: all rows, one class's rows, and how far apart they are."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from manifill import _core
from manifill._checks import is_sparse
from manifill._types import Floats, Indices, Mask
from manifill._warnings import ClassWarning, warn
from manifill.neighbors.index import Found, Index, without_own
from manifill.samplers.machinery.snapping import sampled_positions
from manifill.tables import Columns, Labels, Rows, Statistics, Table
from manifill.tables.columns import blocks
from manifill.tables.statistics import rescaled

DONOR_NEIGHBORS = 5


@dataclass
class Distance:
    """How a sampler measures: in which units, by which metric, and what a category counts."""

    standard: Statistics | None = None  # standardise the numbers by these
    mismatch: float = 1.0  # how far apart two levels of a categorical column are
    metric: str = "euclidean"
    finder: Any = None  # a user's scikit-learn neighbours object, to search in our place
    n_jobs: int | None = None

    def nearest(self, rows: Rows, k: int, queries: Rows | None = None) -> Found:
        """As `knn`, for 1 <= k <= the rows available."""
        index = self.index(rows)
        return index.query_own(k) if queries is None else self.query(index, queries, k)

    def index(self, rows: Rows) -> Index:
        return self.index_of_scaled(Rows(self.scaled(rows.numbers), rows.codes))

    def index_of_scaled(self, rows: Rows) -> Index:
        if self.finder is not None:
            from manifill.samplers.machinery.points import FinderIndex

            return FinderIndex(rows, self)  # type: ignore[return-value]
        settings: dict[str, Any] = {"metric": self.metric, "mismatch": self.mismatch}
        return Index(rows.numbers, rows.codes, n_jobs=self.n_jobs, **settings)

    def query(self, index: Index, queries: Rows, k: int) -> Found:
        return index.query(self.scaled(queries.numbers), k, queries.codes)

    def scaled(self, numbers: Any) -> Any:
        """Dense and sparse rows get the same numbers, because zeros stay zeros.

        Only a column that is never 0 can have an offset that would swamp its digits, and only
        such a column is centred. Angles are measured from the origin, so they centre none.
        """
        if (standard := self.standard) is None:
            return numbers
        is_centred = ((standard.low > 0) | (standard.high < 0)) & (self.metric != "cosine")
        return rescaled(numbers, np.where(is_centred, standard.mean, 0), standard.scale)


class Population(ABC):
    """All rows of all classes, wherever they are stored. Rows are known by their positions."""

    columns: Columns
    labels: Labels
    n_rows: int
    n_jobs: int | None

    @property
    @abstractmethod
    def statistics(self) -> Statistics:
        """Of the numeric columns, over all classes."""

    @abstractmethod
    def gather(self, classes: list[int]) -> list[int]:
        """Bring these classes' rows into this process, and return those that had room."""

    @abstractmethod
    def members(self, number: int) -> Indices:
        """The positions of a gathered class's rows, ascending."""

    @abstractmethod
    def rows(self, positions: Indices) -> Rows:
        """A copy of some rows."""

    @abstractmethod
    def belongs(self, number: int, positions: Indices) -> Mask:
        """Whether each position, in an array of any shape, is a row of a gathered class."""

    @abstractmethod
    def nearest(self, queries: Rows, k: int, distance: Distance) -> Found:
        """Distances to, and positions of, the k rows nearest each query."""

    @abstractmethod
    def select(self, ranks: dict[int, Indices]) -> Any:
        """As a plan's `kept`: the rows of these ranks in their classes, and all other classes."""

    @abstractmethod
    def level_counts(self) -> list[Indices]:
        """As `count_levels`, over all rows, for at least the levels of the gathered classes."""

    def others(self, number: int) -> Rows:
        """A copy of the rows in snapping's sample that are not of a class."""
        positions = sampled_positions(self)
        return self.rows(positions[~self.belongs(number, positions)])

    def distance(
        self, standardize: bool | None, metric: str | None, finder: Any = None, among: Any = None
    ) -> Distance:
        """The `statistics` of `among`, or else of all rows, set what a category counts."""
        standard = self.statistics.rounded() if standardize else None
        distance = Distance(standard, 1.0, metric or "euclidean", finder, self.n_jobs)
        if self.columns.categorical and metric == "cosine":
            # As below, where rows of unit length spread evenly over their columns.
            distance.mismatch = max(1, len(self.columns.numeric)) ** -0.5
        elif self.columns.categorical and not standardize:
            # SMOTE-NC's rule: a differing category counts as the median deviation.
            deviations = (self if among is None else among).statistics.deviation
            if deviations.any():
                distance.mismatch = float(np.median(deviations[deviations > 0]))
        return distance


class LocalPopulation(Population):
    """A table in this process's memory."""

    def __init__(self, table: Table, labels: Labels) -> None:
        self.table, self.labels = table, labels
        self.columns, self.n_rows, self.n_jobs = table.columns, table.n_rows, table.n_jobs
        self._latest_index: tuple[Any, Index] | None = None

    def copy(self) -> Self:
        everything = np.arange(self.n_rows)
        return type(self)(self.table.take(everything), self.labels.keep(everything))

    @property
    def statistics(self) -> Statistics:
        return self.table.statistics

    def gather(self, classes: list[int]) -> list[int]:
        return classes

    def members(self, number: int) -> Indices:
        return self.labels.members(number)

    def rows(self, positions: Indices) -> Rows:
        return self.table.rows(positions)

    def belongs(self, number: int, positions: Indices) -> Mask:
        return self.labels.belongs(number, positions)

    def nearest(self, queries: Rows, k: int, distance: Distance) -> Found:
        return distance.query(self.index(distance), queries, k)

    def select(self, ranks: dict[int, Indices]) -> Indices:
        return positions_at(list(map(self.members, range(len(self.labels.classes)))), ranks)

    def level_counts(self) -> list[Indices]:
        codes, labels = self.table.codes, self.labels
        return count_levels(codes, codes.max(axis=0), labels.codes, len(labels.classes))

    def index(self, distance: Distance) -> Index:
        """Of all rows. Classes that measure alike share it."""
        measure = distance.standard is None, replace(distance, standard=None)
        if self._latest_index is None or self._latest_index[0] != measure:
            self._latest_index = measure, distance.index_of_scaled(self._scaled_rows(distance))
        return self._latest_index[1]

    def allocate(self, kept: Indices | None, n_new: int) -> Any:
        """As `Table.allocate`."""
        self.drop_index()  # Its memory is needed for the output.
        return self.table.allocate(kept, n_new)

    def drop_index(self) -> None:
        self._latest_index = None

    def _scaled_rows(self, distance: Distance) -> Rows:
        """Dense ones are scaled a block at a time, so that a frame is not copied twice."""
        if distance.standard is None or self.columns.sparse:
            rows = self.table.rows()
            return Rows(distance.scaled(rows.numbers), rows.codes)
        numbers = np.empty((self.n_rows, len(self.columns.numeric)), self.columns.dtype)
        for block in blocks(*numbers.shape):
            numbers[block] = distance.scaled(self.table.rows(block).numbers)
        return Rows(numbers, self.table.codes)


def positions_at(members: Sequence[Indices], ranks: dict[int, Indices]) -> Indices:
    """Ascending. A class that `ranks` leaves out gives all its members."""
    chosen = [rows[ranks.get(number, slice(None))] for number, rows in enumerate(members)]
    return np.sort(np.concatenate(chosen))


def count_levels(codes: Any, highest: Any, classes: Any, n_classes: int) -> list[Indices]:
    """For each column: its rows by level, from -1 for a gap to `highest`, and by class."""
    counts = []
    for column, size in zip(codes.T, highest.astype(np.int64) + 2, strict=True):
        cells = (column.astype(np.int64) + 1) * n_classes + classes
        flat = np.bincount(cells, minlength=size * n_classes)
        counts.append(flat[: size * n_classes].reshape(size, n_classes))
    return counts


@dataclass
class Minority:
    """One class that is being fitted, which need not be a small one."""

    label: Any
    number: int
    positions: Indices  # of its rows in the population
    rows: Rows
    n_new: int  # rows that the plan adds
    key: int  # for any randomness in fitting
    population: Population
    reports: dict[str, Any]  # the fit's attributes
    _statistics: Statistics | None = None

    @classmethod
    def of(
        cls, population: Population, number: int, n_new: int, key: int, reports: dict[str, Any]
    ) -> Self:
        label, positions = population.labels.classes[number], population.members(number)
        own_key = _core.derive(_core.derive(key, number), 0)  # a stream's uses start at 1
        rows = population.rows(positions)
        return cls(label, number, positions, rows, n_new, own_key, population, reports)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def n_jobs(self) -> int | None:
        return self.population.n_jobs

    @property
    def statistics(self) -> Statistics:
        if self._statistics is None:
            self._statistics = Statistics.of(self.rows.numbers, self.n_jobs)
        return self._statistics

    def numbers(self, ranks: Indices) -> Any:
        return self.rows.numbers[ranks]

    def evidence(self, ranks: Indices) -> tuple[Rows, Rows]:
        """The rows that snapping learns from: the class's, and a sample of the others."""
        return self.rows, self.population.others(self.number)

    def distance(
        self, standardize: bool | None, metric: str | None = None, finder: Any = None
    ) -> Distance:
        return self.population.distance(standardize, metric, finder, among=self)

    def neighbors(self, k: int, distance: Distance, weights: Floats | None = None) -> Indices:
        """For each of the class's rows, up to k nearest others of the class.

        Rows of weight 0 are never seeds, so their lists are left as zeros.
        """
        k, index = min(k, len(self) - 1), distance.index(self.rows)
        if weights is None:
            return index.query_own(k)[1]
        seeds, found = weights.nonzero()[0], np.zeros((len(self), k), np.int64)
        found[seeds] = index.query_own(k, seeds)[1]
        return found

    def neighbors_among_all(self, k: int, distance: Distance, of: Indices | None = None) -> Indices:
        """For the class's rows, or those numbered `of`, the positions of up to k nearest others."""
        queries, own = (
            (self.rows, self.positions) if of is None else (self.rows[of], self.positions[of])
        )
        found = self.population.nearest(queries, min(k + 1, self.population.n_rows), distance)
        return without_own(found, own)[1]

    def are_others(self, positions: Indices) -> Mask:
        """Whether each position is a row of another class."""
        return ~self.population.belongs(self.number, positions)

    def is_uniform(self) -> bool:
        """Whether all its rows are the same."""
        numbers = self.rows.numbers
        if is_sparse(numbers):
            sizes = np.diff(numbers.indptr)
            if (sizes != sizes[0]).any():
                return False
            parts = [part.reshape(len(self), sizes[0]) for part in (numbers.data, numbers.indices)]
        elif (numbers[0] < numbers[-1]).any() or (numbers[0] > numbers[-1]).any():
            return False  # the usual case, seen from two rows
        else:
            parts = [numbers]
        return all(
            np.array_equal(part, np.broadcast_to(part[0], part.shape), equal_nan=True)
            for part in (*parts, self.rows.codes)
        )

    def report(self, attribute: str, value: Any) -> None:
        """Set this class's entry in one of the sampler's `_reported_by_class`."""
        self.reports.get(attribute, {})[self.label] = value

    def warn_of_even_seeds(self, cause: str) -> None:
        self.warn(f"{cause}, so all its rows are seeds equally often.")

    def warn(self, cause: str) -> None:
        warn(f"Class {self.label!r} {cause}", ClassWarning)

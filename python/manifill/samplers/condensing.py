"""Condensed nearest neighbours (Hart, 1968), and one-sided selection (Kubat and Matwin, 1997).

Both start a store with the smallest class and a few random rows of a larger one, and add those of
its rows that the store's nearest neighbours misclassify. The smallest class never changes. So a row
is classified rightly just if enough stored rows of its own class lie within a fixed radius: the
distance to the row of the smallest class that would decide the vote. That radius is searched for
once, and each row counts down as the store grows. It follows that one pass is enough.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from manifill import _core
from manifill._checks import check_integer, resolve_key
from manifill._progress import progress
from manifill._types import Indices, Mask, Seed
from manifill.neighbors.index import Index
from manifill.samplers.machinery.base import neighbor_count, parameters
from manifill.samplers.machinery.population import LocalPopulation
from manifill.samplers.machinery.removal import Cleaner, Report, smallest_class
from manifill.samplers.tomek import are_linked

_ROWS_TAKEN_SINGLY = 64  # all their pairs are measured


class _Store:
    """For each row of one class, how many more stored rows it needs within its radius."""

    def __init__(self, index: Index, rows: Indices, rare: Indices, k: int, wins_ties: bool) -> None:
        self._index, self._needed = index, (k + 1) // 2 if wins_ties else k // 2 + 1
        self._lacking = np.full(len(index), self._needed)
        self._radii = np.full(len(index), np.inf)
        if (deciding := k - self._needed + 1) <= len(rare):
            self._radii[rows] = index.query_own(deciding, rows, among=rare)[0][:, -1]

    def misclassified(self, rows: Indices, added: Indices) -> Indices:
        """Those of `rows` that still are, now that other rows have been added."""
        if len(rows) and len(added):
            k = min(self._needed, len(added))
            distances = self._index.query_own(k, rows, among=np.sort(added))[0]
            self._lacking[rows] -= (distances < self._radii[rows, None]).sum(axis=1)
        return rows[self._lacking[rows] > 0]

    def add_in_turn(self, rows: Indices, advance: Callable[[int], None]) -> Indices:
        """Add, and return, each row that is misclassified when its turn comes."""
        if len(rows) > _ROWS_TAKEN_SINGLY:
            # What the first few add settles most of the rest, in one search.
            first, rest = np.split(rows, [max(_ROWS_TAKEN_SINGLY, len(rows) // 8)])
            added = self.add_in_turn(first, advance)
            wrong = self.misclassified(rest, added)
            advance(len(rest) - len(wrong))
            return np.concatenate([added, self.add_in_turn(wrong, advance)])
        advance(len(rows))
        if len(rows) < 2:
            return rows
        distances, found = self._index.query_own(len(rows) - 1, rows, among=np.sort(rows))
        is_within, is_added = distances < self._radii[found], np.zeros(len(rows), bool)
        for turn, row in enumerate(rows.tolist()):
            if self._lacking[row] > 0:
                is_added[turn] = True
                self._lacking[found[turn, is_within[turn]]] -= 1
        return rows[is_added]


@parameters
class _Condensing(Cleaner):
    random_state: Seed = None
    n_neighbors: Any = None
    n_seeds_S: int = 1

    @property
    def estimators_(self) -> list[Any]:
        """For each class that was condensed, an unfitted equivalent of its vote."""
        from sklearn.neighbors import KNeighborsClassifier

        check_is_fitted(self)
        k, finder = self._vote()
        voter = KNeighborsClassifier(k) if finder is None else finder
        return [clone(voter) for _ in self.sampling_strategy_]

    def _check_parameters(self) -> None:
        self._vote()
        check_integer(self.n_seeds_S, "n_seeds_S")

    def _vote(self) -> tuple[int, Any]:
        """The number of neighbours, and the user's object that finds them."""
        given = 1 if self.n_neighbors is None else self.n_neighbors
        return neighbor_count(given, "n_neighbors", counts_itself=False)

    def _stored(self, population: LocalPopulation, classes: list[int], in_turn: bool) -> Mask:
        (k, finder), key = self._vote(), resolve_key(self.random_state)
        index = population.index(population.distance(self.standardize, self.metric, finder))
        smallest, is_stored = smallest_class(population.labels), np.ones(population.n_rows, bool)
        for number in set(classes) - {smallest}:
            rows = population.members(number)
            store = _Store(index, rows, population.members(smallest), k, number < smallest)
            order = _core.shuffled_cycles(_core.derive(key, number), len(rows), 0, len(rows), 1)
            seeds, rest = np.split(rows[order], [self.n_seeds_S])
            wrong = store.misclassified(rest, seeds)
            if in_turn:
                with progress("Condensing", len(wrong)) as advance:
                    wrong = store.add_in_turn(wrong, advance)
            is_stored[rest], is_stored[wrong] = False, True
        return is_stored


@parameters
class CondensedNearestNeighbour(_Condensing):
    """Keep only enough rows of each larger class to tell all its rows from the smallest class.

    Rows are taken in random order, and one is kept if its nearest among those kept so far
    misclassify it. The smallest class stays whole.

    Parameters
    ----------
    n_neighbors : int, neighbours object or None, default=None
        The neighbours that classify a row, by equal votes. None means 1.
    n_seeds_S : int, default=1
        The random rows of each class that are kept to begin with.
    sampling_strategy, standardize, metric, one_hot_groups, n_jobs
        As for `EditedNearestNeighbours`.
    random_state
        As for `SMOTE`.

    Attributes
    ----------
    sample_indices_, sampling_strategy_
        As for `EditedNearestNeighbours`.

    Examples
    --------
    >>> from manifill import CondensedNearestNeighbour
    >>> X, y = [[0], [1], [2], [3], [4], [20], [21]], [0, 0, 0, 0, 0, 1, 1]
    >>> CondensedNearestNeighbour().fit_resample(X, y)[1]
    [0, 1, 1]
    """

    def _removed(self, population: LocalPopulation, classes: list[int], report: Report) -> Mask:
        return ~self._stored(population, classes, in_turn=True)


@parameters
class OneSidedSelection(_Condensing):
    """Keep the rows that the smallest class and a few seeds misclassify, then cut Tomek's links.

    Parameters
    ----------
    sampling_strategy, random_state, n_neighbors, n_seeds_S, standardize, metric, \
one_hot_groups, n_jobs
        As for `CondensedNearestNeighbour`.

    Attributes
    ----------
    sample_indices_, sampling_strategy_
        As for `EditedNearestNeighbours`.

    Examples
    --------
    >>> from manifill import OneSidedSelection
    >>> X, y = [[0], [1], [2], [3], [4], [20], [21]], [0, 0, 0, 0, 0, 1, 1]
    >>> OneSidedSelection().fit_resample(X, y)[1]
    [0, 1, 1]
    """

    def _removed(self, population: LocalPopulation, classes: list[int], report: Report) -> Mask:
        is_stored, codes = self._stored(population, classes, in_turn=False), population.labels.codes
        index = population.index(population.distance(self.standardize, self.metric))
        is_linked = are_linked(index, codes, np.flatnonzero(is_stored))
        return ~is_stored | (is_linked & np.isin(codes, classes))

"""Edited nearest neighbours (Wilson, 1972), and the two ways to repeat them (Tomek, 1976)."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from manifill._checks import check_choice, check_flag, check_integer
from manifill._progress import tracked
from manifill._types import Mask
from manifill.samplers.machinery.base import neighbor_count, neighbors_attribute, parameters
from manifill.samplers.machinery.plan import classes_to_clean
from manifill.samplers.machinery.population import LocalPopulation
from manifill.samplers.machinery.removal import Cleaner, Report, commonest, smallest_class
from manifill.samplers.machinery.voters import Voters


@parameters
class _Editing(Cleaner):
    n_neighbors: Any = 3
    kind_sel: str = "all"

    nn_ = neighbors_attribute("n_neighbors")

    def _check_parameters(self) -> None:
        neighbor_count(self.n_neighbors, "n_neighbors")
        check_choice(self.kind_sel, "kind_sel", ("all", "mode"))

    def _edit(
        self, population: LocalPopulation, rounds: Iterable[int | None], keep_order: bool = True
    ) -> tuple[Mask, int]:
        """The rows removed, and the rounds run. Each has so many of the neighbours vote, or all.

        `keep_order` ends the editing once a class has become smaller than the smallest was.
        """
        (k, distance), labels = self._search(population, "n_neighbors"), population.labels
        voters = Voters(population.index(distance), labels.codes, k)
        counts, smallest, n_rounds = np.array(labels.counts), smallest_class(labels), 0
        for n_voters in tracked(rounds, "Editing", None):
            n_rounds += 1
            classes = classes_to_clean(self.sampling_strategy, replace(labels, counts=[*counts]))
            is_cleaned = np.isin(np.arange(len(counts)), classes)
            suspects, votes = voters.votes(is_cleaned.take(labels.codes))
            votes, own = votes[:, :n_voters], labels.codes[suspects]
            verdicts = votes.T if self.kind_sel == "all" else commonest(votes)[None]
            outvoted = suspects[np.logical_or.reduce([verdict != own for verdict in verdicts])]
            voters.remove(outvoted)
            counts -= np.bincount(labels.codes[outvoted], minlength=len(counts))
            is_overtaken = np.delete(counts, smallest).min() < labels.counts[smallest]
            is_settled = n_voters is None and not len(outvoted)
            if is_settled or not counts.all() or (keep_order and is_overtaken):
                break
        return ~voters.is_left, n_rounds


@parameters
class EditedNearestNeighbours(_Editing):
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

    def _removed(self, population: LocalPopulation, classes: list[int], report: Report) -> Mask:
        return self._edit(population, [None])[0]


@parameters
class _RepeatedEditing(_Editing):
    @property
    def enn_(self) -> EditedNearestNeighbours:
        """An unfitted equivalent of a round in which all the neighbours vote."""
        check_is_fitted(self)
        return editor_like(self, self.kind_sel)


def editor_like(cleaner: Cleaner, kind_sel: str) -> EditedNearestNeighbours:
    """With the other parameters of a cleaner that builds on it."""
    shared = EditedNearestNeighbours().get_params(deep=False).keys() - {"kind_sel"}
    settings = {name: getattr(cleaner, name) for name in shared}
    return EditedNearestNeighbours(kind_sel=kind_sel, **settings)


@parameters
class RepeatedEditedNearestNeighbours(_RepeatedEditing):
    """Edit the rows that are left, again and again, until no more are removed.

    It also stops after a round that empties a class, or makes one smaller than the smallest was.

    Parameters
    ----------
    max_iter : int, default=100
        The most rounds.
    sampling_strategy, n_neighbors, kind_sel, standardize, metric, one_hot_groups, n_jobs
        As for `EditedNearestNeighbours`.

    Attributes
    ----------
    n_iter_ : int
        The rounds that were run.
    sample_indices_, sampling_strategy_, nn_
        As for `EditedNearestNeighbours`.

    Examples
    --------
    >>> from manifill import RepeatedEditedNearestNeighbours
    >>> X, y = [[0], [1], [2], [3], [14], [17], [19], [30]], [0, 0, 0, 0, 0, 0, 1, 1]
    >>> RepeatedEditedNearestNeighbours(n_neighbors=1).fit(X, y).sample_indices_
    array([0, 1, 2, 3, 6, 7])
    """

    max_iter: int = 100

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer(self.max_iter, "max_iter")

    def _removed(self, population: LocalPopulation, classes: list[int], report: Report) -> Mask:
        removed, report["n_iter_"] = self._edit(population, repeat(None, self.max_iter))
        return removed


@parameters
class AllKNN(_RepeatedEditing):
    """Edit by 1 neighbour, then edit the rows that are left by 2, and so on up to `n_neighbors`.

    It stops after a round that empties a class, or makes one smaller than the smallest was.

    Parameters
    ----------
    allow_minority : bool, default=False
        Go on even if a class has become smaller than the smallest was.
    sampling_strategy, n_neighbors, kind_sel, standardize, metric, one_hot_groups, n_jobs
        As for `EditedNearestNeighbours`.

    Attributes
    ----------
    sample_indices_, sampling_strategy_, nn_
        As for `EditedNearestNeighbours`.

    Examples
    --------
    >>> from manifill import AllKNN
    >>> X, y = [[0], [1], [2], [3], [14], [17], [19], [30]], [0, 0, 0, 0, 0, 0, 1, 1]
    >>> AllKNN(n_neighbors=2).fit(X, y).sample_indices_
    array([0, 1, 2, 3, 6, 7])
    """

    allow_minority: bool = False

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_flag(self.allow_minority, "allow_minority")

    def _removed(self, population: LocalPopulation, classes: list[int], report: Report) -> Mask:
        k = min(neighbor_count(self.n_neighbors, "n_neighbors")[0], population.n_rows)
        return self._edit(population, range(1, k + 1), not self.allow_minority)[0]

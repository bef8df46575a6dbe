"""The neighbourhood cleaning rule (Laurikkala, 2001)."""

from typing import Any

import numpy as np
from sklearn.base import clone

from manifill._checks import check_number, check_offers
from manifill._types import Indices, Mask
from manifill.samplers.editing import editor_like
from manifill.samplers.machinery.base import neighbor_count, neighbors_attribute, parameters
from manifill.samplers.machinery.population import LocalPopulation
from manifill.samplers.machinery.removal import Cleaner, Report, commonest, smallest_class


@parameters
class NeighbourhoodCleaningRule(Cleaner):
    """Edit the larger classes, and also remove the neighbours that outvote a row of the smallest.

    Parameters
    ----------
    edited_nearest_neighbours : sampler or None, default=None
        What edits. None means `EditedNearestNeighbours(kind_sel="mode")` with these settings.
    n_neighbors : int or neighbours object, default=3
        The neighbours that judge a row. As in imbalanced-learn, a row of the smallest class has
        a vote itself, in place of the farthest.
    threshold_cleaning : float, default=0.5
        A class loses such neighbours only if its size is above this multiple of the smallest's.
    sampling_strategy, standardize, metric, one_hot_groups, n_jobs
        As for `EditedNearestNeighbours`.

    Attributes
    ----------
    classes_to_clean_ : list
        The classes that are above the threshold.
    edited_nearest_neighbours_ : sampler
        The fitted editor.
    sample_indices_, sampling_strategy_, nn_
        As for `EditedNearestNeighbours`.

    Examples
    --------
    >>> from manifill import NeighbourhoodCleaningRule
    >>> X, y = [[0], [1], [2], [3], [4], [5.5], [30], [31]], [0, 0, 0, 0, 0, 1, 1, 1]
    >>> NeighbourhoodCleaningRule().fit(X, y).sample_indices_
    array([0, 1, 5, 6, 7])
    """

    edited_nearest_neighbours: Any = None
    n_neighbors: Any = 3
    threshold_cleaning: float = 0.5

    nn_ = neighbors_attribute("n_neighbors")

    def _check_parameters(self) -> None:
        neighbor_count(self.n_neighbors, "n_neighbors")
        check_number(self.threshold_cleaning, "threshold_cleaning")
        if self.edited_nearest_neighbours is not None:
            check_offers(
                self.edited_nearest_neighbours, "edited_nearest_neighbours", "fit_resample"
            )

    def _removed(self, population: LocalPopulation, classes: list[int], report: Report) -> Mask:
        labels, smallest = population.labels, smallest_class(population.labels)
        editor = report["edited_nearest_neighbours_"] = self._fitted_editor(population)
        is_removed = np.ones(population.n_rows, bool)
        is_removed[editor.sample_indices_] = False
        least = self.threshold_cleaning * labels.counts[smallest]
        large = [number for number in classes if labels.counts[number] > least]
        report["classes_to_clean_"] = [labels.classes[number] for number in large]
        culprits = self._outvoting(population, smallest)
        is_removed[culprits[np.isin(labels.codes[culprits], large)]] = True
        return is_removed

    def _fitted_editor(self, population: LocalPopulation) -> Any:
        if self.edited_nearest_neighbours is None:
            editor = editor_like(self, "mode")
        else:
            editor = clone(self.edited_nearest_neighbours)
        if isinstance(editor, Cleaner):  # it can share the table and its index
            editor._check_parameters()
            editor._fit(population, editor._plan(population)).assign_to(editor)
        else:
            editor.fit_resample(population.table.data, population.labels.data)
        return editor

    def _outvoting(self, population: LocalPopulation, number: int) -> Indices:
        """The neighbours of the class's misclassified rows."""
        k, distance = self._search(
            population, "n_neighbors", not hasattr(self.n_neighbors, "predict")
        )
        members, codes = population.members(number), population.labels.codes
        found = population.index(distance).query_own(min(k, population.n_rows - 1), members)[1]
        votes = codes[np.column_stack([members, found])[:, :k]]
        return np.ravel(found[commonest(votes) != number])

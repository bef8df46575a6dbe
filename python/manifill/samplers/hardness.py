"""Under-sampling by instance hardness (Smith, Martinez and Giraud-Carrier, 2014)."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from manifill import _core
from manifill._checks import check_integer, check_offers, is_sparse, resolve_key
from manifill._estimators import nested_parameters, sklearn_seed
from manifill._progress import tracked
from manifill._types import Floats, Indices, Seed
from manifill.samplers.machinery.base import parameters
from manifill.samplers.machinery.points import all_points
from manifill.samplers.machinery.population import LocalPopulation
from manifill.samplers.machinery.removal import Report, UnderSampler


@parameters
class InstanceHardnessThreshold(UnderSampler):
    """Keep the rows to whose own class a classifier gives the highest held-out probability.

    Rows that tie with the last one kept are kept too. A forest is often certain of many rows, so
    a class may keep far more than was asked for.

    Parameters
    ----------
    estimator : classifier or None, default=None
        It needs `predict_proba`. None means a random forest of 100 trees. It sees X with its
        categories one-hot encoded and its gaps filled.
    cv : int, default=5
        The number of stratified folds.
    random_state : int, RandomState, Generator or None, default=None
        It shuffles the folds, and seeds the estimator.
    sampling_strategy
        As for `RandomUnderSampler`.
    one_hot_groups, n_jobs
        As for `SMOTE`. The threads go to the default forest.

    Attributes
    ----------
    sample_indices_, sampling_strategy_
        As for `RandomUnderSampler`.
    estimator_ : classifier
        The unfitted classifier that each fold copied.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from manifill import InstanceHardnessThreshold
    >>> X, y = [[0], [1], [7], [8], [9], [10], [11], [12]], [0, 0, 0, 0, 0, 0, 1, 1]
    >>> InstanceHardnessThreshold(estimator=LogisticRegression(), cv=2).fit(X, y).sample_indices_
    array([0, 1, 6, 7])
    """

    estimator: Any = None
    random_state: Seed = None
    cv: int = 5

    def _check_parameters(self) -> None:
        check_integer(self.cv, "cv", 2)
        if self.estimator is not None:
            check_offers(self.estimator, "estimator", "predict_proba")

    def _chosen(
        self, population: LocalPopulation, sizes: dict[int, int], report: Report
    ) -> dict[int, Indices]:
        seed = sklearn_seed(resolve_key(self.random_state), self.random_state)
        estimator = report["estimator_"] = self._classifier(seed)
        ease, chosen = self._ease(population, estimator, seed), {}
        for number, size in sizes.items():
            members = population.members(number)
            chosen[number] = members[ease[members] >= np.sort(ease[members])[-size]]
        return chosen

    def _classifier(self, seed: int) -> Any:
        if self.estimator is None:
            from sklearn.ensemble import RandomForestClassifier  # slow to load

            return RandomForestClassifier(random_state=seed, n_jobs=_core.thread_count(self.n_jobs))
        estimator = clone(self.estimator)
        names = nested_parameters(estimator, "random_state")
        return estimator.set_params(**dict.fromkeys(names, seed))

    def _ease(self, population: LocalPopulation, estimator: Any, seed: int) -> Floats:
        """Each row's held-out probability of its own class."""
        points, labels = all_points(population, None, None), population.labels
        codes, y = labels.codes, np.asarray(labels.classes)[labels.codes]
        ease, n_folds = np.zeros(len(y)), min(self.cv, max(labels.counts))
        if n_folds < 2:
            return ease
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            folds = list(StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, codes))
        for train, test in tracked(folds, "Fitting folds", n_folds):
            rows = points[train]
            if self.estimator is None and not is_sparse(rows):
                rows = np.asfortranarray(rows, np.float32)  # trees read a column at a time
            model = clone(estimator).fit(rows, y[train])
            if self.estimator is None:
                model.n_jobs = 1  # threads would sum the trees in any order, which breaks ties
            is_own = y[test, None] == model.classes_
            ease[test] = model.predict_proba(points[test]).sum(axis=1, where=is_own)
        return ease

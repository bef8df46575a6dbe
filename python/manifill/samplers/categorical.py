"""SMOTE-NC and SMOTE-N (Chawla, Bowyer, Hall and Kegelmeyer, 2002, section 6).

Numbers are interpolated as by SMOTE. Each category is the commonest among the seed's neighbours.
"""

import math
from dataclasses import field
from functools import cache
from typing import Any, ClassVar

import numpy as np

from manifill._checks import check_choice, check_memory, is_sparse
from manifill._progress import progress
from manifill._types import Floats
from manifill._warnings import CostWarning, warn
from manifill.samplers.machinery.base import Fitter, neighbor_count, parameters
from manifill.samplers.machinery.fit import Fit
from manifill.samplers.machinery.models import Model, VotedSegments
from manifill.samplers.machinery.plan import Plan
from manifill.samplers.machinery.population import Distance, LocalPopulation, Minority, Population
from manifill.samplers.smote import SMOTE
from manifill.tables import Roles, Rows

_BYTES_PER_CELL = 16  # its code, a working copy, and a donor for a new row


@parameters
class SMOTENC(SMOTE):
    """SMOTE for numbers beside categories, which a seed's neighbours choose by vote.

    Parameters
    ----------
    categorical_features : "auto", a list of names, positions or booleans, or a callable
        The categorical columns. "auto" means those of a categorical, string or bool dtype.
        A callable, such as scikit-learn's `make_column_selector`, takes X and returns a list.
        Columns that hold no numbers are categorical in any case.
    sampling_strategy, random_state, k_neighbors, standardize, metric, snap, one_hot_groups, n_jobs
        As for `SMOTE`.
    categorical_encoder : estimator or None, default=None
        Accepted from code written for imbalanced-learn, and not used: categories are never
        one-hot encoded.

    Attributes
    ----------
    sample_indices_, sampling_strategy_, nn_k_
        As for `SMOTE`.
    categorical_features_, continuous_features_ : ndarray
        The positions of the two kinds of column.
    median_std_ : dict
        By class, the distance between two levels: the median deviation of its numeric columns,
        leaving out constant ones. It is 1 with `standardize`.
    n_features_ : int
        The number of columns.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import SMOTENC
    >>> X = np.column_stack([np.arange(12.0), [10, 20, 30] * 4])
    >>> X_new, y_new = SMOTENC([1], random_state=0).fit_resample(X, [0] * 8 + [1] * 4)
    >>> np.unique(X_new[:, 1]).tolist()
    [10.0, 20.0, 30.0]
    """

    categorical_features: Any = field(kw_only=False)
    categorical_encoder: Any = None

    _reported_by_class = ("median_std_",)

    def _roles(self) -> Roles:
        if isinstance(self.categorical_features, str):
            check_choice(self.categorical_features, "categorical_features", ("auto",))
            return Roles(one_hot_groups=self.one_hot_groups, bools_are_categorical=True)
        return Roles(self.categorical_features, self.one_hot_groups)

    def _plan(self, population: Population) -> Plan:
        columns = population.columns
        if not columns.categorical:
            raise ValueError(
                f"categorical_features={self.categorical_features!r} finds no categorical column "
                "in X. List them, or use SMOTE."
            )
        plan = super()._plan(population)
        plan.attributes |= {
            "categorical_features_": np.sort(np.concatenate(columns.categorical)),
            "continuous_features_": np.array(columns.numeric, np.int64),
            "n_features_": len(columns.names),
        }
        return plan

    def _fit_class(self, minority: Minority) -> Model:
        k, distance = self._search(minority, "k_neighbors")
        minority.report("median_std_", distance.mismatch)
        return VotedSegments.to_neighbors(minority.rows.numbers, minority.neighbors(k, distance))


@parameters
class SMOTEN(SMOTE):
    """SMOTE for categories alone: a seed and its neighbours choose each column's level by vote.

    Two levels are near if the classes have similar shares of their rows (the value difference
    metric).

    Parameters
    ----------
    categorical_encoder : estimator or None, default=None
        Accepted from code written for imbalanced-learn, and not used.
    sampling_strategy, random_state, k_neighbors, one_hot_groups, n_jobs
        As for `SMOTE`.
    standardize, metric
        They have no effect, as the distance between levels is its own.

    Attributes
    ----------
    sample_indices_, sampling_strategy_, nn_k_
        As for `SMOTE`.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import SMOTEN
    >>> X = np.array([[7], [7], [7], [7], [8], [9], [9], [9], [8]])
    >>> X_new, y_new = SMOTEN(random_state=0).fit_resample(X, [0] * 5 + [1] * 4)
    >>> X_new[9:].tolist()
    [[9]]
    """

    categorical_encoder: Any = field(default=None, kw_only=False)

    _needs_whole_table: ClassVar[bool] = True

    def _roles(self) -> Roles:
        return Roles("all", self.one_hot_groups)

    def _read(self, X: Any, y: Any) -> LocalPopulation:
        if is_sparse(X):
            job = "SMOTEN holds a level for every cell of sparse X, zeros included"
            check_memory(math.prod(X.shape) * _BYTES_PER_CELL, f"{job}, which")
            warn(f"{job}, so it needs as much memory as for dense X.", CostWarning)
        return super()._read(X, y)

    def _class_fitter(self, population: Population, fit: Fit) -> Fitter:
        # Levels are counted at first use, as on Dask they get their codes when a class is gathered.
        shares = cache(lambda: _class_shares(population))
        return lambda minority: self._vote_among_nearest(shares(), minority)

    def _vote_among_nearest(self, shares: list[Floats], minority: Minority) -> Model:
        k, finder = neighbor_count(self.k_neighbors, "k_neighbors")
        codes = minority.rows.codes
        profiles = np.hstack([of[at + 1] for of, at in zip(shares, codes.T, strict=True)])
        distance = Distance(finder=finder, n_jobs=minority.n_jobs)
        neighbors = distance.nearest(Rows(profiles, codes[:, :0]), min(k, len(codes) - 1))[1]
        voters = np.column_stack([np.arange(len(codes)), neighbors])
        return VotedSegments.to_neighbors(minority.rows.numbers, voters)


@progress("Fitting")
def _class_shares(population: Population) -> list[Floats]:
    """For each level of each column, the share of its rows that each class has."""
    first = int(len(population.labels.classes) == 2)  # of two, either tells the other
    return [
        counts[:, first:] / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        for counts in population.level_counts()
    ]

"""SMOTE (Chawla, Bowyer, Hall and Kegelmeyer, 2002).

    new = seed + u * (neighbour - seed)

The seed is a row of the class, the neighbour one of its k nearest in the class, and u is uniform
between 0 and 1.
"""

from typing import Any

from manifill._types import Floats
from manifill.samplers.machinery.base import (
    OverSampler,
    Searching,
    neighbor_count,
    neighbors_attribute,
    parameters,
)
from manifill.samplers.machinery.models import Model, Segments
from manifill.samplers.machinery.population import Minority


@parameters
class SMOTE(Searching, OverSampler):
    """Add rows on the lines between a class's rows and their nearest neighbours in it.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        The classes to grow to the size of the largest: "auto" (the same as "not majority"),
        "minority", "not minority" or "all". A float is the share of the largest class to reach.
        A dict, or a function of y that returns one, gives the rows wanted by class.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same rows on any machine and any number of threads.
    k_neighbors : int or neighbours object, default=5
        The neighbours to choose among. A smaller class uses those that it has.
    standardize : bool, default=None
        Search neighbours on columns divided by their deviations. New rows keep the input's units.
        None is False, unless `compare` or a combined sampler sets it.
    metric : {"euclidean", "cosine"}, default=None
        "cosine" searches by the angle between rows, as suits embeddings. None is "euclidean".
    snap : bool, default=True
        Keep new rows to what real ones hold: a column's few values or its decimals, one-hot
        groups, sums and so on. False gives the plain arithmetic, rounded only as the dtypes demand.
    one_hot_groups : list of lists of columns, default=None
        Groups of 0/1 columns that encode one category each; new rows get exactly one 1 in each.
    n_jobs : int, default=None
        Threads. None follows OMP_NUM_THREADS and threadpoolctl.

    Attributes
    ----------
    sample_indices_ : ndarray
        For each row from `fit_resample`, the input row that it is or grew from.
    sampling_strategy_ : dict
        The number of new rows by class.
    nn_k_ : neighbours object
        An unfitted equivalent of `k_neighbors`.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import SMOTE
    >>> X, y = np.arange(20.0).reshape(10, 2), np.array([0] * 7 + [1] * 3)
    >>> X_new, y_new = SMOTE(random_state=0).fit_resample(X, y)
    >>> np.bincount(y_new).tolist()
    [7, 7]
    """

    k_neighbors: Any = 5

    nn_k_ = neighbors_attribute("k_neighbors")

    def _check_parameters(self) -> None:
        neighbor_count(self.k_neighbors, "k_neighbors")

    def _fit_class(self, minority: Minority) -> Model:
        return self._segments(minority)

    def _segments(self, minority: Minority, weights: Floats | None = None) -> Segments:
        neighbors = minority.neighbors(*self._search(minority, "k_neighbors"), weights)
        return Segments.to_neighbors(minority.rows.numbers, neighbors, weights)

    def _even_segments(self, minority: Minority, cause: str) -> Segments:
        """Plain SMOTE, for a variant whose rule favours none of the class's rows."""
        minority.warn_of_even_seeds(cause)
        return self._segments(minority)

"""SMOTE (Chawla, Bowyer, Hall and Kegelmeyer, 2002)."""

from typing import Any

from manifill._types import Floats
from manifill.samplers.base import parameters
from manifill.samplers.model import Model
from manifill.samplers.neighborhoods import neighbor_count, neighbors_attribute
from manifill.samplers.oversampler import OverSampler
from manifill.samplers.population import Group
from manifill.samplers.segments import Segments
from manifill.tables.distance import Metric


@parameters
class SMOTE(OverSampler):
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
    standardize : bool, default=False
        Search neighbours on columns divided by their deviations. New rows keep the input's units.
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
    standardize: bool = False

    nn_k_ = neighbors_attribute("k_neighbors")

    def _check_parameters(self) -> None:
        neighbor_count(self.k_neighbors, "k_neighbors")

    def _fit_class(self, group: Group) -> Model:
        return self._segments(group)

    def _segments(self, group: Group, weights: Floats | None = None) -> Segments:
        neighbors = group.neighbors(*self._search(group, "k_neighbors"), weights)
        return Segments.to_neighbors(group.rows.numbers, neighbors, weights)

    def _search(self, group: Group, parameter: str) -> tuple[int, Metric]:
        k, finder = neighbor_count(getattr(self, parameter), parameter)
        return k, group.metric(self.standardize, finder)

    def _even_segments(self, group: Group, cause: str) -> Segments:
        """Plain SMOTE, for a variant whose rule favours none of the class's rows."""
        group.warn_of_even_seeds(cause)
        return self._segments(group)

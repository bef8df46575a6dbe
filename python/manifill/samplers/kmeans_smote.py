"""K-means SMOTE (Douzas, Bacao and Last, 2018).

All rows are clustered, and SMOTE works within each cluster where the class is common. A cluster's
share of the new rows follows its sparsity: (its rows' mean distance)^exponent / their number.
"""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.cluster import MiniBatchKMeans

from manifill._checks import check_integer, check_number_or
from manifill._estimators import sklearn_seed
from manifill._progress import progress
from manifill._types import Indices
from manifill.samplers.machinery.base import Fitter, parameters
from manifill.samplers.machinery.fit import Fit
from manifill.samplers.machinery.models import Model, Segments
from manifill.samplers.machinery.points import all_points, mean_distance, points_of
from manifill.samplers.machinery.population import Minority, Population
from manifill.samplers.machinery.shares import share_among
from manifill.samplers.smote import SMOTE

_DEFAULT_CLUSTERS = 8


@parameters
class KMeansSMOTE(SMOTE):
    """SMOTE inside the k-means clusters where a class is common, most in the sparsest of them.

    Parameters
    ----------
    sampling_strategy, random_state, standardize, metric, snap, one_hot_groups, n_jobs
        As for `SMOTE`.
    k_neighbors : int or neighbours object, default=2
        The neighbours to choose among. A cluster is used only if it has more of the class's rows.
    kmeans_estimator : int, estimator or None, default=None
        A clusterer, or the number of clusters for `MiniBatchKMeans`. None means 8.
    cluster_balance_threshold : "auto" or float, default="auto"
        The share of a cluster that the class must have. "auto" is half of the class's share of
        all new rows: 0.5 when one class grows.
    density_exponent : "auto" or float, default="auto"
        A cluster's weight is the mean distance between its rows of the class, to this power, over
        their number. "auto" grows with that number, as in imbalanced-learn.

    Attributes
    ----------
    sample_indices_, sampling_strategy_, nn_k_
        As for `SMOTE`.
    kmeans_estimator_ : estimator
        The fitted clusterer.
    cluster_balance_threshold_ : "auto" or float
        The threshold used; minus infinity if there is one cluster.

    Examples
    --------
    >>> import numpy as np
    >>> from manifill import KMeansSMOTE
    >>> X = np.r_[0:20, 10.5, 100:104].reshape(-1, 1)
    >>> y = np.repeat([0, 1], [20, 5])
    >>> X_new, y_new = KMeansSMOTE(kmeans_estimator=2, random_state=0).fit_resample(X, y)
    >>> bool(X_new[25:].min() >= 100)  # none grow from the stray row at 10.5
    True
    """

    k_neighbors: Any = 2
    kmeans_estimator: Any = None
    cluster_balance_threshold: Any = "auto"
    density_exponent: Any = "auto"

    _needs_whole_table: ClassVar[bool] = True

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.kmeans_estimator is not None and not hasattr(self.kmeans_estimator, "fit_predict"):
            check_integer(self.kmeans_estimator, "kmeans_estimator")
        for name in ("cluster_balance_threshold", "density_exponent"):
            check_number_or(getattr(self, name), name, ["auto"], low=-math.inf)

    @progress("Fitting")
    def _class_fitter(self, population: Population, fit: Fit) -> Fitter:
        if hasattr(self.kmeans_estimator, "fit_predict"):
            clusterer = clone(self.kmeans_estimator)
        else:
            n_clusters = min(self.kmeans_estimator or _DEFAULT_CLUSTERS, population.n_rows)
            seed = sklearn_seed(fit.key, self.random_state)
            clusterer = MiniBatchKMeans(n_clusters, random_state=seed)
        points = all_points(population, self.standardize, self.metric)
        cluster_of = np.asarray(clusterer.fit_predict(points))
        is_one = getattr(clusterer, "n_clusters", None) == 1
        threshold = -math.inf if is_one else self.cluster_balance_threshold
        fit.attributes |= {"kmeans_estimator_": clusterer, "cluster_balance_threshold_": threshold}
        n_new = sum(fit.attributes["sampling_strategy_"].values())
        return partial(self._fit_clusters, cluster_of, threshold, n_new)

    def _fit_clusters(
        self, cluster_of: Indices, threshold: Any, n_new: int, minority: Minority
    ) -> Model:
        k, distance = self._search(minority, "k_neighbors")
        if threshold == "auto":
            threshold = (minority.n_new or 1) / (n_new or 1) / 2
        own = cluster_of[minority.positions]
        clusters = [
            np.flatnonzero(own == cluster)
            for cluster, count in zip(*np.unique(own, return_counts=True), strict=True)
            if cluster >= 0 and count > k and count / np.sum(cluster_of == cluster) >= threshold
        ]
        if not clusters:
            return self._even_segments(minority, "has no usable k-means cluster")
        # Rows outside these clusters are never seeds, so their lists are never read.
        neighbors = np.zeros((len(minority), k), np.int64)
        for cluster in clusters:
            neighbors[cluster] = cluster[distance.nearest(minority.rows[cluster], k)[1]]
        sparsities = [0.0]  # A single cluster takes all rows, however sparse it is.
        if len(clusters) > 1:
            statistics = minority.population.statistics
            points = (points_of(minority.rows[rows], distance, statistics) for rows in clusters)
            sparsities = list(map(self._log_sparsity, points))
        shares = share_among(clusters, softmax(sparsities), minority)
        return Segments.to_neighbors(minority.rows.numbers, neighbors, shares)

    def _log_sparsity(self, points: Any) -> float:
        """In logarithms, as the power overflows in large clusters."""
        count, mean = points.shape[0], mean_distance(points, self.n_jobs)
        exponent = self.density_exponent
        if exponent == "auto":
            exponent = 0.16 * math.log(count, 1.6) ** 1.8
        return float(exponent * math.log(max(mean, math.ulp(0))) - math.log(count))

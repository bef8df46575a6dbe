"""Under-sampling by the centres of k-means clusters."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from manifill._checks import check_choice, is_sparse, resolve_key
from manifill._estimators import seeded_where_unset
from manifill._progress import progress
from manifill._types import Indices, Seed
from manifill.samplers.machinery.base import Searching, parameters
from manifill.samplers.machinery.fit import Fit
from manifill.samplers.machinery.kmeans import kmeans, means, nearest
from manifill.samplers.machinery.models import Segments
from manifill.samplers.machinery.plan import Plan
from manifill.samplers.machinery.points import for_sklearn, points_of
from manifill.samplers.machinery.population import LocalPopulation, Minority, Population
from manifill.samplers.machinery.removal import Report, UnderSampler
from manifill.tables import Rows


@parameters
class ClusterCentroids(Searching, UnderSampler):
    """Replace each larger class by the centres of as many clusters as it is to have rows.

    Parameters
    ----------
    estimator : clusterer or None, default=None
        It needs `n_clusters` and `cluster_centers_`, and sees the class with its categories
        one-hot encoded and its gaps filled. None means a built-in k-means.
    voting : {"auto", "soft", "hard"}, default="auto"
        "hard" keeps the row nearest each centre. "soft" makes a row of the centre's numbers, with
        that nearest row's categories and gaps; these follow the rows of the other classes.
        "auto" is "hard" for sparse X, and otherwise "soft".
    sampling_strategy
        As for `RandomUnderSampler`.
    random_state, standardize, metric, snap, one_hot_groups, n_jobs
        As for `SMOTE`.

    Attributes
    ----------
    sample_indices_ : ndarray
        For each output row, the input row that it is or lies nearest.
    sampling_strategy_
        As for `RandomUnderSampler`.
    estimator_ : clusterer or None
        The given estimator's copy, as fitted to the last class.
    voting_ : str
        "soft" or "hard".

    Examples
    --------
    >>> from manifill import ClusterCentroids
    >>> X, y = [[0.5], [1.0], [3.5], [9.0], [20.0]], [0, 0, 0, 0, 1]
    >>> ClusterCentroids().fit_resample(X, y)
    ([[20.0], [3.5]], [1, 0])
    """

    random_state: Seed = None
    estimator: Any = None
    voting: str = "auto"
    snap: bool = True

    def fit(self, X: Any, y: Any) -> Self:
        """Resample for the fitted attributes alone."""
        self.fit_resample(X, y)
        return self

    @progress("Resampling")
    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return X and y in their own containers: the rows kept, then each class's centres."""
        resampled = super().fit_resample(X, y)
        self._fitted: Fit = self._fitted.without_rows()  # nothing more is drawn from the centres
        return resampled

    def _check_parameters(self) -> None:
        check_choice(self.voting, "voting", ("auto", "soft", "hard"))
        given = self.estimator
        if given is not None and "n_clusters" not in getattr(given, "get_params", dict)():
            raise TypeError(f"estimator must have the parameter n_clusters, unlike {given!r}.")

    def _is_soft(self, population: Population) -> bool:
        return self.voting == "soft" or (self.voting == "auto" and not population.columns.sparse)

    def _chosen(
        self, population: LocalPopulation, sizes: dict[int, int], report: Report
    ) -> dict[int, Indices]:
        report.update(estimator_=None, voting_="soft" if self._is_soft(population) else "hard")
        if self._is_soft(population):
            return {}
        key = resolve_key(self.random_state)
        return {
            number: self._centres(Minority.of(population, number, size, key, report)).positions
            for number, size in sizes.items()
        }

    def _plan(self, population: Population) -> Plan:
        plan = super()._plan(population)
        if self._is_soft(population):
            asked, classes = plan.attributes["sampling_strategy_"], population.labels.classes
            plan.added = {at: asked[label] for at, label in enumerate(classes) if asked.get(label)}
            del plan.attributes["sample_indices_"]
        return plan

    def _fit(
        self,
        population: Population,
        plan: Plan,
        classes: list[int] | None = None,
        key: int | None = None,
    ) -> Fit:
        fit = super()._fit(population, plan, [], key)
        for number, size in plan.added.items():
            # As many new rows as seeds use each seed once.
            real = Minority.of(population, number, size, fit.key, fit.attributes)
            centres = self._centres(real)
            model = Segments.copies(centres.rows.numbers)
            fit.add(centres, model, self.snap, real)
        return fit

    def _centres(self, group: Minority) -> Minority:
        """The class as its centres, each at the position of the row nearest it."""
        rows, population, n_jobs = group.rows, group.population, group.n_jobs
        distance = population.distance(self.standardize, self.metric)
        points = points_of(rows, distance, population.statistics)
        if group.n_new == len(group):
            return group
        if self.estimator is None:
            centres = kmeans(points, group.n_new, group.key, n_jobs)
        else:
            centres = self._ask_estimator(points, group)
        closest = nearest(points, centres, n_jobs)[1]
        if points is not rows.numbers and self._is_soft(population):  # back to the table's units
            centres = means(rows.numbers, nearest(centres, points, n_jobs)[1], closest)
            if not is_sparse(centres):
                own = rows.numbers[closest]
                centres = np.where(np.isnan(own) | np.isnan(centres), own, centres)
        rows = Rows(centres, rows.codes[closest])
        return replace(group, positions=group.positions[closest], rows=rows)

    def _ask_estimator(self, points: Any, group: Minority) -> Any:
        estimator = seeded_where_unset(self.estimator, group.key).set_params(n_clusters=group.n_new)
        estimator.fit(for_sklearn(points))
        if not hasattr(estimator, "cluster_centers_"):
            raise TypeError(f"estimator must set cluster_centers_, unlike {self.estimator!r}.")
        group.reports["estimator_"] = estimator
        centres = np.ascontiguousarray(estimator.cluster_centers_, points.dtype)
        return csr_array(centres) if is_sparse(points) else centres

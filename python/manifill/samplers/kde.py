"""Sampling from a Gaussian kernel density estimate."""

import math

import numpy as np

from manifill._types import Floats
from manifill.samplers.base import parameters
from manifill.samplers.manifold import (
    ManifoldSampler,
    Scattered,
    Space,
    check_spread,
    given_or,
    kept_share,
)
from manifill.samplers.model import Model
from manifill.samplers.population import Group


@parameters
class KDESampler(ManifoldSampler):
    """Add Gaussian noise to a class's rows, independently in each column.

    Rows are first drawn toward the class's mean, by as much as keeps each column's variance.

    Parameters
    ----------
    bandwidth : float or "auto", default="auto"
        The noise's deviation, as a multiple of the column's deviation in the class. "auto" is
        Silverman's h, less the same shrinkage: h / sqrt(1 + h²). From 1 on, new rows come from
        one Gaussian around the class's mean.
    bounded : bool, default=True
        Keep values within each column's observed range, without moving the column's mean.
    sampling_strategy, random_state, one_hot_groups, n_jobs
        As for `SMOTE`.

    Examples
    --------
    >>> from manifill import KDESampler
    >>> X, y = np.arange(20.0).reshape(10, 2), np.array([0] * 7 + [1] * 3)
    >>> KDESampler(random_state=0).fit_resample(X, y)[0].shape
    (14, 2)
    """

    bandwidth: float | str = "auto"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_spread(self.bandwidth, "bandwidth")

    def _fit_rows(self, rows: Floats, space: Space, group: Group) -> Model:
        columns = int(np.count_nonzero(space.deviations))
        silverman = (len(rows) * (columns + 2) / 4) ** (-1 / (columns + 4))
        bandwidth = given_or(self.bandwidth, silverman / math.hypot(1, silverman))
        rows *= kept_share(bandwidth)
        return Scattered(space, "draw_by_column", (rows, bandwidth * space.deviations))

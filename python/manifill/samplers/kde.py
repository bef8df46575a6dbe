"""Sampling from a Gaussian kernel density estimate (Silverman, 1986, section 6.4.1).

    new row = mean + sqrt(1 - h²) * (seed - mean) + h * deviations * z

Here h is the bandwidth, the mean and deviations are the class's, and z is standard normal.
"""

import math
from dataclasses import dataclass

import numpy as np

from manifill import _core
from manifill._stored import record
from manifill._types import Floats
from manifill.samplers.machinery.base import parameters
from manifill.samplers.machinery.manifold import (
    ManifoldSampler,
    NativeModel,
    check_spread,
    given_or,
    kept_share,
)
from manifill.samplers.machinery.population import Minority
from manifill.samplers.machinery.units import StandardUnits


def silverman_bandwidth(n_rows: int, n_columns: int) -> float:
    return float((4 / ((n_columns + 2) * n_rows)) ** (1 / (n_columns + 4)))


@record("diagonal gaussians")
@dataclass
class DiagonalGaussians(NativeModel):
    """A new row is `centres[seed] + deviations * z`."""

    centres: Floats
    deviations: Floats

    loop = _core.draw_diagonal_gaussians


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
    sampling_strategy, random_state, snap, one_hot_groups, n_jobs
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

    def _fit_rows(
        self, rows: Floats, units: StandardUnits, minority: Minority
    ) -> DiagonalGaussians:
        columns = int(np.count_nonzero(units.deviations))
        silverman = silverman_bandwidth(len(rows), columns)
        bandwidth = given_or(self.bandwidth, silverman / math.hypot(1, silverman))
        rows *= kept_share(bandwidth)
        return DiagonalGaussians(units, rows, bandwidth * units.deviations)

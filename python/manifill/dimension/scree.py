"""Estimators that read the eigenvalues alone."""

import numpy as np

from manifill._types import Floats, Mask
from manifill.dimension.correlations import ROUNDING
from manifill.dimension.result import Estimate, leading_run


def _at_least(eigenvalues: Floats, bound: Floats | float) -> Mask:
    return eigenvalues >= bound * (1 - ROUNDING)


def above_mean(eigenvalues: Floats) -> Estimate:
    """Kaiser's rule. The mean eigenvalue of a correlation matrix is 1."""
    return Estimate(int(_at_least(eigenvalues, 1).sum()), np.ones_like(eigenvalues))


def _running_scatter(values: Floats) -> Floats:
    """Each prefix's sum of squared deviations from its own mean."""
    shifted = values - values[0]
    scatter = np.cumsum(shifted**2) - np.cumsum(shifted) ** 2 / np.arange(1, len(values) + 1)
    return np.asarray(np.maximum(scatter, 0))


def profile_likelihood(eigenvalues: Floats) -> Estimate:
    """The likeliest split into two Gaussians of one variance (Zhu and Ghodsi, 2006)."""
    size = len(eigenvalues)
    scatter = _running_scatter(eigenvalues)
    scatter[:-1] += _running_scatter(eigenvalues[::-1])[-2::-1]
    freedom = np.append(np.full(size - 1, size - 2), size - 1)
    with np.errstate(divide="ignore"):  # A perfect split is infinitely likely.
        likelihood = -size / 2 * np.log(scatter / freedom) - freedom / 2
    return Estimate(int(likelihood.argmax()) + 1, likelihood)


def optimal_coordinates(eigenvalues: Floats) -> Estimate:
    """Count those above the line through the next one and the last (Raiche et al., 2006)."""
    leading, following = eigenvalues[:-2], eigenvalues[1:-1]
    predicted = following + (following - eigenvalues[-1]) / np.arange(len(following), 0, -1)
    count = leading_run(_at_least(leading, np.maximum(predicted, 1)))
    return Estimate(count, np.pad(predicted, (0, 2), constant_values=np.nan))


def acceleration_factor(eigenvalues: Floats) -> Estimate:
    """Count those before the sharpest bend of the scree (Raiche et al., 2006)."""
    bends = np.diff(eigenvalues, 2)
    count = int(np.where(_at_least(eigenvalues[:-2], 1), bends, -np.inf).argmax()) + 1
    return Estimate(count, np.pad(bends, 1, constant_values=np.nan))

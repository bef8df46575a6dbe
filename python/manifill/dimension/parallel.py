"""Parallel analysis: count the eigenvalues that exceed those of independent normal columns."""

from collections.abc import Iterator

import numpy as np

from manifill._types import Floats
from manifill.dimension.correlations import (
    ROUNDING,
    Correlations,
    eigenvalues_with_diagonal,
    small_gram,
    squared_norms,
)
from manifill.dimension.factors import fit_minres
from manifill.dimension.result import Estimate, leading_run

_MEAN_DRAWS = 100
_QUANTILE_DRAWS = 20
_QUANTILE = 0.95
# On wide data one block already errs by less than the draws scatter; the data itself gets more.
_DRAW_DEPTH, _DATA_DEPTH = 1, 4


def _covariance_roots(data: Correlations, count: int, seed: int) -> Iterator[Floats]:
    """Roots of the covariance matrices of standard normal samples of the data's shape.

    Bartlett's decomposition draws the triangular factor directly, whatever the number of rows.
    """
    rng = np.random.default_rng(seed)
    freedom = data.n_rows - 1
    above_diagonal = np.triu(np.ones(data.root.shape, dtype=bool), 1)
    for _ in range(count):
        root = np.zeros(data.root.shape)
        root[above_diagonal] = rng.standard_normal(np.count_nonzero(above_diagonal))
        np.fill_diagonal(root, np.sqrt(rng.chisquare(freedom - np.arange(len(root)))))
        root /= np.sqrt(freedom)
        yield root


def _correlation_roots(data: Correlations, seed: int) -> Iterator[Floats]:
    for root in _covariance_roots(data, _QUANTILE_DRAWS, seed):
        yield root / np.sqrt(squared_norms(root))


def _count_above(observed: Floats, thresholds: Floats, rank: int) -> int:
    return leading_run((observed - thresholds)[:rank] > ROUNDING * observed[0])


def above_random_mean(data: Correlations, seed: int) -> Estimate:
    """Horn's analysis, against covariance matrices whose diagonal is set to one."""
    roots = _covariance_roots(data, _MEAN_DRAWS, seed)
    means = np.mean([eigenvalues_with_diagonal(root, 1, _DRAW_DEPTH) for root in roots], axis=0)
    return Estimate(_count_above(data.eigenvalues[: len(means)], means, data.rank), means)


def components(data: Correlations, seed: int) -> Estimate:
    draws = [np.linalg.eigvalsh(small_gram(root))[::-1] for root in _correlation_roots(data, seed)]
    thresholds = np.quantile(draws, _QUANTILE, axis=0)
    observed = data.eigenvalues[: len(thresholds)]
    return Estimate(_count_above(observed, thresholds, data.rank), thresholds)


def _one_factor_eigenvalues(data: Correlations, depth: int) -> Floats:
    return eigenvalues_with_diagonal(data.root, fit_minres(data, 1)[:, 0] ** 2, depth)


def factors(data: Correlations, seed: int) -> Estimate:
    """As `components`, but with one factor's communalities on each matrix's diagonal."""
    draws = [
        _one_factor_eigenvalues(Correlations.from_root(root, data.n_rows), _DRAW_DEPTH)
        for root in _correlation_roots(data, seed)
    ]
    thresholds = np.quantile(draws, _QUANTILE, axis=0)
    observed = _one_factor_eigenvalues(data, _DATA_DEPTH)
    count = _count_above(observed, thresholds, data.rank)
    return Estimate(count, thresholds, {"one_factor_eigenvalues": observed})

"""Parallel analysis: count the eigenvalues that exceed those of independent normal columns."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Lock

import numpy as np

from manifill._arrays import squared_norms
from manifill._blas import one_blas_thread
from manifill._progress import progress
from manifill._types import Floats
from manifill.dimension.correlations import (
    ROUNDING,
    Correlations,
    eigenvalues_with_diagonal,
    small_gram,
)
from manifill.dimension.factors import fit_minres
from manifill.dimension.result import Estimate, leading_run

_MEAN_DRAWS = 100
_QUANTILE_DRAWS = 20
_QUANTILE = 0.95
# The `depth` of eigenvalues_with_diagonal. At 1 its error is already below the scatter between
# random draws; the data's own eigenvalues are shown, so they get more.
_DRAW_DEPTH, _DATA_DEPTH = 1, 4
# Threads share out the draws. Smaller draws mostly hold the GIL, and larger ones would fill memory.
_FEWEST_CELLS_FOR_THREADS, _MOST_CELLS_AT_ONCE = 1 << 16, 1 << 25


def _of_noise(
    statistic: Callable[[Floats], Floats], data: Correlations, count: int, seed: int, threads: int
) -> list[Floats]:
    """A statistic of the covariance roots of standard normal samples of the data's shape.

    Bartlett's decomposition draws the triangular factor directly, whatever the number of rows.
    """
    rng, numbers, lock = np.random.default_rng(seed), iter(range(count)), Lock()
    freedom = data.n_rows - 1
    above_diagonal = ~np.tri(len(data.root), data.n_columns, dtype=bool)
    n_normals = np.count_nonzero(above_diagonal)

    def next_root() -> tuple[int, Floats]:
        with lock:  # Each draw takes the same stretch of the stream on any number of threads.
            number, normals = next(numbers), rng.standard_normal(n_normals)
            squares = rng.chisquare(freedom - np.arange(len(data.root)))
        root = np.zeros(data.root.shape)
        root[above_diagonal] = normals
        np.fill_diagonal(root, np.sqrt(squares))
        root /= np.sqrt(freedom)
        return number, root

    def of_next(_: int) -> tuple[int, Floats]:
        number, root = next_root()
        values = statistic(root)
        advance()
        return number, values

    threads = min(threads, count)
    suits_threads = _FEWEST_CELLS_FOR_THREADS <= data.root.size <= _MOST_CELLS_AT_ONCE / threads
    with progress("Simulating noise", count) as advance:
        if threads > 1 and suits_threads:
            with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
                found = dict(pool.map(of_next, range(count)))
        else:
            found = dict(map(of_next, range(count)))
    return [found[number] for number in range(count)]


def _quantiles(
    statistic: Callable[[Floats], Floats], data: Correlations, seed: int, threads: int
) -> Floats:
    """Of a statistic of correlation roots."""

    def of_covariance(root: Floats) -> Floats:
        root /= np.sqrt(squared_norms(root))
        return statistic(root)

    draws = _of_noise(of_covariance, data, _QUANTILE_DRAWS, seed, threads)
    return np.asarray(np.quantile(draws, _QUANTILE, axis=0))


def _count_above(observed: Floats, thresholds: Floats, rank: int) -> int:
    return leading_run((observed - thresholds)[:rank] > ROUNDING * observed[0])


def above_random_mean(data: Correlations, seed: int, threads: int) -> Estimate:
    """Horn's analysis, against covariance matrices whose diagonal is set to one."""
    statistic = partial(eigenvalues_with_diagonal, diagonal=1, depth=_DRAW_DEPTH)
    means = np.mean(_of_noise(statistic, data, _MEAN_DRAWS, seed, threads), axis=0)
    return Estimate(_count_above(data.eigenvalues[: len(means)], means, data.rank), means)


def components(data: Correlations, seed: int, threads: int) -> Estimate:
    def eigenvalues(root: Floats) -> Floats:
        return np.linalg.eigvalsh(small_gram(root))[::-1]

    thresholds = _quantiles(eigenvalues, data, seed, threads)
    observed = data.eigenvalues[: len(thresholds)]
    return Estimate(_count_above(observed, thresholds, data.rank), thresholds)


def factors(data: Correlations, seed: int, threads: int) -> Estimate:
    """As `components`, but with one factor's communalities on each matrix's diagonal."""

    def eigenvalues(root: Floats) -> Floats:
        loadings = fit_minres(Correlations.from_root(root, data.n_rows), 1)
        return eigenvalues_with_diagonal(root, loadings[:, 0] ** 2, _DRAW_DEPTH)

    thresholds = _quantiles(eigenvalues, data, seed, threads)
    observed = eigenvalues_with_diagonal(data.root, fit_minres(data, 1)[:, 0] ** 2, _DATA_DEPTH)
    count = _count_above(observed, thresholds, data.rank)
    return Estimate(count, thresholds, {"one_factor_eigenvalues": observed})

"""Minimum-residual factor analysis, and the varimax rotation.

Minres minimises |R - diag(psi) - L L'|² / 2 over loadings L and uniquenesses psi in [0.005, 1].
Either has a closed form given the other, so the search can run over either. Over psi it follows
R's psych package, also where the model is not identified, but each step is an eigendecomposition.
Over L a step is two thin products, which is far cheaper with many columns.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from manifill._arrays import descending_eigh, squared_norms
from manifill._blas import one_blas_thread
from manifill._types import Floats
from manifill.dimension.correlations import Correlations

_UNIQUENESS_RANGE = (0.005, 1.0)
_MOST_COLUMNS_FOR_EIGENDECOMPOSITIONS = 64
_PSEUDO_INVERSE_CUTOFF = 1.5e-8


def fit_minres(data: Correlations, n_factors: int) -> Floats:
    """Return the loadings, columns by factors, as principal axes with the largest first."""
    if data.n_columns <= _MOST_COLUMNS_FOR_EIGENDECOMPOSITIONS:
        return _search_uniquenesses(data, n_factors)
    return _search_loadings(data.root, data.root[:n_factors])


def _minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    bounds: Any = None,
    **options: float,
) -> Floats:
    from scipy.optimize import minimize

    # NumPy's and scipy's thread pools would spin against each other, at a sixth of the speed.
    with one_blas_thread():
        found = minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
    return np.asarray(found.x)


def principal_loadings(matrix: Floats, n_factors: int) -> Floats:
    values, vectors = descending_eigh(matrix)
    return np.asarray(vectors[:, :n_factors] * np.sqrt(np.maximum(values[:n_factors], 0)))


def _search_uniquenesses(data: Correlations, n_factors: int) -> Floats:
    matrix = data.root.T @ data.root

    # In percent the first step is short, which keeps the search in the basin where it starts.
    def objective(percents: Floats) -> tuple[float, Floats]:
        reduced = matrix - np.diag(percents / 100)
        loadings = principal_loadings(reduced, n_factors)
        residual = reduced - loadings @ loadings.T
        return float(np.vdot(residual, residual)) / 2, -residual.diagonal() / 100

    # The start is one less each column's squared multiple correlation with the others.
    usable = np.flatnonzero(data.eigenvalues > _PSEUDO_INVERSE_CUTOFF * data.eigenvalues[0])
    precisions = squared_norms(data.root[usable] / data.eigenvalues[usable, None])
    start = np.clip(1 / precisions, *_UNIQUENESS_RANGE)
    bounds = np.tile(_UNIQUENESS_RANGE, (data.n_columns, 1))
    best = _minimise(objective, 100 * start, 100 * bounds, maxiter=100, maxcor=5, gtol=1e-9)
    return principal_loadings(matrix - np.diag(best / 100), n_factors)


def _search_loadings(root: Floats, components: Floats) -> Floats:
    """Start from the leading principal components' loadings, a row for each."""
    n_factors = len(components)
    # In these units the objective curves about equally for strong and weak factors.
    units = 1 / np.sqrt(np.maximum(squared_norms(components.T)[:, None], 0.1))

    def objective(scaled: Floats) -> tuple[float, Floats]:
        loadings = scaled.reshape(n_factors, -1) * units
        overlap, projections = loadings @ loadings.T, loadings @ root.T
        unexplained = 1 - squared_norms(loadings)
        uniquenesses = np.maximum(unexplained, _UNIQUENESS_RANGE[0])
        value = np.vdot(overlap, overlap) / 2 - np.vdot(projections, projections)  # less |R|² / 2
        value += uniquenesses @ (uniquenesses / 2 - unexplained)
        gradient = overlap @ loadings + uniquenesses * loadings - projections @ root
        return float(value), (2 * units * gradient).ravel()

    start = (components / units).ravel()
    best = _minimise(objective, start, maxiter=300, maxcor=5, ftol=1e-14, gtol=1e-6)
    loadings = best.reshape(n_factors, -1) * units
    return np.asarray(loadings.T @ descending_eigh(loadings @ loadings.T)[1])


def varimax(loadings: Floats) -> Floats:
    """Rotate towards one large loading a row, with Kaiser's normalisation."""
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    normalised = loadings / np.where(lengths > 0, lengths, 1)
    rotation, criterion = np.eye(loadings.shape[1]), 0.0
    for _ in range(1000):
        rotated = normalised @ rotation
        squares = rotated**2
        left, values, right = np.linalg.svd(normalised.T @ (rotated * (squares - squares.mean(0))))
        rotation, previous, criterion = left @ right, criterion, values.sum()
        if criterion <= previous * (1 + 1e-5):
            break
    return np.asarray(loadings @ rotation)

"""Estimators that try 1, 2, ... factors and keep the number that fits best."""

from collections.abc import Callable, Sequence

import numpy as np

from manifill._arrays import squared_norms
from manifill._progress import tracked
from manifill._types import Floats
from manifill.dimension.correlations import ROUNDING, Correlations, small_gram
from manifill.dimension.factors import varimax
from manifill.dimension.result import Estimate

_SINGULAR_BELOW, _REPAIRED_EIGENVALUE = 1e-12, 1e-10
_SAFE_UNIQUENESS = 1e-6  # Dividing by less would lose too many digits.


def _sum_of_squares(matrix: Floats) -> float:
    return float(np.vdot(matrix, matrix))


def _average_partial(data: Correlations, n_components: int) -> float:
    rest = data.root[n_components : data.rank]
    variances = squared_norms(rest)
    if variances.min() < ROUNDING**2:
        return np.nan
    size = data.n_columns
    return (_sum_of_squares(small_gram(rest / np.sqrt(variances))) - size) / (size * (size - 1))


def minimum_average_partial(data: Correlations, most: int) -> Estimate:
    """Velicer's (1976) mean squared correlation left after removing leading components."""
    counts = range(1, most + 1)
    curve = np.array([_average_partial(data, at) for at in tracked(counts, "Partialling", most)])
    if np.isnan(curve[0]):
        note = "The first component explains a column in full, so map has nothing to compare."
        return Estimate(1, curve, notes=(note,))
    return Estimate(int(np.nanargmin(curve)) + 1, curve)


def _simple_fit(data: Correlations, loadings: Floats, complexity: int) -> float:
    """The share of R that is explained when each column keeps its largest loadings alone."""
    if loadings.shape[1] < complexity:
        return 0.0
    simple = loadings.copy()
    np.put_along_axis(simple, np.argsort(np.abs(loadings))[:, :-complexity], 0, axis=1)
    explained = 2 * _sum_of_squares(data.root @ simple) - _sum_of_squares(simple.T @ simple)
    return explained / _sum_of_squares(data.eigenvalues)


def very_simple_structure(data: Correlations, fits: Sequence[Floats]) -> Estimate:
    """Revelle and Rocklin's (1979) criterion, of complexity one."""
    rotated = [varimax(loadings) for loadings in fits]
    first, second = (np.array([_simple_fit(data, fit, kept) for fit in rotated]) for kept in (1, 2))
    return Estimate(int(first.argmax()) + 1, first, {"complexity_2": second})


def _repaired(eigenvalues: Floats) -> Floats:
    return np.where(eigenvalues < _SINGULAR_BELOW, _REPAIRED_EIGENVALUE, eigenvalues)


def _trace_and_log_determinant(data: Correlations, loadings: Floats) -> tuple[float, float]:
    """tr(inv(M) R) and ln det M, for the model's correlation matrix M."""
    uniquenesses = 1 - squared_norms(loadings.T)
    if uniquenesses.min() > _SAFE_UNIQUENESS:  # Woodbury's identity
        weighted = loadings / uniquenesses[:, None]
        core = np.eye(loadings.shape[1]) + loadings.T @ weighted
        projections = data.root @ weighted
        trace = (1 / uniquenesses).sum() - np.linalg.solve(
            core, projections.T @ projections
        ).trace()
        return trace, np.log(uniquenesses).sum() + np.linalg.slogdet(core)[1]
    values, vectors = np.linalg.eigh(loadings @ loadings.T + np.diag(uniquenesses))
    values = _repaired(values)
    diagonal = vectors**2 @ values  # The repaired matrix is rescaled to make this one.
    trace = squared_norms(data.root * np.sqrt(diagonal) @ vectors) @ (1 / values)
    return trace, np.log(values).sum() - np.log(diagonal).sum()


def _chi_square(data: Correlations, loadings: Floats) -> float:
    size, n_factors = loadings.shape
    effective_rows = data.n_rows - 1 - (2 * size + 5) / 6 - 2 * n_factors / 3
    if effective_rows <= 0:
        return 0.0
    trace, log_determinant = _trace_and_log_determinant(data, loadings)
    discrepancy = trace + log_determinant - np.log(_repaired(data.eigenvalues)).sum() - size
    return max(0.0, float(discrepancy * effective_rows))


def information_criterion(
    data: Correlations, fits: Sequence[Floats], size_for_penalty: Callable[[int], float]
) -> Estimate:
    """Each model's chi-square, less a reward for every degree of freedom that it leaves."""
    size, counts = data.n_columns, np.arange(1, len(fits) + 1)
    freedom = size * (size - 1) // 2 - size * counts + counts * (counts - 1) // 2
    chi_square = np.array([_chi_square(data, loadings) for loadings in fits])
    reward = freedom * np.log(size_for_penalty(data.n_rows))
    curve = np.where(freedom > 0, chi_square - reward, np.nan)
    singular = "The correlation matrix is singular and was repaired; do not rely on this count."
    return Estimate(
        int(np.nanargmin(curve)) + 1,
        curve,
        {"chi_square": chi_square, "degrees_of_freedom": freedom},
        (singular,) if data.rank < size else (),
    )

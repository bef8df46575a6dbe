"""Kernel matrices of dense rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from manifill import _core
from manifill._blas import one_blas_thread
from manifill._checks import as_float_matrix, check_finite, check_jobs, check_memory, check_number
from manifill._stored import record
from manifill._types import Floats

# In standard deviations. Whitened coordinates up to this are rounded by about 1e-11.
_LARGEST_ACCURATE = 3e4
_LINEAR = _core.Kernel(_core.Shape.linear)


def rbf_kernel(
    X: Any, Y: Any = None, gamma: float | None = None, n_jobs: int | None = None
) -> Floats:
    """Return `exp(-gamma |x - y|²)` for each row x of X and y of Y.

    Entries are within 1e-10 of the direct formula (1e-5 in float32), however far from the origin
    the rows lie.

    Parameters
    ----------
    X : array-like of shape (n, columns)
    Y : array-like of shape (m, columns), optional
        By default X, and then the result is exactly symmetric with ones on its diagonal.
    gamma : float, optional
        By default 1 / columns.
    n_jobs : int, optional
        The number of threads. By default OpenMP's limit.

    Returns
    -------
    ndarray of shape (n, m)
        float32 if the inputs are, else float64.

    Examples
    --------
    >>> rbf_kernel([[0, 0], [1, 1]], gamma=0.5).round(3)
    array([[1.   , 0.368],
           [0.368, 1.   ]])
    """
    X, Y, n_jobs = _check_operands(X, Y, n_jobs)
    gamma = 1 / X.shape[1] if gamma is None else check_number(gamma, "gamma")
    return _rbf(X, Y, gamma, X.dtype, n_jobs)


def linear_kernel(X: Any, Y: Any = None, n_jobs: int | None = None) -> Floats:
    """Return the dot product of each row of X with each row of Y.

    Parameters
    ----------
    X : array-like of shape (n, columns)
    Y : array-like of shape (m, columns), optional
        By default X.
    n_jobs : int, optional
        The number of threads. By default OpenMP's limit.

    Returns
    -------
    ndarray of shape (n, m)
        float32 if the inputs are, else float64.

    Examples
    --------
    >>> linear_kernel([[1, 2], [3, 4]], [[1, 1]])
    array([[3.],
           [7.]])
    """
    X, Y, n_jobs = _check_operands(X, Y, n_jobs)
    return kernel_matrix(X, Y, _LINEAR, X.dtype, n_jobs)


def gaussian_kernel(
    X: Any, Y: Any = None, covariance: Any = None, n_jobs: int | None = None
) -> Floats:
    """Return exp(-(x - y)' inv(covariance) (x - y) / 2) for each row x of X and y of Y.

    Parameters
    ----------
    X : array-like of shape (n, columns)
    Y : array-like of shape (m, columns), optional
        By default X.
    covariance : array-like of shape (columns, columns), optional
        Symmetric and positive definite. By default X's sample covariance, in which case
        directions along which X does not vary are ignored.
    n_jobs : int, optional
        The number of threads. By default OpenMP's limit.

    Returns
    -------
    ndarray of shape (n, m)
        float32 if the inputs are, else float64.

    Examples
    --------
    >>> gaussian_kernel([[0, 0]], [[1, 0], [0, 1]], covariance=[[1, 0], [0, 4]]).round(3)
    array([[0.607, 0.882]])
    """
    X, Y, n_jobs = _check_operands(X, Y, n_jobs)
    whiten = Whitener.of(X, covariance)
    left, right = whiten(X, n_jobs), None if Y is None else whiten(Y, n_jobs)
    values = _rbf(left, right, 0.5, X.dtype, n_jobs)
    # Whitening's rounding error grows with the distance from its origin. So the values of rows
    # far from it are computed again, from an origin among those rows.
    far = _max_norms(left) > _LARGEST_ACCURATE
    Y, right = (X, left) if Y is None else (Y, right)
    while far.any():
        centre = far.argmax()
        rows = far & (_max_norms(left - left[centre]) <= _LARGEST_ACCURATE)
        columns = _max_norms(right - left[centre]) <= 2 * _LARGEST_ACCURATE
        if columns.any():
            nearby = replace(whiten, origin=X[centre].astype(np.float64))
            values[np.ix_(rows, columns)] = _rbf(
                nearby(X[rows], n_jobs), nearby(Y[columns], n_jobs), 0.5, X.dtype, n_jobs
            )
        far &= ~rows
    return values


@record("whitener")
@dataclass
class Whitener:
    """The map after which Euclidean distances are Mahalanobis distances."""

    origin: Floats
    axes: Floats  # a row for each new coordinate

    @classmethod
    def of(cls, X: Floats, covariance: Any) -> "Whitener":
        origin = X[0].astype(np.float64)
        # BLAS's threads would go on spinning on the cores that the kernel is about to use.
        with one_blas_thread():
            if covariance is None:
                matrix = _whiten_rows(X - origin, np.finfo(X.dtype).eps)
            else:
                matrix = _whiten_covariance(covariance, X.shape[1])
        return cls(origin, np.ascontiguousarray(matrix.T))

    def __call__(self, X: Floats, n_jobs: int | None) -> Floats:
        whitened = kernel_matrix(X - self.origin, self.axes, _LINEAR, np.float64, n_jobs)
        check_finite(whitened, "The input, divided by its deviations,", n_jobs=n_jobs)
        return whitened


def kernel_matrix(
    X: Floats, Y: Floats | None, kernel: _core.Kernel, dtype: DTypeLike, n_jobs: int | None
) -> Floats:
    """Return any kernel's matrix, for inputs that have been checked."""
    shape = len(X), len(X if Y is None else Y)
    n_bytes = shape[0] * shape[1] * np.dtype(dtype).itemsize
    check_memory(n_bytes, f"A kernel matrix of {shape[0]:,} by {shape[1]:,} rows")
    values = np.empty(shape, dtype)
    _core.kernel_matrix(X, Y, kernel, values, n_jobs)
    return values


def _rbf(X: Floats, Y: Floats | None, gamma: float, dtype: DTypeLike, n_jobs: int | None) -> Floats:
    values = kernel_matrix(X, Y, _core.Kernel(_core.Shape.rbf, gamma), dtype, n_jobs)
    if Y is None:
        np.fill_diagonal(values, 1)
    return values


def _max_norms(rows: Floats) -> Floats:
    return np.asarray(np.abs(rows).max(axis=1))


def _check_operands(X: Any, Y: Any, n_jobs: Any) -> tuple[Floats, Floats | None, int | None]:
    n_jobs = check_jobs(n_jobs)
    left = as_float_matrix(X, "X", n_jobs=n_jobs)
    if Y is None or Y is X:
        return left, None, n_jobs
    right = as_float_matrix(Y, "Y", n_jobs=n_jobs)
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"X has {left.shape[1]} columns, but Y has {right.shape[1]}.")
    dtype = np.result_type(left, right)
    return left.astype(dtype, copy=False), right.astype(dtype, copy=False), n_jobs


def _whiten_rows(rows: Floats, resolution: float) -> Floats:
    """Factorise the rows themselves: their covariance would square the condition number."""
    if len(rows) < 2:
        raise ValueError("X has 1 sample, too few to estimate a covariance; pass covariance.")
    rows = rows - rows.mean(axis=0)
    spread = np.abs(rows).max(axis=0)
    spread[spread == 0] = np.inf
    _, sizes, directions = np.linalg.svd(np.linalg.qr(rows / spread, "r"), full_matrices=False)
    real = sizes > sizes[0] * resolution * max(10, rows.shape[1])
    factors = np.divide(np.sqrt(len(rows) - 1), sizes, out=np.zeros_like(sizes), where=real)
    whitening: Floats = directions.T * factors / spread[:, None]
    return whitening


def _whiten_covariance(covariance: Any, n_columns: int) -> Floats:
    if np.shape(covariance) != (n_columns, n_columns):
        raise ValueError(
            f"covariance must have shape {n_columns, n_columns}, not {np.shape(covariance)}."
        )
    matrix = as_float_matrix(covariance, "covariance", np.float64)
    deviations = np.sqrt(np.abs(matrix.diagonal()))
    if (np.abs(matrix - matrix.T) > 1e-5 * np.outer(deviations, deviations)).any():
        raise ValueError("covariance must be symmetric.")
    try:
        return np.linalg.inv(np.linalg.cholesky(matrix, upper=True))
    except np.linalg.LinAlgError:
        raise ValueError("covariance must be positive definite.") from None

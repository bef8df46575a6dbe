"""Kernel matrices of dense rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from manifill import _core
from manifill._blas import one_blas_thread
from manifill._checks import (
    as_float_matrix,
    as_unchecked_floats,
    check_finite,
    check_jobs,
    check_memory,
    check_number,
    column_names,
)
from manifill._types import Floats

# In standard deviations. Whitened coordinates up to this are rounded by about 1e-11.
_TRUSTED_REACH = 3e4
# BLAS does not pack such thin operands, which repays NumPy's longer way to it on larger jobs.
_MOST_ROWS_FOR_BLAS, _MOST_COLUMNS_FOR_BLAS, _LEAST_WORK_FOR_BLAS = 4, 7, 1 << 17
_LINEAR = _core.Kernel(_core.Shape.linear)


def rbf_kernel(
    X: Any, Y: Any = None, gamma: float | None = None, n_jobs: int | None = None
) -> Floats:
    """Return exp(-gamma |x - y|²) for each row x of X and y of Y.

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
    n_jobs = check_jobs(n_jobs)
    left, right = _as_operands(X, Y, n_jobs)
    other = left if right is None else right
    is_thin = (
        min(len(left), len(other)) <= _MOST_ROWS_FOR_BLAS or left.shape[1] <= _MOST_COLUMNS_FOR_BLAS
    )
    values = _new_matrix(left, right, left.dtype)
    if n_jobs is None and is_thin and left.size * len(other) > _LEAST_WORK_FOR_BLAS:
        with np.errstate(invalid="ignore"):
            np.matmul(left, other.T, out=values)
        if not _vouches_for_its_factors(values, min(left, other, key=len)):
            # Several threads would go on spinning on the cores that BLAS's next call needs.
            _check_values((X, Y), (left, right), 1)
    elif not _core.kernel_matrix(left, right, _LINEAR, values, n_jobs):
        _check_values((X, Y), (left, right), n_jobs)
    return values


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
    whiten = Whitening.of(X, covariance)
    left, right = whiten(X, n_jobs), None if Y is None else whiten(Y, n_jobs)
    values = _rbf(left, right, 0.5, X.dtype, n_jobs)
    # Whitening rounds in proportion to the distance from its origin, so far rows get nearer ones.
    far = _reach(left) > _TRUSTED_REACH
    Y, right = (X, left) if Y is None else (Y, right)
    while far.any():
        centre = far.argmax()
        rows = far & (_reach(left - left[centre]) <= _TRUSTED_REACH)
        columns = _reach(right - left[centre]) <= 2 * _TRUSTED_REACH
        if columns.any():
            nearby = whiten._replace(origin=X[centre].astype(np.float64))
            values[np.ix_(rows, columns)] = _rbf(
                nearby(X[rows], n_jobs), nearby(Y[columns], n_jobs), 0.5, X.dtype, n_jobs
            )
        far &= ~rows
    return values


class Whitening(NamedTuple):
    """The map after which Euclidean distances are Mahalanobis distances."""

    origin: Floats
    axes: Floats  # a row for each new coordinate

    @classmethod
    def of(cls, X: Floats, covariance: Any) -> "Whitening":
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
    values = _new_matrix(X, Y, dtype)
    _core.kernel_matrix(X, Y, kernel, values, n_jobs)
    return values


def _new_matrix(X: Floats, Y: Floats | None, dtype: DTypeLike) -> Floats:
    shape = len(X), len(X if Y is None else Y)
    n_bytes = shape[0] * shape[1] * np.dtype(dtype).itemsize
    check_memory(n_bytes, f"A kernel matrix of {shape[0]:,} by {shape[1]:,} rows")
    return np.empty(shape, dtype)


def _rbf(X: Floats, Y: Floats | None, gamma: float, dtype: DTypeLike, n_jobs: int | None) -> Floats:
    values = kernel_matrix(X, Y, _core.Kernel(_core.Shape.rbf, gamma), dtype, n_jobs)
    if Y is None:
        np.fill_diagonal(values, 1)
    return values


def _reach(rows: Floats) -> Floats:
    reach: Floats = np.abs(rows).max(axis=1)
    return reach


def _vouches_for_its_factors(products: Floats, shorter: Floats) -> bool:
    """Finite products show finite factors, and may be far fewer. Zeros prove nothing: a BLAS may
    skip them, and so never meet the NaN across from them."""
    return (
        len(shorter) < shorter.shape[1]
        and np.count_nonzero(shorter) == shorter.size
        and not any(_core.missing_and_infinite(products, 1))
    )


def _check_operands(X: Any, Y: Any, n_jobs: Any) -> tuple[Floats, Floats | None, int | None]:
    n_jobs = check_jobs(n_jobs)
    operands = _as_operands(X, Y, n_jobs)
    _check_values((X, Y), operands, n_jobs)
    return *operands, n_jobs


def _as_operands(X: Any, Y: Any, n_jobs: int | None) -> tuple[Floats, Floats | None]:
    left = as_unchecked_floats(X, "X", n_jobs=n_jobs)
    if Y is None or Y is X:
        return left, None
    right = as_unchecked_floats(Y, "Y", n_jobs=n_jobs)
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"X has {left.shape[1]} columns, but Y has {right.shape[1]}.")
    if left.dtype == right.dtype:
        return left, right
    return left.astype(np.float64, copy=False), right.astype(np.float64, copy=False)


def _check_values(
    given: tuple[Any, Any], operands: tuple[Floats, Floats | None], n_jobs: int | None
) -> None:
    for name, source, values in zip("XY", given, operands, strict=True):
        if values is not None:
            check_finite(values, name, column_names(source), n_jobs=n_jobs)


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

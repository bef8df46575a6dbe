"""Principal components of a class."""

from contextlib import AbstractContextManager, nullcontext
from numbers import Integral
from typing import Self

import numpy as np

from manifill._arrays import descending_eigh, squared_norms
from manifill._blas import one_blas_thread
from manifill._types import Floats

_NEGLIGIBLE_VARIANCE = 1e-12  # as a share of the largest
_RIDGE = 1e-10  # of the diagonal: lets collinear columns be factored
_ITERATIONS, _OVERSAMPLING = 2, 10  # as Halko et al. advise
_WORK_FOR_THREADS = 10**9  # multiply-adds


def blas_threads_for(rows: Floats) -> AbstractContextManager[None]:
    """BLAS's threads spin on after a call, and would slow the drawing by more than they saved."""
    return one_blas_thread() if rows.size * min(rows.shape) < _WORK_FOR_THREADS else nullcontext()


def has_few_rows(n_rows: int, n_columns: int) -> bool:
    return n_rows <= 2 * n_columns


class Scatter:
    """The scatter matrix `rows.T @ rows` of a class's centred rows.

    `values` is that matrix or, where they are about as compact, the rows themselves.
    """

    def __init__(self, n_rows: int, values: Floats) -> None:
        self.n_rows, self.values = n_rows, values
        self.holds_rows = has_few_rows(n_rows, values.shape[1])
        self.diagonal = squared_norms(values) if self.holds_rows else np.diag(values)

    @classmethod
    def of(cls, rows: Floats) -> Self:
        return cls(len(rows), rows if has_few_rows(*rows.shape) else rows.T @ rows)

    @property
    def largest_rank(self) -> int:
        return min(self.n_rows - 1, int(np.count_nonzero(self.diagonal)))

    def count_holding(self, share: float, variances: Floats) -> int:
        """How many components hold a share of the variance; one more than all, if none do."""
        return 1 + int(variances.cumsum().searchsorted(share * self.diagonal.sum() / self.n_rows))

    def components(self, wanted: float | None = None) -> tuple[Floats, Floats]:
        """Variances, largest first, and their axes: a count, a share of the variance, or all."""
        values = self.values
        if self.holds_rows and len(values) <= values.shape[1]:  # dual PCA, by the Gram matrix
            squares, vectors = self._leading(values @ values.T, wanted)
            return self._finished(squares, (vectors / np.sqrt(squares)[:, None]) @ values)
        matrix = values.T @ values if self.holds_rows else values
        return self._finished(*self._leading(matrix, wanted))

    def estimated_components(self, share: float, most: int) -> tuple[Floats, Floats]:
        """The first few, by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
        values = self.values
        basis = np.random.default_rng(0).standard_normal((values.shape[1], most + _OVERSAMPLING))
        for _ in range(_ITERATIONS):
            mapped = values @ basis
            basis = np.linalg.qr(values.T @ mapped if self.holds_rows else mapped)[0]
        mapped = values @ basis
        squares, vectors = self._leading((mapped if self.holds_rows else basis).T @ mapped, share)
        return self._finished(squares[:most], vectors[:most] @ basis.T)

    def factor(self) -> Floats:
        """Rows that have this scatter matrix."""
        if self.holds_rows:
            return self.values
        varies, definite = self.diagonal > 0, self.values.copy()
        np.fill_diagonal(definite, np.where(varies, self.diagonal * (1 + _RIDGE), 1))
        return np.asarray(np.linalg.cholesky(definite).T[varies])

    def _leading(self, matrix: Floats, wanted: float | None) -> tuple[Floats, Floats]:
        """The wanted eigenvalues and vectors, less any that are negligible."""
        squares, vectors = descending_eigh(matrix)
        rank = np.count_nonzero(squares > _NEGLIGIBLE_VARIANCE * squares[0])
        squares, vectors = squares[:rank], vectors.T[:rank]
        if wanted is None:
            return squares, vectors
        is_count = isinstance(wanted, Integral)
        count = int(wanted) if is_count else self.count_holding(wanted, squares / self.n_rows)
        return squares[:count], vectors[:count]

    def _finished(self, squares: Floats, axes: Floats) -> tuple[Floats, Floats]:
        axes = axes * (self.diagonal > 0)  # so that constant columns stay exactly so
        # An axis's largest entry often ties with another, so its sign comes from an uneven sum.
        signs = np.copysign(1, axes @ np.cos(np.arange(axes.shape[1])))
        return squares / self.n_rows, axes * signs[:, None]

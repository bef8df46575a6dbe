"""Principal components of a class."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Integral

import numpy as np

from manifill import _core
from manifill._blas import one_blas_thread
from manifill._types import Floats

_NEGLIGIBLE_VARIANCE = 1e-12  # as a share of the largest
_RIDGE = 1e-10  # of the diagonal: lets collinear columns be factored
_ITERATIONS = 2
_WORK_FOR_THREADS = 10**9  # multiply-adds


def blas_threads_for(rows: Floats) -> AbstractContextManager[None]:
    """BLAS's threads spin on after a call, and would slow the drawing by more than they saved."""
    return one_blas_thread() if rows.size * min(rows.shape) < _WORK_FOR_THREADS else nullcontext()


@dataclass
class Products:
    """The inner products of a class's centred columns."""

    n_rows: int
    values: Floats  # the products, or the rows themselves where those are about as compact
    are_rows: bool = False

    @classmethod
    def of(cls, rows: Floats) -> "Products":
        if has_few_rows(*rows.shape):
            return cls(len(rows), rows, are_rows=True)
        return cls(len(rows), rows.T @ rows)

    @cached_property
    def variance(self) -> float:
        return float(self._diagonal.sum()) / self.n_rows

    @cached_property
    def _diagonal(self) -> Floats:
        values = self.values
        return np.einsum("ij,ij->j", values, values) if self.are_rows else values.diagonal()

    def count_holding(self, share: float, variances: Floats) -> int:
        """How many components hold a share of the variance; one more than all, if none do."""
        return 1 + int(variances.cumsum().searchsorted(share * self.variance))

    def components(self, wanted: float | None = None) -> tuple[Floats, Floats]:
        """Variances, largest first, and their axes: a count, a share of the variance, or all."""
        values = self.values
        if self.are_rows and len(values) <= values.shape[1]:
            squares, vectors = self.leading(values @ values.T, wanted)
            return self._finished(squares, (vectors / np.sqrt(squares)[:, None]) @ values)
        products = values.T @ values if self.are_rows else values
        return self._finished(*self.leading(products, wanted))

    def estimated_components(self, share: float, most: int) -> tuple[Floats, Floats]:
        """The first few, by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
        values = self.values
        basis = _random_basis(values.shape[1], most)
        for _ in range(_ITERATIONS):
            mapped = values @ basis
            basis = np.linalg.qr(values.T @ mapped if self.are_rows else mapped)[0]
        mapped = values @ basis
        squares, vectors = self.leading((mapped if self.are_rows else basis).T @ mapped, share)
        return self._finished(squares, vectors @ basis.T)

    def leading(self, products: Floats, wanted: float | None) -> tuple[Floats, Floats]:
        """The wanted eigenvalues and vectors, less any that are negligible."""
        squares, vectors = np.linalg.eigh(products)
        rank = np.count_nonzero(squares > _NEGLIGIBLE_VARIANCE * squares[-1])
        squares, vectors = squares[::-1][:rank], vectors.T[::-1][:rank]
        if wanted is None:
            return squares, vectors
        is_count = isinstance(wanted, Integral)
        count = int(wanted) if is_count else self.count_holding(wanted, squares / self.n_rows)
        return squares[:count], vectors[:count]

    def _finished(self, squares: Floats, axes: Floats) -> tuple[Floats, Floats]:
        # Constant columns stay exactly so.
        return squares / self.n_rows, _signed(
            axes * (self._diagonal > 0), _uneven_weights(axes.shape[1])
        )

    def factor(self) -> Floats:
        """Rows whose columns have these inner products."""
        if self.are_rows:
            return self.values
        diagonal, definite = self._diagonal, self.values.copy()
        np.fill_diagonal(definite, np.where(diagonal > 0, diagonal * (1 + _RIDGE), 1))
        return np.asarray(np.linalg.cholesky(definite).T[diagonal > 0])

    @property
    def n_components(self) -> int:
        """As many as the shape allows, since the rank is costly to find."""
        return min(self.n_rows - 1, int(np.count_nonzero(self._diagonal)))


class Mixtures:
    """`Products`' components for a short, wide class, as weights on its rows.

    `weights @ rows` gives the axes, each as long as its scores are, and `loadings.T` times those
    gives the projected rows. Both are as small as the class is short.
    """

    def __init__(self, rows: Floats, n_jobs: int | None) -> None:
        self._rows = rows
        self._products = Products(len(rows), _core.row_products(rows, n_jobs))

    def exact(self, wanted: float) -> tuple[Floats, Floats]:
        """The weights and loadings of `Products.components`."""
        weights = self._with_signs(self._products.leading(self._products.values, wanted)[1])
        return weights, weights

    def estimated(self, share: float, most: int) -> tuple[Floats, Floats] | None:
        """Those of `Products.estimated_components`, or None if they do not hold the share."""
        products, values = self._products, self._products.values
        basis = self._rows @ _random_basis(self._rows.shape[1], most)
        for _ in range(_ITERATIONS - 1):
            basis = np.linalg.qr(values @ np.linalg.qr(basis)[0])[0]
        squares, vectors = products.leading(basis.T @ values @ basis, None)
        unit = (vectors / np.sqrt(squares)[:, None]) @ basis.T  # these give orthonormal axes
        scores = unit @ values
        squares, vectors = products.leading(scores @ scores.T, share)
        if products.count_holding(share, squares / products.n_rows) > len(squares):
            return None
        weights = self._with_signs((vectors * np.sqrt(squares)[:, None]) @ unit)
        return weights, weights @ values / squares[:, None]

    def _with_signs(self, weights: Floats) -> Floats:
        return _signed(weights, self._rows @ _uneven_weights(self._rows.shape[1]))


def has_few_rows(n_rows: int, n_columns: int) -> bool:
    return n_rows <= 2 * n_columns


@lru_cache(maxsize=1)
def _random_basis(n_rows: int, n_columns: int) -> Floats:
    return np.random.default_rng(0).standard_normal((n_rows, n_columns))


@lru_cache(maxsize=1)
def _uneven_weights(count: int) -> Floats:
    return np.cos(np.arange(count))


def _signed(axes: Floats, weights: Floats) -> Floats:
    # An axis's largest entry often ties with another, so its sign comes from an uneven sum.
    return np.asarray(axes * np.copysign(1, axes @ weights)[:, None])

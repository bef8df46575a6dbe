"""Principal components of a class."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from manifill._blas import one_blas_thread
from manifill._types import Floats

_NEGLIGIBLE_VARIANCE = 1e-12  # as a share of the largest
_WORK_FOR_THREADS = 10**9  # multiply-adds


def blas_threads_for(rows: Floats) -> AbstractContextManager[None]:
    """BLAS's threads spin on after a call, and would slow the drawing by more than they saved."""
    return one_blas_thread() if rows.size * min(rows.shape) < _WORK_FOR_THREADS else nullcontext()


def principal_components(rows: Floats) -> tuple[Floats, Floats]:
    """Of centred rows: the variances that are not negligible, largest first, and their axes."""
    if len(rows) > rows.shape[1]:
        return components_of(rows.T @ rows, len(rows))
    squares, vectors = _leading(rows @ rows.T)
    return squares / len(rows), _signed((vectors / np.sqrt(squares)[:, None]) @ rows)


def components_of(products: Floats, n_rows: int) -> tuple[Floats, Floats]:
    """The same, from the sums of the products of the rows' columns."""
    squares, vectors = _leading(products)
    # Constant columns stay exactly so.
    return squares / n_rows, _signed(vectors * (products.diagonal() > 0))


def _leading(products: Floats) -> tuple[Floats, Floats]:
    squares, vectors = np.linalg.eigh(products)
    rank = np.count_nonzero(squares > _NEGLIGIBLE_VARIANCE * squares[-1])
    return squares[::-1][:rank], vectors.T[::-1][:rank]


def _signed(axes: Floats) -> Floats:
    # An axis's largest entry often ties with another, so its sign comes from an uneven sum.
    axes *= np.copysign(1, axes @ np.cos(np.arange(axes.shape[1])))[:, None]
    return axes

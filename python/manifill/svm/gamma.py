"""Works out gamma from the training rows."""

from typing import Any

import numpy as np
from scipy import sparse

from manifill._checks import check_choice, check_number
from manifill.svm.inputs import Rows
from manifill.tables.statistics import Statistics

# Beyond these, gamma or its inverse would overflow.
_SPREAD_LIMITS = (1e-150, 1e150)


def check_gamma(gamma: Any) -> str | float:
    if isinstance(gamma, str):
        return check_choice(gamma, "gamma", ("scale", "auto"))
    return check_number(gamma, "gamma")


def resolve_gamma(gamma: Any, rows: Rows, n_jobs: int | None) -> float:
    gamma = check_gamma(gamma)
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return float(1 / rows.shape[1])
    spread = _sparse_spread(rows) if sparse.issparse(rows) else _dense_spread(rows, n_jobs)
    if spread == 0:
        return 1.0
    if not _SPREAD_LIMITS[0] < spread < _SPREAD_LIMITS[1]:
        raise ValueError(f"X's spread of {spread:.1e} is too extreme for gamma='scale'. Rescale X.")
    return spread**-2


def _dense_spread(rows: Rows, n_jobs: int | None) -> float:
    """The root of the sum of the columns' variances."""
    return float(np.hypot.reduce(Statistics.of(rows, n_jobs).deviation))


def _sparse_spread(rows: Rows) -> float:
    n_rows = rows.shape[0]
    _, columns, counts = np.unique(rows.indices, return_inverse=True, return_counts=True)
    unit = np.abs(rows.data).max(initial=0) or 1.0
    values = rows.data / unit
    means = np.bincount(columns, values) / n_rows
    squares = np.square(values - means[columns]).sum() + (n_rows - counts) @ means**2
    return float(unit * np.sqrt(squares / n_rows))

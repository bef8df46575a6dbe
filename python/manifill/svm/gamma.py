"""Works out gamma from the training rows."""

from typing import Any

import numpy as np

from manifill._checks import check_number_or, is_sparse
from manifill.svm.inputs import Rows, without_empty_columns
from manifill.tables.statistics import Statistics

# Beyond these, gamma or its inverse would overflow.
_SPREAD_LIMITS = (1e-150, 1e150)


def check_gamma(gamma: Any) -> str | float:
    return check_number_or(gamma, "gamma", ("scale", "auto"))


def resolve_gamma(gamma: Any, rows: Rows, n_jobs: int | None) -> float:
    gamma = check_gamma(gamma)
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return float(1 / rows.shape[1])
    if is_sparse(rows):
        [rows] = without_empty_columns([rows])
    spread = float(np.hypot.reduce(Statistics.of(rows, n_jobs).deviation))
    if spread == 0:
        return 1.0
    if not _SPREAD_LIMITS[0] < spread < _SPREAD_LIMITS[1]:
        raise ValueError(f"X's spread of {spread:.1e} is too extreme for gamma='scale'. Rescale X.")
    return spread**-2

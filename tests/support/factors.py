"""Data with a known number of common factors."""

import numpy as np


def factor_data(n_rows, n_columns, n_factors, seed=0):
    """Each column is one factor plus noise of its own, so columns of a factor correlate at 0.64."""
    rng = np.random.default_rng(seed)
    common = rng.standard_normal((n_rows, n_factors)).take(np.arange(n_columns) % n_factors, axis=1)
    return 0.8 * common + 0.6 * rng.standard_normal((n_rows, n_columns))

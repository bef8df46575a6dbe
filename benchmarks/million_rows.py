"""Prints the time and peak memory of SMOTEENN on a generated fraud table, at two sizes."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

from manifill import SMOTEENN


def payments(n_rows):
    """Eight numbers, 2% of them missing, and three categories. One row in 200 is fraud."""
    rng = np.random.default_rng(0)
    habits = rng.standard_normal((n_rows, 4))
    numbers = habits @ rng.standard_normal((4, 8)) + 0.3 * rng.standard_normal((n_rows, 8))
    numbers[:, 0] = np.exp(3 + numbers[:, 0] / 2).round(2)
    numbers[rng.random(numbers.shape) < 0.02] = np.nan
    X = pd.DataFrame(numbers).add_prefix("x")
    for name, n_levels in [("channel", 3), ("country", 30), ("merchant", 2000)]:
        X[name] = pd.Categorical((n_levels ** rng.random(n_rows) + 0.5).astype(int))
    risk = habits[:, :2].sum(axis=1) + (X["channel"] == 3) + rng.logistic(size=n_rows) / 2
    return X, risk > np.quantile(risk, 0.995)


def measure(n_rows):
    X, y = payments(n_rows)
    started = time.perf_counter()
    SMOTEENN(standardize=True, random_state=0).fit_resample(X, y)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


if __name__ == "__main__":
    for n_rows in (100_000, 1_000_000):
        with ProcessPoolExecutor(1) as fresh_process:
            seconds, megabytes = fresh_process.submit(measure, n_rows).result()
        print(f"{n_rows:,} rows: {seconds:.2f} s, {megabytes:,.0f} MB")

"""Prints the peak resident memory of samplers, which counts what native code allocates too."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from support.samplers import make

CONTAINERS = {"numpy": np.asarray, "pandas": pd.DataFrame, "polars": pl.DataFrame}
CASES = {
    "SMOTE": {},
    "RandomOverSampler": {"shrinkage": 1},
    "ADASYN": {},
    "BorderlineSMOTE": {"standardize": True},
    "KMeansSMOTE": {},
    "ProWSyn": {},
    "SMOTENC": {},
    "EditedNearestNeighbours": {"standardize": True},
    "SMOTETomek": {"standardize": True},
}


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(sampler, container, X, y):
    """The peak beyond the input, and the output's size, both in units of the input's size."""
    data = container(X)
    sampler.fit_resample(data[:500], y[:500])  # imports and thread pools
    Path("/proc/self/clear_refs").write_text("5")  # forgets the earlier peak
    before = resident("VmRSS")
    n_rows = len(sampler.fit_resample(data, y)[0])
    return (resident("VmHWM") - before) / X.nbytes, n_rows / len(X)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = np.tanh(rng.standard_normal((30_000, 3)) @ rng.standard_normal((3, 128)))
    y, X[:, -1] = X[:, 0] > np.quantile(X[:, 0], 0.95), X[:, -1].round()
    peaks = {
        f"{name} {kind}": measure(make(name, n_jobs=2, **parameters), container, X, y)
        for name, parameters in CASES.items()
        for kind, container in CONTAINERS.items()
    }
    # Short rows make what is kept for each row count for more.
    narrow = X[:, :32].astype(np.float32).repeat(8, axis=0) + rng.random((240_000, 32), np.float32)
    peaks["narrow"] = measure(
        make("SMOTE", n_jobs=2), np.asarray, narrow, np.arange(240_000) % 14 // 13
    )
    print(json.dumps(peaks))

"""The data that the races run on."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import scale

from protocol import load_folder
from real_tables import read_table

KINDS = ("manifold", "noise", "clusters", "binary", "duplicates")
CONTAINERS = {"array": np.asarray, "pandas": pd.DataFrame, "polars": pl.DataFrame}
REAL_FOLDER = Path(__file__).parents[2] / "shared/data"


def matrix(rows, columns, kind="manifold", dtype=np.float64, seed=0):
    """Rows of one kind of data. Different seeds sample the same distribution."""
    shape_rng, rng = np.random.default_rng(12345), np.random.default_rng(seed)
    noise = rng.standard_normal((rows, columns))
    match kind:
        case "manifold":
            mixing = shape_rng.standard_normal((8, columns))
            values = np.tanh(rng.standard_normal((rows, 8)) @ mixing / np.sqrt(8)) + 0.05 * noise
        case "noise":
            values = noise
        case "clusters":
            values = 5 * shape_rng.standard_normal((20, columns))[rng.integers(20, size=rows)]
            values += noise
        case "binary":
            values = noise > 0.8
        case "duplicates":
            values = noise[rng.integers(max(1, rows // 10), size=rows)]
    return values.astype(dtype)


def imbalanced(rows, minority, columns, kind="manifold", dtype=np.float64):
    """X and 0/1 labels; the minority is one overlapping side of the data."""
    X = matrix(rows, columns, kind, dtype)
    signal = X[:, : min(columns, 4)].sum(axis=1, dtype=np.float64)
    score = signal / signal.std() + 0.5 * np.random.default_rng(1).standard_normal(rows)
    y = np.zeros(rows, dtype=np.int64)
    y[np.argsort(score)[-minority:]] = 1
    return X, y


@cache
def _real_sets():
    return load_folder(REAL_FOLDER / "uci") | load_folder(REAL_FOLDER / "highdim")


def real(name):
    """X and 0/1 labels of a real data set."""
    if not REAL_FOLDER.exists():
        pytest.skip("needs ../shared")
    return _real_sets()[name]


@cache
def standardised(name):
    """One of the two-class tables: an array, or a frame if it has categories."""
    if not REAL_FOLDER.exists():
        pytest.skip("needs ../shared")
    X, y = read_table(REAL_FOLDER / "imbalanced", name)
    numeric = X.select_dtypes("number").columns
    numbers = np.ascontiguousarray(scale(X[numeric].to_numpy(np.float64)))
    if len(numeric) == X.shape[1]:
        return numbers, y
    return pd.DataFrame(numbers, columns=numeric).join(X.drop(columns=numeric)), y

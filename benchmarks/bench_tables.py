"""SMOTE through every kind of table, against imbalanced-learn on the same one."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from imblearn import over_sampling
from scipy import sparse
from sklearnex.neighbors import NearestNeighbors

import manifill
from inputs import imbalanced
from races import Race, as_test, same_counts, through_numpy

SIZES = [(200_000, 20_000, 32), (50_000, 5_000, 784), (284_807, 492, 30)]
TEXT_COLUMNS = [12, 13, 14, 15]
NAMES = np.array(["genuine", "fraud"])


def named(X):
    return {f"x{at}": column for at, column in enumerate(X.T.copy())}


def words(X, y):
    """Documents of 150 words from a Zipf vocabulary of 30,000."""
    rng, rows = np.random.default_rng(0), np.arange(len(y), dtype=np.int32).repeat(150)
    columns = (30_000 ** rng.random(len(rows))).astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), (len(y), 30_000)), y


def numbers_of_three_types(X):
    columns = named(X)
    for at, name in enumerate(columns):
        columns[name] = (columns[name] * 100).astype([np.float64, np.int64, np.float32][at % 3])
    return columns


def with_text(X):
    levels = np.array(["lowest", "low", "middle", "high", "highest"])
    bins = np.digitize(X, [-0.6, -0.2, 0.2, 0.6])
    return named(X) | {f"x{at}": levels[bins[:, at]] for at in TEXT_COLUMNS}


TABLES = {
    "array": lambda X, y: (X, y),
    "pandas": lambda X, y: (pd.DataFrame(named(X)), pd.Series(y)),
    "polars": lambda X, y: (pl.DataFrame(named(X)), pl.Series("y", y)),
    "Arrow": lambda X, y: (pa.table(named(X)), pa.array(y)),
    "pandas, three dtypes": lambda X, y: (pd.DataFrame(numbers_of_three_types(X)), pd.Series(y)),
    "pandas with text": lambda X, y: (pd.DataFrame(with_text(X)), pd.Series(y)),
    "polars with text": lambda X, y: (pl.DataFrame(with_text(X)), pl.Series("y", y)),
    "uint8": lambda X, y: ((X * 100 + 128).clip(0, 255).astype(np.uint8), y),
    "int64": lambda X, y: ((X * 100).astype(np.int64), y),
    "Fortran order": lambda X, y: (np.asfortranarray(X), y),
    "string labels": lambda X, y: (X, NAMES[y]),
    "lists": lambda X, y: (X.tolist(), y.tolist()),
    "objects": lambda X, y: (X.astype(object), y),
    "nullable pandas": lambda X, y: (pd.DataFrame(X, dtype="Float64"), pd.Series(y)),
    "pandas, string labels": lambda X, y: (pd.DataFrame(X), pd.Series(NAMES[y])),
    "11 classes": lambda X, y: (X, y * (1 + np.arange(len(y)) % 10)),
    "sparse counts": words,
}


def race(table, size, survey=False):
    name, options = ("SMOTENC", [TEXT_COLUMNS]) if "text" in table else ("SMOTE", [])

    def peer(neighbors):
        sampler = getattr(over_sampling, name)(*options, k_neighbors=neighbors, random_state=0)
        return partial(through_numpy, sampler.fit_resample)

    columns = 30_000 if "sparse" in table else size[2]
    return Race(
        f"{name}, {size[0]:,} / {size[1]:,} / {columns:,}, {table}",
        lambda: TABLES[table](*imbalanced(*size)),
        getattr(manifill, name)(*options, random_state=0).fit_resample,
        {
            "imbalanced-learn": peer(5),
            "imbalanced-learn + intelex": peer(NearestNeighbors(n_neighbors=6)),
        },
        same_counts,
        survey,
    )


def copying(table, size):
    smote = race(table, size, survey=True)
    return replace(
        smote,
        title=smote.title.replace("SMOTE", "RandomOverSampler"),
        ours=manifill.RandomOverSampler(random_state=0).fit_resample,
        peers={
            "imbalanced-learn": partial(
                through_numpy, over_sampling.RandomOverSampler().fit_resample
            )
        },
    )


LARGE, WIDE, RARE = SIZES
USUAL = 20_000, 2_000, 32
OTHER_DENSE = ("Arrow", "pandas, three dtypes", "int64", "Fortran order", "string labels")
SLOWER = ("lists", "objects", "nullable pandas", "pandas, string labels", "11 classes")

test_tables = as_test(
    [
        *(race(table, size, size != RARE) for table in ("pandas", "polars") for size in SIZES),
        race("sparse counts", (20_000, 2_000, 4)),
        race("pandas with text", (20_000, 2_000, 16), survey=True),
        race("polars with text", (20_000, 2_000, 16), survey=True),
        race("uint8", WIDE, survey=True),
        *(race(table, LARGE, survey=True) for table in OTHER_DENSE),
        *(race(table, USUAL, survey=True) for table in SLOWER),
        *(copying(table, RARE) for table in ("array", "polars")),
    ]
)

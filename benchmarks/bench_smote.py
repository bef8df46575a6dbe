from functools import partial

import numpy as np
from imblearn import over_sampling
from sklearnex.neighbors import NearestNeighbors

from inputs import KINDS, imbalanced
from manifill import SMOTE
from races import Race, as_test, same_counts


def race(rows, minority, columns, kind="manifold", dtype=np.float64, k=5, **options):
    def peer(neighbors):
        return over_sampling.SMOTE(k_neighbors=neighbors, random_state=0).fit_resample

    details = f", {kind}, {dtype.__name__}, k={k}" if options.get("survey") else ""
    return Race(
        f"SMOTE, {rows:,} / {minority:,} / {columns}{details}",
        partial(imbalanced, rows, minority, columns, kind, dtype),
        SMOTE(k_neighbors=k, random_state=0).fit_resample,
        {
            "imbalanced-learn": peer(k),
            "imbalanced-learn + intelex": peer(NearestNeighbors(n_neighbors=k + 1)),
        },
        same_counts,
        **options,
    )


test_smote = as_test(
    [
        race(200_000, 20_000, 32),
        race(50_000, 5_000, 784),
        race(284_807, 492, 30),
        race(1_000, 100, 20, survey=True),
        *(race(61_003, 4_099, 45, kind, np.float32, survey=True) for kind in KINDS),
        *(race(30_011, 3_001, 17, k=k, survey=True) for k in (1, 100)),
        race(60, 9, 3, survey=True),
        race(2_848_070, 4_920, 30, survey=True),
    ]
)

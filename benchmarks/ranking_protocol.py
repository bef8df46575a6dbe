"""The tables and splits on which held-out ranking is judged.

Repeated rows are dropped, as they would fall on both sides of a split.
"""

import numpy as np
from sklearn.model_selection import train_test_split

from real_tables import index_of, read_table

HALVES = {"all": slice(None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}


def tables(folder, half="all"):
    for name in index_of(folder).index[HALVES[half]]:
        X, y = read_table(folder, name, distinct=True)
        yield name, X.set_axis([f"x{i}" for i in range(X.shape[1])], axis=1), y


def usual(y, seed):
    """Train on 60% of the rows, up to 6,000. Test on up to 10,000 others."""
    size = min(6000, int(0.6 * len(y)))
    train, test = train_test_split(
        np.arange(len(y)), train_size=size, stratify=y, random_state=seed
    )
    return train, test[:10000]


def few(y, seed):
    """Train on 15 rare and up to 600 common rows. Test on up to 4,000 others."""
    shuffle = np.random.default_rng(seed).permutation
    rare, common = shuffle(np.flatnonzero(y)), shuffle(np.flatnonzero(1 - y))
    kept = min(600, len(common) // 2)
    return np.r_[rare[:15], common[:kept]], shuffle(np.r_[rare[15:], common[kept:]])[:4000]

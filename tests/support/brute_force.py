"""The direct search that every faster one must agree with."""

import numpy as np


@np.errstate()  # restores the buffer size
def brute_force(X, k, queries=None):
    """Distances and indices of each query's k nearest rows, ties going to the lower index."""
    np.setbufsize(1 << 15)  # Older NumPy adds a row longer than its buffer in another order.
    rows = np.ascontiguousarray(X, dtype=np.float64)
    asked = rows if queries is None else np.ascontiguousarray(queries, dtype=np.float64)
    distances = np.empty((len(asked), k))
    indices = np.empty((len(asked), k), dtype=np.int64)
    for position, query in enumerate(asked):
        to_rows = np.sqrt(np.square(rows - query).sum(axis=1))
        if queries is None:
            to_rows[position] = np.nan
        close = np.flatnonzero(to_rows <= np.partition(to_rows, k - 1)[k - 1])
        indices[position] = close[np.argsort(to_rows[close], kind="stable")[:k]]
        distances[position] = to_rows[indices[position]]
    return distances, indices

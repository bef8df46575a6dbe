"""The direct search that every faster one must agree with, bit for bit."""

import numpy as np


def distances_from(query, rows, mismatches=0, mismatch=1.0):
    """The distance of cpp/search/distance.hpp, in its order of summation."""
    n_rows, width = rows.shape
    squares = np.zeros((n_rows, width + -width % 8))
    np.subtract(rows, query, out=squares[:, :width])
    gaps = np.isnan(np.square(squares, out=squares))
    shared = width - gaps.sum(axis=1) if gaps.any() else width
    squares[gaps] = 0
    sums = np.einsum("ijk->ik", squares.reshape(n_rows, -1, 8)) if width else np.zeros((n_rows, 8))
    for half in (4, 2, 1):
        sums = sums[:, :half] + sums[:, half:]
    numbers = np.where(shared > 0, sums[:, 0] * (width / np.maximum(shared, 1)), np.inf)
    if np.isnan(query).all():
        numbers[:] = 0
    return np.sqrt(numbers + mismatch * mismatch * mismatches)


def brute_force(X, k, queries=None, *, codes=None, mismatch=1.0, own=None, among=None, within=None):
    """Distances and indices of each query's k nearest rows, ties going to the lower index.

    `codes` are the rows' and the queries'. A short list ends in infinite distances and -1.
    """
    rows = np.asarray(X, dtype=np.float64)
    asked = rows if queries is None else np.asarray(queries, dtype=np.float64)
    own = np.arange(len(rows)) if queries is None else own
    among = np.arange(len(rows)) if among is None else among
    distances, indices = np.full((len(asked), k), np.inf), np.full((len(asked), k), -1)
    for position, query in enumerate(asked):
        mismatches = 0 if codes is None else (codes[0] != codes[1][position]).sum(axis=1)
        to_rows = distances_from(query, rows, mismatches, mismatch)
        allowed = among if own is None else among[among != own[position]]
        if within is not None:
            allowed = allowed[to_rows[allowed] <= within[position]]
        if len(allowed) > k:
            allowed = allowed[to_rows[allowed] <= np.partition(to_rows[allowed], k - 1)[k - 1]]
        best = allowed[np.argsort(to_rows[allowed], kind="stable")[:k]]
        distances[position, : len(best)], indices[position, : len(best)] = to_rows[best], best
    return distances, indices

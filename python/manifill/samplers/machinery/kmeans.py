"""k-means for thousands of clusters, with the index finding each point's centre.

The first centres are drawn as in k-means++ (Arthur and Vassilvitskii, 2007), each point with a
chance in proportion to its squared distance from those so far, but many at a time. Lloyd's rounds
follow. Sparse points get sparse centres.
"""

from typing import Any

import numpy as np
from scipy import sparse

from manifill import _core
from manifill._checks import is_sparse
from manifill._progress import tracked
from manifill._types import Floats, Indices
from manifill.neighbors.index import Index

_USUAL_ROUNDS, _MOST_ROUNDS = 15, 300
_LEAST_GAIN = 1e-3  # of a round, as a share of the summed squared distances


def kmeans(points: Any, count: int, key: int, n_jobs: int | None) -> Any:
    """The centres."""
    seeds = _spread_seeds(points, count, key, n_jobs)
    centres, spread = points[seeds], np.inf
    for _ in tracked(range(_MOST_ROUNDS), "Clustering", _USUAL_ROUNDS):
        distances, clusters = nearest(centres, points, n_jobs)
        centres = means(points, clusters, seeds)
        earlier, spread = spread, np.hypot.reduce(distances)
        if spread >= earlier * np.sqrt(1 - _LEAST_GAIN):
            break
    return centres


def nearest(rows: Any, queries: Any, n_jobs: int | None) -> tuple[Floats, Indices]:
    distances, found = Index(rows, n_jobs=n_jobs).query(queries, 1)
    return distances[:, 0], found[:, 0]


def means(rows: Any, clusters: Indices, stand_ins: Indices) -> Any:
    """Of each cluster's rows, leaving out gaps. An empty cluster has the row that stands in."""
    sizes = np.bincount(clusters, minlength=len(stand_ins))
    empty = np.flatnonzero(sizes == 0)
    cells = np.append(clusters, empty), np.append(np.arange(len(clusters)), stand_ins[empty])
    shares = 1 / np.maximum(sizes, 1)[cells[0]]
    averaging = sparse.csr_array((shares, cells), (len(sizes), len(clusters)))
    centres = averaging @ rows
    if is_sparse(centres):
        centres.sort_indices()
    elif np.isnan(centres).any():
        is_present = ~np.isnan(rows)
        with np.errstate(invalid="ignore"):
            centres = (averaging @ np.where(is_present, rows, 0)) / (averaging @ is_present)
    return centres.astype(rows.dtype, copy=False)


def _spread_seeds(points: Any, count: int, key: int, n_jobs: int | None) -> Indices:
    n_points = points.shape[0]
    seeds = added = _core.shuffled_cycles(key, n_points, 0, 1, 1)
    gaps = np.full(n_points, np.inf)
    while len(seeds) < count:
        np.minimum(gaps, nearest(points[added], points, n_jobs)[0], out=gaps)
        # The first to arrive, after exponential waits at these rates, are such a draw.
        waits = -np.log(_core.uniforms(_core.derive(key, len(seeds)), 0, n_points, 1, 1)[:, 0])
        urgency = gaps / np.sqrt(waits)
        urgency[seeds] = -1
        n_added = min((len(seeds) + 1) // 2, count - len(seeds))
        added = np.sort(np.argpartition(urgency, -n_added)[-n_added:])
        seeds = np.concatenate([seeds, added])
    return seeds

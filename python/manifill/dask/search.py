"""Exact neighbours from several partitions."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from manifill._types import Floats, Indices
from manifill.dask.tasks import Lazy, reduce
from manifill.tables import Rows
from manifill.tables.distance import Metric

Found: TypeAlias = tuple[Floats, Indices]


def check_metric(metric: Metric, sampler: str) -> None:
    if metric.finder is not None:
        raise ValueError(
            f"{sampler} cannot search partitions with a {type(metric.finder).__name__}. "
            "Give the number of neighbours instead."
        )


def nearest_in(rows: Rows, positions: Indices, queries: Rows | None, k: int, by: Metric) -> Found:
    """Up to k of one partition's rows, by their positions in the whole."""
    k = min(k, len(rows) - (queries is None))
    if not k:
        shape = len(rows if queries is None else queries), 0
        return np.empty(shape), np.empty(shape, np.int64)
    distances, found = by.nearest(rows, k, queries)
    return distances, positions[found]


def nearest_of_all(found: Sequence[Lazy[Found]], k: int) -> Lazy[Found]:
    """`found` follows the partitions' order, so a stable sort ranks by (distance, position)."""
    return reduce(_merge, found, k=k)


def _merge(*found: Found, k: int) -> Found:
    distances, positions = map(np.hstack, zip(*found, strict=True))
    best = distances.argsort(axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, best, 1), np.take_along_axis(positions, best, 1)

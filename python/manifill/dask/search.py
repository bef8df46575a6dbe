"""Exact neighbours from several partitions."""

from collections.abc import Sequence

import numpy as np

from manifill.dask.tasks import Lazy, reduce
from manifill.neighbors.index import Found, merged
from manifill.samplers.machinery.population import Distance
from manifill.tables import Rows


def check_searchable(distance: Distance, sampler: str) -> None:
    if distance.finder is not None:
        raise ValueError(
            f"{sampler} cannot search partitions with a {type(distance.finder).__name__}. "
            "Give the number of neighbours instead."
        )


def nearest_in(rows: Rows, span: range, queries: Rows | None, k: int, by: Distance) -> Found:
    """Up to k of one partition's rows, by their positions in the whole."""
    k = min(k, len(rows) - (queries is None))
    if not k:
        shape = len(rows if queries is None else queries), 0
        return np.empty(shape), np.empty(shape, np.int64)
    distances, found = by.nearest(rows, k, queries)
    return distances, found + span.start


def nearest_of_all(found: Sequence[Lazy[Found]], k: int) -> Lazy[Found]:
    return reduce(merged, found, k=k)

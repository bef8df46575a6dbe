"""The first pass over X and y, after which their partitions are known and alike."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import dask.array as da
import numpy as np

from manifill.dask.memory import Budget
from manifill.dask.parts import Part, ranges_of, recut
from manifill.dask.population import PartitionedPopulation
from manifill.dask.survey import merged_labels, summary_of, tally_of_y
from manifill.dask.tasks import compute, is_persisted, lazy
from manifill.samplers.machinery.base import Sampler


@dataclass
class Opened:
    """The partitions that have rows."""

    population: PartitionedPopulation
    lengths: list[int]
    of_X: list[Any]
    of_y: list[Any]
    landmarks: list[Any]  # of the pieces of X's index, or else of y's, if either has one


def is_array(collection: Any) -> bool:
    return isinstance(collection, da.Array)


def open_collections(sampler: Sampler, X: Any, y: Any, budget: Budget) -> Opened:
    of_X, of_y = _partitions(X, "X"), _partitions(y, "y")
    roles = sampler._roles()
    seen = compute(
        [lazy(summary_of, lazy(Part, data), at, roles=roles) for at, data in enumerate(of_X)]
        + [lazy(tally_of_y, data, at) for at, data in enumerate(of_y)]
    )
    summaries, tallies = seen[: len(of_X)], seen[len(of_X) :]
    numbers = [at for at, summary in enumerate(summaries) if summary]
    of_X, summaries = list(compress(of_X, summaries)), list(filter(None, summaries))
    of_y, tallies = list(compress(of_y, tallies)), list(filter(None, tallies))
    lengths, y_lengths = ([seen.n_rows for seen in of] for of in (summaries, tallies))
    if not lengths or sum(lengths) != sum(y_lengths):
        raise ValueError(f"X has {sum(lengths):,} rows, and y has {sum(y_lengths):,}.")
    if y_lengths != lengths:
        y_parts = [lazy(Part, None, data) for data in of_y]
        aligned = recut(y_parts, ranges_of(y_lengths), ranges_of(lengths))
        of_y = [lazy(getattr, part, "y") for part in aligned]
        tallies = compute([lazy(tally_of_y, *pair) for pair in zip(of_y, numbers, strict=True)])
    labels = merged_labels(tallies, y.compute() if callable(sampler.sampling_strategy) else None)
    parts = [lazy(Part, *pair) for pair in zip(of_X, of_y, strict=True)]
    population = PartitionedPopulation(parts, summaries, tallies, labels, sampler, budget)
    landmarks = [
        seen.landmarks for seen in (tallies if summaries[0].landmarks is None else summaries)
    ]
    return Opened(population, lengths, of_X, of_y, landmarks)


def _partitions(collection: Any, name: str) -> list[Any]:
    if not hasattr(collection, "to_delayed") or not getattr(collection, "ndim", 0):
        raise TypeError(
            f"{name} must be a Dask array or data frame, not {type(collection).__name__}. For data "
            "in memory, call the sampler's own fit_resample."
        )
    if not is_array(collection):
        return list(collection.to_delayed())
    if np.isnan(collection.shape[1:]).any():
        raise ValueError(f"{name} has an unknown number of columns. Call compute_chunk_sizes().")
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    # Optimising would drop the hold on persisted chunks, which the result needs once X is gone.
    return list(whole_rows.to_delayed(optimize_graph=not is_persisted(whole_rows)).ravel())

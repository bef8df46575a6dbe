"""The first pass over X and y, after which their partitions are known and alike."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import dask.array as da
import numpy as np
from dask.sizeof import sizeof

from manifill.dask.parts import Part, ranges_of, recut, stack
from manifill.dask.population import PartitionedPopulation, WholePopulation
from manifill.dask.survey import (
    BYTES_PER_CELL,
    Summary,
    Tally,
    glance,
    landmarks_of,
    merged_labels,
    summary_of_X,
    tally_of_y,
)
from manifill.dask.tasks import Lazy, compute, is_persisted, is_stored, lazy
from manifill.samplers.base import Sampler
from manifill.tables import containers


@dataclass
class Opened:
    """The partitions that have rows. Those of a small table are no longer lazy."""

    population: PartitionedPopulation | WholePopulation
    lengths: list[int]
    of_X: list[Any]
    of_y: list[Any]
    landmarks: list[Any]  # of the pieces of X's index, or else of y's, if either has one


def is_array(collection: Any) -> bool:
    return isinstance(collection, da.Array)


def open_collections(sampler: Sampler, X: Any, y: Any, room: int) -> Opened:
    """X and y are kept if each partition takes no more than its share of `room` bytes."""
    of_X, of_y = _partitions(X, "X"), _partitions(y, "y")
    summary_of = partial(summary_of_X, roles=sampler._roles())
    seen = compute([*_glances(X, of_X, room, summary_of), *_glances(y, of_y, room, tally_of_y)])
    seen_X, seen_y = seen[: len(of_X)], seen[len(of_X) :]
    if not any(map(_is_survey, seen)) and _are_alike(seen_X):
        with suppress(ValueError):  # The survey will say which partition is at fault.
            return _whole(sampler, seen_X, seen_y)
    summaries, tallies = _surveys(seen_X, summary_of), _surveys(seen_y, tally_of_y)
    return _partitioned(sampler, of_X, summaries, of_y, tallies, y)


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


def _glances(
    collection: Any, partitions: list[Lazy[Any]], room: int, survey: Callable[[Any, int], Any]
) -> list[Lazy[Any]]:
    is_plain = _is_plain(collection._meta)
    is_small = is_plain and is_array(collection) and BYTES_PER_CELL * collection.size <= room
    if is_small and all(map(is_stored, partitions)):
        return partitions
    later = partial(lazy, glance, room=room // len(partitions), is_plain=is_plain, survey=survey)
    return [later(data, number=at, is_stored=is_stored(data)) for at, data in enumerate(partitions)]


def _kinds(data: Any) -> list[str]:
    dtypes = data.dtypes.tolist() if hasattr(data, "iloc") and data.ndim == 2 else [data.dtype]
    return [dtype.kind for dtype in dtypes]


def _is_plain(data: Any) -> bool:
    """Whether no cell or row label is text, or anything else of unknown size."""
    labels = _kinds(data.index) if containers.index_of(data) else []
    return set(_kinds(data) + labels) <= set("biufmM")


def _are_alike(partitions: list[Any]) -> bool:
    """Joining others would fill in missing columns, and turn numbers beside text into objects."""
    layouts = [
        (_kinds(data), data.columns.tolist() if hasattr(data, "columns") else None)
        for data in partitions
        if data.shape[0]
    ]
    return all(layout == layouts[0] for layout in layouts)


def _is_survey(seen: Any) -> bool:
    return isinstance(seen, Summary | Tally | None)


def _surveys(seen: list[Any], survey: Callable[[Any, int], Any]) -> list[Any]:
    return [each if _is_survey(each) else survey(each, at) for at, each in enumerate(seen)]


def _whole(sampler: Sampler, of_X: list[Any], of_y: list[Any]) -> Opened:
    of_X, of_y = ([data for data in of if data.shape[0]] for of in (of_X, of_y))
    lengths, y_lengths = ([data.shape[0] for data in of] for of in (of_X, of_y))
    _check_lengths(lengths, y_lengths)
    whole = Part(stack(*map(Part, of_X)).X, stack(*(Part(None, data) for data in of_y)).y)
    if y_lengths != lengths:
        of_y = [containers.take(whole.y, np.asarray(rows)) for rows in ranges_of(lengths)]
    landmarks = [landmarks_of(whole.X if containers.index_of(whole.X) else whole.y)]
    measured = 0 if _is_plain(whole.X) else sizeof(whole.X) / len(whole)
    population = WholePopulation(whole, lengths, measured, sampler)
    return Opened(population, lengths, of_X, of_y, landmarks)


def _partitioned(
    sampler: Sampler,
    of_X: list[Any],
    summaries: list[Any],
    of_y: list[Any],
    tallies: list[Any],
    y: Any,
) -> Opened:
    numbers = [at for at, summary in enumerate(summaries) if summary]
    of_X, summaries = list(compress(of_X, summaries)), list(filter(None, summaries))
    of_y, tallies = list(compress(of_y, tallies)), list(filter(None, tallies))
    lengths, y_lengths = ([seen.n_rows for seen in of] for of in (summaries, tallies))
    _check_lengths(lengths, y_lengths)
    if y_lengths != lengths:
        y_parts = [lazy(Part, None, data) for data in of_y]
        aligned = recut(y_parts, ranges_of(y_lengths), ranges_of(lengths))
        of_y = [lazy(getattr, part, "y") for part in aligned]
        tallies = compute([lazy(tally_of_y, *pair) for pair in zip(of_y, numbers, strict=True)])
    labels = merged_labels(tallies, y.compute() if callable(sampler.sampling_strategy) else None)
    parts = [lazy(Part, *pair) for pair in zip(of_X, of_y, strict=True)]
    population = PartitionedPopulation(parts, summaries, tallies, labels, sampler)
    landmarks = [
        seen.landmarks for seen in (tallies if summaries[0].landmarks is None else summaries)
    ]
    return Opened(population, lengths, of_X, of_y, landmarks)


def _check_lengths(lengths: Sequence[int], y_lengths: Sequence[int]) -> None:
    if not lengths or sum(lengths) != sum(y_lengths):
        raise ValueError(f"X has {sum(lengths):,} rows, and y has {sum(y_lengths):,}.")

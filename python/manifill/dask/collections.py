"""From Dask arrays and data frames to partitions, and back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import dask.array as da
import numpy as np

from manifill.dask.drawing import Kit, Stretch
from manifill.dask.fitting import check_sampler, fit
from manifill.dask.memory import Budget
from manifill.dask.parts import Part, ranges_of, recut
from manifill.dask.population import PartitionedPopulation
from manifill.dask.survey import merged_labels, summarise, tally
from manifill.dask.tasks import Lazy, compute, lazy

_Draw: TypeAlias = Callable[[Kit, range], Any]
_da: Any = da  # its functions have no annotations


def fit_resample(
    sampler: Any, X: Any, y: Any, *, memory_limit: float | str | None = None
) -> tuple[Any, Any]:
    """Fit a sampler to partitioned data now, and return the grown X and y lazily.

    The rows and their order are those of `sampler.fit_resample` on the whole table. The work runs
    on the current Dask scheduler, and reads X several times.

    Parameters
    ----------
    sampler : sampler
        It gets its fitted attributes, except `sample_indices_`. One that needs the whole table in
        memory is refused.
    X : Dask array or data frame
    y : Dask array, series or data frame
        Paired with X by position, and partitioned like it if it is not so already.
    memory_limit : int or str, default=None
        One worker's memory, in bytes or such as "4GB". It decides whether a class is fitted whole
        or in blocks. None asks the workers.

    Returns
    -------
    X_new, y_new : Dask collections of the input's kinds
        The input's partitions, and then those of the new rows.

    Examples
    --------
    >>> import dask.array as da
    >>> from manifill import SMOTE
    >>> from manifill.dask import fit_resample
    >>> X = da.random.default_rng(0).normal(size=(1000, 3), chunks=(250, 3))
    >>> X_new, y_new = fit_resample(SMOTE(random_state=0), X, da.arange(1000) % 10 == 0)
    >>> X_new.shape, int(y_new.sum())
    ((1800, 3), 900)
    """
    sampler, budget = check_sampler(sampler), Budget.of_workers(memory_limit)
    of_X, of_y = _partitions(X, "X"), [lazy(Part, None, data) for data in _partitions(y, "y")]
    roles = sampler._roles()
    surveys = [
        lazy(summarise, lazy(Part, data), roles=roles, number=at) for at, data in enumerate(of_X)
    ]
    found = compute([*surveys, *(lazy(len, part) for part in of_y)])
    summaries, y_lengths = found[: len(of_X)], found[len(of_X) :]
    numbers = [at for at, summary in enumerate(summaries) if summary]
    of_X, summaries = [of_X[at] for at in numbers], [summaries[at] for at in numbers]
    lengths = [summary.n_rows for summary in summaries]
    if not lengths or sum(lengths) != sum(y_lengths):
        raise ValueError(f"X has {sum(lengths):,} rows, and y has {sum(y_lengths):,}.")

    aligned = list(recut(of_y, ranges_of(y_lengths), ranges_of(lengths)))
    of_y = [lazy(getattr, part, "y") for part in aligned]
    tallies = compute([lazy(tally, y, number=at) for y, at in zip(aligned, numbers, strict=True)])
    labels = merged_labels(tallies, y.compute() if callable(sampler.sampling_strategy) else None)
    parts = [lazy(Part, *pair) for pair in zip(of_X, of_y, strict=True)]
    population = PartitionedPopulation(parts, summaries, labels, sampler)
    stretches = fit(sampler, population, tallies, budget)

    X_new = _array(X, of_X, lengths, Kit.new_X, stretches) if _is_array(X) else None
    y_new = _array(y, of_y, lengths, Kit.new_y, stretches) if _is_array(y) else None
    if X_new is None or y_new is None:
        landmarks = [seen.landmarks for seen in (summaries if X_new is None else tallies)]
        sources = _sources(parts, stretches, landmarks)
        X_new = _frame(X, sources, "X", Kit.new_X) if X_new is None else X_new
        y_new = _frame(y, sources, "y", Kit.new_y) if y_new is None else y_new
    return X_new, y_new


def _is_array(collection: Any) -> bool:
    return isinstance(collection, da.Array)


def _partitions(collection: Any, name: str) -> list[Any]:
    if not hasattr(collection, "to_delayed") or not getattr(collection, "ndim", 0):
        raise TypeError(
            f"{name} must be a Dask array or data frame, not {type(collection).__name__}. For data "
            "in memory, call the sampler's own fit_resample."
        )
    if not _is_array(collection):
        return list(collection.to_delayed())
    if np.isnan(collection.shape[1:]).any():
        raise ValueError(f"{name} has an unknown number of columns. Call compute_chunk_sizes().")
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(whole_rows.to_delayed().ravel())


def _array(
    like: Any, chunks: list[Lazy[Any]], lengths: list[int], draw: _Draw, stretches: list[Stretch]
) -> Any:
    sized = [
        *zip(chunks, lengths, strict=True),
        *((lazy(draw, new.kit, rows=new.rows), len(new.rows)) for new in stretches),
    ]
    return _da.concatenate(
        [_da.from_delayed(data, (n, *like.shape[1:]), like.dtype, like._meta) for data, n in sized]
    )


@dataclass
class _Undrawn:
    kit: Kit
    rows: range
    index: Any  # a RowIndex that grows as the whole one would
    places: range  # among the new rows of all classes


def _sources(parts: list[Lazy[Part]], stretches: list[Stretch], landmarks: list[Any]) -> Any:
    """One collection that both X and y are mapped from.

    Dask then pairs their partitions in `X.assign(y=y)`. It would otherwise join them by index,
    which shuffles the rows and fails on repeated labels.
    """
    import dask.dataframe as dd
    import pandas as pd

    from manifill.tables.containers.index import RowIndex

    index = RowIndex(RowIndex(landmarks[0].append(landmarks[1:])).landmarks())
    all_places = ranges_of([len(new.rows) for new in stretches])
    if all_places:
        index.new_labels(all_places[-1][-1], all_places[-1].stop)  # now, if it is to fail
    undrawn = [
        lazy(_Undrawn, new.kit, rows=new.rows, index=index, places=places)
        for new, places in zip(stretches, all_places, strict=True)
    ]
    sources: list[Any] = [*parts, *undrawn]
    return dd.from_delayed(sources, pd.DataFrame(), verify_meta=False)


def _frame(like: Any, sources: Any, role: str, draw: _Draw) -> Any:
    rows = partial(_partition, role=role, draw=draw)
    return sources.map_partitions(rows, meta=like._meta, enforce_metadata=False)


def _partition(source: Part | _Undrawn, role: str, draw: _Draw) -> Any:
    if isinstance(source, Part):
        return getattr(source, role)
    labels = source.index.new_labels(source.places.start, source.places.stop)
    return draw(source.kit, source.rows).set_axis(labels)

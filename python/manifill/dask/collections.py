"""From Dask arrays and data frames to partitions, and back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import dask.array as da

from manifill.dask.drawing import Kit, Stretch
from manifill.dask.fitting import check_sampler, fit
from manifill.dask.memory import Budget
from manifill.dask.opening import Opened, is_array, open_collections
from manifill.dask.parts import Part, ranges_of
from manifill.dask.tasks import layer, lazy, unique_name
from manifill.tables import containers

_Draw: TypeAlias = Callable[[Kit, range], Any]
_da: Any = da  # its functions have no annotations


def fit_resample(
    sampler: Any, X: Any, y: Any, *, memory_limit: float | str | None = None
) -> tuple[Any, Any]:
    """Fit a sampler to partitioned data now, and return the resampled X and y lazily.

    The rows and their order are those of `sampler.fit_resample` on the whole table. The work runs
    on the current Dask scheduler, and may read X several times.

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
    opened = open_collections(sampler, X, y, budget)
    selections, stretches = fit(sampler, opened.population)
    if selections:
        opened.lengths = [kept.n_rows for kept in selections]
        for of in opened.of_X, opened.of_y:
            pairs = zip(of, selections, strict=True)
            of[:] = [lazy(containers.take, data, kept.positions) for data, kept in pairs]
    X_new = _array(X, opened.of_X, opened.lengths, Kit.new_X, stretches) if is_array(X) else None
    y_new = _array(y, opened.of_y, opened.lengths, Kit.new_y, stretches) if is_array(y) else None
    if X_new is None or y_new is None:
        sources = _sources(opened, stretches)
        X_new = _frame(X, sources, "X", Kit.new_X) if X_new is None else X_new
        y_new = _frame(y, sources, "y", Kit.new_y) if y_new is None else y_new
    return X_new, y_new


def _array(
    like: Any, chunks: list[Any], lengths: list[int], draw: _Draw, stretches: list[Stretch]
) -> Any:
    chunks = [*chunks, *(lazy(draw, new.kit, rows=new.rows) for new in stretches)]
    sizes = (*lengths, *(len(new.rows) for new in stretches)), *zip(like.shape[1:])
    name, corner = unique_name("resampled"), (0,) * (like.ndim - 1)
    graph = layer(name, {(name, at, *corner): chunk for at, chunk in enumerate(chunks)})
    return _da.Array(graph, name, sizes, meta=like._meta)


@dataclass
class _Undrawn:
    kit: Kit
    rows: range
    index: Any  # a RowIndex that grows as the whole one would
    places: range  # among the new rows of all classes


def _sources(opened: Opened, stretches: list[Stretch]) -> Any:
    """One collection that both X and y are mapped from.

    Dask then pairs their partitions in `X.assign(y=y)`. It would otherwise join them by index,
    which shuffles the rows and fails on repeated labels.
    """
    import dask.dataframe as dd
    import pandas as pd

    from manifill.tables.containers.pandas import RowIndex

    index = RowIndex(RowIndex(opened.landmarks[0].append(opened.landmarks[1:])).landmarks())
    all_places = ranges_of([len(new.rows) for new in stretches])
    if all_places:
        index.new_labels(all_places[-1][-1], all_places[-1].stop)  # now, if it is to fail
    undrawn = [
        lazy(_Undrawn, new.kit, rows=new.rows, index=index, places=places)
        for new, places in zip(stretches, all_places, strict=True)
    ]
    sources: list[Any] = [*map(partial(lazy, Part), opened.of_X, opened.of_y), *undrawn]
    return dd.from_delayed(sources, pd.DataFrame(), verify_meta=False)


def _frame(like: Any, sources: Any, role: str, draw: _Draw) -> Any:
    rows = partial(_partition, role=role, draw=draw)
    return sources.map_partitions(rows, meta=like._meta, enforce_metadata=False)


def _partition(source: Part | _Undrawn, role: str, draw: _Draw) -> Any:
    if isinstance(source, Part):
        return getattr(source, role)
    labels = source.index.new_labels(source.places.start, source.places.stop)
    return draw(source.kit, source.rows).set_axis(labels)

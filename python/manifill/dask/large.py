"""Classes that are too large for one worker.

Such a class stays on the workers, in blocks, and its rows are known by their ranks in it. What is
fitted to the whole class is small, and the neighbour lists stay in blocks too. For each partition
of new rows, a worker fetches the seeds and their neighbours, and builds from just those the model
that the sampler would have built. A draw depends on its seed's values and its own number, not on
where the seed is stored, so the rows are the same.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np

from manifill._types import Floats, Indices
from manifill.dask.drawing import Kit, Stretch
from manifill.dask.parts import Part, cut, fetch, ranges_of, recut
from manifill.dask.population import PartitionedPopulation, members_in, statistics_of
from manifill.dask.search import Found, check_metric, nearest_in, nearest_of_all
from manifill.dask.survey import Reader
from manifill.dask.tasks import Lazy, lazy, persist, reduce
from manifill.samplers.categorical import SMOTENC
from manifill.samplers.embedding import PCASampler, project
from manifill.samplers.machinery.projection import Projection, fit_in_blocks
from manifill.samplers.machinery.units import StandardUnits
from manifill.samplers.model import Model
from manifill.samplers.neighborhoods import neighbor_count
from manifill.samplers.oversampler import _DONOR_NEIGHBORS, OverSampler
from manifill.samplers.random import Copies, RandomOverSampler
from manifill.samplers.segments import Segments
from manifill.samplers.smote import SMOTE
from manifill.samplers.stream import Stream
from manifill.samplers.votes import VotedSegments
from manifill.tables import Statistics
from manifill.tables.distance import Metric

_BLOCKS_FETCHED = 3  # the most rows that one partition of new rows needs, in blocks
_MOST_FETCHED_TOGETHER = 16


@dataclass
class _Fit:
    model_of: Callable[[Any, Indices], Model]  # from some rows' numbers and neighbour lists
    k: int = 0
    metric: Metric | None = None


class LargeClass:
    def __init__(
        self,
        population: PartitionedPopulation,
        label: Any,
        block_rows: int,
        weight: float,
    ) -> None:
        """`weight` is Budget's."""
        counts = [tally.counts.get(label, 0) for tally in population.tallies]
        self.population, self.reader, self.label = population, population.reader, label
        self.n_rows, self.block_rows, self.weight = sum(counts), block_rows, weight
        self.spans = cut(self.n_rows, block_rows)
        pieces = [
            lazy(members_in, part, wanted={label}, weight=weight) for part in population.parts
        ]
        self.blocks = persist(list(recut(pieces, ranges_of(counts), self.spans)))

    @cached_property
    def statistics(self) -> Statistics:
        return statistics_of(self.blocks, self.reader)

    def metric(self, standardize: bool, finder: Any = None) -> Metric:
        n_jobs = self.reader.n_jobs
        return self.population.metric_by(standardize, finder, lambda: self.statistics, n_jobs)

    def total(self, of: Callable[[Floats], Floats], merge: Callable[..., Floats]) -> Floats:
        """A function of each block's numbers, merged."""
        terms = [lazy(_of_numbers, block, of=of, reader=self.reader) for block in self.blocks]
        return np.asarray(reduce(merge, terms).compute())

    def stretches(self, fit: _Fit, n_new: int, key: int) -> list[Stretch]:
        k = min(fit.k, self.n_rows - 1)
        lists = self._neighbors(k, fit.metric) if fit.metric else None
        size = max(1, min(self.block_rows, _BLOCKS_FETCHED * self.block_rows // (k + 1)))
        # Blocks may lie on disk, so each visit to one serves several partitions of new rows.
        together = max(1, min(_MOST_FETCHED_TOGETHER, len(self.blocks) // _BLOCKS_FETCHED))
        kit = partial(lazy, _kit, model_of=fit.model_of, reader=self.reader, key=key)
        all_rows, kits = cut(n_new, size), list[Lazy[Kit]]()
        for first in range(0, len(all_rows), together):
            wave = all_rows[first : first + together]
            seeds = [lazy(_seeds, n_rows=self.n_rows, key=key, rows=rows) for rows in wave]
            around: Sequence[Lazy[Part] | None] = [None] * len(wave)
            if lists:
                around = fetch(lists, self.spans, [lazy(np.unique, each) for each in seeds])
            wanted = [lazy(_wanted, *pair) for pair in zip(seeds, around, strict=True)]
            kits += map(kit, fetch(self.blocks, self.spans, wanted), wanted, seeds, around)
        return list(map(Stretch, kits, all_rows))

    def _neighbors(self, k: int, metric: Metric) -> list[Lazy[Part]]:
        search = partial(lazy, _search, k=k, metric=metric, reader=self.reader)
        lists = []
        for asking in self.blocks:
            found = [
                search(asking, None if block is asking else block, span=span)
                for block, span in zip(self.blocks, self.spans, strict=True)
            ]
            lists.append(lazy(_as_lists, nearest_of_all(found, k), weight=self.weight))
        return persist(lists)


Fitter: TypeAlias = Callable[[LargeClass], _Fit]


def fitter_of(sampler: OverSampler) -> Fitter | None:
    """How this sampler fits a large class, if it can. Subclasses have other ideas."""
    if type(sampler) is SMOTE or type(sampler) is SMOTENC:
        return partial(_fit_segments, sampler)
    if type(sampler) is PCASampler and not sampler._counts_factors:
        return partial(_fit_projection, sampler)
    if type(sampler) is RandomOverSampler and sampler.shrinkage is None:
        return lambda _: _Fit(_whole_copies)
    return None


def _fit_segments(sampler: SMOTE, large: LargeClass) -> _Fit:
    k, finder = neighbor_count(sampler.k_neighbors, "k_neighbors")
    metric = large.metric(sampler.standardize, finder)
    check_metric(metric, type(sampler).__name__)
    if isinstance(sampler, SMOTENC):
        sampler.median_std_[large.label] = metric.mismatch
        return _Fit(VotedSegments.to_neighbors, k, metric)
    return _Fit(Segments.to_neighbors, k, metric)


def _fit_projection(sampler: PCASampler, large: LargeClass) -> _Fit:
    population = large.population
    donors = large.metric(standardize=True) if population.columns.categorical else None
    if not large.statistics.deviation.any():
        return _Fit(_copied_numbers, _DONOR_NEIGHBORS, donors)
    units = StandardUnits.of(large.statistics, population, sampler.bounded)
    fit = partial(project, n_components=sampler.n_components, spread=sampler.spread)
    projection = fit_in_blocks(fit, units, large.n_rows, large.total)
    sampler.n_components_[large.label] = projection.n_components
    return _Fit(partial(_projected, projection=projection), _DONOR_NEIGHBORS, donors)


def _of_numbers(block: Part, of: Callable[[Floats], Floats], reader: Reader) -> Floats:
    return of(reader(block).rows().numbers)


def _projected(numbers: Floats, neighbors: Indices, projection: Projection) -> Model:
    model = projection.model_of_block(numbers, 1)
    model.neighbors = neighbors
    return model


def _copied_numbers(numbers: Floats, neighbors: Indices) -> Model:
    copies = Segments.to_neighbors(numbers, np.arange(len(numbers))[:, None])
    return replace(copies, neighbors=neighbors)


def _whole_copies(numbers: Floats, neighbors: Indices) -> Model:
    return Copies()


def _search(
    asking: Part, block: Part | None, span: range, k: int, metric: Metric, reader: Reader
) -> Found:
    """With no `block`, the asking one is searched."""
    table, ranks = reader(asking), np.arange(span.start, span.stop)
    if block is None:
        return nearest_in(table.rows(), ranks, None, k, metric)
    return nearest_in(reader.knowing(table)(block).rows(), ranks, table.rows(), k, metric)


def _as_lists(found: Found, weight: float) -> Part:
    return Part(found[1], weight=weight)


def _seeds(n_rows: int, key: int, rows: range) -> Indices:
    even = Stream(Copies(), np.empty((n_rows, 0), np.int32), None, 0, key)
    return even.seeds(rows.start, rows.stop, 1)


def _wanted(seeds: Indices, around: Part | None) -> Indices:
    return np.unique(seeds) if around is None else np.union1d(seeds, around.X)


def _kit(
    part: Part,
    ranks: Indices,
    seeds: Indices,
    around: Part | None,
    model_of: Callable[[Any, Indices], Model],
    reader: Reader,
    key: int,
) -> Kit:
    """`part` has the rows of these `ranks`, and `around` a list for each distinct seed."""
    table, chosen = reader(part), ranks.searchsorted(seeds)
    # Only the seeds' lists are ever read.
    neighbors = np.zeros((len(part), 0 if around is None else around.X.shape[1]), np.int64)
    if around is not None:
        neighbors[np.unique(chosen)] = ranks.searchsorted(around.X)
    rows = table.rows()
    stream = Stream(model_of(rows.numbers, neighbors), rows.codes, table.columns.limits, 0, key)
    return Kit(part, table, stream, chosen)

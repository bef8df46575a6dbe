"""Classes that are too large for one worker.

Such a class stays on the workers, in blocks, and its rows are known by their ranks in it. What is
fitted to the whole class is small, and the neighbour lists stay in blocks too. For each partition
of new rows, a worker fetches the seeds and their neighbours, and builds from just those the model
that the sampler would have built. A draw depends on its seed's values and its own number, not on
where the seed is stored, so the rows are the same.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from dask.utils import format_bytes

from manifill._types import Floats, Indices
from manifill.dask.drawing import Kit, Stretch
from manifill.dask.parts import Part, fetch, ranges_of, recut
from manifill.dask.population import PartitionedPopulation, members_in, statistics_of
from manifill.dask.search import check_searchable, nearest_in, nearest_of_all
from manifill.dask.survey import Reader
from manifill.dask.tasks import Lazy, compute_merged, lazy, persist, reduce, shared
from manifill.neighbors.index import Found
from manifill.samplers.categorical import SMOTENC
from manifill.samplers.embedding import PCASampler, project
from manifill.samplers.machinery.base import OverSampler, neighbor_count
from manifill.samplers.machinery.fit import Fit, Stream
from manifill.samplers.machinery.models import Model, Segments, VotedSegments
from manifill.samplers.machinery.population import DONOR_NEIGHBORS, Distance
from manifill.samplers.machinery.projection import Projection, fit_in_blocks
from manifill.samplers.machinery.snapping import Snapping
from manifill.samplers.machinery.units import StandardUnits
from manifill.samplers.random import Copies, RandomOverSampler
from manifill.samplers.smote import SMOTE
from manifill.tables import Rows
from manifill.tables.columns import cut

_BLOCKS_FETCHED = 3  # the most rows that one partition of new rows needs, in blocks
_MOST_FETCHED_TOGETHER = 16


@dataclass
class _Recipe:
    model_of: Callable[[Any, Indices], Model]  # from some rows' numbers and neighbour lists
    k: int = 0
    distance: Distance | None = None
    leaves_class: bool = False  # as the model says


class LargeClass:
    """In place of a `Minority`."""

    def __init__(self, population: PartitionedPopulation, label: Any, fit: Fit) -> None:
        counts = [tally.counts.get(label, 0) for tally in population.tallies]
        self.population, self.reader, self.label = population, population.reader, label
        self.n_rows, self.weight, self._fit = sum(counts), population.budget.weight, fit
        self.block_rows = max(1, int(population.budget.block / population.row_bytes))
        self.spans = cut(self.n_rows, self.block_rows)
        pieces = [
            lazy(members_in, part, wanted={label}, weight=self.weight) for part in population.parts
        ]
        self.blocks = persist(list(recut(pieces, ranges_of(counts), self.spans)), "Gathering")
        self.statistics = statistics_of(self.blocks, self.reader)

    def __len__(self) -> int:
        return self.n_rows

    def numbers(self, ranks: Indices) -> Any:
        return self.evidence(ranks)[0].numbers

    def evidence(self, ranks: Indices) -> tuple[Rows, Rows]:
        own = self.reader(fetch(self.blocks, self.spans, [shared(ranks)])[0].compute())
        number = self.population.labels.classes.index(self.label)
        return own.rows(), self.population.others(number, own)

    def report(self, attribute: str, value: Any) -> None:
        self._fit.attributes.get(attribute, {})[self.label] = value

    def total(self, of: Callable[[Floats], Floats], merge: Callable[..., Floats]) -> Floats:
        """A function of each block's numbers, merged."""
        terms = [lazy(_of_numbers, block, of=of, reader=self.reader) for block in self.blocks]
        return np.asarray(compute_merged(reduce(merge, terms), terms, "Fitting"))

    def stretches(
        self, recipe: _Recipe, snapping: Snapping | None, n_new: int, key: int
    ) -> list[Stretch]:
        k = min(recipe.k, self.n_rows - 1)
        lists = self._neighbors(k, recipe.distance) if recipe.distance else None
        size = max(1, min(self.block_rows, _BLOCKS_FETCHED * self.block_rows // (k + 1)))
        # Blocks may lie on disk, so each visit to one serves several partitions of new rows.
        together = max(1, min(_MOST_FETCHED_TOGETHER, len(self.blocks) // _BLOCKS_FETCHED))
        kit = partial(
            lazy, _kit, model_of=recipe.model_of, snapping=snapping, reader=self.reader, key=key
        )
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

    def _neighbors(self, k: int, distance: Distance) -> list[Lazy[Part]]:
        search = partial(lazy, _search, k=k, distance=distance, reader=self.reader)
        lists = []
        for asking in self.blocks:
            found = [
                search(asking, None if block is asking else block, span=span)
                for block, span in zip(self.blocks, self.spans, strict=True)
            ]
            lists.append(lazy(_as_lists, nearest_of_all(found, k), weight=self.weight))
        return persist(lists, "Searching")


def large_stretches(
    sampler: OverSampler, population: PartitionedPopulation, number: int, n_new: int, fit: Fit
) -> list[Stretch]:
    labels = population.labels
    if (recipe_for := _fitter_of(sampler)) is None:
        raise ValueError(
            f"{type(sampler).__name__} needs all of class {labels.classes[number]!r} on one "
            f"worker, but its {labels.counts[number]:,} rows are too many for a memory limit "
            f"of {format_bytes(population.budget.limit)}. Use SMOTE, or PCASampler with a number "
            "for n_components, or raise the limit."
        )
    large = LargeClass(population, labels.classes[number], fit)
    recipe = recipe_for(large)
    snapping = fit.snapping_of(large, recipe.leaves_class, sampler.snap)
    return large.stretches(recipe, snapping, n_new, fit.key_of(number))


def _fitter_of(sampler: OverSampler) -> Callable[[LargeClass], _Recipe] | None:
    """How this sampler fits a large class, if it can. Subclasses have other ideas."""
    if type(sampler) is SMOTE or type(sampler) is SMOTENC:
        return partial(_fit_segments, sampler)
    if type(sampler) is PCASampler and not sampler._counts_factors:
        return partial(_fit_projection, sampler)
    if type(sampler) is RandomOverSampler and sampler.shrinkage is None:
        return lambda _: _Recipe(_whole_copies)
    return None


def _fit_segments(sampler: SMOTE, large: LargeClass) -> _Recipe:
    k, finder = neighbor_count(sampler.k_neighbors, "k_neighbors")
    distance = large.population.distance(sampler.standardize, sampler.metric, finder, among=large)
    check_searchable(distance, type(sampler).__name__)
    if isinstance(sampler, SMOTENC):
        large.report("median_std_", distance.mismatch)
        return _Recipe(VotedSegments.to_neighbors, k, distance)
    return _Recipe(Segments.to_neighbors, k, distance)


def _fit_projection(sampler: PCASampler, large: LargeClass) -> _Recipe:
    population = large.population
    donors = population.distance(True, None) if population.columns.categorical else None
    if not large.statistics.deviation.any():
        return _Recipe(_copied_numbers, DONOR_NEIGHBORS, donors)
    units = StandardUnits.of(large.statistics, large, sampler._bounds(large))
    fit = partial(project, n_components=sampler.n_components, spread=sampler.spread)
    projection = fit_in_blocks(fit, units, large.n_rows, large.total)
    large.report("n_components_", projection.n_components)
    return _Recipe(partial(_projected, projection=projection), DONOR_NEIGHBORS, donors, True)


def _of_numbers(block: Part, of: Callable[[Floats], Floats], reader: Reader) -> Floats:
    return of(reader(block).rows().numbers)


def _projected(numbers: Floats, neighbors: Indices, projection: Projection) -> Model:
    model = projection.model_of_block(numbers, 1)
    model.neighbors = neighbors
    return model


def _copied_numbers(numbers: Floats, neighbors: Indices) -> Model:
    return replace(Segments.copies(numbers), neighbors=neighbors)


def _whole_copies(numbers: Floats, neighbors: Indices) -> Model:
    return Copies()


def _search(
    asking: Part, block: Part | None, span: range, k: int, distance: Distance, reader: Reader
) -> Found:
    """With no `block`, the asking one is searched."""
    table = reader(asking)
    if block is None:
        return nearest_in(table.rows(), span, None, k, distance)
    return nearest_in(reader.knowing(table)(block).rows(), span, table.rows(), k, distance)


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
    snapping: Snapping | None,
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
    snapping = snapping and snapping.for_rows(rows.numbers)
    stream = Stream(model_of(rows.numbers, neighbors), rows.codes, snapping, 0, key)
    return Kit(part, table, stream, chosen)

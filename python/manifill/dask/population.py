"""All rows of a partitioned table, as samplers see them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from manifill._checks import check_jobs
from manifill._types import Floats, Indices, Mask
from manifill.dask.drawing import Kit
from manifill.dask.parts import Part, fetch, ranges_of, stack
from manifill.dask.search import Found, check_metric, nearest_in, nearest_of_all
from manifill.dask.survey import Reader, Summary, Tally, rows_of
from manifill.dask.tasks import Lazy, compute, lazy, shared
from manifill.samplers.population import LocalPopulation, Population
from manifill.samplers.stream import Stream
from manifill.tables import Encoding, Labels, Rows, Statistics, containers, read_labelled
from manifill.tables.distance import Metric
from manifill.tables.numbers import _EXACT_IN_FLOAT64

if TYPE_CHECKING:
    from manifill.samplers.base import Sampler


class WholePopulation(LocalPopulation):
    """A table so small that its partitions were joined, as a pass costs more than the fit."""

    def __init__(
        self, whole: Part, lengths: Sequence[int], measured: float, sampler: "Sampler"
    ) -> None:
        """`measured` is a row's bytes if there is text, whose length a table does not know."""
        self.n_jobs, self._sampler = check_jobs(sampler.n_jobs), type(sampler).__name__
        super().__init__(*read_labelled(whole.X, whole.y, sampler._roles(), self.n_jobs))
        self.example = self.table
        row_bytes = max(1.0, measured, self.table.bytes_per_row())
        self.sizes = [length * row_bytes for length in lengths]

    def kit(self, number: int, stream: Stream) -> Kit:
        members = self.members(number)
        table = self.table.take(members)
        table.n_jobs = self.n_jobs or 1
        return Kit(Part(table.data, containers.take(self.labels.data, members)), table, stream)

    def nearest(
        self, queries: Rows, k: int, metric: Metric, outside: int | None = None
    ) -> tuple[Floats, Indices]:
        check_metric(metric, self._sampler)  # or a script would fail only once its table grew
        return super().nearest(queries, k, metric, outside)


class PartitionedPopulation(Population):
    """Each question is one pass over the partitions."""

    def __init__(
        self,
        parts: Sequence[Lazy[Part]],
        summaries: Sequence[Summary],
        tallies: Sequence[Tally],
        labels: Labels,
        sampler: "Sampler",
    ) -> None:
        """No part is empty."""
        self.parts, self.summaries, self.tallies, self.labels = parts, summaries, tallies, labels
        self.sizes: list[float] = [summary.n_bytes for summary in summaries]
        self.spans = ranges_of([summary.n_rows for summary in summaries])
        encoding = Encoding.merge([summary.encoding for summary in summaries])
        # Dask's tasks are the threads, unless the user asks for more.
        self.n_jobs = sampler.n_jobs or 1
        self.reader = Reader(sampler._roles(), encoding, self.n_jobs)
        self.example = self.reader(summaries[0].example)
        self.columns, self.has_missing = self.example.columns, encoding.has_missing
        self.n_rows, self._sampler = self.spans[-1].stop, type(sampler).__name__

    def hold(self, numbers: Sequence[int]) -> None:
        """Bring some classes' rows here. Only those classes can be asked about."""
        wanted = {self.labels.classes[number] for number in numbers}
        pairs = zip(self.parts, self.spans, strict=True)
        found = compute([lazy(_located, part, span=span, wanted=wanted) for part, span in pairs])
        self._positions = np.concatenate([positions for positions, _ in found])
        self._held = stack(*(part for _, part in found))
        self._table = self.reader(self._held)

    def kit(self, number: int, stream: Stream) -> Kit:
        part = self._held.take(self._is_held_of(number).nonzero()[0])
        return Kit(part, self.reader(part), stream)

    @cached_property
    def statistics(self) -> Statistics:
        ends = [end for pair in self.reader.encoding.ranges.values() for end in pair]
        if max(map(abs, ends), default=0) <= _EXACT_IN_FLOAT64:
            return Statistics.merge([summary.statistics for summary in self.summaries])
        # Such integers are counted from an origin, which was not known at first sight.
        return statistics_of(self.parts, self.reader)

    def members(self, number: int) -> Indices:
        return self._positions[self._is_held_of(number)]

    def belongs(self, number: int, positions: Indices) -> Mask:
        return np.isin(positions, self.members(number))

    def rows(self, positions: Indices) -> Rows:
        places = self._positions.searchsorted(positions)
        if np.array_equal(self._positions.take(places, mode="clip"), positions):
            return self._table.rows(places)
        wanted, order = np.unique(positions, return_inverse=True)
        starts = np.array([span.start for span in self.spans])
        needed = np.unique(starts.searchsorted(wanted, side="right") - 1)
        parts, spans = [self.parts[at] for at in needed], [self.spans[at] for at in needed]
        part = fetch(parts, spans, [shared(wanted)])[0].compute()
        return self.reader.knowing(self._table)(part).rows(order)

    def nearest(
        self, queries: Rows, k: int, metric: Metric, outside: int | None = None
    ) -> tuple[Floats, Indices]:
        check_metric(metric, self._sampler)
        skipped = set() if outside is None else {self.labels.classes[outside]}
        question = shared((queries, self.reader.knowing(self._table), metric))
        found = [
            lazy(_search, part, question, span=span, k=k, skipped=skipped)
            for part, span in zip(self.parts, self.spans, strict=True)
        ]
        nearest: Found = nearest_of_all(found, k).compute()
        return nearest

    def _is_held_of(self, number: int) -> Mask:
        return rows_of(self._held, {self.labels.classes[number]})


def statistics_of(parts: Sequence[Lazy[Part]], reader: Reader) -> Statistics:
    return Statistics.merge(compute([lazy(_statistics, part, reader=reader) for part in parts]))


def members_in(part: Part, wanted: set[Any], weight: float) -> Part:
    return replace(_located(part, range(len(part)), wanted)[1], weight=weight)


def _located(part: Part, span: range, wanted: set[Any]) -> tuple[Indices, Part]:
    of_X, of_y = containers.index_of(part.X), containers.index_of(part.y)
    if of_X and of_y:
        of_X.check_same(of_y)
    chosen = rows_of(part, wanted).nonzero()[0]
    return chosen + span.start, part.take(chosen)


def _statistics(part: Part, reader: Reader) -> Statistics:
    return reader(part).statistics


def _search(
    part: Part, question: tuple[Rows, Reader, Metric], span: range, k: int, skipped: set[Any]
) -> Found:
    queries, reader, metric = question
    kept = (~rows_of(part, skipped)).nonzero()[0] if skipped else slice(None)
    positions = np.arange(span.start, span.stop)[kept]
    return nearest_in(reader(part).rows(kept), positions, queries, k, metric)

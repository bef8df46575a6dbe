"""All rows of a partitioned table, as samplers see them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from manifill._types import Indices, Mask
from manifill.dask.drawing import Kit
from manifill.dask.memory import Budget
from manifill.dask.parts import Part, ranges_of, stack
from manifill.dask.search import check_searchable, nearest_in, nearest_of_all
from manifill.dask.survey import Reader, Summary, Tally, rows_of
from manifill.dask.tasks import Lazy, compute, compute_merged, lazy, shared
from manifill.neighbors.index import Found
from manifill.samplers.machinery.fit import Stream
from manifill.samplers.machinery.population import Distance, Population, count_levels, positions_at
from manifill.samplers.machinery.snapping import sampled_positions
from manifill.tables import Encoding, Labels, Rows, Statistics, Table, containers
from manifill.tables.labels import read_labels
from manifill.tables.numbers import EXACT_IN_FLOAT64

if TYPE_CHECKING:
    from manifill.samplers.machinery.base import Sampler


_BYTES_PER_NUMBER, _BYTES_OF_LISTS = 8, 64  # what a model adds to a row


class Selection(NamedTuple):
    """The rows that one partition keeps."""

    positions: Lazy[Indices]
    n_rows: int


class PartitionedPopulation(Population):
    """Each question is one pass over the partitions."""

    def __init__(
        self,
        parts: Sequence[Lazy[Part]],
        summaries: Sequence[Summary],
        tallies: Sequence[Tally],
        labels: Labels,
        sampler: "Sampler",
        budget: Budget,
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
        self.columns, self.n_rows, self.budget = self.example.columns, self.spans[-1].stop, budget
        self.stored_row_bytes = sum(self.sizes) / self.n_rows
        numbers = 0 if self.columns.sparse else len(self.columns.numeric)
        self.row_bytes = self.stored_row_bytes + _BYTES_PER_NUMBER * numbers + _BYTES_OF_LISTS
        self._sampler = type(sampler).__name__
        self._statistics: Statistics | None = None
        self._sample: Any = None  # a Part, once it is fetched

    def gather(self, classes: list[int]) -> list[int]:
        """The smallest, as many as have room together. One of a single row always has."""
        counts, room, numbers = self.labels.counts, self.budget.held / self.row_bytes, []
        for number in sorted(classes, key=counts.__getitem__):
            room -= counts[number]
            if room >= 0 or counts[number] == 1:
                numbers.append(number)
        if numbers:
            self._hold(numbers)
        return sorted(numbers)

    def _hold(self, numbers: list[int]) -> None:
        wanted = {self.labels.classes[number] for number in numbers}
        pairs = zip(self.parts, self.spans, strict=True)
        located = [lazy(_located, part, span=span, wanted=wanted) for part, span in pairs]
        # Snapping's sample comes along, which saves a pass.
        *found, self._sample = compute(
            [*located, self._fetch(sampled_positions(self))], "Gathering"
        )
        self._positions = np.concatenate([positions for positions, _ in found])
        self._held = stack(*(part for _, part in found))
        self._table = self.reader(self._held)

    def kit(self, number: int, stream: Stream) -> Kit:
        part = self._held.take(self._is_held_of(number).nonzero()[0])
        return Kit(part, self.reader(part), stream)

    @property
    def statistics(self) -> Statistics:
        if self._statistics is None:
            ends = [end for pair in self.reader.encoding.ranges.values() for end in pair]
            if max(map(abs, ends), default=0) <= EXACT_IN_FLOAT64:
                self._statistics = Statistics.merge([seen.statistics for seen in self.summaries])
            else:  # Such integers are counted from an origin, which was not known at first sight.
                self._statistics = statistics_of(self.parts, self.reader)
        return self._statistics

    def members(self, number: int) -> Indices:
        return self._positions[self._is_held_of(number)]

    def belongs(self, number: int, positions: Indices) -> Mask:
        return np.isin(positions, self.members(number))

    def rows(self, positions: Indices) -> Rows:
        places = self._positions.searchsorted(positions)
        if np.array_equal(self._positions.take(places, mode="clip"), positions):
            return self._table.rows(places)
        wanted, order = np.unique(positions, return_inverse=True)
        return self.reader.knowing(self._table)(self._fetch(wanted).compute()).rows(order)

    def others(self, number: int, known: Table | None = None) -> Rows:
        """Their codes agree with those of `known`, or else of the gathered classes."""
        if self._sample is None:
            self._sample = self._fetch(sampled_positions(self)).compute()
        chosen = (~rows_of(self._sample, {self.labels.classes[number]})).nonzero()[0]
        return self.reader.knowing(known or self._table)(self._sample).rows(chosen)

    def _fetch(self, wanted: Indices) -> Lazy[Any]:
        """Each task carries its own positions. A cluster may leave a shared value until last, and
        would keep every partition in memory for it."""
        by_part = np.split(wanted, wanted.searchsorted([span.start for span in self.spans[1:]]))
        taken = (
            lazy(Part.take, part, positions=own - span.start)
            for part, span, own in zip(self.parts, self.spans, by_part, strict=True)
            if len(own)
        )
        return lazy(stack, *taken)

    def nearest(self, queries: Rows, k: int, distance: Distance) -> Found:
        check_searchable(distance, self._sampler)
        question = shared((queries, self.reader.knowing(self._table), distance))
        found = [
            lazy(_search, part, question, span=span, k=k)
            for part, span in zip(self.parts, self.spans, strict=True)
        ]
        return compute_merged(nearest_of_all(found, k), found, "Searching")

    def select(self, ranks: dict[int, Indices]) -> list[Selection]:
        """For each partition. No row is gathered, as the tallies say where each rank lies."""
        ascending = {self.labels.classes[number]: np.sort(ranks[number]) for number in ranks}
        passed, selections = dict.fromkeys(ascending, 0), []
        for part, tally in zip(self.parts, self.tallies, strict=True):
            own, length = {}, tally.n_rows
            for label in ascending.keys() & tally.counts.keys():
                first, count = passed[label], tally.counts[label]
                start, stop = ascending[label].searchsorted([first, first + count])
                own[label], passed[label] = ascending[label][start:stop] - first, first + count
                length += int(stop - start) - count
            selections.append(Selection(lazy(_selected, part, shared(own)), length))
        return selections

    def level_counts(self) -> list[Indices]:
        known = self.reader.knowing(self._table), self._table.codes.max(axis=0), self.labels.classes
        question = shared(known)
        found = compute([lazy(_level_counts, part, question) for part in self.parts])
        return [np.sum(counts, axis=0) for counts in zip(*found, strict=True)]

    def _is_held_of(self, number: int) -> Mask:
        return rows_of(self._held, {self.labels.classes[number]})


def statistics_of(parts: Sequence[Lazy[Part]], reader: Reader) -> Statistics:
    return Statistics.merge(compute([lazy(_statistics, part, reader=reader) for part in parts]))


def members_in(part: Part, wanted: set[Any], weight: float) -> Part:
    return replace(_located(part, range(len(part)), wanted)[1], weight=weight)


def _located(part: Part, span: range, wanted: set[Any]) -> tuple[Indices, Part]:
    containers.check_paired(part.X, part.y, "y")
    chosen = rows_of(part, wanted).nonzero()[0]
    return chosen + span.start, part.take(chosen)


def _selected(part: Part, ranks: dict[Any, Indices]) -> Indices:
    labels = read_labels(part.y, len(part))
    by_number = {at: ranks[label] for at, label in enumerate(labels.classes) if label in ranks}
    return positions_at(list(map(labels.members, range(len(labels.classes)))), by_number)


def _statistics(part: Part, reader: Reader) -> Statistics:
    return reader(part).statistics


def _level_counts(part: Part, question: tuple[Reader, Any, list[Any]]) -> list[Indices]:
    reader, highest, classes = question
    labels = read_labels(part.y, len(part))
    numbers = np.array([classes.index(label) for label in labels.classes])[labels.codes]
    return count_levels(reader(part).codes, highest, numbers, len(classes))


def _search(part: Part, question: tuple[Rows, Reader, Distance], span: range, k: int) -> Found:
    queries, reader, distance = question
    return nearest_in(reader(part).rows(), span, queries, k, distance)

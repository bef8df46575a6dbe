"""A sampler's fit: for each class an endless stream of new rows, any stretch of which can be drawn.

What is drawn depends only on the key, the class and the new row's number. So `fit_resample`,
`sample`, training batches and Dask's workers all get the same rows, in any order.

A *seed* is always a real row that new ones grow from. What `random_state` becomes is a *key*, and
`derive(key, number)` hashes the two into random bits, which may serve as a further key.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import check_memory
from manifill._stored import record
from manifill._types import Floats, Indices, Mask
from manifill.samplers.machinery.models import Draw, Model
from manifill.samplers.machinery.population import LocalPopulation, Minority
from manifill.samplers.machinery.snapping import Findings, Snap, Snapping, Witness, learn, limits_of
from manifill.tables import NO_ROWS, KeptTable, Labels, Table

# Each use of randomness has a key of its own, derived from the class's. Fitting has 0.
_SEEDS, _NUMBERS, _ROUNDING, _DONORS, _TIES = range(1, 6)
_SLOTS_LISTED_PER_SEARCH = 8  # listing this many slots' seeds costs about one binary search
_BOOKKEEPING_BYTES_PER_ROW = 24  # its label, its seed and its entry in sample_indices_
_LAST_ROW_NUMBER = 2**62


@record("stream")
@dataclass
class Stream:
    """The new rows of one class. Each grows from a seed, which is one of the class's rows."""

    model: Model
    codes: NDArray[np.int32]  # of the class's rows
    snapping: Snapping | None
    n_new: int  # rows that the plan adds
    key: int
    ends: Indices | None = None  # with weights: the running total of the seeds' new rows in a cycle

    def seeds(self, start: int, stop: int, n_jobs: int | None) -> Indices:
        """For new rows `start` to `stop`. A shuffled cycle uses each seed once, or by weight."""
        cycle = len(self.codes) if self.ends is None else int(self.ends[-1])
        key = _core.derive(self.key, _SEEDS)
        slots = _core.shuffled_cycles(key, cycle, start, stop - start, n_jobs)
        if self.ends is None:
            return slots
        if _SLOTS_LISTED_PER_SEARCH * len(slots) < cycle:
            return self.ends.searchsorted(slots, side="right")
        return np.arange(len(self.ends)).repeat(np.diff(self.ends, prepend=0)).take(slots)


@dataclass
class Batch:
    """A stretch of a stream, as the new rows that a table takes."""

    stream: Stream
    start: int
    seeds: Indices
    positions: Indices  # of the class's rows in that table
    n_jobs: int | None
    _own_donors: Indices | None = None  # as rows of the class, once they are drawn

    def __len__(self) -> int:
        return len(self.seeds)

    def write(self, offset: int, targets: list[NDArray[Any]]) -> None:
        draw, snap = self._draw(_NUMBERS, offset, len(targets[0])), self._snap()
        rows = slice(offset, offset + len(draw.seeds))
        self.stream.model.write(draw, snap and snap.part(rows), targets)

    def sparse(self) -> Any:
        return self.stream.model.draw_sparse(self._draw(_NUMBERS, 0, len(self)), self._snap())

    def donors(self) -> Indices:
        return self.positions[self._donors()]

    def _donors(self) -> Indices:
        if self._own_donors is None:
            draw = self._draw(_DONORS, 0, len(self))
            self._own_donors = self.stream.model.donors(draw, self.stream.codes)
        return self._own_donors

    def _snap(self) -> Snap | None:
        if (snapping := self.stream.snapping) is None:
            return None
        parents = None
        if snapping.tied.size:  # They must agree with the categories, if there are any.
            n_needed = snapping.parent_of.max() + 1
            parents = (
                self._donors()[:, :n_needed] if self.stream.codes.size else self.seeds[:, None]
            )
        return Snap(snapping, parents, _core.derive(self.stream.key, _ROUNDING))

    def _draw(self, purpose: int, offset: int, count: int) -> Draw:
        key = _core.derive(self.stream.key, purpose)
        return Draw(self.seeds[offset : offset + count], key, self.start + offset, self.n_jobs)


@record("fit")
@dataclass
class Fit:
    """All that fitting learns. Classes are known by their numbers."""

    key: int
    attributes: dict[str, Any]  # the sampler's fitted ones
    n_jobs: int | None
    streams: dict[int, Stream] = field(default_factory=dict)
    members: dict[int, Indices] = field(default_factory=dict)  # positions in the input
    # For `sample`: the members' categories and labels, class after class, in their containers.
    table: KeptTable | None = None
    labels: Labels | None = None
    # For `sample_indices_`: the input rows that were kept, or their number if all were.
    kept: Indices | int | None = None
    findings: dict[Any, Findings] = field(default_factory=dict)  # of snapping, by label
    # Returns a fit that has the classes which `fit_resample` had no need of, if there are any.
    postponed: Callable[[Self, bool], Self] | None = None

    def add(
        self, minority: Minority, model: Model, snap: bool, real: Minority | None = None
    ) -> None:
        """`real` is the class, if the rows of `minority` only stand for those at its positions."""
        key = self.key_of(minority.number)
        snapping = self.snapping_of(real or minority, model.leaves_class, snap, model.overshoots)
        if snapping:
            parents = real.population.rows(minority.positions) if real else minority.rows
            snapping = snapping.for_rows(parents.numbers)
        stream = Stream(model, minority.rows.codes, snapping, minority.n_new, key)
        if model.weights is not None:
            turns = minority.n_new or len(minority)
            stream.ends = apportion(model.weights, turns, _core.derive(key, _TIES)).cumsum()
        self.streams[minority.number], self.members[minority.number] = stream, minority.positions

    def snapping_of(
        self, minority: Witness, leaves_class: bool, snap: bool, overshoots: bool = False
    ) -> Snapping | None:
        limits = limits_of(minority.population, overshoots)
        snapping, findings = learn(minority, leaves_class, limits) if snap else (None, None)
        if findings is not None:
            self.findings[minority.label] = findings
        return snapping or Snapping.of_limits(limits, minority.population.columns.sparse)

    def key_of(self, number: int) -> int:
        return _core.derive(self.key, number)

    def assign_to(self, sampler: Any) -> None:
        """Replace the sampler's fitted attributes."""
        for name in [name for name in vars(sampler) if name.endswith("_")]:
            del vars(sampler)[name]
        vars(sampler).update(self.attributes, _fitted=replace(self, attributes={}))

    def keep_rows(self, population: LocalPopulation) -> None:
        """Copy what `sample` needs. The numbers are in the models already."""
        if self.streams:
            members = np.concatenate(list(self.members.values()))
            self.table = population.table.keep(members)
            self.labels = population.labels.keep(members)

    def without_rows(self) -> Self:
        """Enough for `sources`, and no more."""
        streams = {
            number: replace(stream, model=None, snapping=None, codes=stream.codes[:, :0].copy())  # type: ignore[arg-type]
            for number, stream in self.streams.items()
        }
        return replace(self, streams=streams, table=None, labels=None, postponed=None)

    def _batches(self) -> Iterator[Batch]:
        """The new rows that the plan adds, a class at a time."""
        for number, stream in self.streams.items():
            yield self._batch(number, range(stream.n_new), self.members[number])

    def draw(
        self, output: Any, population: LocalPopulation, kept: Indices | None
    ) -> tuple[Any, Any]:
        """Fill the room after the rows `kept`, and return X and y. Note what later calls need."""
        for batch in self._batches():
            output.draw(batch)
        resampled = output.finish(), self._labels_of_output(population.labels, kept)
        self.kept = population.n_rows if kept is None else kept
        self.keep_rows(population)
        return resampled

    def _labels_of_output(self, labels: Labels, kept: Indices | None) -> Any:
        """Those of the rows kept, and then those of the new ones."""
        if labels.multilabel:
            batches = list(self._batches())
            return labels.output(kept, _sources(batches), _flags(batches))
        examples = np.array([members[0] for members in self.members.values()], np.int64)
        repeats = [stream.n_new for stream in self.streams.values()]
        return labels.output(kept, examples, repeats=repeats)

    def sources(self) -> Indices:
        """For each row from `fit_resample`, the input row that it is or grew from."""
        assert self.kept is not None
        kept = np.arange(self.kept) if isinstance(self.kept, int) else self.kept
        return np.concatenate([kept, _sources(self._batches())])

    def has_stream(self, label: Any) -> bool:
        """For that class, or for any if it is None."""
        return bool(self.streams) and (label is None or label in self._numbers_by_label())

    def sample(self, n: int, label: Any, start: int) -> tuple[Any, Any]:
        if self.table is None or self.labels is None:
            from sklearn.exceptions import NotFittedError  # Dask's workers do without scikit-learn

            raise NotFittedError(
                "This sampler holds no rows to draw from: its sampling_strategy grew no class, or "
                "it was fitted on Dask or inside a classifier. Call its fit."
            )
        if not self.has_stream(label):
            raise ValueError(
                f"label {label!r} is not among the classes that sampling_strategy had fitted: "
                f"{list(self._numbers_by_label())}."
            )
        check_room(self.table, n, "n")
        if start + n > _LAST_ROW_NUMBER:
            raise ValueError(f"start + n must be at most 2**62, not {start + n}.")
        numbers = list(self.streams) if label is None else [self._numbers_by_label()[label]]
        shares = [self.streams[number].n_new for number in numbers]
        stretches, order = _merged(shares if any(shares) else [1] * len(shares), start, start + n)
        sizes = [len(members) for members in self.members.values()]
        ends = dict(zip(self.members, np.cumsum(sizes).tolist(), strict=True))
        batches = [
            self._batch(at, rows, np.arange(ends[at] - len(self.members[at]), ends[at]))
            for at, rows in zip(numbers, stretches, strict=True)
            if rows
        ]
        out = self.table.allocate(NO_ROWS, n)
        for batch in batches:
            out.draw(batch)
        sources, flags = _sources(batches), _flags(batches)
        if order is not None:
            sources, flags = sources[order], None if flags is None else flags[order]
        return out.finish(order), self.labels.output(NO_ROWS, sources, flags)

    def _numbers_by_label(self) -> dict[Any, int]:
        assert self.labels is not None
        return {self.labels.classes[number]: number for number in self.streams}

    def _batch(self, number: int, rows: range, positions: Indices) -> Batch:
        stream = self.streams[number]
        seeds = stream.seeds(rows.start, rows.stop, self.n_jobs)
        return Batch(stream, rows.start, seeds, positions, self.n_jobs)


def check_room(table: Table | KeptTable, n_rows: int, parameter: str) -> None:
    n_bytes = n_rows * int(table.columns.row_bytes + _BOOKKEEPING_BYTES_PER_ROW)
    check_memory(n_bytes, f"{parameter} asks for {n_rows:,} rows, which")


def apportion(weights: Floats, total: int, key: int) -> Indices:
    """Share `total` in proportion to `weights`, by largest remainder; ties fall at random."""
    quotas = weights * (total / weights.sum())
    counts: Indices = quotas.astype(np.int64)
    shuffled = _core.shuffled_cycles(key, len(weights), 0, len(weights), 1)
    ranked = shuffled[np.argsort((counts - quotas)[shuffled], kind="stable")]
    counts[ranked[: total - counts.sum()]] += 1
    return counts


def interleave(shares: Sequence[int], start: int, slots: Indices) -> list[tuple[range, Indices]]:
    """Deal `slots` to the rows from `start` on of streams merged evenly in proportion to `shares`.

    Returns the stretch of each stream, and the slots of its rows. Of its first t rows, the merged
    stream gives t * share // total to the first stream, and passes the others on to be shared in
    the same way by the rest.
    """
    dealt, total = [], sum(shares)
    for share in shares[:-1]:
        first, remainder = divmod(start * share, max(total, 1))
        own, slots = _core.deal_slots(slots, share, max(total, 1), remainder)
        dealt.append((range(first, first + len(own)), own))
        start, total = start - first, total - share
    return [*dealt, (range(start, start + len(slots)), slots)]


def _merged(shares: list[int], start: int, stop: int) -> tuple[Sequence[range], Indices | None]:
    """Each stream's stretch, and the order in which their rows, laid end to end, appear."""
    if len(shares) == 1:
        return [range(start, stop)], None
    places = np.arange(stop - start)
    stretches, slots = zip(*interleave(shares, start, places), strict=True)
    order = np.empty_like(places)
    order[np.concatenate(slots)] = places
    return stretches, order


def _sources(batches: Iterable[Batch]) -> Indices:
    return np.concatenate([NO_ROWS, *(batch.positions[batch.seeds] for batch in batches)])


def _flags(batches: list[Batch]) -> Mask | None:
    parts = [
        flags[batch.seeds] for batch in batches if (flags := batch.stream.model.flags) is not None
    ]
    return np.concatenate(parts) if parts else None

"""Endless streams of new rows, of which any stretch can be drawn alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Floats, Indices
from manifill.samplers.model import Draw, Model

# Each use of randomness has a key of its own, derived from the class's.
FITTING, _SEEDS, _NUMBERS, _ROUNDING, _DONORS, _TIES = range(6)
_SLOTS_LISTED_PER_SEARCH = 8  # listing this many slots' seeds costs about one binary search


def allocate(weights: Floats, total: int, key: int) -> Indices:
    """Share `total` in proportion to `weights`, by largest remainder; ties fall at random."""
    quotas = weights * (total / weights.sum())
    counts: Indices = quotas.astype(np.int64)
    shuffled = _core.shuffled_cycles(key, len(weights), 0, len(weights), 1)
    ranked = shuffled[np.argsort((counts - quotas)[shuffled], kind="stable")]
    counts[ranked[: total - counts.sum()]] += 1
    return counts


class Stream:
    """The new rows of one class."""

    def __init__(
        self, model: Model, codes: NDArray[np.int32], limits: Floats | None, n_new: int, key: int
    ) -> None:
        self.model, self.codes, self.limits, self.n_new, self.key = model, codes, limits, n_new, key
        self._cycle, self._ends = len(codes), None
        if model.weights is not None:
            self._cycle = n_new or len(codes)
            self._ends = allocate(model.weights, self._cycle, _core.derive(key, _TIES)).cumsum()

    def seeds(self, start: int, stop: int, n_jobs: int | None) -> Indices:
        """The rows of the class that new rows `start` to `stop` grow from."""
        key = _core.derive(self.key, _SEEDS)
        slots = _core.shuffled_cycles(key, self._cycle, start, stop - start, n_jobs)
        if self._ends is None:
            return slots
        if _SLOTS_LISTED_PER_SEARCH * len(slots) < self._cycle:
            return self._ends.searchsorted(slots, side="right")
        return np.arange(len(self._ends)).repeat(np.diff(self._ends, prepend=0)).take(slots)


@dataclass
class Batch:
    """A stretch of a stream, as the new rows that a table takes."""

    stream: Stream
    start: int
    seeds: Indices
    positions: Indices  # of the class's rows in that table
    n_jobs: int | None

    @classmethod
    def of(
        cls, stream: Stream, start: int, stop: int, positions: Indices, n_jobs: int | None
    ) -> "Batch":
        return cls(stream, start, stream.seeds(start, stop, n_jobs), positions, n_jobs)

    def __len__(self) -> int:
        return len(self.seeds)

    def write(self, offset: int, targets: list[NDArray[Any]]) -> None:
        stream, limits = self.stream, None
        if stream.limits is not None:
            limits = stream.limits, _core.derive(stream.key, _ROUNDING)
        stream.model.write(self._draw(_NUMBERS, offset, len(targets[0])), limits, targets)

    def sparse(self) -> Any:
        stream, rounding = self.stream, None
        if stream.limits is not None and stream.limits.size:
            low, high, whole = stream.limits[:, 0].tolist()  # a sparse table has one dtype
            rounding = low, high, bool(whole), _core.derive(stream.key, _ROUNDING)
        return stream.model.draw_sparse(self._draw(_NUMBERS, 0, len(self)), rounding)

    def donors(self) -> Indices:
        draw = self._draw(_DONORS, 0, len(self))
        return self.positions[self.stream.model.donors(draw, self.stream.codes)]

    def _draw(self, purpose: int, offset: int, count: int) -> Draw:
        key = _core.derive(self.stream.key, purpose)
        return Draw(self.seeds[offset : offset + count], key, self.start + offset, self.n_jobs)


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

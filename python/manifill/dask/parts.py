"""Partitions: some rows of a table, in the user's own containers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any

import numpy as np
from dask.sizeof import sizeof

from manifill._checks import is_sparse, stack_rows
from manifill._types import Indices
from manifill.dask.tasks import Lazy, lazy
from manifill.tables import containers


@dataclass
class Part:
    X: Any = None
    y: Any = None
    rest: Any = None  # columns that the sampler never sees
    weight: float = field(default=1.0, kw_only=True)  # a factor on the size that it reports

    def __len__(self) -> int:
        return int((self.y if self.X is None else self.X).shape[0])

    def __sizeof__(self) -> int:
        """Workers decide by this what to spill to disk."""
        size = sum(sizeof(data) for data in self._containers() if data is not None)
        return int(self.weight * size)

    def take(self, positions: Indices) -> "Part":
        taken = (of if of is None else containers.take(of, positions) for of in self._containers())
        return Part(*taken, weight=self.weight)

    def _containers(self) -> tuple[Any, Any, Any]:
        return self.X, self.y, self.rest


def stack(*parts: Part) -> Part:
    first, *others = [part for part in parts if len(part)] or parts[:1]
    if not others:
        return first
    by_role = zip(*(part._containers() for part in (first, *others)), strict=True)
    return Part(*(None if of[0] is None else _stacked(of) for of in by_role), weight=first.weight)


def _stacked(pieces: Sequence[Any]) -> Any:
    if is_sparse(pieces[0]) or isinstance(pieces[0], np.ndarray):
        return stack_rows(pieces)
    if hasattr(type(pieces[0]), "combine_chunks"):  # Arrow's, as the command reads files
        return containers.library_of(pieces[0]).stack(pieces)
    from dask.dataframe.dispatch import concat  # unlike pandas', it unites categories

    return concat(list(pieces))  # type: ignore[no-untyped-call]


def ranges_of(lengths: Sequence[int]) -> list[range]:
    """The positions of the rows of consecutive parts."""
    return [range(*ends) for ends in pairwise(accumulate(lengths, initial=0))]


def recut(
    parts: Sequence[Lazy[Part]], spans: Sequence[range], wanted: Sequence[range]
) -> Iterator[Lazy[Part]]:
    """The rows of parts that lie at `spans`, divided at other places."""
    stops = np.array([span.stop for span in spans])
    for rows in wanted:
        first, last = stops.searchsorted([rows.start, rows.stop - 1], side="right")
        pieces = [
            lazy(_overlap, parts[at], span=spans[at], rows=rows)
            for at in range(first, last + 1)
            if spans[at]
        ]
        yield lazy(stack, *pieces)


def fetch(
    parts: Sequence[Lazy[Part]], spans: Sequence[range], requests: Sequence[Lazy[Indices]]
) -> list[Lazy[Part]]:
    """For each request, the rows at its ascending positions. A part is visited once for all."""
    picks = [
        lazy(_pick, part, *requests, span=span) for part, span in zip(parts, spans, strict=True)
    ]
    return [
        lazy(stack, *(lazy(getitem, picked, at) for picked in picks)) for at in range(len(requests))
    ]


def _overlap(part: Part, span: range, rows: range) -> Part:
    start, stop = max(rows.start, span.start), min(rows.stop, span.stop)
    return part if stop - start == len(span) else part.take(np.arange(start, stop) - span.start)


def _pick(part: Part, *requests: Indices, span: range) -> list[Part]:
    inside = (wanted[slice(*wanted.searchsorted([span.start, span.stop]))] for wanted in requests)
    return [part.take(positions - span.start) for positions in inside]

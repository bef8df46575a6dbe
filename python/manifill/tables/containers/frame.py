"""What each kind of dense container must offer, column by column."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manifill._types import Indices, Mask
from manifill.tables.blocks import Findings
from manifill.tables.levels import Coded

# A column, or a matrix of adjacent ones, and where it has nulls if it has any.
Piece: TypeAlias = tuple[NDArray[Any], Mask | None]

_CELLS_WRAPPED_TOGETHER = 1 << 20


class Run(NamedTuple):
    """Adjacent numeric columns that are stored alike."""

    start: int
    stop: int
    dtype: np.dtype[Any]


@dataclass
class Room:
    """An output that waits for its new rows."""

    kept: int  # the input rows that come before them
    count: int
    runs: list[Run]
    targets: list[NDArray[Any]]  # for each run, the matrix that its new numbers go into
    store: Any = None  # whatever else the container has made
    found: Findings | None = None  # in the kept rows' numbers, if all were copied

    def columns(self, wrap: Callable[[NDArray[Any]], Any]) -> dict[int, Any]:
        """The new values of the numeric columns by position, for a room that `Frame` made.

        They are slices of `wrap(cells)`: making a library's array costs several times as much as
        slicing one, so short columns are wrapped together.
        """
        columns, count = {}, self.count
        together = max(1, _CELLS_WRAPPED_TOGETHER // max(1, count))
        for block, positions in self.store:
            for first in range(0, len(positions), together):
                cut = wrap(block[:, first : first + together].ravel("F")).slice
                for at, position in enumerate(positions[first : first + together]):
                    columns[position] = cut(at * count, count)
        return columns


def blocks_by_dtype(
    runs: list[Run], n_rows: int
) -> tuple[list[tuple[NDArray[Any], list[int]]], list[NDArray[Any]]]:
    """A column-major block for each dtype, with its columns' positions; and each run's part of one.

    Large blocks get huge pages, which columns of their own would be too small for.
    """
    positions: dict[np.dtype[Any], list[int]] = {}
    spans = []
    for start, stop, dtype in runs:
        alike = positions.setdefault(dtype, [])
        spans.append((dtype, len(alike), len(alike) + stop - start))
        alike += range(start, stop)
    blocks = {dtype: np.empty((n_rows, len(at)), dtype, "F") for dtype, at in positions.items()}
    parts = [blocks[dtype][:, first:last] for dtype, first, last in spans]
    return [(blocks[dtype], at) for dtype, at in positions.items()], parts


class Frame(ABC):
    """A user's container, seen as columns."""

    data: Any
    names: Sequence[Any]
    n_rows: int

    def is_sparse(self) -> bool:
        """Whether to read it as a sparse matrix instead, through its module's `sparse_rows`."""
        return False

    @abstractmethod
    def storages(self) -> list[str | None]:
        """For each column, the `str` of the NumPy dtype that holds it; None if it is no number."""

    @abstractmethod
    def numbers(self, run: Run) -> list[Piece]:
        """The values of a run, without a copy where that can be done."""

    @abstractmethod
    def levels(self, position: int) -> Coded:
        """The codes of a column that is no number."""

    @abstractmethod
    def take(self, positions: Indices) -> "Frame":
        """A copy of some rows."""

    def room(self, runs: list[Run], kept: int, count: int, n_jobs: int | None) -> Room:
        """Begin an output of `count` new rows after all or none of this frame's."""
        blocks, targets = blocks_by_dtype(runs, count)
        return Room(kept, count, runs, targets, blocks)

    @abstractmethod
    def output(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        """The container, once the room's targets are filled.

        By position, `nulls` are those of the numeric columns that have any, and `donors` the rows
        whose values the other columns take.
        """


def largest_decimal(precision: int, scale: int) -> float:
    """A float that a decimal type can hold, just short of its greatest value."""
    return (10.0**precision - 1) * 10.0**-scale * (1 - 2.0**-50)

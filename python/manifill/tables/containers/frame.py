"""What each kind of dense container must offer, column by column."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Indices, Mask
from manifill.tables.blocks import Findings
from manifill.tables.levels import Coded

# A column, or a matrix of adjacent ones, and where it has nulls if it has any.
Piece: TypeAlias = tuple[NDArray[Any], Mask | None]

# In shorter columns, copying a polars or Arrow table costs less than asking for each column.
FEWEST_ROWS_WORTH_VIEWS = 2048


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

    def by_position(self, columns: Sequence[Any]) -> dict[int, Any]:
        """Key something of each numeric column by that column's position in the frame."""
        positions = (at for run in self.runs for at in range(run.start, run.stop))
        return dict(zip(positions, columns, strict=True))


def arrow_room(names: list[str], runs: list[Run], kept: int, count: int) -> Room:
    """A room whose store offers the numeric columns as an Arrow struct array.

    Making a library's columns one by one would take longer than a small SMOTE.
    """
    if "\0" in "".join(names):  # it would end a name in C
        names = list(map(str, range(len(names))))
    store = _core.NewColumns(names, runs, count)
    return Room(kept, count, runs, store.matrices, store)


def blocks_by_dtype(
    runs: list[Run], n_rows: int, order: Literal["C", "F"] = "F"
) -> tuple[list[tuple[NDArray[Any], list[int]]], list[NDArray[Any]]]:
    """A block for each dtype, with its columns' positions; and each run's part of one.

    Large blocks get huge pages, which columns of their own would be too small for.
    """
    positions: dict[np.dtype[Any], list[int]] = {}
    spans = []
    for start, stop, dtype in runs:
        alike = positions.setdefault(dtype, [])
        spans.append((dtype, len(alike), len(alike) + stop - start))
        alike += range(start, stop)
    blocks = {dtype: np.empty((n_rows, len(at)), dtype, order) for dtype, at in positions.items()}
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

    @abstractmethod
    def room(self, runs: list[Run], kept: int, count: int, n_jobs: int | None) -> Room:
        """Begin an output of `count` new rows after all or none of this frame's."""

    @abstractmethod
    def output(self, room: Room, nulls: dict[int, Mask], donors: dict[int, Indices]) -> Any:
        """The container, once the room's targets are filled.

        By position, `nulls` are those of the numeric columns that have any, and `donors` the rows
        whose values the other columns take.
        """


def largest_decimal(precision: int, scale: int) -> float:
    """A float that a decimal type can hold, just short of its greatest value."""
    return (10.0**precision - 1) * 10.0**-scale * (1 - 2.0**-50)

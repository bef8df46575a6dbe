"""What each kind of dense container must offer, column by column."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manifill._types import Indices, Mask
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
class NewColumns:
    """New rows, on their way into a container."""

    count: int
    runs: list[Run]
    # Fills a matrix for each run, and returns the nulls of the columns that have any.
    write: Callable[[list[NDArray[Any]]], dict[int, Mask]]
    donors: dict[int, Indices]  # for each categorical column, the rows whose values it takes
    n_jobs: int | None

    def allocate(self, n_rows: int) -> list[NDArray[Any]]:
        return [np.empty((n_rows, run.stop - run.start), run.dtype, "F") for run in self.runs]

    def numbers(
        self, wrap: Callable[[NDArray[Any]], Any]
    ) -> Iterator[tuple[int, Any, Mask | None]]:
        """Draw the numeric columns, and give each one's position, values and nulls.

        Values are slices of `wrap(cells)`: making a library's array costs several times as much
        as slicing one, so short columns are wrapped together.
        """
        matrices, count = self.allocate(self.count), self.count
        nulls, together = self.write(matrices), max(1, _CELLS_WRAPPED_TOGETHER // max(1, count))
        for run, matrix in zip(self.runs, matrices, strict=True):
            for column, position in enumerate(range(run.start, run.stop)):
                if column % together == 0:
                    cut = wrap(matrix[:, column : column + together].ravel("F")).slice
                yield position, cut(column % together * count, count), nulls.get(position)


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
    def output(self, new: NewColumns, grown: bool) -> Any:
        """A container of the new rows, after this one's own rows if it is to be `grown`."""


def largest_decimal(precision: int, scale: int) -> float:
    """A float that a decimal type can hold, just short of its greatest value."""
    return (10.0**precision - 1) * 10.0**-scale * (1 - 2.0**-50)

"""What every kind of table offers: numbers and codes on the way in, its own types on the way out.

A column is numeric or categorical. Numeric columns are read as floats and get new values.
Categorical columns are read as codes, and a new row takes its value from a donor row of the
table, so strings, dates and any other type come back without being decoded.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from manifill._types import Floats, Indices
from manifill.tables.statistics import Statistics

# Work that needs a converted copy is done in blocks of about this many cells.
BLOCK_CELLS = 1 << 19


@dataclass
class Rows:
    """Rows as samplers see them."""

    numbers: Any  # a row-major float matrix or a scipy CSR array; NaN is missing
    codes: NDArray[np.int32]  # a column for each categorical group; -1 is missing

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, positions: Indices | slice) -> "Rows":
        return Rows(self.numbers[positions], self.codes[positions])


@dataclass
class Columns:
    """The roles of a table's columns."""

    names: Sequence[Any]
    numeric: Sequence[int]
    categorical: Sequence[Sequence[int]]  # one column each, or a one-hot group
    dtype: np.dtype[Any]  # of Rows.numbers
    limits: Floats | None  # least, greatest and is-whole by numeric column; None if any float fits
    sparse: bool = False


class NewRows(Protocol):
    """A run of new rows, which a table draws straight into its output."""

    def __len__(self) -> int: ...

    def write(self, offset: int, out: Floats) -> None:
        """Fill `out` with the numbers of the rows from `offset` on, rounded and within limits."""

    def sparse(self) -> Any:
        """The numbers of all the rows as a CSR array, for a sparse table."""

    def donors(self) -> Indices:
        """For each row and categorical group, the row of the table whose value it takes."""


class Table(ABC):
    """A user's table. It is never written to."""

    data: Any  # in the user's own container
    n_rows: int
    columns: Columns
    has_missing: bool  # among the numeric columns
    n_jobs: int | None

    @abstractmethod
    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        """Convert some rows. A slice may give a view of the user's data; an array never does."""

    @abstractmethod
    def take(self, positions: Indices) -> Self:
        """A copy of some rows, whose numbers and codes mean the same as this table's."""

    @abstractmethod
    def grown(self, parts: Sequence[NewRows]) -> Any:
        """The user's container, holding this table's rows and then the new ones."""

    @abstractmethod
    def new_rows(self, parts: Sequence[NewRows], order: Indices | None = None) -> Any:
        """The user's container, holding the new rows alone, rearranged by `order`."""

    @abstractmethod
    def bytes_per_row(self) -> float:
        """About how much memory a row of output takes."""

    @cached_property
    def statistics(self) -> Statistics:
        """Of the numeric columns, over all rows."""
        # Larger blocks than elsewhere, as each has a fixed cost and most are views.
        slices = blocks(self.n_rows, len(self.columns.numeric), 8 * BLOCK_CELLS)
        return Statistics.merge(
            [Statistics.of(self.rows(block).numbers, self.n_jobs) for block in slices]
        )


def blocks(n_rows: int, n_columns: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    step = max(1, cells // max(1, n_columns))
    return (slice(start, min(n_rows, start + step)) for start in range(0, n_rows, step))


def drawn_blocks(part: NewRows, columns: Columns) -> Iterator[tuple[slice, Floats]]:
    """Draw the numbers of `part` a block at a time, into one buffer."""
    buffer = None
    for block in blocks(len(part), len(columns.numeric)):
        size = block.stop - block.start
        if buffer is None:
            buffer = np.empty((size, len(columns.numeric)), columns.dtype)
        part.write(block.start, buffer[:size])
        yield block, buffer[:size]

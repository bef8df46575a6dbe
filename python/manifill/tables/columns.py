"""What reading a table and writing new rows agree on.

A column is numeric or categorical. Numeric columns are read as floats and get new values.
Categorical columns are read as codes, and a new row takes its value from a donor row of the
table, so strings, dates and any other type come back without being decoded.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manifill._stored import record
from manifill._types import Floats, Indices, Mask

# Adjacent numeric columns that are stored alike: start, stop and the dtype of a cell, which has a
# shape if the cells are vectors.
ColumnRun: TypeAlias = tuple[int, int, np.dtype[Any]]
# A column of numbers, or a matrix of adjacent ones, and where it has nulls if it has any.
Piece: TypeAlias = tuple[NDArray[Any], Mask | None]

NO_ROWS: Indices = np.empty(0, np.int64)
# Work that needs a converted copy is done in blocks of about this many cells.
BLOCK_CELLS = 1 << 19


@record("columns")
@dataclass
class Columns:
    """The roles of a table's columns, and how their numbers are stored."""

    names: Sequence[Any]
    numeric: Sequence[int]  # for each number of a row, its column; a column of vectors has several
    categorical: Sequence[Sequence[int]]  # one column each, or a one-hot group
    dtype: np.dtype[Any]  # of Rows.numbers
    limits: Floats | None  # least, greatest and is-whole by number; None if any float fits
    row_bytes: float  # about how much memory a row of output takes
    sparse: bool = False
    whole_rows: bool = False  # as in Roles
    # The rest are for dense tables. The last two go by a number's place in the row.
    runs: list[ColumnRun] = field(default_factory=list)
    nullable: list[int] = field(default_factory=list)  # whose gaps are nulls rather than NaN
    origins: dict[int, int] = field(default_factory=dict)  # of integers too large for a float


class NewRows(Protocol):
    """A batch of new rows, which is drawn straight into an output."""

    def __len__(self) -> int: ...

    def write(self, offset: int, targets: list[NDArray[Any]]) -> None:
        """Fill matrices that lie side by side with the numbers of the rows from `offset` on.

        They may have any layout and native dtype. The numbers are rounded and within limits.
        """

    def sparse(self) -> Any:
        """The numbers of all the rows as a CSR array, for a sparse table."""

    def donors(self) -> Indices:
        """For each row and categorical group, the row of the table whose value it takes."""


def cut(count: int, size: int) -> list[range]:
    return [range(start, min(count, start + size)) for start in range(0, count, size)]


def blocks(n_rows: int, n_columns: int, cells: int = BLOCK_CELLS) -> list[slice]:
    return [slice(of.start, of.stop) for of in cut(n_rows, max(1, cells // max(1, n_columns)))]


def shown_name(name: Any) -> str:
    """Of a column, which in an array has only a number."""
    return name if isinstance(name, str) else f"column {name}"


def buffered_blocks(n_rows: int, n_columns: int, dtype: Any) -> Iterator[tuple[slice, Floats]]:
    """The blocks of a matrix that is never held whole, each with room in one buffer."""
    buffer = None
    for block in blocks(n_rows, n_columns):
        size = block.stop - block.start
        if buffer is None:
            buffer = np.empty((size, n_columns), dtype)
        yield block, buffer[:size]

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

from manifill import _core
from manifill._checks import check_finite
from manifill._types import Floats, Indices
from manifill.tables import containers
from manifill.tables.blocks import Findings
from manifill.tables.encoding import Encoding
from manifill.tables.levels import Coded, recode
from manifill.tables.roles import Roles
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

    def write(self, offset: int, targets: list[NDArray[Any]]) -> None:
        """Fill matrices that lie side by side with the numbers of the rows from `offset` on.

        They may have any layout and native dtype. The numbers are rounded and within limits.
        """

    def sparse(self) -> Any:
        """The numbers of all the rows as a CSR array, for a sparse table."""

    def donors(self) -> Indices:
        """For each row and categorical group, the row of the table whose value it takes."""


class Table(ABC):
    """A user's table. It is never written to."""

    data: Any  # in the user's own container
    n_rows: int
    columns: Columns
    has_missing: bool  # among the numeric columns, after `check`
    codes: NDArray[np.int32]  # of all rows, as Rows.codes
    levels: list[Any]  # for each categorical group, the values of its codes, for numpy.asarray
    roles: Roles
    n_jobs: int | None
    index: Any = None  # of a pandas frame, once it has been shared with y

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

    def check(self, n_new: int | None = None) -> None:  # noqa: B027
        """Refuse infinite values and look for missing ones. This comes before any other call.

        With `n_new`, the rows may be copied on the way, for a call of `grown` that adds so many.
        """

    @cached_property
    def statistics(self) -> Statistics:
        """Of the numeric columns, over all rows."""
        # Larger blocks than elsewhere, as each has a fixed cost and most are views.
        slices = blocks(self.n_rows, len(self.columns.numeric), 8 * BLOCK_CELLS)
        return Statistics.merge(
            [Statistics.of(self.rows(block).numbers, self.n_jobs) for block in slices]
        )

    def encoding(self) -> Encoding:
        """Other rows that are read with this get numbers and codes that mean the same."""
        return Encoding(self.columns.names, self.has_missing, levels=self.levels)

    def _keep_codes(self, groups: list[Coded], encoding: Encoding | None) -> None:
        if encoding is not None:
            groups = [recode(*pair) for pair in zip(groups, encoding.levels, strict=True)]
        self.levels = [levels for _, levels in groups]
        self.codes = np.empty((self.n_rows, len(groups)), np.int32)
        if groups:
            _core.copy_rows([codes for codes, _ in groups], [self.codes], None, 0, self.n_jobs)

    def _note(self, found: Findings) -> None:
        missing, infinite, _ = found
        if infinite:
            names = [self.columns.names[position] for position in self.columns.numeric]
            check_finite(self.rows().numbers, "X", names, allow_missing=True)
        self.has_missing |= missing

    def _taken(self, positions: Indices, **holding: Any) -> Self:
        taken = object.__new__(type(self))
        vars(taken).update(vars(self), n_rows=len(positions), index=None, **holding)
        for of_all_rows in ("statistics", "_arrays", "_room"):
            vars(taken).pop(of_all_rows, None)
        taken.codes = self.codes.take(positions, axis=0)
        return taken

    def _indexed(self, grown: Any) -> Any:
        return containers.indexed(grown, self.index or containers.index_of(self.data))

    def _arranged(self, rows: Any, order: Indices | None) -> Any:
        return rows if order is None else containers.repeat(rows, order)


def donors_of(parts: Sequence[NewRows], n_groups: int) -> Indices:
    return np.concatenate([np.empty((0, n_groups), np.int64), *(part.donors() for part in parts)])


def blocks(n_rows: int, n_columns: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    step = max(1, cells // max(1, n_columns))
    return (slice(start, min(n_rows, start + step)) for start in range(0, n_rows, step))


def buffered_blocks(n_rows: int, n_columns: int, dtype: Any) -> Iterator[tuple[slice, Floats]]:
    """The blocks of a matrix that is never held whole, each with room in one buffer."""
    buffer = None
    for block in blocks(n_rows, n_columns):
        size = block.stop - block.start
        if buffer is None:
            buffer = np.empty((size, n_columns), dtype)
        yield block, buffer[:size]

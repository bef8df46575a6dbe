"""Reads a user's container as numbers and codes."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import NATIVE, check_finite, check_shape, copy_rows, is_sparse
from manifill._stored import record
from manifill._types import Indices
from manifill._warnings import ColumnWarning, warn
from manifill.tables import containers, numbers
from manifill.tables.columns import BLOCK_CELLS, NO_ROWS, ColumnRun, Columns, Piece, blocks
from manifill.tables.containers import Frame, Output
from manifill.tables.encoding import Encoding
from manifill.tables.levels import Coded, encode, recode
from manifill.tables.roles import Roles, one_hot_codes
from manifill.tables.statistics import Statistics

_BOOL = np.dtype(bool).str
_BYTES_PER_CATEGORY = 16  # a guess for its value, and its donor
_LEVELS_SAMPLED = 20
_FRACTION = re.compile(r"\s*[-+]?\d*[.,]\d+([eE][-+]?\d+)?\s*")


@dataclass
class Rows:
    """Rows as samplers see them."""

    numbers: Any  # a row-major float matrix or a scipy CSR array; NaN is missing
    codes: NDArray[np.int32]  # a column for each categorical group; -1 is missing

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, positions: Indices | slice) -> "Rows":
        return Rows(self.numbers[positions], self.codes[positions])


def read_table(
    X: Any,
    roles: Roles | None = None,
    n_jobs: int | None = None,
    encoding: Encoding | None = None,
    *,
    lazily: bool = False,
) -> "Table":
    """With an `encoding`, X is read as more rows of that table, and may have none.

    Read `lazily`, a table may refuse infinity only once it hands out the rows that hold it, in
    `rows` or `allocate`. It looks while it copies them, which saves a pass over all its memory.
    """
    roles = roles or Roles()
    if callable(roles.categorical):
        roles = roles.selected_from(X)
    frame = None if is_sparse(X) else containers.frame_of(X)
    shape = X.shape if frame is None else (frame.n_rows, len(frame.names))
    if encoding is None or len(shape) != 2:
        check_shape(shape, "X")
    elif shape[1] != len(encoding.names):
        raise ValueError(f"X has {shape[1]} columns, but {len(encoding.names)} are expected.")
    data, names = (X, range(shape[1])) if frame is None else (frame.data, frame.names)
    if roles.whole_rows:
        from manifill.tables.whole import WholeRowTable

        return WholeRowTable(data, names, shape[0], roles, n_jobs)
    if frame is None or frame.is_sparse(roles.needs_dense):
        from manifill.tables.sparse import SparseTable  # scipy.sparse is slow to import

        return SparseTable(data, names, roles, n_jobs, encoding)
    return DenseTable(frame, roles, n_jobs, encoding, lazily)


class Table(ABC):
    """A user's table. It is never written to."""

    data: Any  # in the user's own container
    n_rows: int
    columns: Columns
    has_missing = False  # among the numeric columns; if read lazily, known after `check`
    codes: NDArray[np.int32]  # of all rows, as Rows.codes
    levels: list[Any]  # for each categorical group, the values of its codes, for numpy.asarray
    roles: Roles
    n_jobs: int | None
    _statistics: Statistics | None = None

    @abstractmethod
    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        """Convert some rows. A slice may give a view of the user's data; an array never does."""

    @abstractmethod
    def allocate(self, kept: Indices | None, n_new: int) -> Output:
        """Begin an output of the rows `kept`, or of all rows, and then `n_new` new ones."""

    def _hold(self, data: Any) -> None:
        """Make these rows the table's own, without deciding its columns anew."""
        self.data = data

    def check(self) -> None:  # noqa: B027
        """Refuse infinity now, if the table was read lazily."""

    def take(self, positions: Indices) -> Self:
        """A copy of some rows, whose numbers and codes mean the same as this table's."""
        taken = object.__new__(type(self))
        vars(taken).update(vars(self), n_rows=len(positions), _statistics=None)
        taken.codes = self.codes.take(positions, axis=0)
        taken._hold(containers.take(self.data, positions))
        return taken

    def recoded(self, levels: list[Any]) -> Self:
        """The same rows, with codes as in an `Encoding` of these levels."""
        recoded = object.__new__(type(self))
        vars(recoded).update(vars(self))
        recoded._set_codes(list(zip(self.codes.T, self.levels, strict=True)), levels)
        return recoded

    def keep(self, positions: Indices) -> "KeptTable":
        """What a fit needs to make new rows whose donors, numbered from 0, are these rows."""
        columns = self.columns
        # A vector shows whether new ones are to be lists or arrays.
        needs_rows = columns.categorical or any(dtype.shape for *_, dtype in columns.runs)
        data = containers.detach(self.data, positions if needs_rows else NO_ROWS)
        return KeptTable(data, columns, self.n_jobs)

    @property
    def statistics(self) -> Statistics:
        """Of the numeric columns, over all rows."""
        if self._statistics is None:
            # Larger blocks than elsewhere, as each has a fixed cost and most are views.
            width = 0 if self.columns.sparse else len(self.columns.numeric)
            slices = blocks(self.n_rows, width, 8 * BLOCK_CELLS) if width else [slice(None)]
            parts = [Statistics.of(self.rows(block).numbers, self.n_jobs) for block in slices]
            self._statistics = Statistics.merge(parts)
        return self._statistics

    def encoding(self) -> Encoding:
        """Other rows that are read with this get numbers and codes that mean the same."""
        return Encoding(self.columns.names, self.has_missing, levels=self.levels)

    def warn_of_unread_numbers(self) -> None:
        """One stray cell makes a file reader store a whole column of numbers as text."""
        names = self.columns.names
        for group, levels in zip(self.columns.categorical, self.levels, strict=True):
            if len(levels) <= max(_LEVELS_SAMPLED, self.n_rows // 10):
                continue
            sample = np.asarray(levels[:_LEVELS_SAMPLED]).tolist()
            fractions = sum(bool(_FRACTION.fullmatch(str(level))) for level in sample)
            if 2 * fractions > len(sample) and group not in self.roles.declared(names):
                warn(
                    f"Column {names[group[0]]!r} looks numeric, but its dtype makes it "
                    "categorical: its values are copied, and never near each other. If they are "
                    "measurements, convert them to floats.",
                    ColumnWarning,
                )

    def _set_codes(self, groups: list[Coded], known: list[Any] | None) -> None:
        if known is not None:
            groups = [recode(*pair) for pair in zip(groups, known, strict=True)]
        self.levels = [levels for _, levels in groups]
        self.codes = np.empty((self.n_rows, len(groups)), np.int32)
        copy_rows([codes for codes, _ in groups], [self.codes], self.n_jobs)


@record("table")
@dataclass
class KeptTable:
    """The types of a table and some of its rows, with no trace of any other row."""

    data: Any
    columns: Columns
    n_jobs: int | None

    def allocate(self, kept: Indices | None, n_new: int) -> Output:
        """As `Table.allocate`."""
        request = self.columns, kept, n_new, self.n_jobs
        if self.columns.whole_rows:
            from manifill.tables.whole import CopiedRows

            return CopiedRows(self.data, *request)
        if self.columns.sparse:
            from manifill.tables.sparse import SparseOutput, sparse_rows

            return SparseOutput(self.data, sparse_rows(self.data), *request)
        return containers.frame_of(self.data).allocate(*request)


class DenseTable(Table):
    """Each column may have a type of its own."""

    def __init__(
        self,
        frame: Frame,
        roles: Roles,
        n_jobs: int | None,
        encoding: Encoding | None,
        lazily: bool,
    ) -> None:
        self._frame, self.data, self.n_rows = frame, frame.data, frame.n_rows
        self.roles, self.n_jobs = roles, n_jobs
        self._own_storages = frame.storages()
        self._storages = (encoding and encoding.storages) or self._own_storages
        self.columns = columns = _columns(frame.names, self._storages, roles)
        pieces = self._pieces()
        if encoding is not None or any(nulls is not None for _, nulls in pieces):
            known = encoding.nullable if encoding else ()
            columns.nullable = sorted(numbers.columns_with_nulls(pieces).union(known))
        if encoding is not None:
            numbers.choose_origins(columns, encoding.ranges)
        elif _may_hold_huge_integers(pieces):
            numbers.choose_origins(columns, numbers.integer_ranges(pieces))
        self._arrays, self._is_checked = _castable(pieces, columns), False
        coded = [self._coded(group) for group in columns.categorical]
        self._set_codes(coded, encoding.levels if encoding else None)
        self.has_missing = encoding is not None and encoding.has_missing
        if not lazily:
            self.check()

    def check(self) -> None:
        if self._is_checked:
            return
        missing, infinite = _core.scan_blocks(self._arrays, self.n_jobs)
        if infinite:
            names = [self.columns.names[position] for position in self.columns.numeric]
            check_finite(
                np.column_stack(self._arrays).astype(float), "X", names, allow_missing=True
            )
        self.has_missing, self._is_checked = self.has_missing or missing, True

    @property
    def statistics(self) -> Statistics:
        if not self._is_checked:  # They show all that a scan would, so they take its place.
            unscanned = object.__new__(type(self))
            vars(unscanned).update(vars(self), _is_checked=True)
            seen = unscanned.statistics
            if np.isneginf(seen.low).any() or np.isposinf(seen.high).any():
                self.check()
            self.has_missing = self.has_missing or bool((seen.count < self.n_rows).any())
            self._statistics, self._is_checked = seen, True
        return super().statistics

    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        arrays, dtype, chosen = self._arrays, self.columns.dtype, None
        if isinstance(positions, slice):
            self.check()
            arrays, codes = [array[positions] for array in arrays], self.codes[positions]
            if len(arrays) == 1 and _is_matrix_of(dtype, arrays[0]):
                return Rows(arrays[0], codes)
        else:
            chosen, codes = positions, self.codes.take(positions, axis=0)
        matrix = np.empty((len(codes), len(self.columns.numeric)), dtype)
        if not copy_rows(arrays, [matrix], self.n_jobs, chosen, scan=not self._is_checked):
            self.check()
        return Rows(matrix, codes)

    def allocate(self, kept: Indices | None, n_new: int) -> Output:
        out = self._frame.allocate(self.columns, kept, n_new, self.n_jobs)
        if not out.is_scanned:
            self.check()
        return out

    def encoding(self) -> Encoding:
        self.check()
        columns, ranges = self.columns, numbers.integer_ranges(self._pieces())
        ranges |= {at: (origin, origin) for at, origin in columns.origins.items()}
        nullable = frozenset(columns.nullable)
        return Encoding(
            columns.names, self.has_missing, self._storages, self.levels, ranges, nullable
        )

    def __getstate__(self) -> dict[str, Any]:
        # These would pickle as second copies of the data.
        return {name: of for name, of in vars(self).items() if name not in ("_frame", "_arrays")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._hold(self.data)

    def _hold(self, data: Any) -> None:
        self.data, self._frame = data, containers.frame_of(data)
        self._own_storages = self._frame.storages()
        self._arrays = _castable(self._pieces(), self.columns)

    def _pieces(self) -> list[Piece]:
        pieces = []
        for start, stop, dtype in self.columns.runs:
            if dtype.shape or self._own_storages[start:stop] == self._storages[start:stop]:
                pieces += self._frame.numbers((start, stop, dtype))
            else:
                pieces += map(self._retyped_piece, range(start, stop))
        return pieces

    def _retyped_piece(self, position: int) -> Piece:
        """A column that was numeric in other rows may have another type in these, or only gaps."""
        if (storage := self._own_storages[position]) and not np.dtype(storage).shape:
            return self._frame.numbers((position, position + 1, np.dtype(storage)))[0]
        codes, levels = self._frame.levels(position)
        if (codes >= 0).any():
            raise ValueError(
                f"Column {self._frame.names[position]!r} must hold numbers, as it did before, but "
                f"has {np.asarray(levels).tolist()[codes.max()]!r}."
            )
        return np.zeros(self.n_rows, self._storages[position]), codes < 0

    def _coded(self, group: Sequence[int]) -> Coded:
        if len(group) == 1:
            return coded_column(self._frame, group[0], self._own_storages[group[0]])
        flags = np.empty((self.n_rows, len(group)), np.float32, "F")
        for column, position in enumerate(group):
            codes, levels = coded_column(self._frame, position, self._own_storages[position])
            as_flag = [{0: 0, 1: 1}.get(level, np.nan) for level in np.asarray(levels).tolist()]
            flags[:, column] = np.array([*as_flag, np.nan]).take(codes)
        return one_hot_codes(flags, [self._frame.names[position] for position in group])


def coded_column(frame: Frame, position: int, storage: str | None) -> Coded:
    if storage is None or np.dtype(storage).shape:
        return frame.levels(position)
    [(values, nulls)] = frame.numbers((position, position + 1, np.dtype(storage)))
    return encode(values.reshape(-1), None if nulls is None else nulls.reshape(-1))


def float_dtype(dtypes: Iterable[np.dtype[Any]]) -> np.dtype[Any]:
    """The narrowest that holds the values of these dtypes."""
    is_narrow = all(dtype.itemsize <= (4 if dtype.kind == "f" else 2) for dtype in dtypes)
    return np.dtype(np.float32 if is_narrow else np.float64)


@cache
def limits_of(dtype: np.dtype[Any]) -> tuple[float, float, float]:
    """The least and greatest value, and whether values are whole."""
    if dtype.kind == "b":
        return 0.0, 1.0, 1.0
    if dtype.kind == "f":
        greatest = float(np.finfo(dtype if dtype.itemsize < 8 else np.float64).max)
        return -greatest, greatest, 0.0
    bounds = np.iinfo(dtype)
    # As a float, the greatest 64-bit integer would round up and out of its type.
    greatest = math.nextafter(bounds.max, 0) if dtype.itemsize == 8 else bounds.max
    return float(bounds.min), float(greatest), 1.0


def _columns(names: Sequence[Any], storages: list[str | None], roles: Roles) -> Columns:
    declares = roles.categorical is not None or roles.one_hot_groups is not None
    groups = roles.declared(names) if declares else []
    declared = {position for group in groups for position in group}
    implied = (None, _BOOL) if roles.bools_are_categorical else (None,)
    if declared:
        storages = [None if at in declared else storage for at, storage in enumerate(storages)]
    runs: list[ColumnRun] = []
    numeric: list[int] = []
    widths, start = [], 0
    for storage, alike in groupby(storages):
        stop = start + len(list(alike))
        if storage in implied:
            groups += [[at] for at in range(start, stop) if at not in declared]
        else:
            runs.append((start, stop, np.dtype(storage)))
            size = math.prod(runs[-1][2].shape)
            numeric += sorted([*range(start, stop)] * size)
            widths.append((stop - start) * size)
        start = stop
    bases = [dtype.base for *_, dtype in runs]
    dtype, limits = float_dtype(bases), None
    if set(bases) - {dtype}:
        limits = np.array(list(map(limits_of, bases)), dtype).T.repeat(widths, axis=1)
    row_bytes = sum((stop - start) * of.itemsize for start, stop, of in runs)
    row_bytes += _BYTES_PER_CATEGORY * sum(map(len, groups))
    return Columns(names, numeric, sorted(groups), dtype, limits, row_bytes, runs=runs)


def _castable(pieces: list[Piece], columns: Columns) -> list[NDArray[Any]]:
    """Matrices that become the right floats by a plain cast. Most are the pieces themselves."""
    arrays, stop = [], 0
    for values, nulls in pieces:
        matrix = values[:, None] if values.ndim == 1 else values
        start, stop = stop, stop + matrix.shape[1]
        origins = {at - start: of for at, of in columns.origins.items() if start <= at < stop}
        if nulls is not None or origins or values.dtype not in NATIVE:
            matrix = numbers.as_floats(matrix, nulls, origins, columns.dtype)
        arrays.append(matrix)
    return arrays


def _may_hold_huge_integers(pieces: list[Piece]) -> bool:
    wide = (of for of, _ in pieces if of.dtype.kind in "iu" and of.itemsize == 8 and of.size)
    return any(max(-int(of.min()), int(of.max())) > numbers.EXACT_IN_FLOAT64 for of in wide)


def _is_matrix_of(dtype: np.dtype[Any], array: NDArray[Any]) -> bool:
    flags = array.flags
    return array.ndim == 2 and array.dtype == dtype and flags.c_contiguous and flags.aligned

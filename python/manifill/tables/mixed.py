"""Dense tables whose columns may each have a type of their own."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._copying import NATIVE
from manifill._types import Indices, Mask
from manifill.tables.blocks import gather, rows_of
from manifill.tables.containers.frame import Frame, Piece, Room, Run
from manifill.tables.encoding import Encoding
from manifill.tables.levels import Coded, encode
from manifill.tables.numbers import NumberFormat, columns_with_nulls, hides_integers, integer_ranges
from manifill.tables.roles import Roles, one_hot_codes
from manifill.tables.table import (
    BLOCK_CELLS,
    Columns,
    NewRows,
    Rows,
    Table,
    buffered_blocks,
    donors_of,
)

_BOOL = np.dtype(bool).str
_BYTES_PER_CATEGORY = 16  # a guess for its value, and its donor


class MixedTable(Table):
    _room: Room | None = None  # the output of `grown`, begun by `check`

    def __init__(
        self, frame: Frame, roles: Roles, n_jobs: int | None, encoding: Encoding | None
    ) -> None:
        self._frame, self.n_rows, self.roles, self.n_jobs = frame, frame.n_rows, roles, n_jobs
        self._storages = (encoding and encoding.storages) or frame.storages()
        groups = _categorical_groups(self._storages, frame.names, roles)
        runs = _runs(self._storages, {position for group in groups for position in group})
        pieces = self._pieces(runs)
        ranges = None if encoding is None else encoding.ranges
        if ranges is None and hides_integers(pieces):
            ranges = integer_ranges(pieces)
        self._has_ranges = ranges is not None  # else they are found if a scan calls for them
        nullable = columns_with_nulls(pieces).union(encoding.nullable if encoding else ())
        self._read_as(NumberFormat(runs, ranges or {}, nullable), pieces, groups)
        self._keep_codes([self._coded(group) for group in groups], encoding)
        self.has_missing = encoding is not None and encoding.has_missing

    @property
    def data(self) -> Any:
        return self._frame.data

    def check(self, n_new: int | None = None) -> None:
        form, found = self._format, None
        if n_new is not None:
            self._room = self._frame.room(form.runs, self.n_rows, n_new, self.n_jobs)
            found = self._room.found
        found = found or _core.scan_blocks(self._arrays, self.n_jobs)
        _, _, has_huge_integers = found
        if has_huge_integers and not self._has_ranges:
            pieces = self._pieces(form.runs)
            form = NumberFormat(form.runs, integer_ranges(pieces), form.nullable)
            self._read_as(form, pieces, self.columns.categorical)
        self._note(found)

    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        shape = self.n_rows, len(self.columns.numeric)
        numbers = gather(self._arrays, positions, shape, self.columns.dtype, self.n_jobs)
        return Rows(numbers, rows_of(self.codes, positions))

    def take(self, positions: Indices) -> Self:
        return self._taken(positions, _frame=self._frame.take(positions))

    def grown(self, parts: Sequence[NewRows]) -> Any:
        return self._indexed(self._output(self.n_rows, parts))

    def new_rows(self, parts: Sequence[NewRows], order: Indices | None = None) -> Any:
        return self._arranged(self._output(0, parts), order)

    def bytes_per_row(self) -> float:
        numbers = sum((run.stop - run.start) * run.dtype.itemsize for run in self._format.runs)
        return numbers + _BYTES_PER_CATEGORY * (len(self.columns.names) - len(self.columns.numeric))

    def encoding(self) -> Encoding:
        form, names = self._format, self.columns.names
        ranges = integer_ranges(self._pieces(form.runs)) | form.ranges
        return Encoding(names, self.has_missing, self._storages, self.levels, ranges, form.nullable)

    def __getstate__(self) -> dict[str, Any]:
        # Pickles leave out what can be had again from the frame.
        return {name: value for name, value in vars(self).items() if name != "_arrays"}

    @cached_property
    def _arrays(self) -> list[NDArray[Any]]:
        return self._format.readable(self._pieces(self._format.runs))

    def _read_as(
        self, form: NumberFormat, pieces: list[Piece], groups: Sequence[Sequence[int]]
    ) -> None:
        self._format, self._arrays = form, form.readable(pieces)
        self.columns = Columns(self._frame.names, form.positions, groups, form.dtype, form.limits)

    def _pieces(self, runs: list[Run]) -> list[Piece]:
        return [piece for run in runs for piece in self._frame.numbers(run)]

    def _coded(self, group: list[int]) -> Coded:
        if len(group) == 1:
            return coded_column(self._frame, group[0], self._storages[group[0]])
        names = [self._frame.names[position] for position in group]
        flags = np.empty((self.n_rows, len(group)), np.float32, "F")
        for column, position in enumerate(group):
            codes, levels = coded_column(self._frame, position, self._storages[position])
            as_flag = [{0: 0, 1: 1}.get(level, np.nan) for level in np.asarray(levels).tolist()]
            flags[:, column] = np.array([*as_flag, np.nan]).take(codes)
        return one_hot_codes(flags, names)

    def _output(self, kept: int, parts: Sequence[NewRows]) -> Any:
        room, self._room = self._room, None
        if room is None:
            room = self._frame.room(self._format.runs, kept, sum(map(len, parts)), self.n_jobs)
        nulls = self._write(parts, room) if room.targets else {}
        donors: dict[int, Indices] = {}
        if groups := self.columns.categorical:
            for group, column in zip(groups, donors_of(parts, len(groups)).T, strict=True):
                donors |= dict.fromkeys(group, np.ascontiguousarray(column))
        return self._frame.output(room, nulls, donors)

    def _write(self, parts: Sequence[NewRows], room: Room) -> dict[int, Mask]:
        """Fill the targets, and return the nulls of the columns that have any."""
        form, targets, nullable = self._format, room.targets, sorted(self._format.nullable)
        nulls, first = np.empty((len(nullable), room.count), bool), 0
        is_native = all(target.dtype in NATIVE for target in targets)
        if is_native and room.count * len(form.positions) > BLOCK_CELLS:
            _core.touch_columns(targets, self.n_jobs)
        for part in parts:
            if is_native and not nullable:
                part.write(0, _rows_of_all(targets, first, first + len(part)))
            else:
                for block, numbers in buffered_blocks(len(part), len(form.positions), form.dtype):
                    part.write(block.start, [numbers])
                    start, stop = first + block.start, first + block.stop
                    form.store(numbers, _rows_of_all(targets, start, stop), self.n_jobs)
                    nulls[:, start:stop] = np.isnan(numbers).T[nullable]
            first += len(part)
        form.add_origins(targets)
        return {form.positions[at]: nulls[row] for row, at in enumerate(nullable)}


def _rows_of_all(matrices: list[NDArray[Any]], start: int, stop: int) -> list[NDArray[Any]]:
    return matrices if stop - start == len(matrices[0]) else [part[start:stop] for part in matrices]


def coded_column(frame: Frame, position: int, storage: str | None) -> Coded:
    if storage is None:
        return frame.levels(position)
    [(values, nulls)] = frame.numbers(Run(position, position + 1, np.dtype(storage)))
    return encode(values.reshape(-1), None if nulls is None else nulls.reshape(-1))


def _categorical_groups(
    storages: list[str | None], names: Sequence[Any], roles: Roles
) -> list[list[int]]:
    groups = roles.declared(names)
    declared = {position for group in groups for position in group}
    implied = (None, _BOOL) if roles.bools_are_categorical else (None,)
    if not set(storages).isdisjoint(implied):
        groups += [
            [at] for at, kind in enumerate(storages) if kind in implied and at not in declared
        ]
    return sorted(groups)


def _runs(storages: list[str | None], categorical: set[int]) -> list[Run]:
    if categorical:
        storages = [None if at in categorical else storage for at, storage in enumerate(storages)]
    runs, start = [], 0
    for storage, alike in groupby(storages):
        stop = start + len(list(alike))
        if storage is not None:
            runs.append(Run(start, stop, np.dtype(storage)))
        start = stop
    return runs

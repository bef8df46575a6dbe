"""Dense tables whose columns may each have a type of their own."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from manifill._types import Indices, Mask
from manifill.tables.blocks import gather, rows_of
from manifill.tables.containers.frame import Frame, NewColumns, Piece, Run
from manifill.tables.encoding import Encoding
from manifill.tables.levels import Coded, encode
from manifill.tables.numbers import NumberFormat, columns_with_nulls, integer_ranges, may_be_huge
from manifill.tables.roles import Roles, one_hot_codes
from manifill.tables.table import Columns, NewRows, Rows, Table, donors_of, drawn_blocks

_BOOL = np.dtype(bool).str
_BYTES_PER_CATEGORY = 16  # a guess for its value, and its donor


class MixedTable(Table):
    def __init__(
        self, frame: Frame, roles: Roles, n_jobs: int | None, encoding: Encoding | None
    ) -> None:
        self.data, self.n_rows, self.roles, self.n_jobs = frame.data, frame.n_rows, roles, n_jobs
        self._frame = frame
        self._storages = (encoding and encoding.storages) or frame.storages()
        groups = _categorical_groups(self._storages, frame.names, roles)
        runs = _runs(self._storages, {position for group in groups for position in group})
        pieces = self._pieces(runs)
        if encoding is None:
            ranges = integer_ranges(pieces) if may_be_huge(pieces, n_jobs) else {}
        else:
            ranges = encoding.ranges
        nullable = columns_with_nulls(pieces).union(encoding.nullable if encoding else ())
        self._format = form = NumberFormat(runs, ranges, nullable)
        self._arrays = form.readable(pieces)
        self.columns = Columns(frame.names, form.positions, groups, form.dtype, form.limits)
        self._keep_codes([self._coded(group) for group in groups], encoding)
        self._scan(self._arrays, encoding)

    def rows(self, positions: Indices | slice = slice(None)) -> Rows:
        shape = self.n_rows, len(self.columns.numeric)
        numbers = gather(self._arrays, positions, shape, self.columns.dtype, self.n_jobs)
        return Rows(numbers, rows_of(self.codes, positions))

    def take(self, positions: Indices) -> Self:
        frame = self._frame.take(positions)
        taken = self._taken(frame.data, positions)
        taken._frame = frame
        return taken

    def grown(self, parts: Sequence[NewRows]) -> Any:
        return self._indexed(self._frame.output(self._new_columns(parts), grown=True))

    def new_rows(self, parts: Sequence[NewRows], order: Indices | None = None) -> Any:
        return self._arranged(self._frame.output(self._new_columns(parts), grown=False), order)

    def bytes_per_row(self) -> float:
        numbers = sum((run.stop - run.start) * run.dtype.itemsize for run in self._format.runs)
        return numbers + _BYTES_PER_CATEGORY * (len(self.columns.names) - len(self.columns.numeric))

    def encoding(self) -> Encoding:
        form, names = self._format, self.columns.names
        ranges = integer_ranges(self._pieces(form.runs)) | form.ranges
        return Encoding(names, self.has_missing, self._storages, self.levels, ranges, form.nullable)

    def __getstate__(self) -> dict[str, Any]:
        # Copies and pickles leave out what can be had again from the frame.
        return {name: value for name, value in vars(self).items() if name != "_arrays"}

    @cached_property
    def _arrays(self) -> list[NDArray[Any]]:
        return self._format.readable(self._pieces(self._format.runs))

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

    def _new_columns(self, parts: Sequence[NewRows]) -> NewColumns:
        count, groups = sum(map(len, parts)), self.columns.categorical
        by_column: dict[int, Indices] = {}
        if groups:
            donors = donors_of(parts, len(groups))
            for group, column in zip(groups, donors.T, strict=True):
                by_column |= dict.fromkeys(group, np.ascontiguousarray(column))
        write = partial(self._write, parts, count)
        return NewColumns(count, self._format.runs, write, by_column, self.n_jobs)

    def _write(
        self, parts: Sequence[NewRows], count: int, targets: list[NDArray[Any]]
    ) -> dict[int, Mask]:
        form, nullable = self._format, sorted(self._format.nullable)
        nulls, first = np.empty((len(nullable), count), bool), 0
        for part in parts if targets else ():
            for block, numbers in drawn_blocks(part, self.columns):
                rows = slice(first + block.start, first + block.stop)
                form.store(numbers, [target[rows] for target in targets], self.n_jobs)
                if nullable:
                    nulls[:, rows] = np.isnan(numbers).T[nullable]
            first += len(part)
        return {form.positions[at]: column for at, column in zip(nullable, nulls, strict=True)}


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
    groups += [[at] for at, kind in enumerate(storages) if kind in implied and at not in declared]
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

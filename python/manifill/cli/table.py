"""A file as features and a target, and the way back to the file's own columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from manifill import _names
from manifill._types import Indices
from manifill.cli import compact, console
from manifill.cli.file import Column, File, chained, is_number, table_like
from manifill.cli.reading import open_file
from manifill.cli.source import Source
from manifill.cli.survey import Reading, Survey
from manifill.tables import labels
from manifill.tables.containers import take

_CLASSES_ALWAYS_BELIEVED = 20
_FEW_PIECES = 8


@dataclass(frozen=True)
class Layout:
    """What each of a file's columns is for."""

    schema: pa.Schema
    reading: Reading

    def table(self, cells: pa.Table, first_row: int, X: pa.Table | None = None) -> "Table":
        X = self.reading.X(cells, first_row) if X is None else X
        y = self.reading.y(cells, first_row)
        return Table(self, X, y, cells.select(self._not_rebuilt(X)))

    def _not_rebuilt(self, X: pa.Table) -> list[str]:
        """The target, the unused columns, and those whose values do not tell their cells."""
        kinds = {name: spelling.kind for name, spelling in self.reading.features.items()}
        return [
            field.name
            for field in self.schema
            if kinds.get(field.name, "words") == "words"
            or (kinds[field.name] in ("date", "truth") and X.field(field.name).type != field.type)
        ]


@dataclass(frozen=True)
class Table:
    layout: Layout
    X: pa.Table
    y: Column
    rest: pa.Table  # some columns as the file has them

    def taken(self, positions: Indices, narrowed: Collection[str]) -> "Table":
        """Some rows, in which the `narrowed` columns have their own types again."""
        X, rest = (compact.widened(take(of, positions), narrowed) for of in (self.X, self.rest))
        return Table(self.layout, X, take(self.y, positions), rest)

    def old_rows(self) -> pa.Table:
        """The input rows, in which numbers, dates and truth values have their types."""
        values = _by_name(self.X) | {self.layout.reading.target: self.y}
        cells = _by_name(self.rest)
        values |= {at: cells[at] for at in cells if not _is_typed(values.get(at))}
        return table_like(self.layout.schema, values)

    def new_rows(self, X: pa.Table, y: Column, seeds: Indices, *, as_text: bool) -> pa.Table:
        """A sampler's new rows in the file's columns. A column that it never saw is its seed's.

        Words are never new, so each takes its first spelling in the file. With `as_text`, so do
        dates, truth values and labels.
        """
        target = self.layout.reading.target
        old, new = _by_name(self.X) | {target: self.y}, _by_name(X) | {target: y}
        for name, cells in _by_name(self.rest).items():
            if name not in new:
                new[name] = take(cells, seeds)
            elif (as_text or not _is_typed(new[name])) and not cells.equals(old[name]):
                new[name] = take(cells, pc.index_in(new[name], old[name]).to_numpy())
        return table_like(self.layout.schema, new)


def _by_name(table: pa.Table) -> dict[str, Column]:
    return dict(zip(table.column_names, table.columns, strict=True))


def _is_typed(values: Column | None) -> bool:
    return values is not None and values.type not in (pa.string(), pa.large_string())


class TooLargeError(Exception):
    """The rows took more than the room that they were given."""


def read_table(source: Source, file: File | None = None, room: float | None = None) -> Table:
    """Read all rows, and say how the columns were understood.

    Given the bytes of `room` for them, columns of text come `compact.narrowed`.
    """
    file = file or open_file(source)
    with console.step(source.reading, file.n_rows) as advance:
        table = _read(file, source, room, advance)
    check_target(source, class_counts(table.y))
    describe(table, len(table.y))
    return table


def _read(file: File, source: Source, room: float | None, advance: Callable[[int], None]) -> Table:
    survey, held = None, None
    for cells, first_row in file.pieces():
        survey = survey or Survey(file, source, cells)
        held = held or _Held(file, survey.target, room)
        held.add(cells, survey.see(cells, first_row))
        advance(len(cells))
    if survey is None or held is None:
        raise ValueError(f"{source.path} has no rows of data.")
    layout = Layout(file.schema, survey.reading())
    if survey.is_outdated:
        held = _Held(file, survey.target, room)
        for cells, first_row in file.pieces():
            held.add(cells, _by_name(layout.reading.X(cells, first_row)))
    X, cells = held.whole(list(layout.reading.features))
    return layout.table(cells, 1, X)


class _Held:
    """The pieces of the features' values, and of all cells but the text of numbers."""

    def __init__(self, file: File, target: str, room: float | None) -> None:
        self._narrowed = set() if room is None else {*file.untyped} - {target}
        self._room = room
        self._values: dict[str, list[Column]] = defaultdict(list)
        self._cells: dict[str, list[Column]] = defaultdict(list)

    def add(self, cells: pa.Table, read: dict[str, Column]) -> None:
        least_bits, size = 32, 0  # With one such column, the samplers compute in float64.
        for name, column in _by_name(cells).items():
            values, is_narrowed = read.get(name), name in self._narrowed
            is_shared = values is not None and values.equals(column)
            if values is not None:
                values = compact.narrowed(values, least_bits) if is_narrowed else values
                least_bits = 16 if is_number(values.type) else least_bits
                self._values[name].append(values)
                size += values.get_total_buffer_size()
                if is_number(values.type):
                    continue
            if not is_shared:
                column = compact.narrowed(column) if is_narrowed else column
                size += column.get_total_buffer_size()
            self._cells[name].append(values if is_shared else column)
        if self._room is not None:
            self._room -= size
            if self._room < 0:
                raise TooLargeError

    def whole(self, features: list[str]) -> tuple[pa.Table, pa.Table]:
        def emptied(pieces: dict[str, list[Column]], name: str) -> Column:
            own = pieces.pop(name)
            if len(own) > _FEW_PIECES:
                pa.default_memory_pool().release_unused()  # the pieces of the column before
            is_joined = name in self._narrowed or is_number(own[0].type)
            return compact.joined(own) if is_joined else chained(own)

        X = pa.table([emptied(self._values, name) for name in features], features)
        cells = pa.table({name: emptied(self._cells, name) for name in list(self._cells)})
        pa.default_memory_pool().release_unused()
        return X, cells


def class_counts(y: Column) -> dict[Any, int]:
    counts = y.value_counts()
    return dict(sorted(zip(*(column.to_pylist() for column in counts.flatten()), strict=True)))


def check_target(source: Source, counts: dict[Any, int]) -> None:
    is_declared = _names.folded(source.target) in map(_names.folded, source.categorical)
    if len(counts) > _CLASSES_ALWAYS_BELIEVED and not is_declared and _are_no_classes(counts):
        raise ValueError(
            f"The target {source.target!r} has {len(counts):,} different values in "
            f"{sum(counts.values()):,} rows. It must hold classes: regression is not supported. "
            f"If these are classes, pass --categorical {source.target!r}."
        )
    plain = {at: _names.folded(at).rstrip(".") for at in counts if isinstance(at, str)}
    uses = Counter(plain.values())
    if alike := [label for label, form in plain.items() if uses[form] > 1]:
        console.tell(f"Warning: these count as different classes: {_names.listing(alike)}.")


def _are_no_classes(counts: dict[Any, int]) -> bool:
    """The library takes any text for classes, so it is asked about the numbers that it spells."""
    if 2 * len(counts) > sum(counts.values()):
        return True
    try:
        numbers = np.array([re.sub(r"[,\s%$€£]", "", str(label)) for label in counts], float)
    except ValueError:
        return False
    try:
        labels.read_labels(numbers, len(numbers))
        labels.check_classes(sorted(numbers), list(counts.values()))
    except ValueError:
        return True
    return False


def describe(table: Table, n_rows: int) -> None:
    """Say how the columns were understood, so that no reading is silent."""
    kinds = {field.name: field.type for field in table.X.schema}
    dates = [name for name, kind in kinds.items() if pa.types.is_temporal(kind)]
    words = [name for name, kind in kinds.items() if not is_number(kind) and name not in dates]
    unused = [name for name in table.layout.schema.names if name not in kinds]
    unused.remove(table.layout.reading.target)
    console.show(f"Read {n_rows:,} rows and {len(kinds):,} feature{'s' * (len(kinds) > 1)}.")
    groups: dict[str, Sequence[str]] = {"Categories": words, "Dates": dates, "Not used": unused}
    for title, columns in groups.items():
        if columns:
            console.show(f"{title}: {_names.listing(columns)}.")

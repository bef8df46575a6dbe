"""Finding the header among the top rows of a text file or a sheet, and never in a row of data."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from manifill import _names
from manifill.cli import console
from manifill.cli.file import Column
from manifill.cli.source import Source
from manifill.cli.spelling import GAPS

ROWS_SEARCHED = 50
ADVICE = (
    "If the file has no header, pass --no-header, which names the columns 1, 2, 3 and so on. "
    "If that row is the header, pass --header."
)
_FIGURE = re.compile(r"[-+(.$€£]*\d[-+\d.,:/ %eE)]*")  # a number, date or time
_NUMBER = re.compile(r"\d+(\.\d+)?")
_SHORTEST_AXIS = 5

_Rows: TypeAlias = Sequence[Sequence[str]]


class Header(NamedTuple):
    names: list[str]
    n_rows: int  # above the data
    is_certain: bool


def filled(row: Sequence[str]) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def names_target(rows: _Rows, target: str) -> bool:
    name = _names.folded(target)
    # The first test spares a wide row of numbers the second.
    return any(
        name in _names.folded(" ".join(row)) and name in map(_names.folded, row) for row in rows
    )


def find_header(rows: _Rows, source: Source) -> Header:
    """The first row that, unlike a title, spans most of the table.

    The target can choose a later row only if that has a word above a column of numbers, and no
    row before it looks like data.
    """
    widest = max(map(filled, rows), default=0)
    if not widest:
        raise ValueError(f"{source.path} is empty.")
    if source.header is False:
        return Header([str(at + 1) for at in range(len(next(filter(filled, rows))))], 0, True)
    first, *later = [at for at, row in enumerate(rows) if 2 * filled(row) > widest]
    position = first
    for at in (first, *later):
        is_header = _has_word_above_figures(rows[at], rows[at + 1 :])
        if names_target([rows[at]], source.target) and (is_header or at == first):
            position = at
            break
        if not is_header and _is_like_data(rows[at], rows[at + 1 :]):
            break
    names, below = [name.strip() for name in rows[position]], rows[position + 1 :]
    is_header = source.header or _has_word_above_figures(names, below)
    if not is_header and _is_like_data(names, below):
        raise ValueError(f"The first row looks like data: {_names.listing(names)}. {ADVICE}")
    if skipped := [" ".join(row).strip() for row in rows[:position] if filled(row)]:
        console.tell(f"Left out above the header: {_names.listing(skipped)}.")
    return Header(names, position + 1, source.header or (is_header and position == first))


def _values(rows: _Rows, at: int) -> list[str]:
    cells = (row[at].strip() for row in rows if at < len(row))
    return [cell for cell in cells if cell.lower() not in GAPS]


def _has_word_above_figures(row: Sequence[str], below: _Rows) -> bool:
    words = (at for at in range(len(row)) if not all(map(_FIGURE.fullmatch, _values([row], at))))
    columns = (_values(below, at) for at in words)
    return any(cells and all(map(_FIGURE.fullmatch, cells)) for cells in columns)


def _is_like_data(row: Sequence[str], below: _Rows) -> bool:
    """Whether a word recurs in its column, or it has figures that are no axis, as years are."""
    cells = [cell.strip() for cell in row]
    figures = list(filter(_FIGURE.fullmatch, cells))
    words = ((at, cell) for at, cell in enumerate(cells) if not _FIGURE.fullmatch(cell))
    if any(word in _values(below, at) for at, word in words):
        return True
    if not figures or not all(map(_NUMBER.fullmatch, figures)):
        return bool(figures)
    steps = [after - before for before, after in pairwise(map(float, figures))]
    is_sorted = len(figures) >= _SHORTEST_AXIS and min(steps) * max(steps) > 0
    return not (is_sorted or set(steps) == {1})


def used_columns(names: Sequence[str], below: _Rows) -> dict[int, str]:
    """By position, the columns that have a name, or a value in the top rows."""
    return {
        at: name
        for at, name in enumerate(names)
        if name or any(row[at].strip() for row in below if at < len(row))
    }


def tidy(columns: Sequence[Column], names: dict[int, str]) -> pa.Table:
    """Name the columns that are in use, and drop empty rows."""
    for at, column in enumerate(columns):
        if at not in names and pc.any(pc.invert(_is_blank(column))).as_py():
            raise ValueError(f"Column {at + 1} has values but no name. Give it one.")
    cells = pa.table([columns[at] for at in names], list(names.values()))
    blank = True
    for at in names:
        blank = pc.and_(blank, _is_blank(columns[at]))
        if not pc.any(blank).as_py():
            return cells
    return cells.filter(pc.invert(blank))


def _is_blank(column: Column) -> Column:
    is_text = column.type == pa.string()
    return pc.utf8_is_space(column).fill_null(True) if is_text else column.is_null()

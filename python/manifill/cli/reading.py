"""From a file to its cells. Libraries split the file; text is left exactly as it was written."""

import codecs
import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineError, CalamineWorkbook, CellError

from manifill import _names
from manifill.cli import console
from manifill.cli.source import SHEET_SUFFIXES, Source, is_parquet, parquet_files

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED = 50  # for the header
_BYTES_A_BLOCK = 1 << 22  # Arrow's default of 1 MB cuts a wide file into many tiny arrays.
_DAMAGE = (pl.exceptions.PolarsError, CalamineError, gzip.BadGzipFile, zlib.error, EOFError)


@dataclass(frozen=True)
class Grid:
    """A file's cells, and the habits of the program that saved it."""

    cells: pl.DataFrame
    untyped: Sequence[str] = field(default_factory=list)  # text that may spell numbers or dates
    separator: str | None = None
    decimal: str | None = None  # where the format settles it
    byte_order_mark: bool = False


def frame_of(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Given a list, polars would invent a name for a column that has none."""
    return pl.DataFrame({column.name: column for column in columns})


def read_grid(source: Source) -> Grid:
    source.path.stat()  # One message for a missing file, whichever library would open it.
    try:
        if is_parquet(source.path):
            grid = _read_parquet(source.path)
        elif source.path.suffix.lower() in SHEET_SUFFIXES:
            grid = _read_sheet(source)
        else:
            grid = _read_text(source)
    except _DAMAGE as error:
        raise ValueError(f"Cannot read {source.path}: {str(error).splitlines()[0]}") from error
    if grid.cells.is_empty():
        raise ValueError(f"{source.path} has no rows of data.")
    check_names(grid.cells.columns)
    return grid


def check_names(columns: Iterable[str]) -> None:
    for name in columns:
        if name.startswith("^") and name.endswith("$"):
            raise ValueError(f"Rename column {name!r}: polars takes such a name for a pattern.")


def _read_parquet(path: Path) -> Grid:
    files = parquet_files(path)
    keys = folder_keys(files[0], path)
    return Grid(scan_parquet(files, keys).collect(), keys, decimal=".")


def folder_keys(file: Path, root: Path) -> list[str]:
    """The columns that are kept in the names of a Parquet file's folders."""
    return [
        folder.partition("=")[0] for folder in file.relative_to(root).parent.parts if "=" in folder
    ]


def scan_parquet(files: list[Path], keys: Sequence[str]) -> pl.LazyFrame:
    # Folder names such as postcode=01234 are text, which polars would turn into a number.
    schema = dict.fromkeys(keys, pl.String) or None
    return pl.scan_parquet(files, glob=False, hive_partitioning=bool(keys), hive_schema=schema)


def _read_text(source: Source) -> Grid:
    data = _as_utf8(source)
    has_mark, data = data.startswith(codecs.BOM_UTF8), data.removeprefix(codecs.BOM_UTF8)
    csv.field_size_limit(2**31 - 1)
    tops = {mark: list(islice(_records(data, mark), _ROWS_SEARCHED)) for mark in _SEPARATORS}
    separator = max(tops, key=lambda mark: _fit([row for row, _ in tops[mark]], source.target))
    position = _header_position([row for row, _ in tops[separator]], source)
    header, last_line = tops[separator][position]
    start = sum(len(line.encode()) for line in islice(_lines(data), last_line))
    cells = _split(memoryview(data)[start:], separator, len(header))
    has_quotes = b'"' in data
    if has_quotes and pl.concat(cells.get_columns()).str.contains("[\r\n]").any():
        _check_quotes(data, separator)
    # Arrow keeps the quotes that follow a space.
    if has_quotes and f'{separator} "'.encode() in data:
        cells = cells.select(pl.all().str.replace(r'^ +"([^"]*)"$', "$1"))
    cells = _tidy(cells, header)
    return Grid(cells, cells.columns, separator, byte_order_mark=has_mark)


def _as_utf8(source: Source) -> bytes:
    data = source.path.read_bytes()
    if source.path.suffix.lower() == ".gz":
        data = gzip.decompress(data)
    try:
        return data.decode(source.encoding).encode()
    except UnicodeError as error:
        raise ValueError(
            f"{source.path} is not {source.encoding} text ({error}). Name its encoding, "
            "such as --encoding cp1252 or --encoding utf-16."
        ) from error
    except LookupError as error:
        raise ValueError(f"--encoding {source.encoding} is not a known text encoding.") from error


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _records(data: bytes, separator: str, strict: bool = False) -> Iterator[tuple[list[str], int]]:
    """Yield each row with the number of its last line."""
    reader = csv.reader(_lines(data), delimiter=separator, skipinitialspace=True, strict=strict)
    return ((row, reader.line_num) for row in reader)


def _split(body: memoryview, separator: str, width: int) -> pl.DataFrame:
    """Split rows into text cells. Arrow does it, as it alone reports short rows and is fast."""
    labels = [str(position) for position in range(width)]
    ragged = []

    def note(row: Any) -> str:
        if row.text.replace(separator, "").strip():
            ragged.append(row)
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(body or b"\n"),
        pyarrow.csv.ReadOptions(column_names=labels, block_size=_BYTES_A_BLOCK),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, invalid_row_handler=note
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(labels, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    if ragged:
        raise ValueError(
            f"The header has {width} fields separated by {separator!r}, but this row has "
            f"{ragged[0].actual_columns}: {ragged[0].text[:120]!r}. Rows like it: {len(ragged):,}. "
            "Mend or remove them; a value that holds the separator needs quotes right around it."
        )
    return pl.DataFrame(table)


def _check_quotes(data: bytes, separator: str) -> None:
    """Tell cells with line breaks from an unclosed quote, which Arrow lets swallow rows."""
    start = 1
    try:
        for _, last_line in _records(data, separator, strict=True):
            start = last_line + 1
    except csv.Error as error:
        raise ValueError(f"A quote in the row at line {start:,} is not closed: {error}.") from error


def _read_sheet(source: Source) -> Grid:
    with CalamineWorkbook.from_path(source.path) as book:
        titles = book.sheet_names
        if source.sheet is not None:
            titles = [_names.find(source.sheet, titles, "sheet")]
        opened = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
    sheets = {title: sheet.to_python(preserve_errors=True) for title, sheet in opened.items()}
    tops = {
        title: [[_as_text(cell) or "" for cell in row] for row in rows[:_ROWS_SEARCHED]]
        for title, rows in sheets.items()
    }
    fits = {title: _fit(top, source.target) for title, top in tops.items()}
    candidates = [title for title in titles if fits[title][0]]
    if len(candidates) > 1:
        raise ValueError(
            f"The sheets {_names.listing(candidates)} all have a column {source.target!r}. "
            "Choose one with --sheet."
        )
    title = max(titles, key=fits.__getitem__)
    position = _header_position(tops[title], source)
    columns = [column[1:] for column in zip(*sheets[title][position:], strict=True)]
    typed = {str(place): _sheet_column(column) for place, column in enumerate(columns)}
    cells = _tidy(pl.DataFrame(typed), tops[title][position])
    untyped = [name for name, dtype in cells.schema.items() if dtype == pl.String]
    # Where real numbers stand among text, _as_text has spelt them with a point.
    mixed = any(
        column.dtype == pl.String and any(isinstance(cell, float) and cell % 1 for cell in original)
        for column, original in zip(typed.values(), columns, strict=True)
    )
    return Grid(cells, untyped, decimal="." if mixed else None)


def _sheet_column(cells: Sequence[Any]) -> pl.Series:
    values = [None if cell == "" else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float}:
        numbers = pl.Series(values, dtype=pl.Float64)
        whole = numbers.cast(pl.Int64, strict=False)  # A sheet has one type for all numbers.
        return whole if whole.equals(numbers) else numbers
    if kinds in ({bool}, {date}, {time}, {datetime}):
        return pl.Series(values)
    if kinds == {date, datetime}:
        return pl.Series(values, dtype=pl.Datetime, strict=False)
    return pl.Series([_as_text(value) for value in values], dtype=pl.String)


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, CellError):
        return cell.value
    return None if cell is None else str(cell)


def _filled(row: Sequence[str]) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def _holds(row: Sequence[str], target: str) -> bool:
    name = _names.folded(target)
    # The first test spares a wide row of numbers the second.
    return name in _names.folded(" ".join(row)) and name in map(_names.folded, row)


def _fit(rows: Sequence[Sequence[str]], target: str) -> tuple[bool, int]:
    """How well some rows look like the top of the table: naming the target, then being wide."""
    return any(_holds(row, target) for row in rows), sum(map(_filled, rows))


def _header_position(rows: Sequence[Sequence[str]], source: Source) -> int:
    """Find the first row that names the target and, unlike a title, spans most of the table."""
    widest = max(map(_filled, rows), default=0)
    if not widest:
        raise ValueError(f"{source.path} is empty.")
    wide = [place for place, row in enumerate(rows) if 2 * _filled(row) > widest]
    naming = [place for place, row in enumerate(rows) if _holds(row, source.target)]
    if not naming:
        known = [cell.strip() for cell in rows[wide[0]] if cell.strip()]
        raise _names.unknown(source.target, known, "column")
    position = next((place for place in naming if place in wide), naming[0])
    if skipped := [" ".join(row).strip() for row in rows[:position] if _filled(row)]:
        console.tell(f"Left out above the header: {_names.listing(skipped)}.")
    return position


def _tidy(cells: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    """Name the columns, and drop empty rows and the empty columns that have no name."""
    columns = [
        column.alias(name.strip())
        for column, name in zip(cells.get_columns(), header, strict=True)
        if name.strip() or not _is_blank(column).all()
    ]
    for name, count in Counter(column.name for column in columns).items():
        if count > 1:
            called = f"are named {name!r}" if name else "have values but no name"
            raise ValueError(f"{count} columns {called}. Give each its own name.")
    cells = frame_of(columns)
    blank = pl.repeat(True, cells.height, eager=True)
    for column in columns:
        blank &= _is_blank(column)
        if not blank.any():
            return cells
    return cells.filter(~blank)


def _is_blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.str.strip_chars().fill_null("") == ""
    return column.is_null()

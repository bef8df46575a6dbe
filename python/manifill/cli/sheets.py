"""Reading and writing workbooks."""

import math
import re
import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook, CellError

from manifill import _names
from manifill._progress import tracked
from manifill.cli import console, header
from manifill.cli.file import Column, File, Habits
from manifill.cli.source import Source

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_ROWS, MOST_COLUMNS = 1_048_575, 16_384
_MOST_CHARACTERS, _MOST_DIGITS = 32_767, 15
_FIRST_DAY = date(1900, 3, 1)
_STYLES = {"date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}
_FORMULA = rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v>%b</v>)?</c>'


def open_sheet(source: Source) -> File:
    try:
        with CalamineWorkbook.from_path(source.path) as book:
            sheet, top = _choose(book, source)
    except CalamineError as error:
        raise ValueError(f"Cannot read {source.path}: {error}") from error
    if source.path.suffix.lower() in (".xlsx", ".xlsm"):
        _check_formulas(source.path, sheet.name)
    names, n_above, is_certain = header.find_header(top, source)
    rows = sheet.to_python(preserve_errors=True)[n_above:]
    originals = list(zip(*rows, strict=True)) or [()] * len(names)
    columns = [_column(cells) for cells in tracked(originals, source.reading, len(originals))]
    cells = header.tidy(columns, header.used_columns(names, top[n_above:]))
    # Where real numbers stand among text, _as_text has spelt them with a point.
    is_mixed = any(
        column.type == pa.string() and any(isinstance(cell, float) and cell % 1 for cell in of)
        for column, of in zip(columns, originals, strict=True)
    )
    untyped = [field.name for field in cells.schema if field.type == pa.string()]
    decimal, habits = "." if is_mixed else None, Habits(header=n_above > 0)
    return File.of(cells, untyped, decimal=decimal, is_header_certain=is_certain, habits=habits)


def _choose(book: CalamineWorkbook, source: Source) -> tuple[Any, list[list[str]]]:
    """The sheet that names the target or else the fullest, and the text of its top rows."""
    titles = book.sheet_names
    if source.sheet is not None:
        titles = [_names.find(source.sheet, titles, "sheet")]
    found = {}
    for title in titles:
        try:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        except CalamineError as error:
            if len(titles) == 1:
                raise
            console.tell(f"Left out the sheet {title!r}, which cannot be read: {error}.")
            continue
        top = sheet.to_python(nrows=header.ROWS_SEARCHED, preserve_errors=True)
        found[title] = sheet, [[_as_text(cell) or "" for cell in row] for row in top]
    named = [title for title, (_, top) in found.items() if header.names_target(top, source.target)]
    fitting = named if source.header is not False else [at for at in found if found[at][1]]
    if len(fitting) > 1 or not found:
        listed = _names.listing(fitting or titles)
        raise ValueError(f"The sheets {listed} could each be the table. Choose one with --sheet.")
    return found[max(fitting or found, key=lambda title: sum(map(header.filled, found[title][1])))]


def _check_formulas(path: Path, title: str) -> None:
    """Scripts save formulas without their values, or with 0, and calamine does not tell."""
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        entry = next(at for at in book.iterfind(".//{*}sheet") if at.get("name") == title)
        key = next(value for name, value in entry.items() if name.endswith("}id"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        xml = archive.read(target[1:] if target[0] == "/" else f"xl/{target}")
    is_stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    if b"</f>" in xml and (cell := re.search(_FORMULA % (b"0?" if is_stale else b""), xml)):
        raise ValueError(
            f"Cell {cell[1].decode()} of the sheet {title!r} is a formula with no stored value. "
            "Open the file in a spreadsheet, and save it."
        )


def _column(cells: Sequence[Any]) -> Column:
    values = [None if cell == "" else cell for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float}:
        numbers = pa.array(values, pa.float64())
        whole = numbers.cast(pa.int64(), safe=False)  # A sheet has one type for all numbers.
        return whole if whole.cast(pa.float64(), safe=False).equals(numbers) else numbers
    if kinds == {date, datetime}:
        return pa.array([datetime.combine(at, time()) if type(at) is date else at for at in values])
    if kinds in ({bool}, {date}, {time}, {datetime}):
        return pa.array(values)
    return pa.array(list(map(_as_text, values)), pa.string())


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, CellError):
        return cell.value
    return None if cell is None else str(cell)


def write_sheet(path: Path, rows: pa.Table) -> None:
    import xlsxwriter

    rows = pa.table(list(map(_for_sheet, rows.columns)), rows.column_names)
    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    with console.step(f"Writing {path.name}"), xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        # Left to itself, the library takes some text for a formula or a link.
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell))
        sheet.add_write_handler(float, _write_float)
        for place, field in enumerate(rows.schema):
            if style := _STYLES.get(re.split(r"[\d[]", str(field.type))[0]):
                sheet.set_column(place, place, 19, book.add_format({"num_format": style}))
        sheet.write_row(0, 0, rows.column_names)
        parts = console.counted(f"Writing {path.name}", rows.to_batches(1000), len(rows))
        batches = (batch.to_pydict().values() for batch in parts)
        for number, row in enumerate((row for of in batches for row in zip(*of, strict=True)), 1):
            if sheet.write_row(number, 0, row):
                raise ValueError(
                    f"Data row {number:,} has a text of more than the {_MOST_CHARACTERS:,} "
                    "characters that a sheet's cell holds. Write .csv or .parquet."
                )


def _write_float(sheet: Any, row: int, column: int, value: float, *_: Any) -> Any:
    if math.isfinite(value):
        return sheet.write_number(row, column, value)
    return 0 if math.isnan(value) else sheet.write_string(row, column, str(value))


def _for_sheet(column: Column) -> Column:
    """Turn into text the values that a spreadsheet would alter."""
    kind, is_lossy = column.type, False
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        digits = pc.count_substring_regex(column.cast(pa.string()), "[0-9]")
        is_lossy = pc.any(pc.greater(digits, _MOST_DIGITS)).as_py()
    elif getattr(kind, "tz", None) or (
        hasattr(kind, "unit") and pc.max(pc.nanosecond(column)).as_py()
    ):
        is_lossy = True
    elif pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        is_lossy = pc.any(pc.less(column.cast(pa.date32()), _FIRST_DAY)).as_py()
    return column.cast(pa.string()) if is_lossy else column

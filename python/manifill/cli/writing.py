"""From rows to a file, in the format that its name asks for."""

import math
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypeAlias

import polars as pl

from manifill.cli.reading import Grid
from manifill.cli.source import PARQUET_SUFFIXES

Format: TypeAlias = Literal["text", "parquet", "sheet"]

_GZIP_LEVEL = 3  # Files are a tenth larger than at gzip's usual 6, and take half the time.
ZSTD_LEVEL = 1  # Likewise, against its usual 3, in a third of the time.
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_575, 16_384, 32_767
_SHEET_DIGITS = 15
_SHEET_STYLES: dict[Any, str] = {
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
}
_SHEET_FIRST_DAY = date(1900, 3, 1)


def _text_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_of(path: Path) -> Format:
    if _text_suffix(path) in (".csv", ".tsv", ".txt"):
        return "text"
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return "parquet"
    if path.suffix.lower() == ".xlsx":
        return "sheet"
    raise ValueError(
        f"Cannot tell a format from the name {path.name!r}. "
        "End it in .csv, .tsv, .csv.gz, .tsv.gz, .parquet or .xlsx."
    )


def check_fits(rows: pl.DataFrame, kind: Format) -> None:
    """Refuse rows that the format would lose or cut short."""
    if kind == "parquet":
        return
    for name, dtype in rows.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration):
            raise ValueError(f"Column {name!r} has the type {dtype}, which needs a .parquet file.")
    if kind == "text":
        return
    if rows.height > _SHEET_ROWS or rows.width > _SHEET_COLUMNS:
        raise ValueError(
            f"A sheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} columns, not "
            f"{rows.height:,} of {rows.width:,}. Write .csv or .parquet."
        )


def write_rows(rows: pl.DataFrame, path: Path, like: Grid) -> None:
    kind = format_of(path)
    check_fits(rows, kind)
    if kind == "parquet":
        rows.write_parquet(path, compression_level=ZSTD_LEVEL)
    elif kind == "sheet":
        _write_sheet(rows, path)
    else:
        _write_text(rows, path, like)


def _write_text(rows: pl.DataFrame, path: Path, like: Grid) -> None:
    separator = like.separator or ","
    if _text_suffix(path) == ".tsv":
        separator = "\t"
    elif _text_suffix(path) == ".csv" and separator == "\t":
        separator = ","
    zipped = path.suffix.lower() == ".gz"
    rows.write_csv(
        path,
        separator=separator,
        include_bom=like.byte_order_mark,
        compression="gzip" if zipped else "uncompressed",
        compression_level=_GZIP_LEVEL if zipped else None,
        check_extension=False,
    )


def _write_sheet(rows: pl.DataFrame, path: Path) -> None:
    import xlsxwriter

    columns = [_for_sheet(column) for column in rows.get_columns()]
    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as book:
        sheet = book.add_worksheet()
        # Left to itself, the library takes some text for a formula or a link.
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell))
        sheet.add_write_handler(float, _write_float)
        styles = {
            dtype: book.add_format({"num_format": text}) for dtype, text in _SHEET_STYLES.items()
        }
        for place, column in enumerate(columns):
            if style := styles.get(column.dtype.base_type()):
                sheet.set_column(place, place, 19, style)
        sheet.write_row(0, 0, rows.columns)
        for number, row in enumerate(pl.DataFrame(columns).iter_rows(), 1):
            if sheet.write_row(number, 0, row):
                raise ValueError(
                    f"Data row {number:,} has a text of more than the {_SHEET_CHARACTERS:,} "
                    "characters that a sheet's cell holds. Write .csv or .parquet."
                )


def _write_float(sheet: Any, row: int, column: int, value: float, *_: Any) -> Any:
    if math.isfinite(value):
        return sheet.write_number(row, column, value)
    return 0 if math.isnan(value) else sheet.write_string(row, column, str(value))


def _for_sheet(column: pl.Series) -> pl.Series:
    """Turn into text the values that a spreadsheet would alter."""
    dtype = column.dtype
    if dtype.is_integer() or dtype.is_decimal():
        lossy = (column.cast(pl.String).str.count_matches("[0-9]") > _SHEET_DIGITS).any()
    elif dtype in (pl.Date, pl.Datetime):
        lossy = getattr(dtype, "time_zone", None) or (column.dt.date() < _SHEET_FIRST_DAY).any()
    else:
        lossy = False
    return column.cast(pl.String) if lossy else column

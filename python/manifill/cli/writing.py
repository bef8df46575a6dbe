"""From pieces of a table to a file, in the format that its name asks for."""

import io
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from manifill.cli import parquet, sheets
from manifill.cli.file import Column, Habits, in_order, text_of
from manifill.cli.spelling import Spelling, matches, replaced

Format: TypeAlias = Literal["text", "parquet", "sheet"]

_GZIP_LEVEL = 3  # Files are a tenth larger than at gzip's usual 6, and take half the time.
_BYTES_A_JOB, _BYTES_A_JOB_AND_COLUMN = 1 << 20, 1 << 12


def _text_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


_MOST_CELLS_A_BYTE = 8  # in a well packed file


def format_of(path: Path) -> Format:
    if _text_suffix(path) in (".csv", ".tsv", ".txt"):
        return "text"
    if path.suffix.lower() in parquet.SUFFIXES:
        return "parquet"
    if path.suffix.lower() == ".xlsx":
        return "sheet"
    raise ValueError(
        f"Cannot tell a format from the name {path.name!r}. "
        "End it in .csv, .tsv, .csv.gz, .tsv.gz, .parquet or .xlsx."
    )


def check_fits(schema: pa.Schema, n_rows: int, kind: Format) -> None:
    """Refuse rows that the format would lose or cut short."""
    for field in () if kind == "parquet" else schema:
        stored = getattr(field.type, "storage_type", field.type)
        is_bare = "binary" in str(stored) or (stored != field.type and "string" not in str(stored))
        if is_bare or pa.types.is_nested(stored) or pa.types.is_duration(stored):
            raise ValueError(
                f"Column {field.name!r} has the type {field.type}, which needs a .parquet file."
            )
    if kind == "sheet" and (n_rows > sheets.MOST_ROWS or len(schema) > sheets.MOST_COLUMNS):
        raise ValueError(
            f"A sheet holds {sheets.MOST_ROWS:,} rows of {sheets.MOST_COLUMNS:,} columns, not "
            f"{n_rows:,} of {len(schema):,}. Write .csv or .parquet."
        )


def check_room(schema: pa.Schema, n_rows: int, draft: Path) -> None:
    """Once the number of rows is known, and before any is made. A folder holds Parquet."""
    check_fits(schema, n_rows, format_of(draft) if draft.suffix else "parquet")
    if n_rows * len(schema) // _MOST_CELLS_A_BYTE > shutil.disk_usage(draft.parent).free:
        raise ValueError(f"{n_rows:,} rows would not fit on the disk.")


def write_pieces(
    path: Path, pieces: Iterable[pa.Table], habits: Habits, spellings: Mapping[str, Spelling]
) -> None:
    """In text, the numbers of a column follow its spelling, if it has one."""
    kind, others = format_of(path), iter(pieces)
    first = next(others)
    check_fits(first.schema, len(first), kind)
    if kind == "parquet":
        parquet.write_parquet(path, first, others, habits.int96)
    elif kind == "text":
        _write_text(path, first.column_names, chain([first], others), habits, spellings)
    else:
        rows = pa.concat_tables([first, *others])
        check_fits(rows.schema, len(rows), kind)
        sheets.write_sheet(path, rows)


def _write_text(
    path: Path,
    names: list[str],
    pieces: Iterator[pa.Table],
    habits: Habits,
    spellings: Mapping[str, Spelling],
) -> None:
    separator = habits.separator
    if _text_suffix(path) == ".tsv":
        separator = "\t"
    elif _text_suffix(path) == ".csv" and separator == "\t":
        separator = ","

    def packed(text: bytes) -> bytes:
        """Gzip's members may follow one another."""
        is_zipped = path.suffix.lower() == ".gz"
        return bytes(pa.Codec("gzip", _GZIP_LEVEL).compress(text)) if is_zipped else text

    def lines(rows: pa.Table) -> bytes:
        texts = list(map(_as_text, rows.columns, map(spellings.get, names)))
        return packed(_lines(pa.table(texts, names), separator))

    jobs = (partial(lines, rows) for piece in pieces for rows in _slices(piece))
    heading = separator.join(_quoted(pa.array(names), separator).to_pylist()) + "\n"
    with path.open("wb") as file:
        file.write(packed(("\ufeff" * habits.byte_order_mark + heading * habits.header).encode()))
        file.writelines(in_order(jobs))


def _as_text(values: Column, spelling: Spelling | None) -> Column:
    if values.type == pa.string():
        return values
    return spelling.write(values) if spelling else values.cast(pa.string())


def _quoted(text: Column, separator: str) -> Column:
    cells = text_of(text)
    if not any(mark in cells for mark in f'{separator}"\r\n'.encode()):
        return text
    quoted = replaced(pc.replace_substring(text, '"', '""'), "(?s)^(.*)$", r'"\1"')
    return pc.if_else(matches(text, f'[{separator}"\r\n]'), quoted, text)


def _slices(rows: pa.Table) -> Iterator[pa.Table]:
    n_bytes = max(_BYTES_A_JOB, _BYTES_A_JOB_AND_COLUMN * rows.num_columns)
    size = max(1, len(rows) * n_bytes // max(1, rows.nbytes))
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _lines(texts: pa.Table, separator: str) -> bytes:
    """Arrow's writer puts quotes around all text or none, so it serves where none needs them."""
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="none", batch_size=len(texts)
    )
    with suppress(pa.ArrowInvalid):
        pyarrow.csv.write_csv(texts, sink := io.BytesIO(), options)
        return sink.getvalue()
    *cells, last = (_quoted(text, separator) for text in texts.columns)
    join = partial(pc.binary_join_element_wise, null_handling="replace")
    return text_of(join(*cells, join(last, "\n", ""), separator))

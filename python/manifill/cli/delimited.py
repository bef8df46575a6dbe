"""Delimited text, in blocks of whole rows. Arrow splits them, and leaves each cell as text."""

import csv
import io
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from manifill import _names
from manifill.cli import console, header
from manifill.cli.file import File, Habits, Loader
from manifill.cli.source import Source

_SEPARATORS = ",;\t| "
_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN = 1 << 21, 1 << 12  # or a wide file is many tiny arrays
_LONGEST_ROW = 1 << 27
_DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, RuntimeError)


class _Followed(io.FileIO):
    """Tells how many bytes have been read, below any unpacking."""

    advance: Callable[[int], None]

    def readinto(self, buffer: Any, /) -> int:
        self.advance(count := super().readinto(buffer))
        return count


@contextmanager
def open_text(source: Source) -> Iterator[TextIO]:
    """The file's text, unpacked as its name says."""
    path, suffix = source.path, source.path.suffix.lower()
    codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}.get(suffix)
    try:
        with ExitStack() as stack:
            raw = _Followed(path)
            stream: Any = stack.enter_context(io.BufferedReader(raw))
            raw.advance = stack.enter_context(console.step(source.reading, path.stat().st_size))
            if suffix == ".zip":
                archive = zipfile.ZipFile(stream)
                names = [name for name in archive.namelist() if not re.match("__MAC|.*/$", name)]
                if len(names) != 1:
                    raise ValueError(f"{path} must hold one file, not {_names.listing(names)}.")
                stream = archive.open(names[0])
            elif suffix == ".xz":
                stream = stack.enter_context(lzma.open(stream))
            elif codec:
                stream = pa.CompressedInputStream(stream, codec)
            try:
                text = io.TextIOWrapper(stream, source.encoding, newline="")
            except LookupError as error:
                raise ValueError(f"--encoding {source.encoding} is not a known one.") from error
            yield text
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {source.encoding} text. If it is text, name its encoding, such as "
            "--encoding cp1252 or --encoding utf-16. If not, --help lists the formats."
        ) from error
    except _DAMAGE as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


@dataclass(frozen=True)
class Dialect:
    separator: str
    width: int
    names: dict[int, str]  # of the columns in use, by position
    is_padded: bool  # spaces around the separators are not part of the cells
    quote: str = '"'
    escape: str | bool = False

    def split(self, block: bytes) -> pa.Table:
        if self.is_padded:
            start = rf" *(^|[{self.separator}\r\n]) *({self._quoted()})?"
            block = pc.replace_substring_regex(pa.scalar(block), start, r"\1\2").as_py()
        labels, ragged = list(map(str, range(self.width))), []

        def note(row: Any) -> str:
            if row.text.replace(self.separator, "").strip():
                ragged.append(row)
            return "skip"

        cells = pyarrow.csv.read_csv(
            pa.BufferReader(block or b"\n"),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=labels
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.quote,
                escape_char=self.escape,
                invalid_row_handler=note,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(labels, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        if ragged:
            raise ValueError(
                f"The table has {self.width} fields separated by {self.separator!r}, but this row "
                f"has {ragged[0].actual_columns}: {ragged[0].text[:120]!r}. Mend or remove such "
                "rows; a value that holds the separator needs quotes right around it."
            )
        return header.tidy(cells.columns, self.names)

    def _quoted(self) -> str:
        return '"[^"]*(?:""[^"]*)*"'.replace('"', self.quote)

    def whole_rows(self, data: bytes) -> int:
        """How many bytes at the start are rows whose quotes are right. Arrow does not check."""
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if b'"' not in data:
            return end
        pad = " " if self.is_padded and self.separator != " " else ""
        ends, spaces = rf"{self.separator}\r\n", pad and " *"
        cell = rf'{spaces}(?:{self._quoted()}{spaces}|[^"{pad}{ends}][^{ends}]*|)'
        row = rf"(?:{cell}[{self.separator}])*{cell}[\r\n]"
        if pc.match_substring_regex(pa.scalar(data[:end]), rf"\A(?:{row})*\z").as_py():
            return end
        end, pattern = 0, re.compile(row.encode())
        while found := pattern.match(data, end):
            end = found.end()
        return end


def open_delimited(source: Source, lines: list[str]) -> File:
    """`lines` are the file's first."""
    has_mark = bool(lines) and lines[0].startswith("\ufeff")
    lines = [lines[0].removeprefix("\ufeff"), *lines[1:]] if lines else []
    csv.field_size_limit(2**31 - 1)
    tops = {mark: _top(lines, mark) for mark in _SEPARATORS}
    separator = max(tops, key=lambda mark: _fit(tops[mark][0], mark, source.target))
    rows, last_lines = tops[separator]
    names, n_above, is_certain = header.find_header(rows, source)
    n_lines = [0, *last_lines][n_above]
    below, data = list(filter(header.filled, rows[n_above:])), lines[n_lines:]
    names = _aligned(names, below, separator, "".join(data[:1]).startswith('"'))
    heading = lines[n_lines - 1 : n_lines]
    is_padded = separator == " " or _is_padded(heading, separator) or _is_padded(data, separator)
    dialect = Dialect(separator, len(names), header.used_columns(names, below), is_padded)
    schema = pa.schema([(name, pa.string()) for name in dialect.names.values()])
    loaders = partial(_loaders, source, dialect, has_mark, n_lines, _version(source))
    habits = Habits("\t" if separator == " " else separator, has_mark, n_above > 0)
    size = source.path.stat().st_size // 2
    return File(schema, loaders, set(schema.names), (), (), None, is_certain, size, habits)


def _top(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the number of each one's last line."""
    if separator == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    top = [(row, reader.line_num) for row in islice(reader, header.ROWS_SEARCHED)]
    return [row for row, _ in top], [number for _, number in top]


def _fit(rows: list[list[str]], separator: str, target: str) -> tuple[int, ...]:
    """How well a separator makes a table. A header may be one field short."""
    widths = Counter(len(row) for row in rows if header.filled(row))
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    n_alike = sum(widths[width] for width in (usual - 1, usual) if width > 1)
    is_named = header.names_target(rows, target)
    return usual > 1, is_named and separator != " ", n_alike, separator != " ", usual


def _aligned(names: list[str], rows: Sequence[list[str]], mark: str, is_quoted: bool) -> list[str]:
    """Names for rows that have one field more, or lack the header's last and empty one."""
    widths = {len(row) - len(names) for row in rows}
    if widths == {-1} and not names[-1]:
        return names[:-1]
    if widths != {1}:
        return names
    if not any(row[-1].strip() for row in rows):
        return [*names, ""]
    # R's write.table gives its row names no heading. Between commas, 1,5 may be one number.
    labels = [row[0] for row in rows]
    are_counted = mark != "," and labels == [str(at + 1) for at in range(len(rows))]
    return ["", *names] if are_counted or (is_quoted and len({*labels}) == len(rows)) else names


def _is_padded(lines: Sequence[str], separator: str) -> bool:
    text = re.sub('"[^"]*"', '""', "".join(lines))
    return f"{separator} " in text and not re.search(rf"[{separator}][^ {separator}\r\n]", text)


def _version(source: Source) -> tuple[int, int]:
    status = source.path.stat()
    return status.st_size, status.st_mtime_ns


def _loaders(
    source: Source, dialect: Dialect, has_mark: bool, n_lines: int, version: tuple[int, int]
) -> Iterator[Loader]:
    size, data = max(_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN * dialect.width), b""
    with open_text(source) as text:
        text.read(has_mark)
        for _ in range(n_lines):
            text.readline()
        has_more = True
        while has_more or data:
            more = text.read(wanted := max(size, len(data)))
            has_more = len(more) == wanted
            data += more.encode() if has_more else f"{more}\n".encode()
            if end := dialect.whole_rows(data):
                yield partial(dialect.split, data[:end])
                n_lines += data.count(b"\n", 0, end) or data.count(b"\r", 0, end)
                data = data[end:]
            elif not has_more or len(data) > _LONGEST_ROW:
                raise ValueError(
                    f"A quote in the row at line {n_lines + 1:,} is not closed, or text follows "
                    f"its end: {data[:60].decode(errors='ignore')!r}. Put quotes around the whole "
                    "cell, and double those inside it."
                )
    if _version(source) != version:
        raise ValueError(f"{source.path} changed while it was being read.")

"""How a column of text spells its numbers, dates or truth values, and reading it so.

The readers' own inference would turn 01234 into 1234 and "NA" into a gap, and would make a whole
column text for one typing error.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from manifill.cli.file import Column, text_of

# These mean "no value" among numbers and dates only: among words, NA is Namibia.
GAPS = {
    "",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "nat",
    "null",
    "#null!",
    "none",
    "?",
    "-",
    ".",
    r"\n",
}
CODE = r"^(0[0-9]+|\+[0-9]{7,})$"  # postcodes, telephone numbers
COMPACT_DAY = r"^(19|20)[0-9]{2}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])$"
SPACE = "[ \u00a0\u202f]"
_GROUPING = " '\u2019\u00a0\u202f"
_FRACTION = r"(?P<seconds>:[0-9]{2}:[0-9]{2})[.,](?P<fraction>[0-9]{1,9})"
_ZONE = r" *(?P<zone>Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)$"

matches = pc.match_substring_regex
replaced = pc.replace_substring_regex


class CellError(ValueError):
    """The advice about options holds only where the command is free to choose a column's role."""

    def __str__(self) -> str:
        problem, name = self.args
        return f"{problem}, or pass --categorical {name!r} or --ignore {name!r}."


def first_missing(values: Column) -> int:
    """Its position, or -1."""
    is_missing = values.is_null(nan_is_null=pa.types.is_floating(values.type))
    return int(pc.index(is_missing, True).as_py())


class Spelling(NamedTuple):
    """How one column is read. Cells that a file stores with a type of their own keep it."""

    kind: Literal["stored", "empty", "words", "truth", "whole", "number", "date"]
    decimal: str = ""  # where nothing vouches for a mark it is a point, and commas are refused
    prefix: str = ""  # of an amount
    suffix: str = ""
    date_format: str = ""
    time_unit: str = "us"

    def read(self, cells: Column, name: str, first_row: int = 1) -> Column:
        """The values. A cell that does not fit is an error, which names it."""
        if self.kind == "words":
            return as_words(cells)
        if self.kind == "stored" or cells.type not in (pa.string(), pa.large_string()):
            return cells
        if (numbers := self.plain_numbers(cells)) is not None:
            return numbers
        text = without(as_words(cells), GAPS)
        if (numbers := self.plain_numbers(text)) is not None:
            return numbers
        values = self.parse(text)
        if values.null_count == text.null_count:
            return values
        expected = {
            "date": f"a date like the others ({self.date_format})",
            "truth": "true or false",
        }.get(self.kind, f"a number like the others, whose --decimal is {self.decimal or '.'!r}")
        cell = culprit(name, text, pc.and_(values.is_null(), text.is_valid()), first_row)
        raise CellError(f"{cell}, which is not {expected}. Correct or empty such cells", name)

    def plain_numbers(self, cells: Column) -> Column | None:
        """The usual column, read many times faster than by the patterns; None for any other."""
        if self.kind not in ("whole", "number") or "%" in self.suffix:
            return None
        is_whole = self.kind == "whole"
        others = b"" if is_whole or self.decimal == "," else b".eE+"
        if not text_of(cells).translate(None, b"0123456789-" + others):
            with suppress(pa.ArrowInvalid):
                numbers = cells.cast(pa.int64() if is_whole else pa.float64())
                if not (is_whole and _has_leading_zeros(cells)):
                    return numbers
        return None

    def parse(self, text: Column) -> Column:
        """The values of trimmed cells, with nulls for those that do not fit."""
        if self.kind == "truth":
            return pc.equal(pc.index_in(pc.utf8_lower(text), pa.array(["false", "true"])), 1)
        if self.kind == "date":
            return self._dates(text)
        is_empty = self.kind == "empty"
        return pa.chunked_array([pa.nulls(len(text))]) if is_empty else self._numbers(text)

    def _numbers(self, text: Column) -> Column:
        if "%" in self.suffix:
            text = only(text, pc.ends_with(text, "%"))
        if self.prefix or self.suffix:
            prefix, suffix = (re.escape(affix.strip()) for affix in (self.prefix, self.suffix))
            text = replaced(text, rf"^([-+\x{{2212}}(]?){prefix}{SPACE}*", r"\1")
            text = replaced(text, rf"{SPACE}*{suffix}(\)?)$", r"\1")
            text = replaced(text, r"^\((.*)\)$", r"-\1")  # an accountant's minus
        text = only(text, matches(text, number_pattern(self.decimal, self.kind == "whole")))
        if self.kind == "whole":
            text = only(text, pc.invert(matches(text, CODE)))
        digits = replaced(text, rf"^\+|[^-+\x{{2212}}0-9eE{self.decimal or '.'}]", "")
        digits = pc.replace_substring(pc.replace_substring(digits, "\u2212", "-"), ",", ".")
        if self.kind == "number":
            return digits.cast(pa.float64())
        with suppress(pa.ArrowInvalid):
            return digits.cast(pa.int64())
        return only(digits, matches(digits, "^-?[0-9]{1,18}$")).cast(pa.int64())

    def _dates(self, text: Column) -> Column:
        # Arrow has no directive for parts of a second, so they are taken out and added back.
        form, fractions = re.sub(r"[.,]?%\.?f", "", self.date_format), None
        if form == "%Y%m%d":
            text = only(text, matches(text, COMPACT_DAY))
        if re.search("%[ST]", form) and pc.any(matches(text, _FRACTION)).as_py():
            fractions = pc.struct_field(pc.extract_regex(text, _FRACTION), "fraction")
            fractions = pc.utf8_rpad(fractions.fill_null(""), 9, "0")
            text = replaced(text, _FRACTION, r"\1")
        # On Windows it has none for zones either.
        is_zoned, unit = form.endswith("%z"), self.time_unit
        clocks = replaced(text, _ZONE, "") if is_zoned else text
        dates = pc.strptime(clocks, form.removesuffix("%z").rstrip(), unit, error_is_null=True)
        dates = only(dates, pc.greater_equal(pc.year(dates), 1000))  # %Y also takes "24".
        if is_zoned:
            zones = pc.struct_field(pc.extract_regex(text, _ZONE), "zone").cast(pa.string())
            epochs = replaced(zones, "^", "1970-01-01T00:00:00").cast(pa.timestamp(unit, "UTC"))
            dates = pc.add(epochs, dates.cast(pa.int64()).cast(pa.duration(unit)))
        if fractions is not None and self.time_unit == "us":
            dates = only(dates, pc.ends_with(fractions, "000"))
            fractions = pc.utf8_slice_codeunits(fractions, 0, 6)
        if fractions is not None:
            dates = pc.add(dates, fractions.cast(pa.int64()).cast(pa.duration(self.time_unit)))
        return dates if re.search("%[HITRs]", form) else dates.cast(pa.date32())

    def write(self, values: Column) -> Column:
        """Text for values of any type; numbers get this column's decimal mark and unit."""
        text = values.cast(pa.string())
        if self.decimal == ",":
            text = pc.replace_substring(text, ".", ",")
        if self.prefix or self.suffix:
            text = replaced(text, "^(-?)(.*)$", rf"\1{self.prefix}\2{self.suffix}")
        return text


def _has_leading_zeros(cells: Column) -> bool:
    is_long = pc.greater(pc.binary_length(cells), pa.scalar(1, pa.int32()))
    is_padded = pc.and_(pc.starts_with(cells, "0"), is_long)
    return bool(pc.any(is_padded).as_py())


def number_pattern(decimal: str, is_whole: bool = False) -> str:
    grouping = {".": ",", ",": ".", "": ""}[decimal] + _GROUPING
    whole, mark = rf"([0-9]+|[1-9][0-9]{{0,2}}([{grouping}][0-9]{{3}})+)", f"[{decimal or '.'}]"
    number = whole if is_whole else f"({whole}({mark}[0-9]*)?|{mark}[0-9]+)([eE][-+]?[0-9]+)?"
    return f"^[-+\u2212]?{number}$"


def as_words(cells: Column) -> Column:
    """Text in which spaces around a value and the form of its accents make no difference."""
    text = cells if cells.type == pa.large_string() else cells.cast(pa.string())
    words = pc.utf8_trim_whitespace(text)
    if not text_of(words).isascii():
        words = pc.utf8_normalize(words, "NFC")
    words = only(words, pc.not_equal(words, ""))
    return text if words.equals(text) else words


def only(values: Column, is_kept: Column) -> Column:
    """The values, with nulls in place of the others."""
    return (
        values if pc.all(is_kept, skip_nulls=False).as_py() else pc.if_else(is_kept, values, None)
    )


def without(words: Column, gaps: Collection[str]) -> Column:
    return only(words, pc.invert(pc.is_in(pc.ascii_lower(words), pa.array(gaps))))


def culprit(name: str, text: Column, is_bad: Column, first_row: int = 1) -> str:
    row = pc.index(is_bad, True).as_py()
    return f"Column {name!r}, data row {first_row + row:,}, holds {text[row].as_py()[:60]!r}"

"""Working out the spelling of each column of text, from a file that comes in pieces."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc

from manifill.cli.file import Column, File, chained, text_of
from manifill.cli.source import Source
from manifill.cli.spelling import (
    CODE,
    COMPACT_DAY,
    GAPS,
    SPACE,
    Spelling,
    as_words,
    matches,
    number_pattern,
    replaced,
    without,
)

_CURRENCY = r"[A-Z]{0,2}\p{Sc}"
_UNITS = rf"^[-+(]?(?P<prefix>{_CURRENCY}{SPACE}?)?.*?(?P<suffix>{SPACE}?(?:%|\p{{Sc}}))?\)?$"
_DOTTED_CODE = r"^0[0-9]+\.[0-9]"  # a diagnosis such as 038.9, or a padded number
_DOTTED = r"^[0-9]+(\.[0-9]+){2,}$"  # addresses, versions
_NUMBER_LIKE = r"^[-+(\s]*[0-9][0-9.,'\s]*([eE][-+]?[0-9]+)?[-)\s]*$"
_CELLS_VOTING, _ROWS_SAMPLED = 20_000, 1000
_DAYS = [
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%d{mark}%m{mark}{year}" for mark in "-/." for year in ("%Y", "%y")),
    *(f"%m{mark}%d{mark}{year}" for mark in "-/" for year in ("%Y", "%y")),
    *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"),
]
_TIMES = [
    *("", " %I:%M %p", " %I:%M:%S %p"),
    *map("".join, product(" T", ("%H:%M", "%H:%M:%S", "%H:%M:%S%z"))),
]
_NANOSECONDS = r":[0-9]{2}[.,][0-9]{6}0{0,2}[1-9]"
_DAY_OR_MONTH = r"(\d+|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_DATE_LIKE = re.compile(rf"{_DAY_OR_MONTH}[-/. ]{_DAY_OR_MONTH},?[-/. ]\d+", re.IGNORECASE)


class _UnclearError(ValueError):
    """The cells so far can be read in two ways. Later ones may settle it."""


class Speller:
    """Infers a spelling from a column's first piece, and again when a later one does not fit."""

    def __init__(self, file: File, source: Source, first: Sequence[Column]) -> None:
        self._source, self._separator = source, file.habits.separator
        self._decimal = source.decimal or file.decimal or ""
        if first and not self._decimal:
            heads = [cells[: max(1, _CELLS_VOTING // len(first))] for cells in first]
            # Arrow would compile each pattern again for every chunk.
            self._decimal = self._vote(chained(heads).combine_chunks())
        self._spellings: dict[str, Spelling | None] = {}  # None while unclear
        self._evidence: dict[str, list[Column]] = {}
        self.has_revised = False  # so values that `read` has returned are out of date

    def read(self, cells: Column, name: str, first_row: int) -> Column | None:
        was_seen, before = name in self._spellings, self._spellings.get(name)
        if before is not None:
            with suppress(ValueError):
                return before.read(cells, name, first_row)
        evidence = [*self._evidence.get(name, ()), cells]
        spelling = None
        with suppress(_UnclearError):
            spelling = self._infer(evidence, name)
        self._spellings[name] = spelling
        if not was_seen or spelling != before:
            self._evidence[name] = evidence
        self.has_revised |= was_seen or spelling is None
        return None if spelling is None else spelling.read(cells, name, first_row)

    def spelling(self, name: str) -> Spelling:
        """The last word, now that any column may have shown the file's decimal mark."""
        before = self._spellings[name]
        if before and (before.kind != "number" or before.decimal or self._decimal != ","):
            return before
        self.has_revised = True
        return self._infer(self._evidence[name], name)

    def _vote(self, text: Column) -> str:
        """The decimal mark that most numbers vouch for, if any do."""
        text = _bare(text)
        point, comma = (matches(text, number_pattern(mark)) for mark in ".,")
        for_point, for_comma = _count(pc.and_not(point, comma)), _count(pc.and_not(comma, point))
        if not for_point and not for_comma:
            return ""
        # Semicolons come from countries where 1.234 may be a thousand; elsewhere it seldom is.
        if self._separator != ";":
            for_point += _count(matches(text, _either_way(".")))
        return "." if for_point >= for_comma else ","

    def _infer(self, evidence: list[Column], name: str) -> Spelling:
        cells = chained(evidence)
        spelling = None if self._source.date_format else self._plain(cells)
        if spelling is None:
            text = without(as_words(cells), GAPS).drop_null()
            if not len(text):
                return Spelling("empty")
            is_truth = not Spelling("truth").parse(text).null_count
            other = Spelling("truth" if is_truth else "words")
            spelling = self._dates(text, name) or self._numbers(text, name) or other
        if spelling.kind == "number" and not self._source.decimal:
            head = cells[:_ROWS_SAMPLED]
            if code := _first(head, matches(head, _DOTTED_CODE)):
                raise ValueError(
                    f"Column {name!r} holds {code!r}, which may be a code or a number. Pass "
                    f"--categorical {name!r} for codes, or --decimal point for numbers."
                )
        return spelling

    def _plain(self, cells: Column) -> Spelling | None:
        """A short cut for the usual column."""
        has_point = b"." in text_of(cells)
        if has_point and self._decimal != ".":
            return None
        spelling = Spelling("number" if has_point else "whole", self._decimal)
        if cells.null_count == len(cells) or (numbers := spelling.plain_numbers(cells)) is None:
            return None
        may_be_days = not has_point and 19_000_000 < pc.max(numbers).as_py() < 21_000_000
        return None if may_be_days else spelling

    def _numbers(self, text: Column, name: str) -> Spelling | None:
        distinct = text.unique()
        bare = _bare(distinct)
        if _count(matches(bare, CODE)) and not _count(matches(bare, "[.,]")):
            return None
        decimal = self._decimal or self._vote(bare)
        valid = matches(bare, number_pattern(decimal or "."))
        alike = matches(pc.utf8_normalize(bare, "NFKC"), _NUMBER_LIKE)
        numbers = distinct.filter(pc.or_(valid, pc.and_not(alike, matches(bare, _DOTTED))))
        if 2 * len(numbers) <= len(distinct) and 2 * _count(pc.is_in(text, numbers)) <= len(text):
            return None
        marks = ".," if self._separator == ";" else ","
        if not decimal and (cell := _first(distinct, matches(bare, _either_way(marks)))):
            raise _UnclearError(
                f"Column {name!r} holds {cell!r}, whose mark may set off decimals or thousands. "
                "Say which is the decimal mark: --decimal point or --decimal comma."
            )
        amount = _first(numbers, matches(numbers, r"%|\p{Sc}")) or ""
        units = pc.extract_regex(pa.scalar(amount), _UNITS).as_py()
        if _count(matches(bare.filter(valid), f"[{decimal or '.'}eE]")):
            self._decimal = decimal
            return Spelling("number", decimal, **units)
        whole, number = (Spelling(kind, decimal, **units) for kind in ("whole", "number"))
        are_codes = whole.parse(numbers).null_count > number.parse(numbers).null_count  # too long
        return None if are_codes else whole

    def _dates(self, text: Column, name: str) -> Spelling | None:
        samples, given = text[:5], self._source.date_format

        def fits(form: str) -> bool:
            return bool(
                Spelling("date", date_format=form, time_unit=unit).parse(samples).drop_null()
            )

        is_fine = b":" in text_of(samples) and _count(matches(text, _NANOSECONDS))
        unit = "ns" if is_fine else "us"
        if given and fits(given):
            formats = [given]
        elif pc.all(matches(text, COMPACT_DAY)).as_py():
            formats = ["%Y%m%d"]
        elif any(map(_DATE_LIKE.match, samples.to_pylist())):
            formats = list(filter(fits, map("".join, product(_DAYS, _TIMES))))
        else:
            return None
        spellings = (Spelling("date", date_format=form, time_unit=unit) for form in formats)
        readings = {spelling: spelling.parse(text) for spelling in spellings}
        misfits = min((dates.null_count for dates in readings.values()), default=len(text))
        if 2 * misfits >= len(text):
            return None
        best, *rivals = (at for at, dates in readings.items() if dates.null_count == misfits)
        for rival in () if misfits else rivals:
            if cell := _first(text, pc.not_equal(readings[best], readings[rival])):
                raise _UnclearError(
                    f"Column {name!r} holds {cell!r}, whose day and month can be read either way. "
                    f"Pass --date-format {best.date_format!r} or --date-format "
                    f"{rival.date_format!r}."
                )
        return best


def _bare(text: Column) -> Column:
    """Without the units of amounts."""
    return replaced(text, rf"^\s+|\s+$|{SPACE}*(%|{_CURRENCY}){SPACE}*", "")


def _either_way(marks: str) -> str:
    return rf"^[-+]?[1-9][0-9]{{0,2}}[{marks}][0-9]{{3}}$"


def _count(flags: Column) -> int:
    return int(pc.sum(flags, min_count=0).as_py())


def _first(text: Column, flags: Column) -> str | None:
    row = pc.index(flags, True).as_py()
    return None if row < 0 else str(text[row].as_py())[:60]

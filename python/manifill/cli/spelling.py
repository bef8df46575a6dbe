"""Reading the numbers, dates and truth values that a column of text spells.

The readers' own inference would turn 01234 into 1234 and "NA" into a gap, and would make a whole
column text for one typing error.
"""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

# These mean "no value" among numbers and dates only: among words, NA is Namibia.
_GAPS = ["na", "n/a", "#n/a", "nan", "null", "none", "?", "-", ".", r"\n"]
_CODE = r"^(0[0-9]+|\+[0-9]{7,})$"  # postcodes, telephone numbers
_NEVER_LABELS = ["nan", "#n/a", r"\n"]
_DOTTED_CODE = r"^0[0-9]+\.[0-9]"  # a diagnosis such as 038.9, or a padded number
_GROUPING = "[ '\u2019\u00a0\u202f]"
_EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_NUMBER_LIKE = r"^[-+($€£¥\s]*[0-9][0-9.,'\s]*([eE][-+]?[0-9]+)?[-)%$€£¥\s]*$"
_DOTTED = r"^[0-9]+(\.[0-9]+){2,}$"  # addresses, versions
_CELLS_SAMPLED = 20_000
_ROWS_SAMPLED = 1000

_DAYS = [
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%d{mark}%m{mark}{year}" for mark in "-/." for year in ("%Y", "%y")),
    *(f"%m{mark}%d{mark}{year}" for mark in "-/" for year in ("%Y", "%y")),
    *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"),
]
_TIMES = [
    *("", " %I:%M %p", " %I:%M:%S %p"),
    *map("".join, product(" T", ("%H:%M", "%H:%M:%S%.f", "%H:%M:%S%.f%#z"))),
]
_COMPACT_DAY = r"^(19|20)[0-9]{2}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])$"
_NANOSECONDS = r":[0-9]{2}\.[0-9]{6}0{0,2}[1-9]"
_DATE_LIKE = re.compile(r"\w+[-/. ]\w+,?[-/. ]\d+")


def _number_pattern(decimal: str) -> str:
    other = "," if decimal == "." else r"\."
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}(({other}|{_GROUPING})[0-9]{{3}})+)"
    return rf"^[-+\u2212]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?$"


def decimal_mark(columns: Sequence[pl.Series], separator: str | None) -> str | None:
    """The mark that most numbers in the first rows vouch for, if any do."""
    if not columns:
        return None
    rows = max(1, _CELLS_SAMPLED // len(columns))
    return _vote(pl.concat([column.head(rows) for column in columns]).str.strip_chars(), separator)


def _vote(text: pl.Series, separator: str | None) -> str | None:
    point, comma = (text.str.contains(_number_pattern(mark)) for mark in ".,")
    for_point, for_comma = point & ~comma, comma & ~point
    # Semicolons come from countries where 1.234 may be a thousand; elsewhere it is not.
    if separator != ";":
        for_point |= text.str.contains(_EITHER_MARK) & text.str.contains(".", literal=True)
    if for_point.sum() == for_comma.sum() == 0:
        return None
    return "." if for_point.sum() >= for_comma.sum() else ","


def as_words(cells: pl.Series) -> pl.Series:
    """Text in which spaces around a value and the form of its accents make no difference."""
    return cells.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)


def as_labels(cells: pl.Series) -> pl.Series:
    """Class labels: whole numbers or truth values where all are, and otherwise words."""
    words = as_words(cells)
    text = _without(words, _GAPS)
    if text.count() and text.str.contains(r"^[-+]?(0|[1-9][0-9]{0,17})(\.0+)?$").all():
        labels = text.str.replace(r"\.0+$", "").cast(pl.Int64)
    elif (labels := _truths_or_words(text)).dtype != pl.Boolean:
        labels = _without(words, _NEVER_LABELS)
    if (gaps := labels.is_null() & words.is_not_null()).any():
        raise ValueError(
            f"{_culprit(words, gaps)}, which means no class (rows like it: {gaps.sum():,}). Give "
            f"each row a class or remove it; or, if that is one, pass --categorical {words.name!r}."
        )
    return labels


def _without(words: pl.Series, gaps: Sequence[str]) -> pl.Series:
    return words.set(words.str.to_lowercase().is_in(gaps).fill_null(False), None)


def check_not_codes(columns: Sequence[pl.Series]) -> None:
    """For columns that were read as decimal numbers."""
    if not columns:
        return
    # One search of them all: preparing a search takes polars longer than making it.
    heads = [cells.head(_ROWS_SAMPLED) for cells in columns]
    padded = pl.concat(heads).str.contains(_DOTTED_CODE)
    if padded.any():
        size = len(heads[0])
        place = padded.arg_true()[0] // size
        text = heads[place]
        raise ValueError(
            f"{_culprit(text, padded.slice(place * size, size))}, which may be a code or a number. "
            f"Pass --categorical {text.name!r} for codes, or --decimal point for numbers."
        )


class Speller:
    """Reads the columns of one file, which share a decimal mark."""

    def __init__(self, decimal: str | None, separator: str | None, date_format: str | None):
        self.decimal, self._separator, self._date_format = decimal, separator, date_format

    def read(self, cells: pl.Series) -> pl.Series:
        if not self._date_format and (plain := self._plain_numbers(cells)) is not None:
            return plain
        words = as_words(cells)
        text = _without(words, _GAPS)
        if not text.count():
            return words
        if (dates := self._dates(text)) is not None:
            return dates
        if (numbers := self._numbers(text)) is not None:
            return numbers
        return _truths_or_words(words)

    def _plain_numbers(self, cells: pl.Series) -> pl.Series | None:
        """The usual column, recognised several times faster than by the patterns."""
        head = cells.head(20)
        starts_with_point = "." in "".join(filter(None, head.to_list()))
        if not starts_with_point and _casts(head, pl.Int64):
            whole = cells.cast(pl.Int64, strict=False)
            if whole.cast(pl.String).equals(cells):
                # Days such as 20240131 need a closer look.
                return None if 19_000_000 < whole.max() < 21_000_000 else whole  # type: ignore[operator]
        if self.decimal != "." or not _casts(head, pl.Float64):
            return None
        numbers = cells.cast(pl.Float64, strict=False)
        if np.count_nonzero(np.isfinite(numbers.to_numpy())) < cells.count():
            return None
        # Without a point, these are whole numbers with leading zeros or too many digits.
        return numbers if starts_with_point or cells.str.contains(".", literal=True).any() else None

    def _numbers(self, text: pl.Series) -> pl.Series | None:
        if text.str.contains(_CODE).any() and not text.str.contains("[.,]").any():
            return None
        alike = text.str.normalize("NFKC").str.contains(_NUMBER_LIKE) & ~text.str.contains(_DOTTED)
        voted = self.decimal or _vote(text, self._separator)
        decimal = voted or "."
        valid = text.str.contains(_number_pattern(decimal))
        if not _are_most(text, alike | valid):
            return None
        if voted is None and (unclear := text.str.contains(_EITHER_MARK)).any():
            raise ValueError(
                f"{_culprit(text, unclear)}, whose mark may set off decimals or thousands. "
                "Say which is the decimal mark: --decimal point or --decimal comma."
            )
        if not valid.all():
            raise ValueError(
                f"{_culprit(text, ~valid)}, which is not a plain number with the decimal mark "
                f"{decimal!r}, though the column looks numeric. Correct or empty such cells, or "
                f"pass --categorical {text.name!r} or --ignore {text.name!r}."
            )
        digits = text.str.replace("\u2212", "-").str.replace_all(f"[^-+0-9eE{decimal}]", "")
        if not digits.str.contains("[.,eE]").any():
            whole = digits.cast(pl.Int64, strict=False)
            return whole if whole.count() == text.count() else None  # Longer ones are codes.
        self.decimal = voted
        return digits.str.replace(",", ".").cast(pl.Float64)

    def _dates(self, text: pl.Series) -> pl.Series | None:
        samples = text.drop_nulls().head(5)
        formats = [self._date_format] if self._date_format else []
        if not any(_parse(samples, form).count() for form in formats):
            if text.str.contains(_COMPACT_DAY).all():
                formats = ["%Y%m%d"]
            elif any(map(_DATE_LIKE.match, samples)):
                formats = [day + time for day, time in product(_DAYS, _TIMES)]
            else:
                return None
        readings = {form: _parse(text, form) for form in formats if _parse(samples, form).count()}
        most = max((dates.count() for dates in readings.values()), default=0)
        if 2 * most <= text.count():
            return None
        best = {form: dates for form, dates in readings.items() if dates.count() == most}
        (form, dates), *rivals = best.items()
        if most < text.count():
            raise ValueError(
                f"{_culprit(text, dates.is_null() & text.is_not_null())}, which is not a date "
                f"like the others ({form}). Correct or empty such cells, or pass "
                f"--categorical {text.name!r} or --ignore {text.name!r}."
            )
        for rival, others in rivals:
            if not dates.equals(others):
                raise ValueError(
                    f"{_culprit(text, dates != others)}, whose day and month can be read either "
                    f"way. Pass --date-format {form!r} or --date-format {rival!r}."
                )
        return dates if re.search("%[HITRs]", form) else dates.dt.date()


def _casts(cells: pl.Series, dtype: type[pl.DataType]) -> bool:
    return cells.cast(dtype, strict=False).count() == cells.count()


def _are_most(text: pl.Series, chosen: pl.Series) -> bool:
    """Whether the chosen are most of the cells, or most of the different values."""
    picked, present = text.filter(chosen), text.drop_nulls()
    return 2 * len(picked) > len(present) or 2 * picked.n_unique() > present.n_unique()


def _parse(text: pl.Series, form: str) -> pl.Series:
    is_fine = "f" in form and text.str.contains(_NANOSECONDS).any()
    dates = text.str.to_datetime(form, strict=False, time_unit="ns" if is_fine else "us")
    return dates.set((dates.dt.year() < 1000).fill_null(False), None)  # %Y also takes "24".


def _truths_or_words(words: pl.Series) -> pl.Series:
    lower = words.str.to_lowercase()
    return lower == "true" if words.count() and lower.is_in(["true", "false"]).all() else words


def _culprit(text: pl.Series, is_bad: pl.Series) -> str:
    row = is_bad.arg_true()[0]
    return f"Column {text.name!r}, data row {row + 1:,}, holds {text[row][:60]!r}"

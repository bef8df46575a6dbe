"""One pass over a file, which settles what each column is for and how it is read."""

import re
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from manifill import _names
from manifill.cli import console, header
from manifill.cli.file import Column, File, is_number
from manifill.cli.inference import Speller
from manifill.cli.source import Source
from manifill.cli.spelling import (
    GAPS,
    Spelling,
    as_words,
    culprit,
    first_missing,
    matches,
    replaced,
    without,
)

_ROW_LABELS = re.compile(r"|Unnamed: 0|__index_level_\d+__|__null_dask_index__")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|index|idx|row|nr|key))|.*[a-z]I[Dd]")
_FEWEST_ROW_NUMBERS, _ROWS_SAMPLED = 20, 1000
_MOST_LABELS_KEPT = 10_000
_NEVER_LABELS = {"nan", "#n/a", "<na>", "#null!", r"\n"}
_TOTAL = re.compile(r"(grand )?(total|sum)s?:?", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """How a file's target and features were read. Another file can be read in the same way."""

    target: str
    labels: Spelling
    features: dict[str, Spelling]

    def as_data(self) -> dict[str, Any]:
        features = {name: spelling._asdict() for name, spelling in self.features.items()}
        return {"target": self.target, "labels": self.labels._asdict(), "features": features}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        features = {name: Spelling(**fields) for name, fields in data["features"].items()}
        return cls(data["target"], Spelling(**data["labels"]), features)

    def X(self, cells: pa.Table, first_row: int = 1) -> pa.Table:
        columns = [how.read(cells[name], name, first_row) for name, how in self.features.items()]
        return pa.table(columns, list(self.features))

    def y(self, cells: pa.Table, first_row: int = 1) -> Column:
        column = cells[self.target]
        if self.labels.kind == "whole":
            column = replaced(column, r"\.0+\s*$", "")
        y = self.labels.read(column, self.target, first_row)
        if (row := first_missing(y)) >= 0:
            raise ValueError(
                f"The target {self.target!r} is empty in data row {first_row + row:,}. Give each "
                "row a class, or remove it."
            )
        return y


class Survey:
    def __init__(self, file: File, source: Source, first: pa.Table) -> None:
        self._file, self._source = file, source
        names, pandas = file.schema.names, file.schema.pandas_metadata or {}
        self.target = _names.find(source.target, names, "column")
        declared, ignored, wanted = (
            {_names.find(name, names, "column") for name in option}
            for option in (source.categorical, source.ignore, source.feature)
        )
        # Parquet keeps a category's levels only if they are text.
        coded = (at for at in pandas.get("columns", ()) if at["pandas_type"] == "categorical")
        coded_names = {at.get("field_name") for at in coded} | {*file.categorical}
        self._declared, self._spellings = declared, dict[str, Spelling | None]()
        index = [name for name in pandas.get("index_columns", ()) if isinstance(name, str)]
        unused = {self.target, *ignored, *file.empty, *{*index} - wanted}
        for field in file.schema:
            name, kind = field.name, field.type
            if name in unused or not _can_be_feature(kind):
                continue
            if name not in wanted and _ROW_LABELS.fullmatch(name):
                continue
            if name in declared or (name in coded_names and not pa.types.is_dictionary(kind)):
                self._spellings[name] = Spelling("words")
            elif name not in wanted and _numbers_the_rows(first[name], name):
                console.tell(f"{name!r} numbers the rows, so it is no feature; --feature keeps it.")
            else:
                self._spellings[name] = None if name in file.untyped else _spelling_of(kind)
        texts = [first[name] for name, spelling in self._spellings.items() if spelling is None]
        self._speller = Speller(file, source, texts)
        self._first_rows: dict[str | None, int] = {}  # by label

    def see(self, cells: pa.Table, first_row: int) -> dict[str, Column]:
        """The features' values in the next piece. They hold unless `is_outdated` in the end."""
        present, values, self._last = set(cells.column_names), {}, cells
        try:
            for name in filter(present.__contains__, self._spellings):
                reader = self._spellings[name] or self._speller
                values[name] = reader.read(cells[name], name, first_row)
        except ValueError:
            self._check_no_total()  # which would be the cause
            raise
        is_text = self.target in present and self.target in self._file.untyped
        if is_text and len(self._first_rows) < _MOST_LABELS_KEPT:
            words = as_words(cells[self.target])
            labels = words.unique().drop_null()
            rows = pc.index_in(labels, words).to_pylist()
            for label, row in zip(labels.to_pylist(), rows, strict=True):
                self._first_rows.setdefault(label, first_row + row)
        return values

    @property
    def is_outdated(self) -> bool:
        return self._speller.has_revised

    def reading(self) -> Reading:
        self._check_no_total()
        labels = self._labels()
        found = {name: how or self._speller.spelling(name) for name, how in self._spellings.items()}
        features = {name: spelling for name, spelling in found.items() if spelling.kind != "empty"}
        if not features:
            raise ValueError(
                f"{self._source.path} has no column of features beside {self.target!r}."
            )
        return Reading(self.target, labels, features)

    def _check_no_total(self) -> None:
        name = self._file.schema.names[0]
        last = self._last[name][-1].as_py() if name in self._file.untyped else None
        if last and _TOTAL.fullmatch(last.strip()) and self._last[name].to_pylist().count(last) < 2:
            raise ValueError(f"The last row starts with {last!r}, so it is not data. Remove it.")

    def _labels(self) -> Spelling:
        """Whole numbers or truth values where all labels are, and otherwise words."""
        target = self.target
        if target not in self._file.untyped:
            return Spelling("words" if target in self._declared else "stored")
        if target in self._first_rows and not self._file.is_header_certain:
            raise ValueError(f"{target!r} is a class as well as a column's name. {header.ADVICE}")
        words = pa.array(list(self._first_rows), pa.string())
        text, spelling = without(words, GAPS), Spelling("words")
        if target in self._declared:
            return spelling
        if pc.all(matches(text, r"^[-+]?(0|[1-9][0-9]{0,17})(\.0+)?$")).as_py():
            spelling = Spelling("whole")
        elif Spelling("truth").parse(text).null_count == text.null_count < len(text):
            spelling = Spelling("truth")
        else:
            text = without(words, _NEVER_LABELS)
        if text.null_count:
            label = words.filter(text.is_null())[:1]
            cell = culprit(target, label, pa.array([True]), self._first_rows[label[0].as_py()])
            raise ValueError(
                f"{cell}, which means no class. Give each row a class or remove it; or, if that "
                f"is one, pass --categorical {target!r}."
            )
        return spelling


def _can_be_feature(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _can_be_feature(kind.value_type)
    is_opaque = isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind)
    return not (is_opaque or pa.types.is_nested(kind) or pa.types.is_null(kind))


def _spelling_of(kind: pa.DataType) -> Spelling:
    """That of a typed column, should another file have it as text."""
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return Spelling("number", ".")
    if pa.types.is_integer(kind):
        return Spelling("whole", ".")
    if pa.types.is_date(kind):
        return Spelling("date", date_format="%Y-%m-%d")
    if pa.types.is_timestamp(kind):
        return Spelling("date", date_format="%Y-%m-%d %H:%M:%S" + "%z" * bool(kind.tz))
    return Spelling("truth" if pa.types.is_boolean(kind) else "stored")


def _numbers_the_rows(column: Column, name: str) -> bool:
    """Whether whole numbers count up by one, or all differ under a name such as customer_id."""
    head = column[:_ROWS_SAMPLED]
    if len(head) < _FEWEST_ROW_NUMBERS or (head.type != pa.string() and not is_number(head.type)):
        return False
    try:
        numbers = head.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowInvalid:
        return False
    is_id = _ID_NAME.fullmatch(name) and len(head.unique()) == len(head)
    return bool(
        (numbers == numbers.round()).all() and (is_id or (numbers[1:] - numbers[:-1] == 1).all())
    )

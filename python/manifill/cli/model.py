"""`manifill fit` and `manifill predict`: AutoClassifier on files."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from manifill import _names
from manifill._files import draft_of
from manifill.auto import AutoClassifier
from manifill.cli import console, model_file
from manifill.cli.file import File, table_like
from manifill.cli.held_out import draft_of_report, read_for_folds
from manifill.cli.model_file import Saved
from manifill.cli.reading import open_file
from manifill.cli.source import Source
from manifill.cli.spelling import CellError, Spelling
from manifill.cli.survey import Reading
from manifill.cli.writing import check_fits, format_of, write_pieces
from manifill.decisions.folds import Split, in_time_order
from manifill.decisions.rules import parse_rule, read_rule
from manifill.tables.metadata import read_groups
from manifill.tables.numbers import EXACT_IN_FLOAT64

_FOLDS_IN_TIME = 3
_ROWS_AT_ONCE = 100_000  # A file that is read whole must still show its progress.
_TYPED = ("whole", "number", "date", "truth")


@dataclass
class TimeOrder:
    """A scikit-learn splitter."""

    times: Any

    def split(self, X: Any, y: Any, groups: Any) -> list[Split]:
        return in_time_order(self.times, _FOLDS_IN_TIME, read_groups(groups, X, len(y)))


def fit(
    source: Source,
    out: Path,
    decide: str,
    group: str | None,
    time: str | None,
    report: Path | None,
    seed: int,
) -> None:
    read_rule(form := parse_rule(decide), "--decide")
    if report is not None and report.resolve() == out.resolve():
        raise ValueError("MODEL and the report need different names.")
    with draft_of(out, source.path) as draft, draft_of_report(report, source) as page:
        table, groups, times = read_for_folds(source, group, time)
        model, reading = AutoClassifier(form, random_state=seed), table.layout.reading
        if times is not None:
            model.cv = TimeOrder(times)
        model.fit(table.X, table.y, groups=groups)
        model.cv = None  # The file is not to hold each row's time.
        model_file.save(
            draft, Saved(model, _loosened(reading, table.X), source.header is not False)
        )
        if page is not None:
            model.write_report(page, f"A model of {reading.target} in {source.path.name}")
    console.show(f"\n{model.summary()}\n")
    console.show(f"Wrote {out}{f' and {report}' if report else ''}.")


def _loosened(reading: Reading, X: pa.Table) -> Reading:
    """A column of whole numbers may have fractions in another file."""
    features = dict(reading.features)
    for name, how in features.items():
        if how.kind == "whole" and _is_exact_as_floats(X[name]):
            features[name] = how._replace(kind="number")
    return replace(reading, features=features)


def _is_exact_as_floats(numbers: Any) -> bool:
    return all(abs(end or 0) < EXACT_IN_FLOAT64 for end in pc.min_max(numbers).as_py().values())


def predict(model_path: Path, path: Path, out: Path, header: bool | None, **options: Any) -> None:
    kind, saved = format_of(out), model_file.load(model_path)
    if out.exists() and out.samefile(model_path):
        raise ValueError(f"{out} is the model, which is never overwritten. Choose another name.")
    if header is None and not saved.has_header:
        header = False
    # A header is found by a name that it must have, and the target may be absent.
    source = Source(path, next(iter(saved.reading.features)), header=header, **options)
    with draft_of(out, path) as draft:
        file, counts = open_file(source), Counter[Any]()
        _check_names(saved, file.schema.names, path)
        check_fits(file.schema, 0, kind)
        reading = _respelt(saved.reading, source)
        has_commas = any(how.decimal == "," for how in reading.features.values())
        spellings = dict.fromkeys(_new_names(saved)[1:] * has_commas, Spelling("number", ","))
        with console.step(f"Scoring {path.name}", file.n_rows) as advance:
            pieces = _scored(saved, reading, file, kind != "text", counts, advance)
            write_pieces(draft, pieces, file.habits, spellings)
    found = ", ".join(f"{counts[label]:,} of {label!r}" for label in saved.model.classes_.tolist())
    console.show(f"Wrote {counts.total():,} rows to {out}. Predicted: {found}.")


def _new_names(saved: Saved) -> list[str]:
    return ["prediction", *(f"probability_{label}" for label in saved.model.classes_.tolist())]


def _check_names(saved: Saved, names: list[str], path: Path) -> None:
    present = set(names)
    if missing := [name for name in saved.reading.features if name not in present]:
        raise ValueError(
            f"{path} lacks {_names.listing(missing)}, which the model needs. Its columns are "
            f"{_names.listing(names)}."
        )
    if taken := [name for name in _new_names(saved) if name in present]:
        raise ValueError(f"{path} already has {_names.listing(taken)}. Rename or remove that.")


def _respelt(reading: Reading, source: Source) -> Reading:
    """With the decimal mark and the format of dates that the user has given for this file."""
    given = {"decimal": source.decimal, "date_format": source.date_format}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value}
    features = {name: how._replace(**changes) for name, how in reading.features.items()}
    return replace(reading, features=features)


def _scored(
    saved: Saved,
    reading: Reading,
    file: File,
    has_types: bool,
    counts: Counter[Any],
    advance: Callable[[int], None],
) -> Iterator[pa.Table]:
    """The cells stay as they are, but a format that `has_types` gets numbers and dates as such."""
    pieces = (
        (cells[start : start + _ROWS_AT_ONCE], first_row + start)
        for cells, first_row in file.pieces()
        for start in range(0, len(cells), _ROWS_AT_ONCE)
    )
    model, untyped = saved.model, file.untyped if has_types else ()
    typed = {
        name for name, how in reading.features.items() if how.kind in _TYPED and name in untyped
    }
    for cells, first_row in chain([next(pieces, (file.schema.empty_table(), 1))], pieces):
        try:
            X = reading.X(cells, first_row)
        except CellError as error:
            raise ValueError(f"{error.args[0]}.") from error
        probabilities = model.predict_proba(X)
        predicted = model.classes_for(probabilities)
        counts.update(predicted.tolist())
        advance(len(cells))
        columns = {name: (X if name in typed else cells)[name] for name in cells.column_names}
        cells = table_like(cells.schema, columns)
        labels = pa.array(predicted, pa.array(model.classes_).type)
        for name, values in zip(_new_names(saved), [labels, *probabilities.T], strict=True):
            cells = cells.append_column(name, pa.array(values))
        yield cells

"""What the commands that hold rows out share: --group, --time and --report."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from manifill import _names
from manifill._checks import import_extra
from manifill._files import draft_of
from manifill.cli.file import Column
from manifill.cli.inference import Speller
from manifill.cli.reading import open_file
from manifill.cli.source import Source
from manifill.cli.spelling import as_words, first_missing
from manifill.cli.table import Table, read_table


def read_for_folds(source: Source, group: str | None, time: str | None) -> tuple[Table, Any, Any]:
    """The table, and each row's group and time. The column of groups is no feature."""
    source = source if group is None else replace(source, ignore=[*source.ignore, group])
    file = open_file(source)
    if time is not None:
        time = _names.find(time, file.schema.names, "column")
    table, groups, times = read_table(source, file), None, None
    if group is not None:
        name = _names.find(group, table.rest.column_names, "column")
        groups = _complete(as_words(table.rest[name]), name, "--group")
    if time is not None:
        times = table.X[time] if time in table.X.column_names else table.rest[time]
        if time in file.untyped and times.type == pa.string():
            times = Speller(file, source, [times]).read(times, time, 1)
        times = _ordered(times, time)
    return table, groups, times


def _ordered(times: Column | None, name: str) -> Any:
    kinds = pa.types.is_temporal, pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    if times is None or not any(is_kind(times.type) for is_kind in kinds):
        raise ValueError(
            f"--time needs dates or numbers, which {name!r} does not hold. If they are dates, "
            "--date-format says how they are written."
        )
    return _complete(times, name, "--time").to_numpy()


def _complete(values: Column, name: str, option: str) -> Column:
    if (row := first_missing(values)) >= 0:
        raise ValueError(f"{name!r} is empty in data row {row + 1:,}, but {option} needs a value.")
    return values


@contextmanager
def draft_of_report(report: Path | None, source: Source) -> Iterator[Path | None]:
    """Enter this before the long work: it fails at once if the page could not be made."""
    if report is not None:
        if report.suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"The report is a web page: end {report.name!r} in .html.")
        for module in ("matplotlib", "jinja2"):
            import_extra(module, "plot", "--report")
    with draft_of(report, source.path) if report else nullcontext() as draft:
        yield draft

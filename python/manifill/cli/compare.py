"""`manifill compare`: cross-validate samplers on a file."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from manifill import _names
from manifill._checks import import_extra
from manifill._files import draft_of
from manifill.cli import console
from manifill.cli.samplers import make_sampler
from manifill.cli.source import Source
from manifill.cli.spelling import as_words
from manifill.cli.startup import sparing_imports
from manifill.cli.table import read_table


def compare(
    source: Source,
    sampler_names: Sequence[str],
    group: str | None,
    report: Path | None,
    **more: Any,
) -> None:
    if report is not None:
        _check_report(report)
    with draft_of(report, source.path) if report else nullcontext() as draft:
        samplers = [make_sampler(name, None) for name in sampler_names]
        if group is None:
            table, groups = read_table(source), None
        else:
            table = read_table(replace(source, ignore=[*source.ignore, group]))
            groups = as_words(table.rest[_names.find(group, table.rest.column_names, "column")])
        with sparing_imports():
            from manifill import evaluation
        comparison = evaluation.compare(table.X, table.y, samplers or None, groups=groups, **more)
        if draft is not None:
            with console.step(f"Writing {draft.name}"):
                target = table.layout.reading.target
                title = f"Does oversampling help with {target} in {source.path.name}?"
                comparison.write_report(draft, title)
    console.show(f"\n{comparison.summary()}")
    if report is not None:
        console.show(f"\nWrote {report}.")


def _check_report(report: Path) -> None:
    if report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report is a web page: end {report.name!r} in .html.")
    for module in ("matplotlib", "jinja2"):
        import_extra(module, "plot", "--report")

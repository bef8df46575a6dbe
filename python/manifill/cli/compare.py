"""`manifill compare`: cross-validate samplers on a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from manifill.cli import console
from manifill.cli.held_out import draft_of_report, read_for_folds
from manifill.cli.samplers import make_sampler
from manifill.cli.source import Source
from manifill.cli.startup import sparing_imports


def compare(
    source: Source,
    sampler_names: Sequence[str],
    group: str | None,
    time: str | None,
    metric: str,
    report: Path | None,
    **more: Any,
) -> None:
    with draft_of_report(report, source) as draft:
        with sparing_imports():
            from manifill import evaluation
            from manifill.decisions.rules import parse_rule
        samplers, rule = [make_sampler(name, None) for name in sampler_names], parse_rule(metric)
        table, groups, times = read_for_folds(source, group, time)
        comparison = evaluation.compare(
            table.X, table.y, samplers or None, groups=groups, times=times, metric=rule, **more
        )
        if draft is not None:
            target = table.layout.reading.target
            title = f"Does oversampling help with {target} in {source.path.name}?"
            comparison.write_report(draft, title)
    console.show(f"\n{comparison.summary()}")
    if report is not None:
        console.show(f"\nWrote {report}.")

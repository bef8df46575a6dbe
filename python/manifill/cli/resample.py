"""`manifill resample`: balance a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from manifill._files import draft_of
from manifill.cli import console
from manifill.cli.samplers import make_sampler, set_strategy
from manifill.cli.source import Source
from manifill.cli.table import Table, read_table
from manifill.cli.writing import check_fits, format_of, write_rows

Counts: TypeAlias = Mapping[Any, int]

_CLASSES_SHOWN = 50


@dataclass(frozen=True)
class Request:
    """Which new rows the user wants."""

    sampler: str
    seed: int | None = None
    settings: Sequence[str] = ()
    strategy: str | None = None
    counts: Sequence[str] = ()
    mark: str | None = None


def resample(source: Source, out: Path, request: Request) -> None:
    format_of(out)
    with draft_of(out, source.path) as draft:
        sampler = make_sampler(request.sampler, request.seed, request.settings)
        before, after = _resample_in_memory(source, draft, sampler, request)
    _report(sampler, before, after)
    console.show(f"Wrote {sum(after.values()):,} rows to {out}.")


def _resample_in_memory(
    source: Source, draft: Path, sampler: Any, request: Request
) -> tuple[Counts, Counts]:
    """Write the balanced file, and return the classes' sizes before and after."""
    kind, table = format_of(draft), read_table(source)
    check_fits(table.grid.cells, kind)
    if request.mark in table.grid.cells.columns:
        raise ValueError(f"There is a column {request.mark!r} already. Give --mark a new name.")
    before = _counts(table.y)
    set_strategy(sampler, request.strategy, request.counts, list(before))
    with console.step("Resampling"):
        X, y = sampler.fit_resample(table.X, table.y)
    with console.step(f"Writing {draft.name}"):
        n_kept = _input_rows_kept(sampler, table, X)
        rows = table.rows(X, y, sampler.sample_indices_, n_kept, as_text=kind == "text")
        if request.mark is not None:
            rows = rows.with_columns(pl.Series(request.mark, np.arange(len(rows)) >= n_kept))
        write_rows(rows, draft, table.grid)
    return before, _counts(y)


def _input_rows_kept(sampler: Any, table: Table, X: pl.DataFrame) -> int:
    """How many rows at the top of the result are input rows; cleaning removes some."""
    if hasattr(sampler, "sample"):
        return len(table.X)
    origins = sampler.sample_indices_
    is_input = np.diff(origins, prepend=-1) > 0
    for made, given in zip(X.get_columns(), table.X[origins].get_columns(), strict=True):
        is_input &= made.eq_missing(given).to_numpy()
    return int(np.argmin(np.append(is_input, False)))


def _counts(y: pl.Series) -> Counts:
    return dict(y.alias("class").value_counts().sort("class").iter_rows())


def _report(sampler: Any, before: Counts, after: Counts) -> None:
    chosen = getattr(sampler, "sampler_", None) or sampler
    console.show(f"Sampler: {type(chosen).__name__}. {getattr(sampler, 'reason_', '')}".strip())
    rows = [(str(label), f"{n:,}", f"{after.get(label, 0):,}") for label, n in before.items()]
    console.show_table(("class", "before", "after"), rows[:_CLASSES_SHOWN])
    if len(rows) > _CLASSES_SHOWN:
        console.show(f"... and {len(rows) - _CLASSES_SHOWN:,} more classes.")

"""`manifill resample`: balance a file."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from manifill._checks import import_extra
from manifill._files import draft_of
from manifill.cli import console
from manifill.cli.request import Counts, Request
from manifill.cli.samplers import make_sampler, set_strategy
from manifill.cli.size import is_too_large
from manifill.cli.source import Source, is_parquet
from manifill.cli.table import Table, read_table
from manifill.cli.writing import check_fits, format_of, write_rows

_CLASSES_SHOWN = 50


def resample(source: Source, out: Path, request: Request) -> None:
    with draft_of(out, source.path) as draft:
        sampler = make_sampler(request.sampler, request.seed, request.settings)
        if cause := _cause_for_partitions(source, out, request):
            import_extra("dask.distributed", "dask", f"{cause}, which")
            from manifill.cli.partitioned import check_out, resample_partitions

            console.show(f"{cause}, so it is read in partitions.")
            check_out(out)
            before, after = resample_partitions(source, draft, sampler, request)
        else:
            before, after = _resample_in_memory(source, draft, sampler, request)
    _report(sampler, before, after)
    console.show(f"Wrote {sum(after.values()):,} rows to {out}.")


def _cause_for_partitions(source: Source, out: Path, request: Request) -> str | None:
    if not is_parquet(source.path):
        if request.scheduler is not None or request.memory_limit is not None:
            raise ValueError("--scheduler and --memory-limit need IN to be Parquet.")
    elif not out.suffix:
        return f"{source.path} is to be written as a folder"
    format_of(out)
    if request.scheduler is not None:
        return f"{source.path} is to be resampled on a cluster"
    if is_parquet(source.path) and is_too_large(source.path, request.memory_limit):
        return f"{source.path} is too large to resample in memory"
    return None


def _resample_in_memory(
    source: Source, draft: Path, sampler: Any, request: Request
) -> tuple[Counts, Counts]:
    """Write the balanced file, and return the classes' sizes before and after."""
    kind, table = format_of(draft), read_table(source)
    check_fits(table.grid.cells, kind)
    request.check_mark(table.grid.cells.columns)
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

"""`manifill resample`: balance a file."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from manifill._checks import import_extra
from manifill._files import draft_of
from manifill._types import Indices
from manifill.cli import console, parquet
from manifill.cli.file import File
from manifill.cli.memory import memory_bytes
from manifill.cli.reading import open_file
from manifill.cli.request import Counts, Request
from manifill.cli.samplers import make_sampler, set_strategy
from manifill.cli.source import Source
from manifill.cli.table import Table, class_counts, read_table
from manifill.cli.writing import check_fits, format_of, write_pieces
from manifill.tables.containers import take

_COPIES = 5  # the input, its floats, the new rows, and the buffers of reading and writing
_CLASSES_SHOWN = 50


def resample(source: Source, out: Path, request: Request) -> None:
    with draft_of(out, source.path) as draft:
        sampler = make_sampler(request.sampler, request.seed, request.settings)
        kind = format_of(out) if out.suffix else "parquet"
        file = open_file(source)
        check_fits(file.schema, 0, kind)
        request.check_mark(file.schema.names)
        if cause := _cause_for_partitions(source, file, out, request):
            import_extra("dask.distributed", "dask", f"{cause}, which")
            from manifill.cli.partitioned import resample_partitions

            console.show(f"{cause}, so it is read in partitions.")
            before, after = resample_partitions(source, draft, sampler, request)
        else:
            before, after = _resample_in_memory(source, file, draft, sampler, request)
    _report(sampler, before, after)
    console.show(f"Wrote {sum(after.values()):,} rows to {out}.")


def _cause_for_partitions(source: Source, file: File, out: Path, request: Request) -> str | None:
    if not parquet.is_parquet(source.path):
        format_of(out)
        if request.scheduler is not None or request.memory_limit is not None:
            raise ValueError("--scheduler and --memory-limit need IN to be Parquet.")
    elif not out.suffix:
        return f"{source.path} is to be written as a folder"
    elif request.scheduler is not None:
        return f"{source.path} is to be resampled on a cluster"
    elif _COPIES * file.n_bytes > memory_bytes(request.memory_limit):
        return f"{source.path} is too large to resample in memory"
    return None


def _resample_in_memory(
    source: Source, file: File, draft: Path, sampler: Any, request: Request
) -> tuple[Counts, Counts]:
    """Write the balanced file, and return the classes' sizes before and after."""
    kind, table = format_of(draft), read_table(source, file)
    check_fits(file.schema, len(table.y), kind)
    before = class_counts(table.y)
    set_strategy(sampler, request.strategy, request.counts, list(before))
    with console.step("Resampling"):
        X, y = sampler.fit_resample(table.X, table.y)
    with console.step(f"Writing {draft.name}"):
        origins, n_kept = sampler.sample_indices_, _input_rows_kept(sampler, table, X)
        new = table.new_rows(X[n_kept:], y[n_kept:], origins[n_kept:], as_text=kind == "text")
        # In text the input's cells go out as they came in, and so are read again.
        old = file.pieces() if kind == "text" else [(table.old_rows(), 1)]

        def pieces() -> Iterator[pa.Table]:
            is_cut = kind == "parquet" and n_kept < len(table.y)
            for rows, at, is_new in chain(
                _kept(old, origins[:n_kept]), [(new, origins[n_kept:], True)]
            ):
                yield parquet.with_index(
                    request.marked(rows, is_new), len(y), at if is_cut else None
                )

        write_pieces(draft, pieces(), file.habits, table.layout.reading.features)
    return before, class_counts(y)


def _kept(pieces: Iterable[tuple[pa.Table, int]], kept: Indices) -> Iterator[tuple[Any, ...]]:
    for rows, first_row in pieces:
        start = first_row - 1
        own = kept[slice(*kept.searchsorted([start, start + len(rows)]))]
        is_whole = len(own) == len(rows) and np.diff(own).all()
        yield rows if is_whole else take(rows, own - start), own, False


def _input_rows_kept(sampler: Any, table: Table, X: pa.Table) -> int:
    """How many rows at the top of the result are input rows; cleaning removes some."""
    if hasattr(sampler, "sample"):
        return len(table.X)
    origins = sampler.sample_indices_
    may_repeat = sampler._sampling_type == "under-sampling"
    is_input = np.diff(origins, prepend=-1) >= (0 if may_repeat else 1)
    for pair in zip(X.columns, table.X.columns, strict=True):
        made, given = (of.cast(pa.large_string()) for of in (pair[0], take(pair[1], origins)))
        is_input &= pc.equal(made.fill_null(""), given.fill_null("")).to_numpy()
    return int(np.argmin(np.append(is_input, False)))


def _report(sampler: Any, before: Counts, after: Counts) -> None:
    chosen = getattr(sampler, "sampler_", None) or sampler
    console.show(f"Sampler: {type(chosen).__name__}. {getattr(sampler, 'reason_', '')}".strip())
    rows = [(str(label), f"{n:,}", f"{after.get(label, 0):,}") for label, n in before.items()]
    console.show_table(("class", "before", "after"), rows[:_CLASSES_SHOWN])
    if len(rows) > _CLASSES_SHOWN:
        console.show(f"... and {len(rows) - _CLASSES_SHOWN:,} more classes.")

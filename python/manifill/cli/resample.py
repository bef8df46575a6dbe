"""`manifill resample`: balance a file."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from manifill._checks import import_extra
from manifill._files import draft_of
from manifill._types import Indices
from manifill.cli import compact, console, parquet
from manifill.cli.file import Column, File
from manifill.cli.memory import memory_bytes
from manifill.cli.reading import open_file
from manifill.cli.request import Counts, Request
from manifill.cli.samplers import make_sampler, planned_sizes, set_strategy
from manifill.cli.source import Source
from manifill.cli.table import Table, TooLargeError, class_counts, read_table
from manifill.cli.writing import check_fits, check_room, format_of, write_pieces
from manifill.tables.containers import take

_COPIES = 5  # the input, its floats, the new rows, and the buffers of reading and writing
_CELLS_A_PIECE, _FEWEST_ROWS_A_PIECE = 1 << 20, 2000
_CLASSES_SHOWN = 50


def resample(source: Source, out: Path, request: Request) -> None:
    with draft_of(out, source.path) as draft:
        sampler = make_sampler(request.sampler, request.seed, request.settings)
        kind = format_of(out) if out.suffix else "parquet"
        file, memory = open_file(source), memory_bytes(request.memory_limit)
        check_fits(file.schema, 0, kind)
        request.check_mark(file.schema.names)
        cause, counts = f"{source.path} is too large to resample in memory", None
        if not out.suffix:
            cause = f"{source.path} is to be written as a folder"
        elif request.scheduler is not None:
            cause = f"{source.path} is to be resampled on a cluster"
        elif _COPIES * file.n_bytes <= memory:
            with suppress(TooLargeError):  # as a packed file may turn out to be
                table = read_table(source, file, memory / _COPIES)
                counts = _resample_in_memory(table, file, draft, sampler, request)
        if counts is None:
            import_extra("dask.distributed", "dask", f"{cause}, which")
            from manifill.cli.partitioned import resample_partitions

            console.show(f"{cause}, so it is read in partitions.")
            counts = resample_partitions(source, file, draft, sampler, request)
    _report(sampler, *counts)
    console.show(f"Wrote {sum(counts[1].values()):,} rows to {out}.")


# New rows by the input rows that they grew from: their positions, and pieces of X, y and seeds.
_Group: TypeAlias = tuple[Indices, Iterable[tuple[pa.Table, Column, Indices]]]


def _resample_in_memory(
    table: Table, file: File, draft: Path, sampler: Any, request: Request
) -> tuple[Counts, Counts]:
    """Write the balanced file, and return the classes' sizes before and after."""
    kind, before = format_of(draft), class_counts(table.y)
    check_fits(file.schema, len(table.y), kind)
    set_strategy(sampler, request.strategy, request.counts, list(before))
    size = max(_FEWEST_ROWS_A_PIECE, _CELLS_A_PIECE // len(file.schema))
    with console.step("Resampling"):
        run = _grow if hasattr(sampler, "sample") else _run_whole
        kept, after, groups = run(sampler, table, size)
    n_rows = sum(after.values())
    check_room(file.schema, n_rows, draft)

    def old_rows() -> Iterator[tuple[pa.Table, Indices]]:
        if kind != "text":
            for own in np.array_split(kept, len(kept) // (4 * size) + 1):
                yield table.taken(own, file.untyped).old_rows(), own
            return
        for rows, first_row in file.pieces():  # The cells go out as they came in.
            own = kept[slice(*kept.searchsorted([first_row - 1, first_row - 1 + len(rows)]))]
            is_whole = len(own) == len(rows) and np.diff(own).all()
            yield rows if is_whole else take(rows, own - first_row + 1), own

    def new_rows() -> Iterator[tuple[pa.Table, Indices]]:
        # In text, narrow integers are as good as wide ones.
        whole = {at.name for at in table.X.schema if pa.types.is_integer(at.type)}
        names = {*file.untyped} - whole if kind == "text" else file.untyped
        for positions, own_pieces in groups:
            donors = table.taken(positions, names)
            for X, y, seeds in own_pieces:
                rows = donors.new_rows(compact.widened(X, names), y, seeds, as_text=kind == "text")
                yield rows, positions[seeds]

    is_cut = kind == "parquet" and len(kept) < len(table.y)
    pieces = (
        parquet.with_index(request.marked(rows, is_new), n_rows, origins if is_cut else None)
        for is_new, part in ((False, old_rows()), (True, new_rows()))
        for rows, origins in part
    )
    counted = console.counted(f"Writing {draft.name}", pieces, n_rows)
    write_pieces(draft, counted, file.habits, table.layout.reading.features)
    return before, after


def _grow(sampler: Any, table: Table, size: int) -> tuple[Indices, Counts, Iterable[_Group]]:
    """Fit now, and draw the rows of `fit_resample` as they are written."""
    labels, fit = sampler._fit_for_sample(table.X, table.y, with_idle=False)
    before = dict(zip(labels.classes, labels.counts, strict=True))

    def pieces(number: int) -> Iterator[tuple[pa.Table, Column, Indices]]:
        stream = fit.streams[number]
        step = max(size, labels.counts[number] // 2)  # Each piece has to look through its class.
        for start in range(0, stream.n_new, step):
            stop = min(start + step, stream.n_new)
            X, y = fit.sample(stop - start, labels.classes[number], start)
            yield X, y, stream.seeds(start, stop, fit.n_jobs)

    groups = [(members, pieces(number)) for number, members in fit.members.items()]
    return np.arange(len(table.y)), planned_sizes(sampler, before), groups


def _run_whole(sampler: Any, table: Table, _: int) -> tuple[Indices, Counts, Iterable[_Group]]:
    from manifill.samplers.machinery.base import input_rows_kept

    X, y = sampler.fit_resample(table.X, table.y)
    origins, n_kept = sampler.sample_indices_, input_rows_kept(sampler)
    seeds = origins[n_kept:]
    group = np.arange(len(table.y)), [(X[n_kept:], y[n_kept:], seeds)]
    return origins[:n_kept], class_counts(y), [group] if len(seeds) else []


def _report(sampler: Any, before: Counts, after: Counts) -> None:
    chosen = getattr(sampler, "sampler_", None) or sampler
    console.show(f"Sampler: {type(chosen).__name__}. {getattr(sampler, 'reason_', '')}".strip())
    rows = [(str(label), f"{n:,}", f"{after.get(label, 0):,}") for label, n in before.items()]
    console.show_table(("class", "before", "after"), rows[:_CLASSES_SHOWN])
    if len(rows) > _CLASSES_SHOWN:
        console.show(f"... and {len(rows) - _CLASSES_SHOWN:,} more classes.")
    _report_snapping(getattr(sampler, "smote_", sampler), before)


def _report_snapping(sampler: Any, before: Counts) -> None:
    """For the smallest class with new rows. The others' rules are mostly the same."""
    findings = sampler._fitted.findings
    if findings:
        label = min(findings, key=before.__getitem__)
        if lines := list(findings[label].lines(sampler.feature_names_in_)):
            console.show(f"New rows of {label} keep to these (--set snap=false turns that off):")
            for line in lines:
                console.show(f"  {line}")

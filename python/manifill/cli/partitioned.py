"""`manifill resample` on Dask: no process holds more than a few partitions and the rare classes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

import dask
from manifill.cli import console
from manifill.cli.dataset import Writer, open_dataset
from manifill.cli.request import Counts, Request
from manifill.cli.samplers import set_strategy
from manifill.cli.size import memory_bytes
from manifill.cli.source import PARQUET_SUFFIXES, Source
from manifill.cli.table import describe
from manifill.dask.fitting import check_sampler, fit
from manifill.dask.memory import Budget
from manifill.dask.population import PartitionedPopulation
from manifill.dask.survey import merged_labels, survey
from manifill.dask.tasks import compute, lazy

_LOCAL_SETTINGS = {
    # The only worker shares this process. If it paused for want of memory, it would never resume.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.target": 0.3,
}
# Models go to the workers inside the graph, so that they outlive any worker.
_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "1PB"}


def check_out(out: Path) -> None:
    if out.suffix and out.suffix.lower() not in PARQUET_SUFFIXES:
        raise ValueError(
            "Partitions are written as Parquet. End OUT in .parquet, or name a folder."
        )
    if not out.suffix and out.exists():
        raise ValueError(f"Cannot write the folder {out}: it exists already.")


def resample_partitions(
    source: Source, draft: Path, sampler: Any, request: Request
) -> tuple[Counts, Counts]:
    """Write the balanced file or folder, and return the classes' sizes before and after."""
    check_sampler(sampler)
    source.path.stat()
    draft = draft.absolute()
    folder = draft.with_name(f"{draft.name}.parts") if draft.suffix else draft
    folder.mkdir()
    with _cluster(request, draft.parent):
        if not all(compute([lazy(Path.exists, path) for path in (source.path.absolute(), folder)])):
            raise ValueError("The workers must see IN and OUT's folder at the same paths as here.")
        counts = _write_parts(source, folder, sampler, request, is_final=folder == draft)
    if folder != draft:
        with console.step(f"Writing {draft.name}"):
            _join(sorted(folder.iterdir()), draft)
    return counts


@contextmanager
def _cluster(request: Request, scratch: Path) -> Iterator[None]:
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # it prints a traceback after Ctrl-C
    settings: dict[str, Any] = _SETTINGS
    options: dict[str, Any] = {"address": request.scheduler}
    if request.scheduler is None:
        # Unlike Dask's plain threads, a worker spills to disk.
        settings = settings | _LOCAL_SETTINGS | {"temporary-directory": str(scratch)}
        options = {
            "processes": False,
            "security": True,  # keys for this run alone, or other local users could send it tasks
            "host": "127.0.0.1",
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # or it takes port 8787
            "memory_limit": memory_bytes(request.memory_limit),
            "silence_logs": logging.CRITICAL,  # a failed task's error reaches us anyway
        }
    with dask.config.set(settings), Client(**options):  # type: ignore[no-untyped-call]
        yield


def _write_parts(
    source: Source, folder: Path, sampler: Any, request: Request, is_final: bool
) -> tuple[Counts, Counts]:
    limit = request.memory_limit
    budget = Budget.of_workers(limit and memory_bytes(limit))
    with console.step(f"Reading {source.path}"):
        layout, pieces = open_dataset(source, budget.block)
        request.check_mark(layout.schema.names())
        parts = [lazy(layout.part, piece=piece) for piece in pieces]
        roles = sampler._roles()
        surveys = [lazy(survey, part, roles=roles, number=at) for at, part in enumerate(parts)]
        summaries, tallies = zip(*compute(surveys), strict=True)
    labels = merged_labels(tallies)
    describe(layout.table(summaries[0].example), sum(labels.counts))
    set_strategy(sampler, request.strategy, request.counts, labels.classes)
    with console.step("Fitting"):
        population = PartitionedPopulation(parts, summaries, tallies, labels, sampler, budget)
        stretches = fit(sampler, population)
    writer = Writer(layout, folder, request.mark, "zstd" if is_final else "lz4")
    writes = [
        *(lazy(writer.old, piece=piece, number=at) for at, piece in enumerate(pieces)),
        *(
            lazy(writer.new, new.kit, rows=new.rows, number=at)
            for at, new in enumerate(stretches, len(pieces))
        ),
    ]
    with console.step("Resampling"):
        compute(writes)
    before = dict(zip(labels.classes, labels.counts, strict=True))
    added = sampler.sampling_strategy_
    return before, {label: count + added.get(label, 0) for label, count in before.items()}


def _join(parts: list[Path], out: Path) -> None:
    """Move the parts into one file, so that neither memory nor the disk holds them all twice."""
    schema = pq.read_schema(parts[0])
    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(out, schema, compression="zstd", use_dictionary=repetitive) as writer:
        for part in parts:
            with pq.ParquetFile(part) as file:
                writer.write_table(file.read())
            part.unlink()

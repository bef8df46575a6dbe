"""`manifill resample` on Dask: no process holds more than a few partitions and the rare classes."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import distributed

import dask
from manifill.cli import console
from manifill.cli.dataset import Writer, drained, open_partitions
from manifill.cli.file import File
from manifill.cli.memory import memory_bytes
from manifill.cli.request import Counts, Request
from manifill.cli.samplers import planned_sizes, set_strategy
from manifill.cli.source import Source
from manifill.cli.table import Table, check_target, describe
from manifill.cli.writing import check_room, format_of, write_pieces
from manifill.dask.fitting import check_sampler, fit
from manifill.dask.memory import Budget
from manifill.dask.population import PartitionedPopulation
from manifill.dask.survey import merged_labels, survey
from manifill.dask.tasks import compute, lazy

_distributed: Any = distributed  # it has no annotations
_LOCAL_SETTINGS = {
    # The only worker shares this process. If it paused for want of memory, it would never resume.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.target": 0.3,
}
# Models go to the workers inside the graph, so that they outlive any worker.
_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "1PB"}


def resample_partitions(
    source: Source, file: File, draft: Path, sampler: Any, request: Request
) -> tuple[Counts, Counts]:
    """Write the balanced file or folder, and return the classes' sizes before and after."""
    check_sampler(sampler)
    draft, limit = draft.absolute(), request.memory_limit
    folder = draft.with_name(f"{draft.name}.parts") if draft.suffix else draft
    folder.mkdir()
    with _cluster(request, draft.parent):
        shared = [folder, *[source.path.absolute()] * bool(file.split)]
        if not all(compute([lazy(Path.exists, path) for path in shared])):
            raise ValueError("The workers must see IN and OUT's folder at the same paths as here.")
        budget = Budget.of_workers(limit and memory_bytes(limit))
        with console.step(source.reading):
            layout, partitions = open_partitions(source, file, budget.block, draft.parent)
            parts = [lazy(partition.part, layout=layout) for partition in partitions]
            roles = sampler._roles()
            surveys = [lazy(survey, part, roles=roles, number=at) for at, part in enumerate(parts)]
        summaries, tallies = zip(*compute(surveys, "Counting"), strict=True)
        labels, example = merged_labels(tallies), summaries[0].example
        before = dict(zip(labels.classes, labels.counts, strict=True))
        check_target(source, before)
        describe(Table(layout, example.X, example.y, example.rest), sum(labels.counts))
        set_strategy(sampler, request.strategy, request.counts, labels.classes)
        population = PartitionedPopulation(parts, summaries, tallies, labels, sampler, budget)
        selections, stretches = fit(sampler, population)
        after = planned_sizes(sampler, before)
        check_room(file.schema, sum(after.values()), draft)
        habits = None if draft.suffix else file.habits
        as_text = habits is None and format_of(draft) == "text"
        writer = Writer(layout, folder, request, sum(after.values()), habits, as_text)
        writes = [
            lazy(writer.old, selections and selections[at].positions, partition=old, number=at)
            for at, old in enumerate(partitions)
        ]
        for new in stretches:
            writes.append(lazy(writer.new, new.kit, rows=new.rows, number=len(writes)))
        compute(writes, "Resampling")
    if draft.suffix:
        pieces = console.counted(f"Writing {draft.name}", drained(folder), sum(after.values()))
        write_pieces(draft, pieces, file.habits, layout.reading.features)
    return before, after


class _Unlisted:
    """Dask has no setting that turns off a node's status pages, which any local user can read."""

    def start_http_server(self, *_: Any, **__: Any) -> None:
        pass


@contextmanager
def _cluster(request: Request, scratch: Path) -> Iterator[None]:
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # it prints a traceback after Ctrl-C
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        cluster = request.scheduler
        if cluster is None:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS, temporary_directory=str(scratch)))
            cluster = stack.enter_context(_local_cluster(memory_bytes(request.memory_limit)))
        stack.enter_context(_distributed.Client(cluster))
        yield


def _local_cluster(memory_limit: int) -> Any:
    """Unlike Dask's plain threads, a worker spills to disk."""
    keys = _distributed.Security.temporary()  # or other local users could send it tasks
    options = {"security": keys, "protocol": "tls", "host": "127.0.0.1"}

    def node(kind: type, **more: Any) -> dict[str, Any]:
        return {"cls": type(kind.__name__, (_Unlisted, kind), {}), "options": options | more}

    worker = node(_distributed.Worker, memory_limit=memory_limit, silence_logs=logging.CRITICAL)
    scheduler = node(_distributed.Scheduler, port=0, dashboard=False)
    # A failed task's error reaches us without the logs.
    return _distributed.SpecCluster(
        {0: worker}, scheduler, security=keys, silence_logs=logging.CRITICAL
    )

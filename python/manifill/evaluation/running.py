"""Runs the folds through joblib, shares out the threads, and shows progress."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from manifill._blas import one_blas_thread
from manifill.evaluation.fold import Fold, Outcomes, merged

_Result = TypeVar("_Result")
_SECONDS_WORTH_A_NOTICE = 60


@cache
def _thread_pools() -> Any:
    """OpenMP's libraries. Finding them takes longer than a small fold."""
    return ThreadpoolController().select(user_api="openmp")


def _share_threads(n_jobs: int | None, n_tasks: int, are_light: bool) -> tuple[int, int]:
    """The number of workers, and of threads for each."""
    cores = min((pool["num_threads"] for pool in _thread_pools().info()), default=cpu_count())
    backend, configured = get_active_backend()
    is_cluster = backend.default_n_jobs != 1
    # Light tasks spend their time in Python, where threads only wait for each other.
    n_jobs = n_jobs or configured or (1 if are_light and not is_cluster else -1)
    if n_jobs < 0:
        n_jobs = backend.effective_n_jobs(n_jobs) if is_cluster else max(1, cores + 1 + n_jobs)
    workers = min(n_jobs, n_tasks)
    return workers, max(1, min(n_jobs, cores) // workers)


def _on_threads(task: Callable[[], _Result], threads: int) -> _Result:
    with _thread_pools().limit(limits=threads):  # a limit for this thread alone
        return task()


@contextmanager
def collected_warnings() -> Iterator[set[str]]:
    """Gather the warnings of all threads, which would otherwise be shown again for each fold."""
    messages: set[str] = set()
    show, is_open = warnings.showwarning, True

    def collect(message: Any, *details: Any) -> None:
        # Another thread's catch_warnings can put this back in place after its time.
        if is_open:
            messages.add(str(message))
        else:
            show(message, *details)

    with warnings.catch_warnings():
        warnings.showwarning = collect  # type: ignore[assignment]
        try:
            yield messages
        finally:
            is_open = False


def run_all(
    folds: Iterable[Fold],
    n_folds: int,
    n_steps: int,
    n_jobs: int | None,
    progress: bool,
    are_light: bool,
) -> tuple[list[Outcomes], list[str]]:
    """Return the folds' outcomes in order, and each different warning that they gave."""
    workers, threads = _share_threads(n_jobs, n_folds, are_light)
    # The kernels release the GIL, and starting processes takes longer than most comparisons.
    parallel = Parallel(workers, prefer="threads", return_as="generator", batch_size=1)
    # Threads share out each fold's steps, so that none of them idles during the last folds.
    by_steps = workers > 1 and getattr(get_active_backend("threads")[0], "uses_threads", False)
    tasks = (step for fold in folds for step in fold.steps()) if by_steps else folds
    with one_blas_thread() if workers > 1 else nullcontext(), collected_warnings() as messages:
        parts = parallel(delayed(_on_threads)(task, threads) for task in tasks)
        results = map(merged, zip(*[parts] * n_steps, strict=True)) if by_steps else parts
        finished = list(_shown(results, n_folds, workers) if progress else results)
    return finished, sorted(messages)


def _shown(results: Iterable[_Result], n_tasks: int, workers: int) -> Iterator[_Result]:
    """A bar in a terminal or notebook. A log gets one line, and only if the wait will be long."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        yield from track(results, "Comparing", n_tasks, console=console, transient=True)
        return
    started = time.monotonic()
    for done, result in enumerate(results):
        seconds_left = (time.monotonic() - started) * (n_tasks / workers - 1)
        if done + 1 == workers and seconds_left > _SECONDS_WORTH_A_NOTICE:
            print(f"Comparing will take about {seconds_left / 60:.0f} min more.", file=sys.stderr)
        yield result

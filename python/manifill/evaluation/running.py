"""Runs the folds, shares out the threads, and shows progress."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import cache, partial
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from manifill._blas import one_blas_thread
from manifill.evaluation.fold import Fold, Outcomes, merged
from manifill.evaluation.solvers import Solvers

_Result = TypeVar("_Result")
_SECONDS_WORTH_A_NOTICE = 60
_MOST_SOLVERS = 8  # A fold has about as many fits.


@cache
def _thread_pools() -> Any:
    """OpenMP's libraries. Finding them takes longer than a small fold."""
    return ThreadpoolController().select(user_api="openmp")


def _cores() -> int:
    return int(min((pool["num_threads"] for pool in _thread_pools().info()), default=cpu_count()))


def _is_cluster() -> bool:
    return bool(get_active_backend()[0].default_n_jobs != 1)


def _share_threads(n_jobs: int, n_tasks: int) -> tuple[int, int]:
    """The number of workers, and of threads for each."""
    cores = _cores()
    if n_jobs < 0:
        n_jobs = effective_n_jobs(n_jobs) if _is_cluster() else max(1, cores + 1 + n_jobs)
    workers = min(n_jobs, n_tasks)
    return workers, max(1, min(n_jobs, cores) // workers)


def _limit_threads(threads: int) -> Any:
    return _thread_pools().limit(limits=threads)  # a limit for this thread alone


def _on_threads(task: Callable[[], _Result], threads: int) -> _Result:
    with _limit_threads(threads):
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
    n_jobs = n_jobs or get_active_backend()[1]
    if are_light and not n_jobs and not _is_cluster() and _cores() > 1:
        workers, running = 1, _beside_solvers(folds)
    else:
        workers, threads = _share_threads(n_jobs or -1, n_folds)
        running = _through_joblib(folds, n_steps, workers, threads)
    with collected_warnings() as messages, running as results:
        finished = list(_shown(results, n_folds, workers) if progress else results)
    return finished, sorted(messages)


@contextmanager
def _beside_solvers(folds: Iterable[Fold]) -> Iterator[Iterable[Outcomes]]:
    """Light folds spend most of their time in Python, where threads only wait for each other. So
    one thread does all of that, and the others only solve its SVMs."""
    with closing(Solvers(min(_cores() - 1, _MOST_SOLVERS), partial(_limit_threads, 1))) as solvers:
        yield (_on_threads(partial(fold, solvers), 1) for fold in folds)


@contextmanager
def _through_joblib(
    folds: Iterable[Fold], n_steps: int, workers: int, threads: int
) -> Iterator[Iterable[Outcomes]]:
    # The kernels release the GIL, and starting processes takes longer than most comparisons.
    parallel = Parallel(workers, prefer="threads", return_as="generator", batch_size=1)
    # Threads share out each fold's steps, so that none of them idles during the last folds.
    by_steps = workers > 1 and getattr(get_active_backend("threads")[0], "uses_threads", False)
    tasks = (step for fold in folds for step in fold.steps()) if by_steps else folds
    with one_blas_thread() if workers > 1 else nullcontext():
        parts = parallel(delayed(_on_threads)(task, threads) for task in tasks)
        yield map(merged, zip(*[parts] * n_steps, strict=True)) if by_steps else parts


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

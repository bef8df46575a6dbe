"""Runs the folds, shares out the threads, and shows progress."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import cache, partial
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

from manifill import _core
from manifill._blas import one_blas_thread
from manifill._progress import tracked
from manifill.evaluation.fold import Fold, Outcomes, merged
from manifill.evaluation.solvers import Solvers

_Result = TypeVar("_Result")
_MOST_SOLVERS = 8  # A fold has about as many fits.


@cache
def _thread_pools() -> Any:
    """OpenMP's libraries. Finding them takes longer than a small fold."""
    return ThreadpoolController().select(user_api="openmp")


def _share_threads(n_jobs: int, n_tasks: int) -> tuple[int, int]:
    """The number of workers, and of threads for each. A cluster may offer more than our cores."""
    if n_jobs < 0:
        n_jobs = max(_core.thread_count(n_jobs), effective_n_jobs(None) + 1 + n_jobs)
    workers = min(n_jobs, n_tasks)
    return workers, max(1, min(n_jobs, _core.thread_count(None)) // workers)


def _limit_threads(threads: int) -> Any:
    return _thread_pools().limit(limits=threads)  # a limit for this thread alone


def _on_threads(task: Callable[[], _Result], threads: int, config: dict[str, Any]) -> _Result:
    """scikit-learn keeps its `config` for each thread, so a worker must be given the caller's."""
    with _limit_threads(threads), config_context(**config):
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
    are_light: bool,
) -> tuple[list[Outcomes], list[str]]:
    """Return the folds' outcomes in order, and each different warning that they gave."""
    n_jobs = n_jobs or get_active_backend()[1]
    if are_light and not n_jobs and effective_n_jobs(None) == 1:
        running, n_parts = _beside_solvers(folds), 1
    else:
        workers, threads = _share_threads(n_jobs or -1, n_folds)
        # Threads share out each fold's steps, so that none of them idles during the last folds.
        by_steps = workers == 1 or isinstance(get_active_backend("threads")[0], ThreadingBackend)
        tasks = (step for fold in folds for step in fold.steps()) if by_steps else folds
        running, n_parts = _through_joblib(tasks, workers, threads), n_steps if by_steps else 1
    with collected_warnings() as messages, running as results:
        parts = list(tracked(results, "Comparing", n_folds * n_parts))
    finished = [merged(parts[at : at + n_parts]) for at in range(0, len(parts), n_parts)]
    return finished, sorted(messages)


@contextmanager
def _beside_solvers(folds: Iterable[Fold]) -> Iterator[Iterable[Outcomes]]:
    """Light folds spend most of their time in Python, where threads only wait for each other. So
    one thread does all of that, and the others only solve its SVMs."""
    n_solvers = min(_core.thread_count(None) - 1, _MOST_SOLVERS)
    with closing(Solvers(n_solvers, partial(_limit_threads, 1))) as solvers, _limit_threads(1):
        yield (fold(solvers) for fold in folds)


@contextmanager
def _through_joblib(
    tasks: Iterable[Callable[[], Outcomes]], workers: int, threads: int
) -> Iterator[Iterable[Outcomes]]:
    _thread_pools.cache_clear()  # The classifier may have brought a library of its own.
    _thread_pools()
    # The kernels release the GIL, and starting processes takes longer than most comparisons.
    parallel = Parallel(workers, prefer="threads", return_as="generator", batch_size=1)
    with one_blas_thread() if workers > 1 else nullcontext():
        run = partial(_on_threads, threads=threads, config=get_config())
        yield parallel(delayed(run)(task) for task in tasks)

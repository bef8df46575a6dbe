"""Runs native jobs on other threads, while the calling thread goes on in Python."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple


class _Job(NamedTuple):
    run: Callable[[], Any]  # remembers its result
    future: Future[Any]


class Solvers:
    """For one calling thread. Rather than wait for a result, it takes back jobs not yet begun."""

    def __init__(self, threads: Executor) -> None:
        self._threads = threads
        self._handed_out: list[_Job] = []

    def begin(self, solve: Callable[[], Any]) -> Callable[[], Any]:
        """Return a function that gives the job's result, or raises its error."""
        run = cache(solve)
        self._handed_out.append(job := _Job(run, self._threads.submit(run)))
        return partial(self._result, job)

    def _result(self, job: _Job) -> Any:
        while self._handed_out and not job.future.done():
            if (last := self._handed_out.pop()).future.cancel():
                with suppress(Exception):  # It fails again for whoever asks for its result.
                    last.run()
        return job.run() if job.future.cancelled() else job.future.result()

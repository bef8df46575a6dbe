"""Runs native jobs on other threads, while the calling thread goes on in Python."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

_Task = Callable[[], None]


class Solvers:
    """For one calling thread, which takes on jobs itself rather than wait for a result.

    An executor would not do: it refuses jobs once the main thread has ended, and after Ctrl-C
    Python would not exit until its jobs were done.
    """

    def __init__(self, n_threads: int, set_up_thread: Callable[[], object]) -> None:
        self._tasks: SimpleQueue[_Task | None] = SimpleQueue()
        self._n_threads = n_threads
        for _ in range(n_threads):
            Thread(target=self._work, args=(set_up_thread,), daemon=True).start()

    def begin(self, job: Callable[[], Any]) -> Callable[[], Any]:
        """Return a function that gives the job's result, or raises its error."""
        future: Future[Any] = Future()
        self._tasks.put(partial(_run, job, future))
        return partial(self._result, future)

    def close(self) -> None:
        """Drop the jobs that have not begun. Each thread ends when it is idle."""
        list(self._waiting())
        for _ in range(self._n_threads):
            self._tasks.put(None)

    def _work(self, set_up: Callable[[], object]) -> None:
        set_up()
        for task in iter(self._tasks.get, None):
            task()

    def _waiting(self) -> Iterator[_Task]:
        with suppress(Empty):
            yield from iter(self._tasks.get_nowait, None)

    def _result(self, future: Future[Any]) -> Any:
        tasks = self._waiting()
        while not future.done() and (task := next(tasks, None)):
            task()
        return future.result()


def _run(job: Callable[[], Any], future: Future[Any]) -> None:
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)

"""Keeps BLAS to one thread where more would only get in each other's way."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_limits = ExitStack()
_limited: Any = None
_holders: list[int] = []  # the thread of each open `one_blas_thread`


def _libraries() -> Any:
    """Only loaded libraries are found, and scipy brings its own."""
    return _search(with_scipy="scipy.linalg.lapack" in sys.modules)


@cache
def _search(with_scipy: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    """How many threads BLAS may use now, which the user sets through threadpoolctl."""
    with _lock:
        return min((library.num_threads for library in _libraries().lib_controllers), default=1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is process-wide, so the first thread to enter sets it and the last lifts it.

    Import scipy before entering, if the block will use it.
    """
    global _limited
    holder = threading.get_ident()
    with _lock:
        if _limited is not (libraries := _libraries()):
            _limits.enter_context(libraries.limit(limits=1))
            _limited = libraries
        _holders.append(holder)
    try:
        yield
    finally:
        with _lock:
            _holders.remove(holder)
            _lift_unless_held()


def _lift_unless_held() -> None:
    global _limited
    if not _holders:
        _limits.close()
        _limited = None


def _forget_other_threads() -> None:
    """A forked child has only the thread that forked, so the others would never leave."""
    _lock.release()
    _holders[:] = [holder for holder in _holders if holder == threading.get_ident()]
    _lift_unless_held()


# Forking waits for the lock, so that a child cannot inherit it from a thread that it lacks.
if sys.platform != "win32":
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_forget_other_threads
    )

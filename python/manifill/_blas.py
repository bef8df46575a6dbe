"""Keeps BLAS to one thread where more would only get in each other's way."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from typing import Any

_lock = threading.Lock()
_limit = ExitStack()
_n_holders = 0


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    import_module("scipy.linalg")  # Only loaded libraries are found, and scipy brings its own.
    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    """How many threads BLAS may use now, which the user sets through threadpoolctl."""
    return min((library.num_threads for library in _libraries().lib_controllers), default=1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is process-wide, so the first thread to enter sets it and the last lifts it."""
    global _n_holders
    with _lock:
        if _n_holders == 0:
            _limit.enter_context(_libraries().limit(limits=1))
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if _n_holders == 0:
                _limit.close()

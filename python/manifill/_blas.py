"""Keeps BLAS to one thread where more would only get in each other's way."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_limits = ExitStack()
_limited: Any = None
_n_holders = 0


def _libraries() -> Any:
    """Only loaded libraries are found, and scipy brings its own."""
    return _search(with_scipy="scipy.linalg.lapack" in sys.modules)


@cache
def _search(with_scipy: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    """How many threads BLAS may use now, which the user sets through threadpoolctl."""
    return min((library.num_threads for library in _libraries().lib_controllers), default=1)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is process-wide, so the first thread to enter sets it and the last lifts it.

    Import scipy before entering, if the block will use it.
    """
    global _limited, _n_holders
    with _lock:
        if _limited is not (libraries := _libraries()):
            _limits.enter_context(libraries.limit(limits=1))
            _limited = libraries
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if _n_holders == 0:
                _limits.close()
                _limited = None

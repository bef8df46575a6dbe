"""Loads scikit-learn without the libraries that it imports for work that a command never asks for.

They take two thirds of its import time, which is most of the time for a small file. Only the
command does this, since the process is its own.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import Any

_MILLISECONDS_KEPT = 100  # of freed memory
_SELDOM_USED = ("pandas", "scipy.special", "scipy.stats")


class _StandIn(ModuleType):
    """Takes a module's place in an import statement, and loads it when it is first used."""

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]

    def __getattr__(self, attribute: str) -> Any:
        self.withdraw()
        return getattr(import_module(self.__name__), attribute)


@contextmanager
def sparing_imports() -> Iterator[None]:
    """Wrap the statement that first imports scikit-learn in this."""
    absent = [name for name in _SELDOM_USED if name not in sys.modules and find_spec(name)]
    stand_ins = {name: _StandIn(name) for name in absent}
    sys.modules.update(stand_ins)
    try:
        yield
    finally:
        for stand_in in stand_ins.values():
            stand_in.withdraw()


@contextmanager
def as_if_absent(*packages: str) -> Iterator[None]:
    """For a library that imports whatever is installed."""

    def find_spec(name: str, *_: Any) -> None:
        if name in packages:
            raise ModuleNotFoundError(name, name=name)

    sys.meta_path.insert(0, finder := SimpleNamespace(find_spec=find_spec))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def prepare_arrow() -> None:
    import pyarrow as pa

    # Arrow's usual allocator keeps the memory of a file's pieces after they have been freed.
    if "jemalloc" in pa.supported_memory_backends():
        pa.set_memory_pool(pa.jemalloc_memory_pool())
        pa.jemalloc_set_decay_ms(_MILLISECONDS_KEPT)
    # Arrow imports pandas when it first converts a value, unless it has once failed to.
    with as_if_absent("pandas"):
        pa.array([])

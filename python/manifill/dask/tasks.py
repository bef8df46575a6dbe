"""Building task graphs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

import distributed

import dask

_T = TypeVar("_T", covariant=True)
# Their functions have no annotations.
_dask: Any = dask
_distributed: Any = distributed
_MERGED_AT_ONCE = 8


class Lazy(Protocol[_T]):
    """A `dask.delayed` value."""

    def compute(self) -> _T: ...


def lazy(function: Callable[..., Any], *inputs: Any, **constants: Any) -> Lazy[Any]:
    """A call for later. Dask does not look inside `constants`, which should be small.

    No input may be a list of lazy values: Dask would rebuild their graphs, which is slow, and drop
    its hold on any that were persisted.
    """
    call: Lazy[Any] = _dask.delayed(partial(function, **constants), pure=False)(*inputs)
    return call


def shared(value: Any) -> Any:
    """A value that is sent once for all its tasks. Unlike a scattered one, it outlives workers."""
    return _dask.delayed(value, pure=False, traverse=False)


def compute(values: Sequence[Any]) -> list[Any]:
    # As one collection; several would each have the input's whole graph culled anew.
    return list(lazy(_together, *values).compute())


def _together(*values: Any) -> tuple[Any, ...]:
    return values


def persist(values: Sequence[Any]) -> list[Any]:
    """Compute now, and keep the results on the workers."""
    kept = list(_dask.persist(*values))
    if futures := _distributed.futures_of(kept):
        _distributed.wait(futures)  # or a later graph may reach the scheduler before this one
    return kept


def reduce(merge: Callable[..., Any], values: Sequence[Lazy[_T]], **constants: Any) -> Lazy[_T]:
    """Merge neighbouring values, in order, until one is left."""
    while len(values) > 1:
        starts = range(0, len(values), _MERGED_AT_ONCE)
        values = [lazy(merge, *values[at : at + _MERGED_AT_ONCE], **constants) for at in starts]
    return values[0]

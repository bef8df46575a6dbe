"""Building task graphs.

Tasks are made, and handed to the scheduler, directly: `dask.delayed` searches its arguments and
`dask.compute` rewrites the graph, which takes longer than the work on a small table.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar
from uuid import uuid4

import distributed
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, DataNode, Task, TaskRef

import dask
from manifill._progress import progress

_T = TypeVar("_T", covariant=True)
# These have no annotations.
_dask: Any = dask
_distributed: Any = distributed
_Delayed: Any = Delayed
_get_scheduler: Any = get_scheduler
_MERGED_AT_ONCE = 8


class Lazy(Protocol[_T]):
    """A `dask.delayed` value."""

    def compute(self) -> _T: ...


def lazy(function: Callable[..., Any], *inputs: Any, **constants: Any) -> Lazy[Any]:
    """A call for later. Only the `inputs` themselves may be lazy, and the rest should be small."""
    key = unique_name(function.__name__)
    arguments = (TaskRef(each.key) if _is_lazy(each) else each for each in inputs)
    return _delayed(key, Task(key, partial(function, **constants), *arguments), inputs)


def shared(value: Any) -> Any:
    """A value that is sent once for all its tasks. Unlike a scattered one, it outlives workers."""
    key = unique_name(type(value).__name__)
    return _delayed(key, DataNode(key, value), ())


def is_persisted(collection: Any) -> bool:
    """Whether any of its data is kept on a cluster's workers."""
    return bool(_distributed.futures_of(collection))


def layer(name: str, values: dict[Any, Any]) -> HighLevelGraph:
    """A graph that has each lazy value under its key."""
    nodes = {key: Alias(key, value.key) for key, value in values.items()}
    return HighLevelGraph.from_collections(name, nodes, list(values.values()))


def unique_name(prefix: str) -> str:
    return f"{prefix}-{uuid4().hex}"


def compute(values: Sequence[Any], description: str = "Computing") -> list[Any]:
    graph = HighLevelGraph.merge(*{id(value.dask): value.dask for value in values}.values())
    get, keys = _get_scheduler(cls=Delayed), [value.key for value in values]
    if client := _client():
        with _following(futures := get(graph, keys, sync=False), description):
            return list(client.gather(futures))
    with progress(description, len(wanted := set(keys))) as advance:
        counting = (None, None, None, lambda key, *_: advance(key in wanted), None)
        return list(get(graph, keys, callbacks=[*Callback.active, counting]))


def compute_merged(value: Lazy[_T], terms: Sequence[Any], description: str) -> _T:
    """One value, whose progress is that of the `terms` behind it. They are not kept."""
    merged: _T = compute([value, *(lazy(_done, term) for term in terms)], description)[0]
    return merged


def persist(values: Sequence[Any], description: str) -> list[Any]:
    """Compute now, and keep the results on the workers."""
    if not _client():
        return list(map(shared, compute(values, description)))
    kept = list(_dask.persist(*values))
    with _following(futures := _distributed.futures_of(kept), description):
        _distributed.wait(futures)  # or a later graph may reach the scheduler before this one
    return kept


def reduce(merge: Callable[..., Any], values: Sequence[Lazy[_T]], **constants: Any) -> Lazy[_T]:
    """Merge neighbouring values, in order, until one is left."""
    while len(values) > 1:
        starts = range(0, len(values), _MERGED_AT_ONCE)
        values = [lazy(merge, *values[at : at + _MERGED_AT_ONCE], **constants) for at in starts]
    return values[0]


def _client() -> Any:
    owner = getattr(_get_scheduler(cls=Delayed), "__self__", None)
    return owner if isinstance(owner, distributed.Client) else None


@contextmanager
def _following(futures: Sequence[Any], description: str) -> Iterator[None]:
    with progress(description, len(futures)) as advance:
        for future in futures:
            future.add_done_callback(lambda _: advance())
        yield


def _done(_: Any) -> None:
    pass


def _is_lazy(value: Any) -> bool:
    return isinstance(value, Delayed)


def _delayed(key: str, node: Any, inputs: Iterable[Any]) -> Lazy[Any]:
    graph = HighLevelGraph.from_collections(key, {key: node}, list(filter(_is_lazy, inputs)))
    value: Lazy[Any] = _Delayed(key, graph)
    return value

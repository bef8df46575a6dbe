"""An open input file of any format: its columns, and its cells in pieces."""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar

import pyarrow as pa

from manifill import _core

Column: TypeAlias = Any  # an Arrow array, chunked or not
Loader: TypeAlias = Callable[[], pa.Table]

_T = TypeVar("_T")
_MOST_THREADS = 4  # each holds a piece in memory


class Habits(NamedTuple):
    """Those of the program that saved a file, which OUT follows."""

    separator: str = ","
    byte_order_mark: bool = False
    header: bool = True
    int96: bool = False  # Spark's timestamps


@dataclass
class File:
    schema: pa.Schema
    loaders: Callable[[], Iterable[Loader]]  # one for each piece
    untyped: Collection[str] = ()  # text that may spell numbers or dates
    categorical: Collection[str] = ()  # where the format says so
    empty: Collection[str] = ()  # likewise
    decimal: str | None = None  # likewise
    is_header_certain: bool = True
    n_bytes: int = 0  # roughly, once read
    habits: Habits = field(default_factory=Habits)
    n_rows: int | None = None  # where that is known before they are read
    split: Callable[[int], Sequence[Any]] | None = None  # Parquet's pieces, of about so many bytes

    def __post_init__(self) -> None:
        for name, count in Counter(self.schema.names).items():
            if count > 1:
                called = f"are named {name!r}" if name else "have values but no name"
                raise ValueError(f"{count} columns {called}. Give each its own name.")

    @classmethod
    def of(cls, cells: pa.Table, untyped: Sequence[str] = (), **more: Any) -> "File":
        """For a format that is read whole."""
        empty = {at.name for at in cells.schema if cells[at.name].null_count == len(cells)}
        more |= {"empty": empty, "n_rows": len(cells)}
        return cls(cells.schema, lambda: [lambda: cells], set(untyped), **more)

    def pieces(self) -> Iterator[tuple[pa.Table, int]]:
        """The cells as the file has them, each piece with the number of its first row, from 1."""
        first_row = 1
        for cells in filter(len, in_order(self.loaders())):
            yield cells, first_row
            first_row += len(cells)


def in_order(jobs: Iterable[Callable[[], _T]]) -> Iterator[_T]:
    """Results of jobs that run on threads, but never far ahead of their consumer."""
    threads = min(_core.thread_count(None), _MOST_THREADS)
    running: deque[Future[_T]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) == threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def chained(columns: Sequence[Column]) -> Column:
    """Chunked columns of one type, end to end and without a copy."""
    return pa.chunked_array([chunk for at in columns for chunk in at.chunks], columns[0].type)


def table_like(schema: pa.Schema, columns: dict[str, Column]) -> pa.Table:
    """With the schema's order and notes, but the columns' own types."""
    fields = [field.with_type(columns[field.name].type) for field in schema]
    return pa.table([columns[name] for name in schema.names], pa.schema(fields, schema.metadata))


def text_of(cells: Column) -> bytes:
    """All of a text column's cells end to end, which is far quicker to search than each."""
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    parts = []
    for chunk in filter(len, chunks):
        _, offsets, data = chunk.buffers()
        ends = memoryview(offsets).cast("q" if chunk.type == pa.large_string() else "i")
        parts.append(data[ends[chunk.offset] : ends[chunk.offset + len(chunk)]])
    return b"".join(parts)


def is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )

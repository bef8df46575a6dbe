"""A file as partitions, which workers read and write as the whole would be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from manifill._types import Indices
from manifill.cli import parquet
from manifill.cli.file import File, Habits, Loader
from manifill.cli.request import Request
from manifill.cli.source import Source
from manifill.cli.survey import Survey
from manifill.cli.table import Layout, Table
from manifill.dask.drawing import Kit
from manifill.dask.parts import Part


@dataclass(frozen=True)
class Partition:
    load: Loader
    first_row: int  # in the file, from 1

    def table(self, layout: Layout) -> Table:
        return layout.table(self.load(), self.first_row)

    def part(self, layout: Layout) -> Part:
        table = self.table(layout)
        return Part(table.X, table.y, table.rest)


def open_partitions(
    source: Source, file: File, most_bytes: int, scratch: Path
) -> tuple[Layout, list[Partition]]:
    if file.split:
        survey, partitions = _of_parquet(source, file, file.split(most_bytes))
    else:
        survey, partitions = _spooled(source, file, most_bytes, scratch)
    return Layout(file.schema, survey.reading()), partitions


def _of_parquet(
    source: Source, file: File, pieces: Sequence[parquet.Piece]
) -> tuple[Survey, list[Partition]]:
    """One piece and the folders' names show how the columns are to be read."""
    first = pieces[0]()
    survey, partitions, n_rows = Survey(file, source, first), [], 0
    for piece in pieces:
        keys = {name: pa.array([value], pa.string()) for name, value in piece.keys.items()}
        survey.see(pa.table(keys) if n_rows else first, n_rows + 1)
        partitions.append(Partition(piece, n_rows + 1))
        n_rows += piece.n_rows
    return survey, partitions


def _spooled(
    source: Source, file: File, most_bytes: int, scratch: Path
) -> tuple[Survey, list[Partition]]:
    """Text can only be read from its start, so its cells are saved in files for the workers."""
    survey, partitions, waiting, n_saved = None, list[Partition](), file.schema.empty_table(), 0

    def save(cells: pa.Table) -> int:
        path = scratch / f".cells-{len(partitions)}"
        _save(cells, path)
        partitions.append(Partition(partial(_load, path), n_saved + 1))
        return len(cells)

    for cells, first_row in file.pieces():
        survey = survey or Survey(file, source, cells)
        survey.see(cells, first_row)
        waiting = pa.concat_tables([waiting, cells])
        row_bytes = max(cells.nbytes // len(cells), parquet.BYTES_PER_CELL * cells.num_columns)
        while len(waiting) > (n_rows := max(1, most_bytes // row_bytes)):
            n_saved += save(waiting[:n_rows])
            waiting = waiting[n_rows:]
    if survey is None:
        raise ValueError(f"{source.path} has no rows of data.")
    save(waiting)
    return survey, partitions


def _save(rows: pa.Table, path: Path) -> None:
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(str(path), rows.schema, options=options) as stream:
        stream.write_table(rows)


def _load(path: Path) -> pa.Table:
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_stream(file).read_all()


@dataclass(frozen=True)
class Writer:
    """Saves partitions as files whose names sort in their order."""

    layout: Layout
    folder: Path
    request: Request
    n_rows: int  # of them all
    habits: Habits | None  # None for parts that are only kept until they are joined
    as_text: bool

    def old(self, kept: Indices | None, partition: Partition, number: int) -> None:
        rows = partition.load() if self.as_text else partition.table(self.layout).old_rows()
        self._save(self.request.marked(rows if kept is None else rows.take(kept), False), number)

    def new(self, kit: Kit, rows: range, number: int) -> None:
        table = Table(self.layout, kit.part.X, kit.part.y, kit.part.rest)
        made = kit.new_X(rows), kit.new_y(rows), kit.seeds(rows)
        self._save(self.request.marked(table.new_rows(*made, as_text=self.as_text), True), number)

    def _save(self, rows: pa.Table, number: int) -> None:
        rows, path = parquet.with_index(rows, self.n_rows), self.folder / f"part-{number:08}"
        if self.habits is None:
            _save(rows, path)
        else:
            parquet.write_parquet(path.with_suffix(".parquet"), rows, iter(()), self.habits.int96)


def drained(folder: Path) -> Iterator[pa.Table]:
    """The parts, each removed once it is read, so that the disk never holds them all twice."""
    for path in sorted(folder.iterdir()):
        yield _load(path)
        path.unlink()

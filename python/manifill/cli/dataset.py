"""A Parquet data set as partitions, which workers read and write as the whole would be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import polars as pl

from manifill._types import Indices
from manifill.cli import spelling
from manifill.cli.reading import Grid, check_names, folder_keys, frame_of, scan_parquet
from manifill.cli.size import bytes_when_read, row_groups
from manifill.cli.source import Source, parquet_files
from manifill.cli.table import Table, can_be_feature, check_labels, column_roles, read_labels
from manifill.cli.writing import ZSTD_LEVEL
from manifill.dask.drawing import Kit
from manifill.dask.parts import Part
from manifill.tables import containers

_CLASSES_ALWAYS_BELIEVED = 10_000  # one partition may have a row of every class


class PolarsPart(Part):
    """`rest` has the columns that are not in X or y as the file has them."""

    @staticmethod
    def _take(data: Any, positions: Indices) -> Any:
        taken = containers.take(data, positions)
        if isinstance(taken, pl.Series):
            return _own_copy(taken)
        has_text = any(map(_may_hold_text, taken.dtypes))
        return frame_of(map(_own_copy, taken.get_columns())) if has_text else taken

    @staticmethod
    def _size(data: Any) -> int:
        return int(data.estimated_size())

    @staticmethod
    def _stack(pieces: list[Any]) -> Any:
        return pl.concat(pieces).rechunk()


def _may_hold_text(dtype: pl.DataType) -> bool:
    return dtype.is_nested() or isinstance(dtype, pl.String | pl.Binary)


def _own_copy(column: pl.Series) -> pl.Series:
    """Taken strings still point into all the partition's text, until Arrow copies them."""
    if not _may_hold_text(column.dtype):
        return column
    return pl.Series(column.name, column.to_arrow(), column.dtype)


@dataclass(frozen=True)
class Piece:
    """Consecutive row groups of one file."""

    file: Path
    rows: range
    first_row: int  # in the data set, from 1
    keys: pl.DataFrame  # one row, of the values in its folders' names


@dataclass(frozen=True)
class Layout:
    """What the columns are for."""

    schema: pl.Schema  # with folders' names as text
    target: str
    features: Sequence[str]
    categorical: set[str]

    def cells(self, piece: Piece) -> pl.DataFrame:
        scan = scan_parquet([piece.file], piece.keys.columns)
        try:
            if dict(scan.collect_schema()) != dict(self.schema):
                raise ValueError(f"{piece.file} has other columns or types than the first file.")
            cells = scan.slice(piece.rows.start, len(piece.rows)).collect()
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"Cannot read {piece.file}: {str(error).splitlines()[0]}") from error
        keys = [key.new_from_index(0, len(cells)) for key in piece.keys.get_columns()]
        return cells.with_columns(keys)[self.schema.names()]

    def part(self, piece: Piece) -> PolarsPart:
        cells = self.cells(piece)
        check_labels(cells[self.target], piece.first_row, _CLASSES_ALWAYS_BELIEVED)
        X = frame_of(
            spelling.as_words(cells[name]) if name in self.categorical else cells[name]
            for name in self.features
        )
        rest = cells.drop({*self.features} - self.categorical, self.target)
        return PolarsPart(X, cells[self.target], rest if rest.width else None)

    def table(self, part: Part) -> Table:
        columns = *part.X.get_columns(), part.y, *(() if part.rest is None else part.rest)
        return Table(Grid(frame_of(columns)[self.schema.names()]), part.X, part.y, ".")


@dataclass(frozen=True)
class Writer:
    """Saves partitions as files whose names sort in their order."""

    layout: Layout
    folder: Path
    mark: str | None
    compression: Literal["zstd", "lz4"]

    def old(self, piece: Piece, number: int) -> None:
        self._save(self.layout.cells(piece), number, is_new=False)

    def new(self, kit: Kit, rows: range, number: int) -> None:
        table = self.layout.table(kit.part)
        new = table.rows(kit.new_X(rows), kit.new_y(rows), kit.seeds(rows), 0, as_text=False)
        self._save(new, number, is_new=True)

    def _save(self, rows: pl.DataFrame, number: int, is_new: bool) -> None:
        if self.mark is not None:
            rows = rows.with_columns(pl.lit(is_new).alias(self.mark))
        path = self.folder / f"part-{number:08}.parquet"
        rows.write_parquet(path, compression=self.compression, compression_level=ZSTD_LEVEL)


def open_dataset(source: Source, piece_bytes: int) -> tuple[Layout, list[Piece]]:
    root = source.path.absolute()
    groups = {file: row_groups(file) for file in parquet_files(root)}
    files = [file for file, own in groups.items() if any(group.num_rows for group in own)]
    if not files:
        raise ValueError(f"{source.path} has no rows of data.")
    keys = folder_keys(files[0], root)
    schema = scan_parquet(files[:1], keys).collect_schema()
    check_names(schema)
    empty = _empty_columns([group for own in groups.values() for group in own])
    usable = [name for name in schema if name not in empty and can_be_feature(name, schema[name])]
    layout = Layout(schema, *column_roles(source, schema.names(), usable))
    values = _key_values(files, keys, layout, source)
    pieces, first_row = [], 1
    for number, file in enumerate(files):
        for rows in _stretches(groups[file], piece_bytes):
            pieces.append(Piece(file, rows, first_row, values.slice(number, 1)))
            first_row += len(rows)
    return layout, pieces


def _stretches(groups: Sequence[Any], most_bytes: int) -> Iterator[range]:
    start = stop = size = 0
    for group in groups:
        if stop > start and size + bytes_when_read(group) > most_bytes:
            yield range(start, stop)
            start, size = stop, 0
        stop, size = stop + group.num_rows, size + bytes_when_read(group)
    if stop > start:
        yield range(start, stop)


def _empty_columns(groups: Sequence[Any]) -> set[str]:
    """Those that the footers show to have only nulls."""

    def empty_in(group: Any) -> set[str]:
        chunks = map(group.column, range(group.num_columns))
        nulls = {at.path_in_schema: at.statistics and at.statistics.null_count for at in chunks}
        return {name for name, count in nulls.items() if count == group.num_rows}

    candidates = (empty_in(group) for group in groups if group.num_rows)
    empty = next(candidates)
    while empty and (more := next(candidates, None)) is not None:
        empty &= more
    return empty


def _key_values(files: list[Path], keys: list[str], layout: Layout, source: Source) -> pl.DataFrame:
    """A row for each file. They are read together, as one file's name does not show a type."""
    if not keys:
        return pl.DataFrame()
    texts = pl.concat(scan_parquet([file], keys).select(keys).head(1).collect() for file in files)
    speller = spelling.Speller(source.decimal or ".", None, source.date_format)

    def read(column: pl.Series) -> pl.Series:
        if column.name == layout.target:
            return read_labels(column, layout.categorical)
        is_spelt = column.name in layout.features and column.name not in layout.categorical
        return speller.read(column) if is_spelt else column

    return frame_of(map(read, texts.get_columns()))

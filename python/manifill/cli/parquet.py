"""Parquet files and folders, in pieces of whole row groups."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from manifill._progress import tracked
from manifill._types import Indices
from manifill.cli.file import File, Habits

SUFFIXES = (".parquet", ".parq", ".pq")
BYTES_PER_CELL = 8  # at least, once read; a dictionary can make it far less in the file
_PIECE_BYTES = 1 << 25
_ZSTD_LEVEL = 1  # Files are a tenth larger than at the usual 3, and take a third of the time.
_ROWS_A_PAGE = 1 << 17  # Arrow's 20,000 take a sixth longer to write.
_SPARK_NOTE = b"org.apache.spark.sql.parquet.row.metadata"
_LOGGED_TABLES = {
    "_delta_log": "a Delta",
    "metadata/*.metadata.json": "an Iceberg",
    ".hoodie": "a Hudi",
}


def is_parquet(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() in SUFFIXES:
        return True
    with path.open("rb") as file:
        return file.read(5) == b"PAR1\x15"


@dataclass(frozen=True)
class Piece:
    """Loads consecutive row groups of one file, in any process."""

    path: Path
    groups: range
    n_rows: int
    n_bytes: int  # once read
    keys: dict[str, str | None]  # the columns that are kept in its folders' names
    schema: pa.Schema
    int96_unit: str

    def __call__(self) -> pa.Table:
        with _open(self.path, self.int96_unit) as file:
            cells = file.read_row_groups(self.groups)
        for name, value in self.keys.items():
            cells = cells.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(cells)))
        return pa.table([cells[name] for name in self.schema.names], schema=self.schema)


def open_parquet(root: Path) -> File:
    footers = {}
    for path in tracked(paths := _data_files(root), "Opening files", len(paths)):
        with _open(path) as file:
            if file.metadata.num_rows:
                footers[path] = file.metadata
    if not footers:
        raise ValueError(f"{root} has no rows of data.")
    leaves = list(next(iter(footers.values())).schema)
    int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
    unit = _int96_unit(list(footers), int96) if int96 else "ns"
    schema, keys = _schema(root, list(footers), unit)
    groups = {
        path: list(map(of.row_group, range(of.num_row_groups))) for path, of in footers.items()
    }
    sizes = {path: [(at.num_rows, _size(at)) for at in own] for path, own in groups.items()}

    def split(most_bytes: int) -> list[Piece]:
        return [
            Piece(path.absolute(), *stretch, keys[path], schema, unit)
            for path, own in sizes.items()
            for stretch in _stretches(own, most_bytes)
        ]

    pieces = split(_PIECE_BYTES)
    # Arrow writes all timestamps as INT96, or none.
    habits = Habits(int96=bool(int96) and all(at.logical_type.type != "TIMESTAMP" for at in leaves))
    empty = _empty_columns([group for own in groups.values() for group in own if group.num_rows])
    untyped, size = set(pieces[0].keys), sum(piece.n_bytes for piece in pieces)
    n_rows = sum(piece.n_rows for piece in pieces)
    return File(schema, lambda: pieces, untyped, (), empty, ".", True, size, habits, n_rows, split)


def _open(path: Path, int96_unit: str = "ns") -> pq.ParquetFile:
    try:
        return pq.ParquetFile(path, coerce_int96_timestamp_unit=int96_unit, pre_buffer=False)
    except pa.ArrowException as error:
        raise ValueError(f"Cannot read {path}: {error}") from error


def _data_files(root: Path) -> list[Path]:
    """The file itself, or a folder's files without writers' markers such as _SUCCESS."""
    if not root.is_dir():
        return [root]
    table = root.resolve()
    while "=" in table.name or table.name == "data":
        table = table.parent
    for log, kind in _LOGGED_TABLES.items():
        if any(root.glob(log)) or any(table.glob(log)):
            raise ValueError(
                f"{root} is {kind} table, whose files hold deleted and outdated rows too. "
                "Export the table to plain Parquet."
            )

    def is_data(file: Path) -> bool:
        parts = file.relative_to(root).parts
        return not any(part[0] in "._" and "=" not in part for part in parts) and file.is_file()

    return sorted(filter(is_data, root.rglob("*")))


def _schema(root: Path, paths: Sequence[Path], unit: str) -> tuple[pa.Schema, dict[Path, Any]]:
    """The files' common schema, and each one's values of the columns in its folders' names."""
    schema, keys = None, {}
    for path in paths:
        with _open(path, unit) as file:
            own = file.schema_arrow
        pairs = (name.split("=", 1) for name in path.relative_to(root).parent.parts if "=" in name)
        keys[path] = {
            unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for key, value in pairs
            if unquote(key) not in own.names
        }
        # These stay text for now, as postcode=01234 is no number.
        own = pa.schema([*own, *((key, pa.string()) for key in keys[path])], own.metadata)
        try:
            is_alike = schema is None or {*own.names} == {*schema.names}
            schema = own if schema is None else pa.unify_schemas([schema, own])
        except pa.ArrowException:
            is_alike = False
        if not is_alike:
            raise ValueError(f"{path} has other columns or types than the first file.")
    return schema, keys


def _int96_unit(paths: Sequence[Path], columns: Sequence[str]) -> str:
    """Microseconds, which span all years, unless a timestamp is finer."""
    is_far = is_fine = False
    for path in tracked(paths, "Checking timestamps", len(paths)):
        with _open(path, "us") as coarse, _open(path, "ns") as fine:
            batches = (file.iter_batches(columns=columns) for file in (coarse, fine))
            for pair in zip(*batches, strict=True):
                for micro, nano in zip(*(_ticks(at.to_struct_array()) for at in pair), strict=True):
                    is_far |= bool(pc.any(pc.greater(pc.abs(micro), 2**63 // 1000)).as_py())
                    is_fine |= not pc.multiply(micro, 1000).equals(nano)  # both wrap around alike
    if is_far and is_fine:
        raise ValueError(f"{columns} hold both nanoseconds and years beyond 1677 to 2262.")
    return "ns" if is_fine else "us"


def _ticks(values: pa.Array) -> list[pa.Array]:
    if pa.types.is_struct(values.type):
        return [ticks for member in values.flatten() for ticks in _ticks(member)]
    if pa.types.is_nested(values.type):
        return _ticks(values.values)
    return [values.view(pa.int64())] if pa.types.is_timestamp(values.type) else []


def _size(group: Any) -> int:
    return int(max(group.total_byte_size, BYTES_PER_CELL * group.num_rows * group.num_columns))


def _stretches(groups: list[tuple[int, int]], most_bytes: int) -> Iterator[tuple[range, int, int]]:
    start = n_rows = n_bytes = 0
    for at, (length, size) in enumerate(groups):
        if n_rows and length and n_bytes + size > most_bytes:
            yield range(start, at), n_rows, n_bytes
            start, n_rows, n_bytes = at, 0, 0
        n_rows, n_bytes = n_rows + length, n_bytes + size
    yield range(start, len(groups)), n_rows, n_bytes


def _empty_columns(groups: Sequence[Any]) -> set[str]:
    """Those that the footers show to have only nulls."""

    def empty_in(group: Any) -> set[str]:
        chunks = map(group.column, range(group.num_columns))
        nulls = {at.path_in_schema: at.statistics and at.statistics.null_count for at in chunks}
        return {name for name, count in nulls.items() if count == group.num_rows}

    candidates = map(empty_in, groups)
    empty = next(candidates)
    while empty and (more := next(candidates, None)) is not None:
        empty &= more
    return empty


def with_index(rows: pa.Table, n_rows: int, origins: Indices | None = None) -> pa.Table:
    """Mend a pandas RangeIndex, which only the metadata hold, for a file of `n_rows` rows.

    Pass the `origins` of these rows if input rows were removed, so that the labels are no range.
    """
    pandas = rows.schema.pandas_metadata or {}
    index = next(iter(pandas.get("index_columns", ())), None)
    if not isinstance(index, dict):
        return rows
    name, start, step = index["name"], index["start"], index["step"]
    index["stop"] = start + step * n_rows
    if origins is not None and (name, start, step) != (None, 0, 1):
        field = name if name and name not in rows.column_names else "__index_level_0__"
        rows = rows.append_column(str(field), pa.array(start + step * origins))
        kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        pandas["columns"].append({"name": name, "field_name": str(field), **kinds})
        pandas["index_columns"] = [str(field)]
    return rows.replace_schema_metadata(rows.schema.metadata | {b"pandas": json.dumps(pandas)})


def write_parquet(path: Path, first: pa.Table, others: Iterator[pa.Table], int96: bool) -> None:
    # Spark believes its own note of the schema, and would hide an added column.
    notes = dict(first.schema.metadata or {})
    if _SPARK_NOTE in notes and len(json.loads(notes[_SPARK_NOTE])["fields"]) != first.num_columns:
        del notes[_SPARK_NOTE]
    with pq.ParquetWriter(
        path,
        first.schema.with_metadata(notes),
        compression="zstd",
        compression_level=_ZSTD_LEVEL,
        max_rows_per_page=_ROWS_A_PAGE,
        use_dictionary=[at.name for at in first.schema if not pa.types.is_floating(at.type)],
        use_deprecated_int96_timestamps=int96,
    ) as writer:
        writer.write_table(first)
        for piece in others:
            writer.write_table(piece)

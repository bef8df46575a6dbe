"""Whether a Parquet data set can be resampled in memory, judged by its files' footers."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from manifill._checks import import_extra
from manifill.cli.source import parquet_files

_COPIES = 5  # the input, its floats, the new rows, and the buffers of reading and writing
_BYTES_PER_CELL = 8  # at least, once read; a dictionary can make it far less in the file
_BYTES_ON_DISK_NEVER_TOO_MANY, _BYTES_ALWAYS_AVAILABLE = 1 << 20, 1 << 28


def row_groups(file: Path) -> list[Any]:
    import pyarrow.parquet as pq

    try:
        footer = pq.read_metadata(file)
    except ValueError as error:
        raise ValueError(f"Cannot read {file}: {error}") from error
    return [footer.row_group(number) for number in range(footer.num_row_groups)]


def bytes_when_read(group: Any) -> int:
    return int(max(group.total_byte_size, _BYTES_PER_CELL * group.num_rows * group.num_columns))


def is_too_large(path: Path, limit: str | None) -> bool:
    files = parquet_files(path)
    on_disk = sum(file.stat().st_size for file in files)
    if limit is None and on_disk < _BYTES_ON_DISK_NEVER_TOO_MANY:
        return False
    needed = _COPIES * sum(bytes_when_read(group) for file in files for group in row_groups(file))
    return (limit is not None or needed > _BYTES_ALWAYS_AVAILABLE) and needed > memory_bytes(limit)


def memory_bytes(limit: str | None) -> int:
    """What --memory-limit says, or else what this process may still take."""
    if limit is None:
        import psutil

        available: int = psutil.virtual_memory().available
        if find_spec("distributed") is None:
            return available
        from distributed.system import MEMORY_LIMIT  # it knows a container's limit

        return min(available, MEMORY_LIMIT)
    parse = import_extra("dask.utils", "dask", "--memory-limit").parse_bytes
    try:
        size: int = parse(limit)
    except ValueError:
        size = 0
    if size < 1000:
        raise ValueError(f"--memory-limit takes a size such as 500MB or 4GB, not {limit!r}.")
    return size

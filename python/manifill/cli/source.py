"""What the user has said about the input file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class Source:
    path: Path
    target: str
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in PARQUET_SUFFIXES


def parquet_files(path: Path) -> list[Path]:
    """The file itself, or a folder's files without writers' markers such as _SUCCESS."""
    if not path.is_dir():
        return [path]

    def is_data(file: Path) -> bool:
        parts = file.relative_to(path).parts
        return not any(part[0] in "._" and "=" not in part for part in parts) and file.is_file()

    files = sorted(filter(is_data, path.rglob("*")))
    if not files:
        raise ValueError(f"The folder {path} holds no Parquet files.")
    return files

"""What the user has said about the input file."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click


@dataclass(frozen=True)
class Source:
    path: Path
    target: str
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    feature: Sequence[str] = ()
    header: bool | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None

    @property
    def reading(self) -> str:
        """The title of any step of that work."""
        return f"Reading {self.path.name}"


@contextmanager
def rereadable(path: Path) -> Iterator[Path]:
    """The file itself, or a copy of standard input or a pipe: a table is read more than once."""
    if str(path) != "-" and not path.is_fifo():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "stdin" if str(path) == "-" else path.name)
        with click.open_file(path, "rb") as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield copy

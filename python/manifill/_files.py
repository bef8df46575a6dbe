"""Putting a result in place whole, or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_of(path: Path, source: Path | None = None) -> Iterator[Path]:
    """Yield a path to write, which becomes `path` if the block succeeds.

    Enter this before the long work: it fails at once where the result could not be saved, or
    would alter the file or folder `source`.
    """
    final = Path(os.path.realpath(path))  # A link stays a link, and its file is replaced.
    if source is not None:
        _check_apart(path, final, source)
    if final.exists() and not final.is_file():
        raise ValueError(f"Cannot write {path}: it exists, and is not a file.")
    if final.exists() and not os.access(final, os.W_OK):
        raise ValueError(f"Cannot write {path}: it is read-only.")
    try:
        folder = tempfile.TemporaryDirectory(prefix=".manifill-", dir=final.parent)
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror}.") from error
    with folder:
        if final.exists():
            _replace(final, final, path)  # Windows refuses even this while the file is open.
        draft = Path(folder.name, path.name)
        yield draft
        if final.exists():
            shutil.copymode(final, draft)
        _replace(draft, final, path)


def _replace(draft: Path, final: Path, path: Path) -> None:
    try:
        draft.replace(final)
    except PermissionError as error:
        raise ValueError(
            f"Cannot replace {path}: {error.strerror}. Close it if another program has it open."
        ) from error


def _check_apart(path: Path, final: Path, source: Path) -> None:
    if source.is_dir() and final.is_relative_to(source.resolve()):
        raise ValueError(f"{path} would be part of the input folder. Write it somewhere else.")
    inputs = source.rglob("*") if source.is_dir() else [source]
    if final.exists() and any(map(final.samefile, inputs)):
        raise ValueError(f"{path} is the input, which is never overwritten. Choose another name.")

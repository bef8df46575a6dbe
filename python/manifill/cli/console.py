"""What the user sees. Text from files is shown as text, never obeyed as markup or escapes."""

import errno
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, TextIO

from manifill._progress import progress, without_bar
from manifill.decisions.summary import aligned

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _harmless(text: str, stream: TextIO) -> str:
    text = _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _print(text: str, stream: TextIO) -> None:
    try:
        with without_bar():
            print(_harmless(text, stream), file=stream, flush=True)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is Windows' broken pipe.
            raise
        # A reader that leaves early, as `head` does, must not cost the user the output file.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def show(text: str = "") -> None:
    """Print a result."""
    _print(text, sys.stdout)


def tell(text: str) -> None:
    """Print a note, warning or error."""
    _print(text, sys.stderr)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    cells = [[_harmless(cell, sys.stdout) for cell in row] for row in (header, *rows)]
    show("\n".join(aligned(cells)))


def step(
    description: str, total: float | None = None
) -> AbstractContextManager[Callable[..., None]]:
    """Show the progress of a step, if it takes long."""
    return progress(_harmless(description, sys.stderr), total)


def counted(description: str, pieces: Iterable[Any], n_rows: int | None) -> Iterator[Any]:
    """A step that lasts until the pieces have been used."""
    with step(description, n_rows) as advance:
        for piece in pieces:
            yield piece
            advance(len(piece))

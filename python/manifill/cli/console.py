"""What the user sees. Text from files is shown as text, never obeyed as markup or escapes."""

import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_SECONDS_BEFORE_LOGGING = 3.0


def _harmless(text: str, stream: TextIO) -> str:
    text = _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _print(text: str, stream: TextIO) -> None:
    try:
        print(_harmless(text, stream), file=stream, flush=True)
    except BrokenPipeError:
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
    """Print a label and right-aligned figures in each row, never cut to the terminal's width."""
    from rich.cells import cell_len

    lines = [[_harmless(cell, sys.stdout) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for width, cell in zip(widths, line, strict=True)]
        figures = [gap + cell for gap, cell in zip(gaps[1:], line[1:], strict=True)]
        show("  ".join([line[0] + gaps[0], *figures]).rstrip())


@contextmanager
def step(description: str) -> Iterator[None]:
    """Show a spinner and a clock on a terminal; in a log, name the step if it takes long."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        text = TextColumn("{task.description}", markup=False)
        columns = SpinnerColumn("line"), text, TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            progress.add_task(_harmless(description, sys.stderr), total=None)
            yield
    else:
        timer = threading.Timer(_SECONDS_BEFORE_LOGGING, tell, [f"{description}..."])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

"""Shows how far long work has come, and the time that is left.

A bar appears in a terminal or notebook once its work has taken a while. A log gets nothing, and
neither does anyone who sets MANIFILL_PROGRESS=0.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

_SECONDS_OF_SILENCE = 2.0
_Item = TypeVar("_Item")


class _Display:
    """The bars of all the work under way. A terminal has room for one such display."""

    def __init__(self) -> None:
        self.lock, self.bars = threading.Lock(), _new_bars()

    def add(self, description: str, total: float | None) -> Any:
        with self.lock:
            return self.bars.add_task(description, total=total, visible=False)

    def advance(self, task: Any, amount: float = 1) -> None:
        with self.lock:
            if task in self.bars.task_ids:  # A callback may come after the work has ended.
                self.bars.advance(task, amount)

    def reveal(self, task: Any) -> None:
        with self.lock:
            if task in self.bars.task_ids:
                self.bars.update(task, visible=True)
                self.bars.start()

    def remove(self, task: Any) -> None:
        with self.lock:
            self.bars.remove_task(task)
            if self.bars.live.is_started and not self.bars.tasks:
                self.bars.stop()


_displays: dict[int, _Display] = {}  # by process, since a forked child must not draw its parent's
_native_task: Any = None


@contextmanager
def progress(
    description: str, total: float | None, shown: bool = True
) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1)`, which any thread may call. The total may be unknown."""
    if not (shown and (display := _display())):
        yield lambda amount=1: None
        return
    task = display.add(description, total)
    timer = threading.Timer(_SECONDS_OF_SILENCE, display.reveal, [task])
    timer.start()
    try:
        yield partial(display.advance, task)
    finally:
        timer.cancel()
        display.remove(task)


def tracked(items: Iterable[_Item], description: str, total: int | None) -> Iterator[_Item]:
    """The steps of a loop. Call it in the `for` itself, so that the bar ends with the loop."""
    with progress(description, total) as advance:
        for item in items:
            yield item
            advance()


def follow_native(share: float | None, seconds: float) -> None:
    """The native code calls this many times a second, and with None when it returns."""
    global _native_task
    if threading.current_thread() is not threading.main_thread():
        return
    if _native_task is not None and (share is None or seconds < _SECONDS_OF_SILENCE):
        _displays[os.getpid()].remove(_native_task)
        _native_task = None
    if share is not None and seconds >= _SECONDS_OF_SILENCE and (display := _display()):
        if _native_task is None:
            _native_task = display.add("Computing", 1.0)
            display.reveal(_native_task)
        display.bars.update(_native_task, completed=share)


def _display() -> _Display | None:
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not is_watched or os.environ.get("MANIFILL_PROGRESS") == "0":
        return None
    return _displays.get(os.getpid()) or _displays.setdefault(os.getpid(), _Display())


def _new_bars() -> Any:
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    # A description may hold a user's file name, and other threads' prints must not be rerouted.
    return Progress(
        TextColumn("{task.description}", markup=False),
        *Progress.get_default_columns()[1:],
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )

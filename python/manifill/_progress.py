"""Shows how far long work has come, and the time that is left.

A bar appears in a terminal or notebook once its work has taken a while. A log gets nothing, and
neither does anyone who sets MANIFILL_PROGRESS=0.

Work nests, and the bar is that of the outermost work whose end can be foreseen. It is one line,
rewritten after a carriage return, which is all that a notebook without widgets can show.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from math import ceil
from time import monotonic
from typing import TypeVar

_SECONDS_OF_SILENCE = 2.0
_SECONDS_BETWEEN_DRAWINGS = 0.25
_BAR_WIDTH, _LINE_WIDTH = 10, 100
_Item = TypeVar("_Item")


@dataclass(eq=False)
class _Work:
    description: str
    is_shown: bool = True
    began: float = field(default_factory=lambda: monotonic())
    thread: int = field(default_factory=threading.get_ident)
    share: float = 0.0
    ends: float = 0.0  # as foreseen at its last step

    def reach(self, share: float, seconds: float) -> None:
        self.share = share
        self.ends = monotonic() + seconds * (1 - share) / share if share > 0 else 0.0


class _Display:
    """All the work under way, oldest first. A thread draws it, as the work itself may be busy."""

    def __init__(self) -> None:
        self.lock, self.under_way = threading.RLock(), list[_Work]()
        self.native: dict[int, _Work] = {}  # by thread
        self._ended, self._width = threading.Event(), 0

    def add(self, work: _Work) -> _Work:
        with self.lock:
            if not self.under_way:
                self._ended = threading.Event()
                threading.Thread(target=self._watch, args=[self._ended], daemon=True).start()
            self.under_way.append(work)
        return work

    def remove(self, work: _Work) -> None:
        """Its parts go too: after an error, a generator that reports one is left suspended."""
        with self.lock:
            if work in self.under_way:
                at = self.under_way.index(work)
                self.under_way[at:] = [of for of in self.under_way[at:] if of.thread != work.thread]
            if not self.under_way:
                self._ended.set()
                self.erase()

    def erase(self) -> None:
        if self._width:
            print("\r", " " * self._width, end="\r", sep="", file=sys.stderr, flush=True)
            self._width = 0

    def _watch(self, ended: threading.Event) -> None:
        while not ended.wait(_SECONDS_BETWEEN_DRAWINGS):
            with self.lock:
                self.draw()

    def draw(self) -> None:
        now, oldest = monotonic(), next(iter(self.under_way), None)
        if oldest is None or not oldest.is_shown or now - oldest.began < _SECONDS_OF_SILENCE:
            return
        from rich.cells import set_cell_size
        from rich.console import Console

        lasting = [work for work in self.under_way if now - work.began >= _SECONDS_OF_SILENCE / 4]
        work = next((work for work in lasting if work.ends > now), lasting[-1])
        figures = f" {timedelta(seconds=int(now - oldest.began))} so far"
        if (left := work.ends - now) > 0:
            bar = f"{'#' * int(work.share * _BAR_WIDTH):-<{_BAR_WIDTH}}"
            figures = f" [{bar}] {work.share:.0%},{figures}, {timedelta(seconds=ceil(left))} left"
        title = ": ".join(dict.fromkeys([oldest.description, work.description]))
        self._width = min(Console(stderr=True).width - 1, _LINE_WIDTH)
        line = set_cell_size(title, max(0, self._width - len(figures))) + figures
        print("\r", line[-self._width :], end="", sep="", file=sys.stderr, flush=True)


_displays: dict[int, _Display] = {}  # by process, since a forked child must not draw its parent's


@contextmanager
def progress(
    description: str, total: float | None = None, shown: bool = True
) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1)`, which any thread may call. Without a total, its parts tell the
    time left. Outermost work that is not `shown` hides its parts too."""
    if not (display := _display()):
        yield lambda amount=1: None
        return
    work = _Work(description, shown)

    def advance(amount: float = 1) -> None:
        if total:
            with display.lock:
                work.reach(work.share + amount / total, monotonic() - work.began)

    try:
        display.add(work)
        yield advance
    finally:
        display.remove(work)


def tracked(items: Iterable[_Item], description: str, total: int | None) -> Iterator[_Item]:
    """The steps of a loop. Call it in the `for` itself, so that the bar ends with the loop."""
    with progress(description, total) as advance:
        for item in items:
            yield item
            advance()


def follow_native(share: float | None, seconds: float) -> None:
    """The native code calls this many times a second, and with None when it returns."""
    if not (display := _display()):
        return
    thread = threading.get_ident()
    if share is not None:
        if thread not in display.native:
            display.native[thread] = display.add(_Work("Computing", began=monotonic() - seconds))
        display.native[thread].reach(share, seconds)
    elif thread in display.native:
        display.remove(display.native.pop(thread))


@contextmanager
def without_bar() -> Iterator[None]:
    """Clear the line for a message."""
    display = _displays.get(os.getpid()) or _Display()
    with display.lock:
        display.erase()
        yield


def _display() -> _Display | None:
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not is_watched or os.environ.get("MANIFILL_PROGRESS") == "0":
        return None
    return _displays.get(os.getpid()) or _displays.setdefault(os.getpid(), _Display())

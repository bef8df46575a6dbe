"""Shows how far long work has come, and the time that is left."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

_SECONDS_OF_SILENCE = 2.0


@contextmanager
def progress(description: str, total: float, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1)`, which any thread may call.

    The bar appears in a terminal or notebook once the work has taken a while. A log gets nothing.
    """
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    # Other threads' prints and warnings must not be rerouted.
    bar = Progress(console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
    task = bar.add_task(description, total=total)
    timer = threading.Timer(_SECONDS_OF_SILENCE, bar.start)
    if shown and (console.is_terminal or console.is_jupyter):
        timer.start()
    try:
        yield partial(bar.advance, task)
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()
        if bar.live.is_started:
            bar.stop()

"""The `manifill` command."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_ENDINGS = [at for at in signal.Signals if at.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command and exit, turning any failure into one message."""
    if arguments is None:
        _spare_the_collector()
    from manifill.cli import console
    from manifill.cli.commands import app

    # Unwinding, where the default would die at once, removes a half-written file.
    endings = [at for at in _ENDINGS if signal.getsignal(at) != signal.SIG_IGN]  # as under nohup
    previous = {at: signal.signal(at, lambda number, _: sys.exit(128 + number)) for at in endings}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: console.tell(f"Warning: {message}")
            app(arguments, prog_name="manifill")
    except Exception as error:
        if os.environ.get("MANIFILL_TRACEBACK"):
            raise
        console.tell(f"Error: {_describe(error)}")
        sys.exit(1)
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _spare_the_collector() -> None:
    """Searching the libraries' modules for cycles takes a tenth of a short run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValueError | TypeError | OSError | ImportError):
        return str(error)
    return f"{type(error).__name__}: {error}\nSet MANIFILL_TRACEBACK=1 to see where it arose."

"""The `manifill` command."""

import signal
import sys
import warnings
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command and exit, turning any failure that a user can cause into one message."""
    from manifill.cli import console
    from manifill.cli.commands import app

    # Unwinding, where the default would die at once, removes a half-written file.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: console.tell(f"Warning: {message}")
            app(arguments, prog_name="manifill")
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        console.tell(f"Error: {_describe(error)}")
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) or type(error).__name__

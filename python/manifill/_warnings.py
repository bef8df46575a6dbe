"""The categories of manifill's warnings, and the one way to give them."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType


class ManifillWarning(UserWarning):
    """The base of all manifill's own warnings."""


class ClassWarning(ManifillWarning):
    """A class was too small, too uniform or too mixed to be treated as asked."""


class ColumnWarning(ManifillWarning):
    """A column may not be read in the way that was meant."""


class CostWarning(ManifillWarning):
    """A job needs much more time or memory than its input suggests."""


_silenced: ContextVar[tuple[type[Warning], ...]] = ContextVar("silenced", default=())
_PASSED_THROUGH = {"manifill", "sklearn", "imblearn", "joblib", "contextlib", "functools"}


def warn(message: str, category: type[Warning]) -> None:
    """Point at the user's line that led here, however deep the call."""
    if issubclass(category, _silenced.get()):
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_THROUGH:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def silenced(category: type[Warning]) -> Iterator[None]:
    """For this thread alone, unlike `warnings.catch_warnings`."""
    token = _silenced.set((*_silenced.get(), category))
    try:
        yield
    finally:
        _silenced.reset(token)

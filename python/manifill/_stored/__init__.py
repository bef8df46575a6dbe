"""The stored format: what a pickle holds, and how those of earlier releases are opened.

A public class inherits `Stored`, ahead of its other bases. Its pickle then holds a format number
and its attributes as plain data: builtins, arrays, other libraries' objects and our public classes.
A private class among the attributes must be marked `@record(tag)`, and is stored as a dict of its
tag and fields, so it can be renamed or moved freely. Tags, fields and attributes are the format: to
change them after a release, raise FORMAT and add a migration from plain data to plain data.

Format 1 (0.2.0) pickled private classes by name. `retired.py` lets those names load, and the other
files here migrate what they held.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from manifill._stored.retired import TAG

FORMAT = 2

_Class = TypeVar("_Class", bound=type)
_CLASS_OF: dict[str, type] = {}
_TAG_OF: dict[type, str] = {}


def record(tag: str) -> Callable[[_Class], _Class]:
    """Its module must be one that the holder's module imports."""

    def register(cls: _Class) -> _Class:
        _CLASS_OF[tag], _TAG_OF[cls] = cls, tag
        return cls

    return register


class Stored:
    def __getstate__(self) -> dict[str, Any]:
        return {"manifill.format": FORMAT, "attributes": _plain(vars(self))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        number = state.get("manifill.format", 1)
        if number > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {number}, but this version of "
                f"manifill reads formats up to {FORMAT}. Upgrade manifill."
            )
        attributes = state["attributes"] if number > 1 else _from_format_1(type(self), state)
        vars(self).update(_restored(attributes))


def _from_format_1(cls: type, attributes: dict[str, Any]) -> dict[str, Any]:
    from manifill._stored import estimators, samplers

    attributes, kinds = dict(attributes), {base.__name__ for base in cls.__mro__}
    (samplers if hasattr(cls, "fit_resample") else estimators).migrate(kinds, attributes)
    return attributes


def _plain(value: Any) -> Any:
    if type(value) in _TAG_OF:
        return {TAG: _TAG_OF[type(value)]} | _within(vars(value), _plain)
    return _within(value, _plain)


def _restored(value: Any) -> Any:
    value = _within(value, _restored)
    if type(value) is not dict or TAG not in value:
        return value
    instance: Any = object.__new__(_CLASS_OF[value.pop(TAG)])
    vars(instance).update(value)
    return instance


def _within(value: Any, convert: Callable[[Any], Any]) -> Any:
    if type(value) is dict:
        return {key: convert(each) for key, each in value.items()}
    return type(value)(map(convert, value)) if type(value) in (list, tuple) else value

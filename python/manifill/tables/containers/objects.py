"""Columns of Python objects. They are numeric if all that they hold is numbers or gaps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Mask
from manifill.tables.containers.frame import Piece

_NULL_TYPES = ("NoneType", "NAType")  # by name, so that pandas need not be imported


class _Kinds:
    """Whether each value of a column or matrix is "null", "bool", "integer", "float" or "other"."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._values = values
        self._codes, types = _core.types_of(values)
        self._by_code = list(map(_kind, types))
        self.found = set(self._by_code)

    def are(self, *kinds: str) -> Mask:
        return np.array([kind in kinds for kind in self._by_code], bool).take(self._codes)

    def has_real_floats(self) -> bool:
        """Among bools, NaN is only a gap."""
        if "float" not in self.found:
            return False
        return not np.isnan(self._values[self.are("float")].astype(np.float64)).all()

    def has_huge_integers(self) -> bool:
        if "integer" not in self.found:
            return False
        whole = self._values if len(self.found) == 1 else self._values[self.are("integer")]
        try:
            whole.astype(np.int64)
        except OverflowError:
            return True
        return False


def storage(values: NDArray[Any]) -> str | None:
    kinds = _Kinds(values)
    found = kinds.found - {"null"}
    if "bool" in found and found <= {"bool", "float"}:
        return None if kinds.has_real_floats() else np.dtype(bool).str
    if not found or not found <= {"integer", "float"} or kinds.has_huge_integers():
        return None
    return np.dtype(np.float64 if "float" in found else np.int64).str


def are_floats(values: NDArray[Any]) -> bool:
    return _Kinds(values).found == {"float"}


def numbers(values: NDArray[Any], dtype: np.dtype[Any], masked: Mask | None = None) -> Piece:
    kinds = _Kinds(values)
    if dtype.kind != "f" and kinds.has_real_floats():
        dtype = np.dtype(np.float64)  # these are not the rows that the dtype was read from
    gaps = ("null",) if dtype.kind == "f" else ("null", "float")
    nulls = masked
    if not kinds.found.isdisjoint(gaps):
        nulls = kinds.are(*gaps) | (False if masked is None else masked)
    return (values if nulls is None else np.where(nulls, 0, values)).astype(dtype), nulls


def column(values: NDArray[Any], nulls: Mask | None) -> NDArray[Any]:
    cells = values.astype(object)
    if nulls is not None:
        cells[nulls] = None
    return cells


def _kind(cls: type) -> str:
    if cls.__name__ in _NULL_TYPES:
        return "null"
    if cls in (bool, np.bool_):
        return "bool"
    # Subclasses of int are enumerations, and NumPy counts its durations as integers.
    if cls is int or (issubclass(cls, np.integer) and cls.__name__ != "timedelta64"):
        return "integer"
    return "float" if issubclass(cls, float | np.floating) else "other"

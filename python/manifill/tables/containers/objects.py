"""Columns of Python objects. They are numeric if all that they hold is numbers or gaps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._types import Mask
from manifill.tables.containers.frame import Piece

_NULL_TYPES = ("NoneType", "NAType")  # by name, so that pandas need not be imported


def storage(values: NDArray[Any]) -> str | None:
    kinds = _kinds(values)
    found = set(kinds.values()) - {"null"}
    if "bool" in found and found <= {"bool", "float"}:
        return None if _has_real_floats(values, kinds) else np.dtype(bool).str
    if not found or not found <= {"integer", "float"}:
        return None
    if "integer" in found:
        whole = [int(value) for value in values if kinds[type(value)] == "integer"]
        if not -(2**63) <= min(whole) <= max(whole) < 2**63:
            return None
    return np.dtype(np.float64 if "float" in found else np.int64).str


def numbers(values: NDArray[Any], dtype: np.dtype[Any], masked: Mask | None = None) -> Piece:
    kinds = _kinds(values)
    if dtype.kind != "f" and _has_real_floats(values, kinds):
        dtype = np.dtype(np.float64)  # these are not the rows that the dtype was read from
    gaps = {"null"} if dtype.kind == "f" else {"null", "float"}
    nulls = masked
    if not gaps.isdisjoint(kinds.values()):
        nulls = np.fromiter((kinds[type(value)] in gaps for value in values), bool, len(values))
        nulls |= False if masked is None else masked
    return (values if nulls is None else np.where(nulls, 0, values)).astype(dtype), nulls


def column(values: NDArray[Any], nulls: Mask | None) -> NDArray[Any]:
    cells = values.astype(object)
    if nulls is not None:
        cells[nulls] = None
    return cells


def _kinds(values: NDArray[Any]) -> dict[type, str]:
    return {cls: _kind(cls) for cls in set(map(type, values))}


def _kind(cls: type) -> str:
    if cls.__name__ in _NULL_TYPES:
        return "null"
    if cls in (bool, np.bool_):
        return "bool"
    # Subclasses of int are enumerations, and NumPy counts its durations as integers.
    if cls is int or (issubclass(cls, np.integer) and cls.__name__ != "timedelta64"):
        return "integer"
    return "float" if issubclass(cls, float | np.floating) else "other"


def _has_real_floats(values: NDArray[Any], kinds: dict[type, str]) -> bool:
    """Among bools, NaN is only a gap."""
    floats = (value for value in values if kinds[type(value)] == "float")
    return "float" in kinds.values() and any(value == value for value in floats)

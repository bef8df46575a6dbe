"""Columns of Python objects. They are numeric if all that they hold is numbers or gaps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._types import Mask
from manifill.tables.containers.frame import Piece

_NULL_TYPES = ("NoneType", "NAType")


def storage(values: NDArray[Any]) -> str | None:
    types = {kind for kind in set(map(type, values)) if kind.__name__ not in _NULL_TYPES}
    bools = {kind for kind in types if issubclass(kind, bool | np.bool_)}
    integers = {kind for kind in types if kind is int or np.issubdtype(kind, np.signedinteger)}
    integers |= {kind for kind in types if issubclass(kind, np.unsignedinteger)}
    floats = {kind for kind in types if issubclass(kind, float | np.floating)}
    if not types or types - bools - integers - floats or np.timedelta64 in types:
        return None
    if bools:
        # A bool column that has gaps often holds them as NaN.
        others = [value for value in values if type(value) in types - bools]
        return np.dtype(bool).str if all(value != value for value in others) else None
    if integers:
        whole = [int(value) for value in values if type(value) in integers]
        if not -(2**63) <= min(whole) <= max(whole) < 2**63:
            return None
    return np.dtype(np.float64 if floats else np.int64).str


def numbers(values: NDArray[Any], dtype: np.dtype[Any], masked: Mask | None = None) -> Piece:
    types = set(map(type, values))
    gaps = {kind for kind in types if kind.__name__ in _NULL_TYPES}
    if dtype.kind != "f":
        floats = {kind for kind in types if issubclass(kind, float | np.floating)}
        if any(value == value for value in values if type(value) in floats) if floats else False:
            dtype = np.dtype(np.float64)  # rows other than those that the dtype was read from
        else:
            gaps |= floats
    nulls = masked
    if gaps:
        nulls = np.fromiter((type(value) in gaps for value in values), bool, len(values))
        nulls |= False if masked is None else masked
    return (values if nulls is None else np.where(nulls, 0, values)).astype(dtype), nulls


def column(values: NDArray[Any], nulls: Mask | None) -> NDArray[Any]:
    cells = values.astype(object)
    if nulls is not None:
        cells[nulls] = None
    return cells

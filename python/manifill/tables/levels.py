"""Turns the values of a categorical column into codes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Mask

Codes: TypeAlias = NDArray[np.int32]  # -1 is missing
# The codes, and the value of each code in anything that numpy.asarray reads.
Coded: TypeAlias = tuple[Codes, Any]


def encode(values: NDArray[Any], missing: Mask | None = None) -> Coded:
    if missing is not None:
        codes = np.full(len(values), -1, np.int32)
        codes[~missing], levels = encode(values[~missing])
        return codes, levels
    if values.dtype.kind == "T":
        values = values.astype(object)
    # Equal bytes are found by hashing, which usually leaves few values to compare properly.
    codes, firsts = _core.distinct(values)
    found = values[firsts]
    if values.dtype.kind == "O":
        return _merge_objects(codes, found.tolist())
    levels = np.unique(found[found == found], equal_nan=False)
    renumbered = np.where(found == found, levels.searchsorted(found), -1)
    return renumbered.astype(np.int32).take(codes), levels


def opaque(n_rows: int) -> Coded:
    """For values that cannot be compared, such as lists: they are carried but never searched."""
    return np.zeros(n_rows, np.int32), np.array([None])


def renumber(codes: Codes, numbers: Any) -> Codes:
    """Replace each code that is not missing by its entry in `numbers`."""
    return np.append(np.asarray(numbers, np.int32), np.int32(-1)).take(codes)


def recode(coded: Coded, known: Any) -> Coded:
    """Number levels as in `known`; any others come after those. None leaves them alone."""
    if known is None or not len(known):  # An identifier has none, and many of its own.
        return coded
    known, own = np.asarray(known), np.asarray(coded[1])
    numbers, levels = _numbered([known, own])
    return renumber(coded[0], numbers[len(known) :]), levels


def unite(all_levels: Sequence[Any]) -> NDArray[Any]:
    return _numbered([np.asarray(levels) for levels in all_levels])[1]


def is_missing(value: Any) -> bool:
    same = value == value  # pandas' NA answers with itself
    return value is None or not isinstance(same, bool | np.bool_) or not same


def _numbered(parts: list[NDArray[Any]]) -> tuple[Codes, NDArray[Any]]:
    """Number the values of all parts as they first appear."""
    if len({part.dtype.kind for part in parts}) > 1:
        parts = [part.astype(object) for part in parts]  # or NumPy would turn 1 into "1"
    values = np.concatenate(parts)
    codes, firsts = _core.distinct(encode(values)[0])
    return codes, values[firsts]


def _merge_objects(codes: Codes, found: list[Any]) -> Coded:
    try:
        levels = [level for level in dict.fromkeys(found) if not is_missing(level)]
    except TypeError:
        return opaque(len(codes))
    code_of = {level: code for code, level in enumerate(levels)}
    numbers = [code_of.get(value, -1) for value in found]
    return renumber(codes, numbers), np.fromiter(levels, object, len(levels))

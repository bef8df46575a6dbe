"""The roles that a user declares for columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill.tables.levels import Coded


@dataclass
class Roles:
    """Columns to treat as categorical besides those whose dtype says so."""

    categorical: Any = None  # names, positions, a mask, "all", or a function of X that gives one
    one_hot_groups: Any = None  # lists of names or positions
    bools_are_categorical: bool = False
    whole_rows: bool = False  # rows are only copied: all columns are one group, and none is read
    needs_dense: bool = False  # so a sparse pandas frame that is mostly stored is read as dense

    def selected_from(self, X: Any) -> "Roles":
        """With the selector replaced by the columns that it selects."""
        try:
            return replace(self, categorical=self.categorical(X))
        except ValueError as error:
            raise ValueError(
                f"categorical_features could not select from X: {error}. If an earlier step has "
                "made it an array, call the pipeline's set_output(transform='pandas')."
            ) from error

    def declared(self, names: Sequence[Any]) -> list[list[int]]:
        """The positions of the declared columns, a list for each column or one-hot group."""
        groups = [
            _positions(group, names, "one_hot_groups")
            for group in (() if self.one_hot_groups is None else self.one_hot_groups)
        ]
        grouped = {position for group in groups for position in group}
        if len(grouped) < sum(map(len, groups)) or any(len(group) < 2 for group in groups):
            raise ValueError("one_hot_groups must be separate groups of two or more columns.")
        if self.categorical is None:
            return groups
        if isinstance(self.categorical, str) and self.categorical == "all":
            singles = list(range(len(names)))
        else:
            singles = _positions(self.categorical, names, "categorical_features")
        return groups + [[position] for position in sorted(set(singles) - grouped)]


def one_hot_codes(flags: NDArray[Any], names: Sequence[Any]) -> Coded:
    """Which column of a declared group is set in each row."""
    is_set = flags == 1
    wrong = (is_set.sum(axis=1) != 1) | ~(is_set | (flags == 0)).all(axis=1)
    if wrong.any():
        raise not_one_hot(names, int(wrong.argmax()), flags[wrong.argmax()])
    return np.asarray(is_set.argmax(axis=1), np.int32), np.arange(len(names))


def not_one_hot(names: Sequence[Any], row: int, flags: NDArray[Any]) -> ValueError:
    return ValueError(
        f"one_hot_groups: columns {list(names)} must hold a single 1 among 0s in every row, "
        f"but row {row} has {flags.tolist()}."
    )


def _positions(selection: Any, names: Sequence[Any], parameter: str) -> list[int]:
    if isinstance(selection, str) or not np.iterable(selection):
        raise TypeError(f"{parameter} must list columns, but has {selection!r} in place of a list.")
    keys = list(selection)
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != len(names):
            raise ValueError(f"{parameter} is a mask of {len(keys)} for {len(names)} columns.")
        return [position for position, chosen in enumerate(keys) if chosen]
    by_name: dict[Any, list[int]] = {}
    for position, name in enumerate(() if isinstance(names, range) else names):
        by_name.setdefault(name, []).append(position)
    positions = []
    for key in keys:
        if isinstance(key, Integral) and -len(names) <= int(key) < len(names):
            positions.append(int(key) % len(names))
        elif key in by_name:
            positions += by_name[key]
        else:
            raise ValueError(f"{parameter} names column {key!r}, which X does not have.")
    return positions

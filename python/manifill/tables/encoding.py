"""What a table learns from its values, so that other rows can be read in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from manifill.tables.levels import unite


@dataclass
class Encoding:
    """Tables that are read with one encoding agree on their roles, numbers and codes."""

    names: Sequence[Any]
    has_missing: bool
    storages: list[str | None] | None = None  # as Frame.storages; None if the container says all
    levels: list[Any] = field(default_factory=list)  # by categorical group
    # These two go by a number's place in the row.
    ranges: dict[int, tuple[int, int]] = field(default_factory=dict)  # of 64-bit integers
    nullable: frozenset[int] = frozenset()  # those whose gaps are nulls rather than NaN

    @classmethod
    def merge(cls, parts: Sequence["Encoding"]) -> "Encoding":
        """The encoding of the table that has these partitions."""
        ranges: dict[int, tuple[int, int]] = {}
        for part in parts:
            for column, (low, high) in part.ranges.items():
                known = ranges.get(column, (low, high))
                ranges[column] = min(low, known[0]), max(high, known[1])
        return cls(
            parts[0].names,
            any(part.has_missing for part in parts),
            _common_storages(parts),
            [unite(levels) for levels in zip(*(part.levels for part in parts), strict=True)],
            ranges,
            frozenset().union(*(part.nullable for part in parts)),
        )


def _common_storages(parts: Sequence[Encoding]) -> list[str | None] | None:
    if parts[0].storages is None:
        return None
    common: list[str | None] = []
    for name, *storages in zip(
        parts[0].names, *(part.storages or () for part in parts), strict=True
    ):
        distinct = set(storages)
        shapes = {storage and np.dtype(storage).shape for storage in distinct}
        if len(distinct) > 1 and shapes != {()}:
            raise ValueError(
                f"Column {name!r} holds numbers in some partitions but not in others, or lists "
                "of different kinds. Give it a numeric or a string dtype."
            )
        common.append(storages[0] if len(distinct) == 1 else np.result_type(*distinct).str)
    return common

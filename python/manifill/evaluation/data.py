"""The user's labelled rows, and the parts of them that a fold takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._types import Floats, Indices
from manifill.decisions.folds import rarest_of, thinned
from manifill.tables import Table, read_labelled
from manifill.tables.features import repeated_levels
from manifill.tables.metadata import read_groups

# When a table is cut down, a rare class keeps at least this share of the largest class's rows.
_RARE_SHARE = 0.1


@dataclass
class Part:
    """Training or test rows. It holds copies, so a worker needs nothing else."""

    table: Table
    codes: Indices
    groups: Indices | None
    weights: Floats  # how many rows each stands for, where its class was cut down


@dataclass
class Data:
    table: Table
    classes: NDArray[Any]  # sorted, as a classifier's `classes_`
    codes: Indices
    counts: Indices
    groups: Indices | None
    given_groups: Any

    @classmethod
    def read(cls, X: Any, y: Any, groups: Any) -> "Data":
        table, labels = read_labelled(X, y)
        if labels.multilabel:
            raise ValueError("compare needs one class for each row, but y is multi-label.")
        labels.check_several()
        names = np.array(labels.classes)
        if names.dtype.kind not in "biufU":  # scikit-learn takes no other labels
            names = names.astype(str)
        order = names.argsort()
        codes = order.argsort()[labels.codes]
        numbered = read_groups(groups, X, table.n_rows)
        return cls(table, names[order], codes, np.bincount(codes), numbered, groups)

    @property
    def rarest(self) -> int:
        return rarest_of(self.counts)

    @property
    def unit(self) -> str:
        """What a split keeps whole."""
        return "row" if self.groups is None else "group"

    def name(self, number: int) -> str:
        return repr(self.classes[number].item())

    def count_levels(self) -> dict[Any, int]:
        """By categorical column, the levels that occur twice or more."""
        columns = self.table.columns
        return {
            columns.names[group[0]]: len(repeated_levels(codes))
            for group, codes in zip(columns.categorical, self.table.codes.T, strict=True)
        }

    def part(
        self,
        rows: Indices,
        rng: np.random.Generator,
        most: int | None,
        most_minority: int | None = None,
    ) -> Part:
        """Take `rows`, or a random subset with at most so many of any class, and of a minority."""
        counts = np.bincount(self.codes[rows])
        kept = counts.copy()
        if most is not None and counts.max() > most:
            floor = np.minimum(counts, int(most * _RARE_SHARE))
            kept = np.maximum(-(-counts * most // counts.max()), floor)
        if most_minority is not None:
            minorities = np.arange(len(counts)) != self.counts.argmax()
            kept[minorities] = kept[minorities].clip(max=most_minority)
        places, weights = thinned(self.codes[rows], kept, rng)
        rows = rows[places]
        codes, groups = self.codes[rows], None if self.groups is None else self.groups[rows]
        return Part(self.table.take(rows), codes, groups, weights)

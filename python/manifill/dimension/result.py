"""What an estimator finds, and what the user is told."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

import numpy as np

from manifill._stored import Stored
from manifill._types import Floats, Mask

# Bellinger, Drummond and Japkowicz (2016): below these, manifold samplers nearly always beat SMOTE.
THRESHOLDS: Mapping[str, float] = MappingProxyType(
    {"comp": 0.176, "fact": 0.206, "pl": 0.125, "oc": 0.154, "pa": 0.164, "af": 0.016}
)


def leading_run(holds: Mask) -> int:
    """Count the positions before the first at which a condition fails."""
    return int(np.logical_and.accumulate(holds).sum())


@dataclass(frozen=True, eq=False)
class Estimate:
    n_factors: int | None
    curve: Floats
    details: Mapping[str, Floats] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Conformance(Stored):
    """One estimator's count of a table's factors.

    Attributes
    ----------
    method : str
    n_factors : int or None
        F(D). Only `conformance_all` gives None, for a method with no degrees of freedom left.
    n_columns : int
        dim(D): the numeric columns that vary.
    n_rows : int
        The rows that were used.
    eigenvalues : ndarray of shape (n_columns,)
        Those of the correlation matrix, largest first.
    curve : ndarray
        What the method judged 1, 2, ... factors by; NaN where that is undefined.
    details : dict of str to ndarray
        The method's other curves.
    hit_max_factors : bool
        Whether the search ended at `max_factors`, so that the count means "at least".
    notes : tuple of str
        What was left out or filled in, and reasons to doubt the count.
    """

    method: str
    n_factors: int | None
    n_columns: int
    n_rows: int
    eigenvalues: Floats
    curve: Floats
    details: Mapping[str, Floats]
    hit_max_factors: bool
    notes: tuple[str, ...]

    @property
    def score(self) -> float:
        """m(D) = F(D) / dim(D). Lower is closer to a low-dimensional manifold."""
        return math.nan if self.n_factors is None else self.n_factors / self.n_columns

    @property
    def threshold(self) -> float | None:
        """The published threshold, if the method has one."""
        return THRESHOLDS.get(self.method)

    @property
    def conforms(self) -> bool | None:
        """Whether factors were found and the score is below the threshold; None without one."""
        if self.threshold is None or self.n_factors is None:
            return None
        return 0 < self.score < self.threshold

    @property
    def verdict(self) -> str:
        """`conforms` in words."""
        if self.n_factors is None:
            return "no count"
        if self.threshold is None:
            return "no published threshold"
        if self.n_factors == 0:
            return "does not conform (no factor stands out)"
        if self.conforms:
            return f"conforms (below {self.threshold})"
        return f"does not conform (not below {self.threshold})"

    def _headline(self) -> str:
        size = f"{self.n_columns:,} columns, {self.n_rows:,} rows"
        if self.n_factors is None:
            return f"{self.method}: no count in {size}"
        count = f"{'at least ' if self.hit_max_factors else ''}{self.n_factors}"
        noun = "factor" if self.n_factors == 1 else "factors"
        return f"{self.method}: {count} {noun} in {size}; score {self.score:.3f}, {self.verdict}"

    def __repr__(self) -> str:
        return f"<{self._headline()}>"

    def __str__(self) -> str:
        return "\n  ".join([self._headline(), *self.notes])

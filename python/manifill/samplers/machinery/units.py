"""Standard units, in which the manifold samplers work so that a column's own do not matter."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from manifill import _core
from manifill._stored import record
from manifill._types import Floats, Mask
from manifill.samplers.machinery.population import Population
from manifill.tables import Statistics

_LARGEST_FLOAT = np.finfo(np.float64).max
_ROWS_TO_JUDGE_BY = 256


@record("standard units")
@dataclass
class StandardUnits:
    """By column. A table's value is `origin + scale * standard`."""

    origin: Floats  # the class's mean
    scale: Floats  # the table's deviation
    low: Floats  # the bounds on new values, in the table's units; they may be infinite
    high: Floats
    deviations: Floats  # the class's, in standard units

    @classmethod
    def of(cls, own: Statistics, population: Population, bounded: bool | Mask) -> Self:
        table, columns = population.statistics, population.columns
        if (is_too_wide := table.high / 2 - table.low / 2 > _LARGEST_FLOAT / 2).any():
            name = columns.names[columns.numeric[int(is_too_wide.argmax())]]
            raise ValueError(f"Column {name!r} spans more than the largest float. Rescale it.")
        scale, has_bounds = table.scale, bounded & (own.count > 0)
        low, high = np.where(has_bounds, [table.low, table.high], [[-np.inf], [np.inf]])
        return cls(own.mean, scale, low, high, own.deviation / scale)

    @property
    def standard_low(self) -> Floats:
        return (self.low - self.origin) / self.scale

    @property
    def standard_high(self) -> Floats:
        return (self.high - self.origin) / self.scale

    def standardise(self, numbers: Floats, n_jobs: int | None) -> Floats:
        """A missing value becomes 0, the class's mean."""
        return _core.standardised(numbers, self.origin, self.scale, n_jobs)

    def mostly_at_bounds(self, rows: Floats) -> Mask:
        """The columns that are like flags or sparse counts, in rows in standard units."""
        rows = rows[:: max(1, len(rows) // _ROWS_TO_JUDGE_BY)]
        at_bounds = (rows <= self.standard_low) | (rows >= self.standard_high)
        return np.asarray(2 * at_bounds.sum(axis=0) > len(rows))

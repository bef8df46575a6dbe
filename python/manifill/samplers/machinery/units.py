"""Standard units, in which the manifold samplers work so that a column's own do not matter."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from manifill import _core
from manifill._arrays import even_sample, evenly_spaced
from manifill._stored import record
from manifill._types import Floats, Mask
from manifill.samplers.machinery.power_transform import PowerTransform
from manifill.samplers.machinery.snapping import Witness
from manifill.tables import Statistics

_LARGEST_FLOAT = np.finfo(np.float64).max
_ROWS_TO_JUDGE_BY = 256
_USUAL_SHARE = 0.1
_NEAREST_APPROACH = 0.8


def is_usual(at_bounds: Mask) -> Mask:
    """By column, whether so many cells are on a bound that it is a value like any other."""
    return np.asarray(at_bounds.sum(axis=0) > max(1, _USUAL_SHARE * len(at_bounds)))


@record("standard units")
@dataclass
class StandardUnits:
    """By column. A table's value is `origin + scale * standard`, once any transform is undone."""

    origin: Floats  # the class's mean
    scale: Floats  # the table's deviation
    low: Floats  # the bounds on new values, in the table's units; they may be infinite
    high: Floats
    deviations: Floats  # the class's, in standard units
    approach: Floats  # the share of the way to a bound that noise may go
    transform: PowerTransform | None = None  # of standard values, for a model that works in it

    @classmethod
    def of(cls, own: Statistics, minority: Witness, bounded: bool | Mask) -> Self:
        table, columns = minority.population.statistics, minority.population.columns
        if (is_too_wide := table.high / 2 - table.low / 2 > _LARGEST_FLOAT / 2).any():
            name = columns.names[columns.numeric[int(is_too_wide.argmax())]]
            raise ValueError(f"Column {name!r} spans more than the largest float. Rescale it.")
        scale, (low, high) = table.scale, table.bounds(bounded & (own.count > 0))
        # Noise lands on a bound only where the class's values do, as zeros in counts or flags.
        sample = minority.numbers(evenly_spaced(len(minority), _ROWS_TO_JUDGE_BY))
        approach = np.where(is_usual((sample == low) | (sample == high)), 1, _NEAREST_APPROACH)
        return cls(own.mean, scale, low, high, own.deviation / scale, approach)

    @property
    def standard_low(self) -> Floats:
        return self._standard_bounds(self.low)

    @property
    def standard_high(self) -> Floats:
        return self._standard_bounds(self.high)

    def _standard_bounds(self, bounds: Floats) -> Floats:
        standard = (bounds - self.origin) / self.scale
        return self.transform(standard) if self.transform else standard

    def standardise(self, numbers: Floats, n_jobs: int | None) -> Floats:
        """A missing value becomes 0, the class's mean."""
        return _core.standardised(numbers, self.origin, self.scale, n_jobs)

    def mostly_at_bounds(self, rows: Floats) -> Mask:
        """The columns that are like flags or sparse counts, in rows in standard units."""
        rows = even_sample(rows, _ROWS_TO_JUDGE_BY)
        at_bounds = (rows <= self.standard_low) | (rows >= self.standard_high)
        return np.asarray(2 * at_bounds.sum(axis=0) > len(rows))

"""What the manifold samplers share: standard units, missing values and the observed range."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from manifill import _core
from manifill._checks import check_number
from manifill._types import Floats, Indices, Mask
from manifill.neighbors import search
from manifill.samplers.base import parameters
from manifill.samplers.model import Draw, Model
from manifill.samplers.oversampler import OverSampler
from manifill.samplers.population import Group, Population
from manifill.samplers.segments import Segments
from manifill.tables import Statistics

_LARGEST_FLOAT = np.finfo(np.float64).max


@dataclass
class Space:
    """A class's standard units: each column less the class's mean, over the table's deviation."""

    units: Floats  # by column: origin, scale, low, high, and those bounds in standard units
    deviations: Floats  # the class's, in standard units
    missing: Mask | None  # among the class's rows

    @classmethod
    def of(cls, group: Group, bounded: bool) -> "Space":
        numbers = group.rows.numbers
        own = Statistics.of(numbers, group.n_jobs)
        missing = np.isnan(numbers) if own.count.min() < len(numbers) else None
        return cls.from_statistics(own, group.population, bounded, missing)

    @classmethod
    def from_statistics(
        cls, own: Statistics, population: Population, bounded: bool, missing: Mask | None = None
    ) -> "Space":
        table, columns = population.statistics, population.columns
        if (is_too_wide := table.high / 2 - table.low / 2 > _LARGEST_FLOAT / 2).any():
            name = columns.names[columns.numeric[int(is_too_wide.argmax())]]
            raise ValueError(f"Column {name!r} spans more than the largest float. Rescale it.")
        scale = table.scale
        units = np.array([own.mean, scale, table.low, table.high, table.low, table.high])
        if not bounded or np.count_nonzero(own.count) < len(scale):
            units[2:, own.count == 0 if bounded else slice(None)] = [[-np.inf], [np.inf]] * 2
        units[4:] = (units[4:] - own.mean) / scale
        return cls(units, own.deviation / scale, missing)

    @property
    def bounds(self) -> Floats:
        return self.units[4:]

    def standardise(
        self,
        numbers: Floats,
        n_jobs: int | None,
        out: Floats | None = None,
        positions: Indices | None = None,
    ) -> Floats:
        """All rows, or those at `positions`. A missing value becomes 0, the class's mean."""
        origin, scale = self.units[:2]
        return _core.standardised(numbers, origin, scale, n_jobs, out=out, positions=positions)

    def mark_missing(self, seeds: Indices, out: Floats) -> None:
        if self.missing is not None:
            out[self.missing[seeds]] = np.nan


@dataclass
class Scattered(Model):
    """Rows from one of the kernels of cpp/manifold/draw.hpp, which keep means and bounds."""

    space: Space
    kernel: str
    arguments: tuple[Any, ...]

    def draw(self, draw: Draw, out: Floats) -> None:
        kernel: Callable[..., None] = getattr(_core, self.kernel)
        kernel(
            draw.seeds, draw.key, draw.start, self.space.units, out, draw.n_jobs, *self.arguments
        )
        self.space.mark_missing(draw.seeds, out)


def nearest(rows: Floats, k: int, queries: Floats | None, n_jobs: int | None) -> Indices:
    # Rounding to float32 hides the last bits, by which a column's units would decide ties.
    asked = None if queries is None else queries.astype(np.float32)
    return search(rows.astype(np.float32), k, asked, n_jobs)[1]


def check_spread(value: Any, name: str, high: float = 1e6) -> None:
    if isinstance(value, str):
        if value != "auto":
            raise ValueError(f"{name} must be 'auto' or a number, not {value!r}.")
    else:
        check_number(value, name, high=high)


def given_or(value: float | str, automatic: float) -> float:
    return automatic if isinstance(value, str) else float(value)


def kept_share(spread: float) -> float:
    """The factor on a centred value that keeps its variance once noise of `spread` is added."""
    return math.sqrt(max(0.0, 1 - spread**2))


@parameters
class ManifoldSampler(OverSampler):
    """A subclass adds its parameters and `_fit_rows`."""

    bounded: bool = True

    _accepts_sparse: ClassVar[bool] = False
    _accepts_multilabel: ClassVar[bool] = True

    @abstractmethod
    def _fit_rows(self, rows: Floats, space: Space, group: Group) -> Model:
        """Fit a class's rows, which are in standard units, complete, and not all alike."""

    def _check_parameters(self) -> None:
        if not isinstance(self.bounded, bool | np.bool_):
            raise TypeError(f"bounded must be True or False, not {self.bounded!r}.")

    def _fit_class(self, group: Group) -> Model:
        numbers = group.rows.numbers
        if numbers.size and (space := Space.of(group, self.bounded)).deviations.any():
            return self._fit_rows(space.standardise(numbers, group.n_jobs), space, group)
        # Only categories or gaps tell these rows apart, so their numbers are copied.
        copies = Segments.to_neighbors(numbers, np.arange(len(numbers))[:, None])
        copies.neighbors = None
        return copies

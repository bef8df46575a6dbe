"""What the manifold samplers share: standard units, missing values and the observed range."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from manifill._checks import check_flag, check_number_or
from manifill._progress import progress
from manifill._types import Floats, Mask
from manifill.samplers.machinery.base import OverSampler, parameters
from manifill.samplers.machinery.models import Draw, Model, Segments
from manifill.samplers.machinery.population import Minority
from manifill.samplers.machinery.snapping import Snap, Witness, bounded_columns
from manifill.samplers.machinery.units import StandardUnits


@dataclass
class ManifoldModel(Model):
    """Its other fields are in standard units."""

    units: StandardUnits
    missing: Mask | None = field(default=None, kw_only=True)  # among the class's rows

    @abstractmethod
    def draw_complete(self, draw: Draw, out: Floats) -> None:
        """Write rows without gaps, in the table's units and within the bounds."""

    def draw(self, draw: Draw, out: Floats) -> None:
        self.draw_complete(draw, out)
        if self.missing is not None:
            out[self.missing[draw.seeds]] = np.nan


class NativeModel(ManifoldModel):
    """One that cpp/synthesis/manifold draws, where rows can be snapped while they are in cache."""

    loop: ClassVar[Callable[[Any, Draw, Snap | None, Floats], None]]

    def draw_complete(self, draw: Draw, out: Floats) -> None:
        type(self).loop(self, draw, None, out)

    def draw_snapped(self, draw: Draw, snap: Snap | None, out: Floats) -> None:
        if self.missing is None:
            type(self).loop(self, draw, snap, out)
        else:  # Snapping must see the gaps.
            super().draw_snapped(draw, snap, out)


@parameters
class ManifoldSampler(OverSampler):
    """A subclass adds its parameters and `_fit_rows`."""

    bounded: bool = True

    _accepts_sparse: ClassVar[bool] = False
    _accepts_multilabel: ClassVar[bool] = True

    @abstractmethod
    def _fit_rows(self, rows: Floats, units: StandardUnits, minority: Minority) -> Model:
        """Fit a class's rows, which are in standard units, complete, and not all alike."""

    def _check_parameters(self) -> None:
        check_flag(self.bounded, "bounded")

    def _bounds(self, minority: Witness) -> bool | Mask:
        """Whether all columns keep within their range, or which do."""
        return self.bounded or (self.snap and bounded_columns(minority))

    @progress("Fitting")
    def _fit_class(self, minority: Minority) -> Model:
        numbers = minority.rows.numbers
        own = minority.statistics
        units = StandardUnits.of(own, minority, self._bounds(minority))
        if not units.deviations.any():
            # Only categories or gaps tell these rows apart, so their numbers are copied.
            return replace(Segments.copies(numbers), neighbors=None)
        model = self._fit_rows(units.standardise(numbers, minority.n_jobs), units, minority)
        if isinstance(model, ManifoldModel) and own.count.min() < len(numbers):
            model.missing = np.isnan(numbers)
        return model


def check_spread(value: Any, name: str, high: float = 1e6) -> None:
    check_number_or(value, name, ["auto"], high=high)


def given_or(value: float | str, automatic: float) -> float:
    return automatic if isinstance(value, str) else float(value)


def kept_share(spread: float) -> float:
    """The factor on a centred value that keeps its variance once noise of `spread` is added."""
    return math.sqrt(max(0.0, 1 - spread**2))

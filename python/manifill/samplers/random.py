"""Random oversampling, and its smoothed form ROSE (Menardi and Torelli, 2014).

    new = seed + shrinkage * bandwidth * deviation * z

z is standard normal in each column. Silverman's bandwidth is (4 / ((d + 2) n))^(1 / (d + 4)).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._checks import check_number
from manifill._stored import record
from manifill._types import Floats, Indices
from manifill.samplers.kde import silverman_bandwidth
from manifill.samplers.machinery.base import Fitter, OverSampler, parameters
from manifill.samplers.machinery.models import Draw, Model
from manifill.samplers.machinery.plan import Plan
from manifill.samplers.machinery.population import Minority, Population
from manifill.samplers.machinery.snapping import bounded_columns
from manifill.tables import Roles
from manifill.tables.columns import BLOCK_CELLS, blocks


@record("copies")
class Copies(Model):
    """Of a table read as whole rows, which has no numbers to draw."""

    def draw(self, draw: Draw, out: Floats) -> None:
        pass

    def donors(self, draw: Draw, codes: NDArray[np.int32]) -> Indices:
        return np.broadcast_to(draw.seeds[:, None], (len(draw.seeds), codes.shape[1]))


@record("blurred copies")
@dataclass
class BlurredCopies(Copies):
    numbers: Floats
    spreads: Floats  # of the noise in each column
    bounds: Floats | None = None  # noise is cut off alike on both sides, which keeps the mean

    @property
    def overshoots(self) -> bool:
        return True

    def draw(self, draw: Draw, out: Floats) -> None:
        largest = np.finfo(out.dtype).max
        for block in blocks(len(out), out.shape[1], BLOCK_CELLS // 8):  # for its temporaries
            part, rows = draw[block], out[block]
            with np.errstate(over="ignore"):
                np.multiply(part.normals(out.shape[1]), self.spreads, out=rows)
                seeds = self.numbers.take(part.seeds, axis=0)
                if self.bounds is not None:
                    room = np.minimum(seeds - self.bounds[0], self.bounds[1] - seeds)
                    rows.clip(-room, room, out=rows)
                rows += seeds
            rows.clip(-largest, largest, out=rows)


@parameters
class RandomOverSampler(OverSampler):
    """Add copies of a class's rows, exact or blurred by Gaussian noise.

    Every row is copied once before any is copied twice.

    Parameters
    ----------
    sampling_strategy, random_state, snap, one_hot_groups, n_jobs
        As for `SMOTE`.
    shrinkage : float, dict or None, default=None
        None copies rows bit for bit, whatever they hold. A number, or one for each class, adds
        noise to numeric columns; at 1 its size follows Silverman's rule of thumb. Flags,
        codes and whole numbers stay within the range that they have in X.

    Attributes
    ----------
    sample_indices_, sampling_strategy_
        As for `SMOTE`.
    shrinkage_ : dict or None
        The shrinkage by class.

    Examples
    --------
    >>> from manifill import RandomOverSampler
    >>> RandomOverSampler().fit_resample([[1], [2], [3], [4]], ["a", "a", "a", "b"])
    ([[1], [2], [3], [4], [4], [4]], ['a', 'a', 'a', 'b', 'b', 'b'])
    """

    shrinkage: Any = None

    @property
    def _accepts_sparse(self) -> bool:  # type: ignore[override]
        return self.shrinkage is None

    def _check_parameters(self) -> None:
        if isinstance(self.shrinkage, Mapping):
            for label, factor in self.shrinkage.items():
                check_number(factor, f"shrinkage[{label!r}]")
        elif self.shrinkage is not None:
            check_number(self.shrinkage, "shrinkage")

    def _roles(self) -> Roles:
        return Roles(whole_rows=True) if self.shrinkage is None else super()._roles()

    def _plan(self, population: Population) -> Plan:
        plan, shrinkage = super()._plan(population), self.shrinkage
        covered = plan.attributes["sampling_strategy_"]
        if isinstance(shrinkage, Mapping):
            if lacking := [label for label in covered if label not in shrinkage]:
                raise ValueError(f"shrinkage has no factor for the classes {lacking}.")
        elif shrinkage is not None:
            shrinkage = dict.fromkeys(covered, shrinkage)
        plan.attributes["shrinkage_"] = shrinkage
        return plan

    def _model(self, minority: Minority, fit_class: Fitter) -> Model:
        return Copies() if self.shrinkage is None else super()._model(minority, fit_class)

    def _fit_class(self, minority: Minority) -> Model:
        numbers = minority.rows.numbers
        bandwidth = silverman_bandwidth(minority.population.n_rows, numbers.shape[1])
        shrinkage = minority.reports["shrinkage_"][minority.label]
        model = BlurredCopies(numbers, shrinkage * bandwidth * minority.statistics.deviation)
        model.neighbors = np.empty((len(numbers), 0), np.int64)  # categories are the seed's
        if self.snap and (is_bounded := bounded_columns(minority)).any():
            model.bounds = minority.population.statistics.bounds(is_bounded)
        return model

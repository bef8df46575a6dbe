"""The local manifold sampler, which is manifill's own.

SMOTE's rows lie closer to the training rows than unseen rows of the class do, so a classifier
learns a region that those miss. Here a new row lies about as far away as an unseen one would. From
a seed x, whose neighbours in the class have the mean m, and three of those neighbours n, a and b:

    step      = uniform on (0, longest_step)
    amplitude = uniform on (0, 1)
    rough     = min(1, roughness * amplitude)
    centre    = x + step * ((1 - rough) * (m - x) + rough * (n - x))
    new row   = centre + 2 * amplitude * own_noise * (a - b)

The difference a - b follows the manifold. But a handful of rows cannot span the directions in which
their class varies, and the nearby rows of other classes tend to vary in the same ones. So most new
rows of a small class borrow a and b from there. Each column then takes n's value with chance `step`
in place of a part of the way to it, and with the middle c = (a + b) / 2:

    new row = centre + 2 * amplitude * borrowed_noise * (a - b)
              + boundary_noise * uniform on (-1, 1) * (c - centre)    spreads it across the boundary
              + lean * (c - (x + step * (m - x)))                     shrinks it toward the others

tests/samplers/test_local.py has this in NumPy, and docs/manifold-samplers.md says how the constants
were chosen.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from manifill import _core
from manifill._checks import check_choice, check_integer, check_number
from manifill._stored import record
from manifill._types import Floats, Indices
from manifill.neighbors.index import METRICS
from manifill.samplers.machinery.base import parameters
from manifill.samplers.machinery.manifold import (
    ManifoldModel,
    ManifoldSampler,
    check_spread,
    given_or,
)
from manifill.samplers.machinery.models import Draw
from manifill.samplers.machinery.neighborhood_rows import (
    balance_steps,
    mean_squares,
    neighbor_lists,
    other_rows,
)
from manifill.samplers.machinery.population import Minority
from manifill.samplers.machinery.units import StandardUnits

_LONGEST_STEP, _ROUGHNESS = 0.8, 1.3
_OWN_NOISE, _BORROWED_NOISE, _BOUNDARY_NOISE = 0.35, 0.46, 0.9
_ALL_BORROW, _NONE_BORROW = 25, 300  # class sizes
# Other classes are sampled: fewer rows for more seeds. A seed borrows from the nearest eighth.
_MOST_OTHERS, _FEWEST_OTHERS, _NEAREST_OTHERS, _FEWEST_NEAREST = 256, 64, 1 / 8, 8
_MOST_MAGNIFIED = 1.15  # a borrowed difference
_FARTHEST_REACH = 2.0  # toward other classes, in leave-one-out residuals


@record("local model")
@dataclass(kw_only=True)
class LocalModel(ManifoldModel):
    """The terms of the formulas above."""

    rows: Floats  # the class's, then those that it borrows
    neighbor_means: Floats  # m, for each seed
    own: Indices  # for each seed, its neighbours in the class
    upward: Floats  # by column, the factor on n - x where that is positive
    downward: Floats  # and where it is negative
    longest_step: float
    roughness: float
    own_noise: float
    borrowed: Indices  # for each seed, its nearest rows of other classes
    lean: Floats  # by column
    borrowed_share: float = 0.0  # of the new rows
    borrowed_noise: float = 0.0
    boundary_noise: float = 0.0

    def draw_complete(self, draw: Draw, out: Floats) -> None:
        _core.draw_local(self, draw, out)


@parameters
class LocalManifoldSampler(ManifoldSampler):
    """Add rows around a class's own, as far from them as unseen rows of the class would be.

    Noise follows the differences between nearby rows. A small class borrows those from the other
    classes' rows around it.

    Parameters
    ----------
    k_neighbors : int, default=8
        The size of a row's neighbourhood in its class. A smaller class uses the rows that it has.
    spread : float, default=1.0
        Multiplies the noise. At 0, new values lie between the neighbours'.
    borrow : float or "auto", default="auto"
        The share of new rows whose noise comes from other classes. "auto" falls from 1, for up to
        25 rows, to 0 at 300. With 0, new rows keep to the class's own manifold.
    lean : float, default=0.4
        From 0 to 1. Moves the rows that borrow toward the other classes, by up to this share of
        the way; less, the better the classes are separated. It raises recall. Columns whose values
        are mostly at a bound, such as flags and sparse counts, are not moved.
    metric : {"euclidean", "cosine"} or None, default=None
        How neighbours are found. "cosine" goes by the angle between rows, which suits embeddings.
        Otherwise it is the distance, with each column over its deviation.
    bounded : bool, default=True
        Keep values within each column's observed range, without moving the column's mean.
    sampling_strategy, random_state, snap, one_hot_groups, n_jobs
        As for `SMOTE`.

    Examples
    --------
    >>> from manifill import LocalManifoldSampler
    >>> X, y = np.arange(20.0).reshape(10, 2), np.array([0] * 7 + [1] * 3)
    >>> X_new, y_new = LocalManifoldSampler(random_state=0).fit_resample(X, y)
    >>> X_new.shape, bool(X_new.max() <= 19)
    ((14, 2), True)
    """

    k_neighbors: int = 8
    spread: float = 1.0
    borrow: float | str = "auto"
    lean: float = 0.4
    metric: str | None = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer(self.k_neighbors, "k_neighbors")
        check_number(self.spread, "spread", high=1e6)
        check_spread(self.borrow, "borrow", high=1)
        check_number(self.lean, "lean", high=1)
        if self.metric is not None:
            check_choice(self.metric, "metric", METRICS)

    def _fit_rows(self, rows: Floats, units: StandardUnits, minority: Minority) -> LocalModel:
        n_jobs = minority.n_jobs
        own = neighbor_lists(rows, self.k_neighbors, None, units, self.metric, n_jobs)
        means = _core.list_means(rows, own, n_jobs)
        model = LocalModel(
            units,
            rows=rows,
            neighbor_means=means,
            own=own,
            upward=np.ones(rows.shape[1]),
            downward=np.ones(rows.shape[1]),
            longest_step=_LONGEST_STEP,
            roughness=_ROUGHNESS,
            own_noise=self.spread * _OWN_NOISE,
            borrowed=own[:, :0],
            lean=np.zeros(rows.shape[1]),
        )
        if share := given_or(self.borrow, borrowed_share(len(rows))):
            count = min(_MOST_OTHERS, max(_FEWEST_OTHERS, _MOST_OTHERS * _ALL_BORROW // len(rows)))
            if len(others := other_rows(minority, units, count)) > 1:  # enough for a difference
                model = self._borrowing(model, others, share, n_jobs)
        sparse = units.mostly_at_bounds(rows)
        model.upward, model.downward = balance_steps(rows, own, means, sparse, n_jobs)
        return model

    def _borrowing(
        self, model: LocalModel, others: Floats, share: float, n_jobs: int | None
    ) -> LocalModel:
        """Borrowed moves are sized by the class's leave-one-out residuals x - m."""
        rows, units = model.rows, model.units
        count = max(_FEWEST_NEAREST, int(_NEAREST_OTHERS * len(others)))
        lists = neighbor_lists(others, count, rows, units, self.metric, n_jobs)
        residual, gap, scatter = mean_squares(rows, model.neighbor_means, others, lists, n_jobs)
        residual = residual or float(np.square(rows).sum()) / len(rows)
        magnified = _root_ratio(residual, scatter, _MOST_MAGNIFIED)
        reach = _root_ratio(_FARTHEST_REACH**2 * residual, gap + scatter / 2, 1.0)
        # A gap that is smaller than the residuals is mostly sampling error, so it is shrunk.
        lean = self.lean * reach * max(0.0, 1 - gap / residual)
        used, places = np.unique(lists, return_inverse=True)
        return replace(
            model,
            rows=np.vstack([rows, others[used]]),
            borrowed=len(rows) + places.reshape(lists.shape),
            lean=lean * ~(units.mostly_at_bounds(rows) | units.mostly_at_bounds(others)),
            borrowed_share=share,
            # The noise grows with the lean, which takes the place of the move to either side.
            borrowed_noise=self.spread * _BORROWED_NOISE * magnified * (1 + lean),
            boundary_noise=self.spread * max(0.0, _BOUNDARY_NOISE * reach - 2 * lean),
        )


def borrowed_share(n_rows: int) -> float:
    return min(1.0, max(0.0, math.log(_NONE_BORROW / n_rows, _NONE_BORROW / _ALL_BORROW)))


def _root_ratio(above: float, below: float, most: float) -> float:
    return math.sqrt(above / below) if above < most**2 * below else most

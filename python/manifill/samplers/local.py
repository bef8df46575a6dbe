"""The local manifold sampler, which is manifill's own.

SMOTE's rows lie closer to the training rows than unseen rows of the class do, so a classifier
learns a region that those miss. Here a new row lies about as far away as an unseen one would. Take
a seed x; the mean m of its neighbours in the class; two of those, n1 and n2; and two of its nearest
rows in other classes, a and b:

    centre  = x + uniform(0, longest_step) * (m - x)
    new row = centre + own_noise * (n1 - n2)
                     + borrowed_noise * uniform(0, 2) * clip(a - b, -limit, limit)
                     + lean * ((a + b) / 2 - centre)

The difference n1 - n2 follows the manifold. A handful of rows cannot span the directions in which
their class varies, but the nearby rows of other classes tend to vary in the same ones: hence a - b.
The lean shrinks the class's mean toward the others. Both fade as the class grows.

With `vet`, every move is also multiplied by the seed's safety, which grows with its distance from
other classes. A forest then chooses among the rows: see machinery/vetting.py.

All this is done in standard units, with skewed columns transformed so that the noise is small at a
small value. tests/samplers/test_local.py has the loop in NumPy.
"""

from dataclasses import dataclass, replace

import numpy as np

from manifill import _core
from manifill._checks import check_flag, check_integer, check_number
from manifill._stored import record
from manifill._types import Floats, Indices
from manifill.samplers.machinery.base import parameters
from manifill.samplers.machinery.manifold import (
    ManifoldSampler,
    NativeModel,
    check_spread,
    given_or,
)
from manifill.samplers.machinery.models import Model
from manifill.samplers.machinery.neighborhood_rows import Surroundings
from manifill.samplers.machinery.population import Minority
from manifill.samplers.machinery.units import StandardUnits
from manifill.samplers.machinery.vetting import candidates_per_seed, vetted

_HANDFUL = 10  # rows: too few to tell a class's middle from its edge
_PLENTY = 300  # rows: enough to show how a class varies
# These were tuned on real tables, as docs/evaluation.md describes under "Method".
_LONGEST_STEP, _OWN_NOISE, _BORROWED_NOISE = 0.6, 0.4, 0.65
_LENDERS = 8, 32  # a seed borrows from the nearest eighth of the sampled rows, within these limits
_WIDEST = 1.5  # Borrowed noise is narrowed to at most this many times the class's own spread,
_LARGEST = 2.5  # and one borrowed difference is cut off at this many times.
_COLUMNS_PER_ROW = 2  # from which the class leans fully
_CURVE_STEP, _CURVE_NOISE = 0.25, 0.25  # More would smooth a spectrum, or raise false peaks in it.
_MARGIN_NEIGHBORS = 3  # of other classes, whose mean distance is a seed's margin
_REACH = 1 / 3  # A seed moves freely once its margin is three times its neighbours' distance.
_WIDENING = 0.8  # Vetted moves are up to this share longer: the forest drops those that stray.
_SELECTIVITY = 4  # the highest power of the forest's chance, by which candidates are kept


@record("local model")
@dataclass(kw_only=True)
class LocalModel(NativeModel):
    """The terms of the formula above."""

    rows: Floats  # the class's, then those that it borrows
    neighbor_means: Floats  # m, for each seed
    own: Indices  # for each seed, its neighbours in the class
    safety: Floats  # for each seed
    longest_step: float
    own_noise: float
    borrowed: Indices  # for each seed, its nearest rows of other classes, if it borrows
    borrowed_noise: Floats  # by column
    limit: Floats  # by column, so that another class's peak is not copied in
    lean: Floats  # by column

    loop = _core.draw_local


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
        Multiplies the noise. At 0, new rows lie between their seeds and the neighbours' mean.
    borrow : float or "auto", default="auto"
        From 0 to 1: how much noise comes from other classes. "auto" is the root of 10 / rows,
        up to 1; it is 0 from 300 rows, and for noisy spectra. With 0, new rows keep to the class's
        own manifold.
    lean : float, default=0.4
        From 0 to 1. Moves the rows of a class that borrows toward the other classes, by up to this
        share of the way; less, the fewer the columns and the better the classes are separated. It
        raises recall. Columns that are mostly at a bound, such as flags, are not moved.
    vet : bool, default=False
        Keep new rows where the class is likely, which suits trees. In a class of over 10 rows, a
        seed near other classes makes shorter moves, a small forest chooses among the rows, and
        they keep their seeds' categories. Flags and counts keep their means, but continuous
        columns move toward the class's typical values.
    metric : {"euclidean", "cosine"} or None, default=None
        How neighbours are found. "cosine" goes by the angle between rows, which suits embeddings.
        Otherwise it is the distance, with each column over its deviation.
    bounded : bool, default=True
        Keep values within each column's observed range.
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
    vet: bool = False
    metric: str | None = None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer(self.k_neighbors, "k_neighbors")
        check_number(self.spread, "spread", high=1e6)
        check_spread(self.borrow, "borrow", high=1)
        check_number(self.lean, "lean", high=1)
        check_flag(self.vet, "vet")

    def _fit_rows(self, rows: Floats, units: StandardUnits, minority: Minority) -> Model:
        is_vetted = self.vet and len(rows) > _HANDFUL
        around = Surroundings.of(rows, units, minority, self.metric, densely=is_vetted)
        distances, own = around.nearest_own(self.k_neighbors)
        model = LocalModel(
            around.units,
            rows=around.rows,
            neighbor_means=around.neighbor_means(own),
            own=own,
            safety=np.ones(len(rows)),
            longest_step=_LONGEST_STEP,
            own_noise=self.spread * _OWN_NOISE,
            borrowed=own[:, :0],
            borrowed_noise=np.zeros(rows.shape[1]),
            limit=np.zeros(rows.shape[1]),
            lean=np.zeros(rows.shape[1]),
        )
        if around.are_noisy_curves:
            model.longest_step *= _CURVE_STEP
            model.own_noise *= _CURVE_NOISE
        if len(around.others) < 2:  # too few for a difference
            return model
        # Between the spectra of other classes, the differences are those classes' peaks.
        borrows = len(rows) < _PLENTY and not around.are_noisy_curves
        if borrow := given_or(self.borrow, borrows * scarcity(len(rows))):
            model = self._borrowing(model, around, borrow)
        return _with_vetting(model, around, distances, minority) if is_vetted else model

    def _borrowing(self, model: LocalModel, around: Surroundings, borrow: float) -> LocalModel:
        """Borrowed moves are sized by the class's leave-one-out residuals, x - m."""
        rows, others, units = around.rows, around.others, around.units
        lists = around.nearest_others(int(np.clip(len(others) // 8, *_LENDERS)))[1]
        residual, gap, scatter = around.mean_squares(model.neighbor_means, lists)
        narrowing = np.minimum(1, _WIDEST * np.sqrt(residual / (scatter + 1e-30)))
        # With few rows in many columns, a gap smaller than the residuals is mostly sampling error.
        movable = ~(units.mostly_at_bounds(rows) | units.mostly_at_bounds(others))
        width = min(1, movable.sum() / (_COLUMNS_PER_ROW * len(rows)))
        overlap = max(0, 1 - gap.sum() / (residual.sum() + 1e-30))
        # The lean biases the class, so it fades much sooner than the borrowing.
        lean = self.lean * borrow**4 * width * overlap
        used, places = np.unique(lists, return_inverse=True)
        return replace(
            model,
            rows=np.vstack([rows, others[used]]),
            borrowed=len(rows) + places.reshape(lists.shape),
            borrowed_noise=self.spread * borrow * _BORROWED_NOISE * (1 + lean) * narrowing,
            limit=_LARGEST * np.sqrt(residual) / (narrowing + 1e-30),
            lean=lean * movable,
        )


def scarcity(n_rows: int) -> float:
    """1 up to a handful of rows. From there it falls as the error of their mean does."""
    return float(min(1, _HANDFUL / n_rows) ** 0.5)


def _with_vetting(
    model: LocalModel, around: Surroundings, to_own: Floats, minority: Minority
) -> Model:
    onset = (1 - scarcity(len(minority))) ** 0.5  # from 0 at a handful of rows, soon near 1
    margins = around.nearest_others(_MARGIN_NEIGHBORS)[0].mean(axis=1)
    model.safety = np.minimum(1, _REACH / onset * margins / (to_own.mean(axis=1) + 1e-30))
    # A seed is its own only donor, as another's categories could put a row among other classes.
    model.neighbors = np.arange(len(minority))[:, None]
    # A forest would prefer the spectra whose noise happens to look like a peak.
    if around.are_noisy_curves or not candidates_per_seed(*around.rows.shape):
        return model
    model.safety = (1 + _WIDENING * onset) * np.sqrt(model.safety)
    return vetted(model, around, minority, _SELECTIVITY * onset)

"""Has a forest choose among a model's rows.

Each seed gets a few candidates from the model. A forest learns the class from its real rows and a
sample of the others, and gives each candidate a chance p of belonging to it. A seed keeps its
candidates in proportion to a power of p, so they gather where the class is likely. A new row is
one of those, moved a little way back to its seed so that no two are the same.

That choice sharpens the class. A flag's share or a count's mean is a fact that the table's owner
would check, so the weights are raked (Deville and Särndal, 1992) to keep those.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._arrays import even_sample
from manifill._blas import one_blas_thread
from manifill._stored import record
from manifill._types import Floats, Indices, Mask
from manifill.samplers.machinery.manifold import ManifoldModel
from manifill.samplers.machinery.models import Draw, Segments
from manifill.samplers.machinery.neighborhood_rows import Surroundings
from manifill.samplers.machinery.population import Minority

_CANDIDATES = 4096
_FEWEST_PER_SEED = 4
_MOST_SEEDS = 2048  # as many as the forest sees of the other classes
_MOST_CELLS = 1 << 21  # of the candidates
_TREES = 50
_LEAST_CHANCE = 1e-3  # so that a seed with no likely candidate keeps them evenly
_WAY_BACK = 0.2
_ROWS_COUNTED, _FEW_VALUES = 256, 32  # A column with no more values in as many rows keeps its mean.
_SLACK = 2  # Raking leaves a shift about as large as the standard error of the real mean.
_RAKING_STEPS = 15
_LARGEST_LOG = 100
_PRIOR_ROWS = 20  # A level's share of the class counts as if it had so many average rows too.


@record("vetted segments")
@dataclass(kw_only=True)
class VettedSegments(Segments):
    """`numbers` has the class's rows and then the candidates, whose partner is their seed."""

    kept: Indices  # for each seed, equally likely candidates, as rows of `numbers`

    @property
    def leaves_class(self) -> bool:
        return True

    def _starts(self, draw: Draw) -> Indices:
        return self.kept[draw.seeds, draw.choices(self.kept.shape[1])]


def candidates_per_seed(n_seeds: int, n_columns: int) -> int:
    """0 for a class that is too large to vet."""
    count = min(max(_FEWEST_PER_SEED, _CANDIDATES // n_seeds), _MOST_CELLS // (n_seeds * n_columns))
    return count if count >= _FEWEST_PER_SEED and n_seeds <= _MOST_SEEDS else 0


def vetted(
    model: ManifoldModel, around: Surroundings, minority: Minority, power: float
) -> VettedSegments:
    real, n_seeds = minority.rows.numbers, len(minority)
    seeds = np.arange(n_seeds).repeat(candidates_per_seed(*real.shape))
    candidates = np.empty((len(seeds), real.shape[1]), real.dtype)
    model.draw(Draw(seeds, _core.derive(minority.key, 1), 0, minority.n_jobs), candidates)
    candidates[np.isnan(real)[seeds]] = np.nan
    own_levels, other_levels = _level_shares(minority.rows.codes, around.other_codes)
    shares = _core.leaf_shares(
        _side_by_side(around.rows, own_levels),
        _side_by_side(around.others, other_levels),
        _side_by_side(around.in_units(candidates), own_levels[seeds]),
        _TREES,
        _core.derive(minority.key, 2),
        minority.n_jobs,
    )
    weights = (shares.mean(axis=0, dtype=np.float64) + _LEAST_CHANCE).reshape(n_seeds, -1) ** power
    # Seeds differ less than their candidates do, or a few of them would make most rows.
    weights /= np.sqrt(weights.sum(axis=1, keepdims=True))
    is_kept = _keeps_its_mean(around)
    drawn = around.units.standardise(candidates, minority.n_jobs)[:, is_kept]
    own = around.units.standardise(real, minority.n_jobs)[:, is_kept]
    drawn += _WAY_BACK / 2 * (own[seeds] - drawn)
    weights = _raked(weights, np.hstack([drawn, own_levels[seeds]]), np.hstack([own, own_levels]))
    chosen, kept = np.unique(_systematic_sample(weights), return_inverse=True)
    partners = np.r_[:n_seeds, seeds[chosen]]
    segments = Segments.to_neighbors(np.vstack([real, candidates[chosen]]), partners[:, None])
    return VettedSegments(
        segments.numbers,
        segments.partners,
        segments.spans,
        reach=np.full(len(partners), _WAY_BACK),
        weights=_turns(weights.sum(axis=1), minority.n_new),
        neighbors=model.neighbors,
        kept=n_seeds + kept.reshape(weights.shape),
    )


def _level_shares(own: NDArray[np.int32], others: NDArray[np.int32]) -> list[Floats]:
    """Categories as numbers that a tree can cut: the share of each level's rows that are own."""
    codes = np.vstack([own, others]) + 1  # A gap is a level too.
    shares, prior = np.empty(codes.shape), _PRIOR_ROWS * len(own) / len(codes)
    for column, levels in enumerate(codes.T):
        n_all = np.bincount(levels)
        n_own = np.bincount(levels[: len(own)], minlength=len(n_all))
        shares[:, column] = ((n_own + prior) / (n_all + _PRIOR_ROWS))[levels]
    return np.split(shares, [len(own)])


def _side_by_side(numbers: Floats, levels: Floats) -> NDArray[np.float32]:
    n_columns = numbers.shape[1] + levels.shape[1]
    padding = np.zeros((len(numbers), -n_columns % _core.FOREST_COLUMN_STEP), np.float32)
    return np.hstack([numbers, levels, padding], dtype=np.float32)


def _keeps_its_mean(around: Surroundings) -> Mask:
    ordered = np.sort(even_sample(around.others, _ROWS_COUNTED), axis=0)
    n_steps = np.count_nonzero(np.diff(ordered, axis=0), axis=0)
    return np.asarray((n_steps < _FEW_VALUES) | around.units.mostly_at_bounds(around.rows))


def _raked(weights: Floats, drawn: Floats, real: Floats) -> Floats:
    """The nearest weights, in entropy, under which the `drawn` rows have the `real` rows' means."""
    from scipy.optimize import minimize

    varies = np.ptp(real, axis=0) > 0
    if not varies.any():
        return weights
    real, ridge = real[:, varies], _SLACK / np.sqrt(len(real))
    offsets = (drawn[:, varies] - real.mean(axis=0)) / real.std(axis=0)
    logarithms = np.log(weights.ravel())

    def tilted(tilt: Floats) -> Floats:
        return np.asarray(np.exp((logarithms + offsets @ tilt).clip(-_LARGEST_LOG, _LARGEST_LOG)))

    def dual(tilt: Floats) -> tuple[float, Floats]:
        total = (each := tilted(tilt)).sum()
        return np.log(total) + ridge * tilt @ tilt / 2, each @ offsets / total + ridge * tilt

    with one_blas_thread():
        start, options = np.zeros(real.shape[1]), {"maxiter": _RAKING_STEPS}
        tilt = minimize(dual, start, jac=True, method="L-BFGS-B", options=options).x
        return tilted(tilt).reshape(weights.shape)


def _systematic_sample(weights: Floats) -> Indices:
    """From each row, as many cells as it has, in proportion to their weights. By flat position."""
    ends = (weights / weights.mean(axis=1, keepdims=True)).cumsum()
    return np.asarray(ends.searchsorted(np.arange(weights.size) + 0.5))


def _turns(preferences: Floats, n_new: int) -> Floats | None:
    """Every seed has one turn, and those with likelier candidates get more of the rest."""
    n_spare = n_new - len(preferences)
    return 1 + n_spare * preferences / preferences.sum() if n_spare > 0 else None

"""Has a forest choose among a model's rows.

Each seed gets a few candidates from the model. A forest learns the class from its real rows and a
sample of the others, and gives each candidate a chance p of belonging to it. Candidates are kept in
proportion to a power of p, so they gather where the class is likely. A new row is one of those,
moved a little way toward another of the same seed's, so that few rows repeat.

That choice shifts the class toward its typical rows. The weights are raked (Deville and Särndal,
1992) so that flags, counts, categories and gaps keep their means. Raking the continuous columns too
would undo most of the gain.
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
from manifill.samplers.machinery.population import Minority, count_levels
from manifill.samplers.machinery.units import is_usual
from manifill.tables import Rows

_CANDIDATES = 4096
_FEWEST_PER_SEED = 4
_MOST_SEEDS, _MOST_CELLS = 2048, 1 << 21  # They bound the time, and the candidates' memory.
_TREES = 50
_LEAST_CHANCE = 1e-3  # so that a seed with no likely candidate keeps them evenly
_LONGEST_STEP = 0.25  # of the way to the other candidate
_USUAL_LEVEL, _MOST_LEVELS = (
    0.03,
    256,
)  # Levels of this share get an indicator, the commonest first.
# Raking's ridge, in standard errors of a real mean. A mean stays shifted by the ridge times the
# forest's pull on it, so a small class is not held to the accidents of its few rows.
_RIDGE = 2
_ROWS_COUNTED, _FEW_VALUES = 256, 32  # A column with no more values in as many rows is discrete.
_RAKING_STEPS = 15
_LARGEST_LOG = 100


@record("vetted segments")
@dataclass(kw_only=True)
class VettedSegments(Segments):
    """`numbers` are the candidates, seed after seed, and it is they that have partners."""

    kept: Indices  # for each seed, equally likely candidates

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
    real, n_jobs = minority.rows.numbers, minority.n_jobs
    seeds = np.arange(len(real)).repeat(candidates_per_seed(*real.shape))
    candidates = np.empty((len(seeds), real.shape[1]), real.dtype)
    model.draw(Draw(seeds, _core.derive(minority.key, 1), 0, n_jobs), candidates)
    is_discrete = _has_few_values(around.others)
    is_often_least = is_usual(real == around.units.low)
    # An amount that is often 0 stays 0 or stays above it, as a gap stays a gap.
    parents, least = real[seeds], np.where(is_often_least & ~is_discrete, around.units.low, np.nan)
    np.copyto(
        candidates, parents, where=np.isnan(parents) | (parents == least) | (candidates == least)
    )
    own, drawn = (around.units.standardise(rows, n_jobs) for rows in (real, candidates))
    own_levels, other_levels = _indicators(minority.rows, around.sample)
    transform = around.units.transform or np.asarray
    shares = _core.leaf_shares(
        _side_by_side(around.rows, own_levels),
        _side_by_side(around.others, other_levels),
        _side_by_side(transform(drawn), own_levels[seeds]),
        _TREES,
        _core.derive(minority.key, 2),
        n_jobs,
    )
    chances = shares.mean(axis=0, dtype=np.float64).reshape(len(real), -1)
    weights = (chances + _LEAST_CHANCE) ** power
    # Each seed's total becomes its square root, or a few seeds would make most rows.
    weights /= np.sqrt(weights.sum(axis=1, keepdims=True))
    is_raked = is_discrete | is_often_least | ~(real % 1 > 0).any(axis=0)
    weights = _raked(
        weights,
        np.hstack([drawn[:, is_raked], own_levels[seeds]]),
        np.hstack([own[:, is_raked], own_levels]),
    )
    partners, spans = _siblings(*weights.shape)
    return VettedSegments(
        candidates,
        partners,
        spans,
        reach=np.full(len(partners), _LONGEST_STEP),
        weights=_turns(weights.sum(axis=1), minority.n_new),
        neighbors=model.neighbors,
        kept=_systematic_sample(weights),
    )


def _has_few_values(rows: Floats) -> Mask:
    ordered = np.sort(even_sample(rows, _ROWS_COUNTED), axis=0)
    return np.asarray(np.count_nonzero(np.diff(ordered, axis=0), axis=0) < _FEW_VALUES)


def _indicators(own: Rows, others: Rows) -> list[Mask]:
    """For each of the two: which rows have each usual level, or a gap in each numeric column."""
    gaps = np.isnan(np.vstack([own.numbers, others.numbers]))
    codes = np.hstack([np.vstack([own.codes, others.codes]), gaps[:, gaps.any(axis=0)]])
    sizes = [len(own), len(others)]
    counts = count_levels(codes, codes.max(axis=0), np.repeat([0, 1], sizes), 2)
    usual = [
        (-shares[level], column, level - 1)
        for column, shares in enumerate((each / sizes).max(axis=1) for each in counts)
        for level in np.flatnonzero(shares >= _USUAL_LEVEL)
    ]
    _, columns, levels = np.array(sorted(usual)[:_MOST_LEVELS], np.intp).reshape(-1, 3).T
    return np.split(codes[:, columns] == levels, [len(own)])


def _side_by_side(numbers: Floats, levels: Mask) -> NDArray[np.float32]:
    n_columns = numbers.shape[1] + levels.shape[1]
    padding = np.zeros((len(numbers), -n_columns % _core.FOREST_COLUMN_STEP), np.float32)
    return np.hstack([numbers, levels, padding], dtype=np.float32)


def _raked(weights: Floats, drawn: Floats, real: Floats) -> Floats:
    """The nearest weights, in entropy, under which the `drawn` rows have the `real` rows' means."""
    from scipy.optimize import minimize

    if not real.size:
        return weights
    deviations, ridge = real.std(axis=0), _RIDGE / np.sqrt(len(real))
    offsets = (drawn - real.mean(axis=0)) / np.where(np.ptp(real, axis=0), deviations, np.inf)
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


def _siblings(n_seeds: int, per_seed: int) -> tuple[Indices, Indices]:
    """Partners and spans. With each seed's candidates listed twice, one's others follow it."""
    partners = np.tile(np.arange(n_seeds * per_seed).reshape(n_seeds, per_seed), 2)
    following = np.arange(partners.size).reshape(partners.shape)[:, 1 : 1 + per_seed].ravel()
    return partners.ravel(), np.c_[following, np.full(len(following), per_seed - 1)]


def _systematic_sample(weights: Floats) -> Indices:
    """From each row, as many cells as it has, in proportion to their weights. By flat position."""
    ends = (weights / weights.mean(axis=1, keepdims=True)).cumsum()
    return np.asarray(ends.searchsorted(np.arange(weights.size) + 0.5)).reshape(weights.shape)


def _turns(preferences: Floats, n_new: int) -> Floats | None:
    """Every seed has one turn, and those with likelier candidates get more of the rest."""
    n_spare = n_new - len(preferences)
    return 1 + n_spare * preferences / preferences.sum() if n_spare > 0 else None

"""The local manifold sampler.

SMOTE's rows lie closer to the training rows than unseen rows of the class do, so a classifier
learns a region that those miss. Here a new row lies about as far away as an unseen one would:

1. Step from a seed toward its neighbours in the class.
2. Add a multiple of the difference between two of those neighbours, which follows the manifold.

A handful of rows cannot span the directions in which their class varies, but the nearby rows of
other classes tend to vary in the same ones. So most new rows of a small class borrow:

1. In the step, each column goes its own way, toward the seed's value or one neighbour's.
2. The difference is between two nearby rows of other classes, scaled to the class's leave-one-out
   residuals: each row less the mean of its neighbours.
3. A move toward those two rows or away from them spreads the class across the boundary.
4. If the gap to the other classes is smaller than the residuals, much of it is sampling error. The
   rows then lean toward those classes, as a shrinkage estimate of the class's mean would.

The loop is `Neighborhoods` in cpp/manifold. docs/manifold-samplers.md says how its constants and
those below were chosen.
"""

import math
from typing import NamedTuple

import numpy as np

from manifill import _core
from manifill._checks import check_integer, check_number
from manifill._types import Floats, Indices, Mask
from manifill.samplers.base import parameters
from manifill.samplers.manifold import (
    ManifoldSampler,
    Scattered,
    Space,
    check_spread,
    given_or,
    nearest,
)
from manifill.samplers.model import Model
from manifill.samplers.population import Group, LocalPopulation

# Other classes are sampled: fewer rows for more seeds. A seed borrows from the nearest eighth.
_MOST_OTHERS, _FEWEST_OTHERS, _NEAREST_OTHERS = 256, 64, 1 / 8
_ALL_BORROW, _NONE_BORROW = 25, 300  # class sizes
_OWN_NOISE, _BORROWED_NOISE, _BOUNDARY_NOISE = 0.35, 0.46, 0.9
_MOST_MAGNIFIED = 1.15  # a borrowed difference
_FARTHEST_REACH = 2.0  # toward other classes, in leave-one-out residuals
# Ranking all pairs beats a search for a class of few rows, if it has enough columns for each.
_MOST_RANKED, _COLUMNS_PER_RANKED_ROW, _FEWEST_RANKED_COLUMNS = 300, 4, 48


class _Loan(NamedTuple):
    """What other classes supply."""

    rows: Floats  # the class's, then theirs
    lists: Indices  # for each seed, the nearest of theirs
    lean: Floats
    noise: float = 0.0
    boundary_noise: float = 0.0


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
    bounded : bool, default=True
        Keep values within each column's observed range, without moving the column's mean.
    sampling_strategy, random_state, one_hot_groups, n_jobs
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

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer(self.k_neighbors, "k_neighbors")
        check_number(self.spread, "spread", high=1e6)
        check_spread(self.borrow, "borrow", high=1)
        check_number(self.lean, "lean", high=1)

    def _fit_rows(self, rows: Floats, space: Space, group: Group) -> Model:
        share, n_jobs = given_or(self.borrow, borrowed_share(len(rows))), group.n_jobs
        pool = _with_other_rows(rows, space, group) if share else rows
        own, lists = _neighbors(pool, len(rows), min(self.k_neighbors, len(rows) - 1), n_jobs)
        means = _core.list_means(rows, own, None, n_jobs)
        sparse = _core.mostly_at_bounds(rows, space.bounds, n_jobs)
        if lists.size:
            movable = ~(sparse | _core.mostly_at_bounds(pool[len(rows) :], space.bounds, n_jobs))
            loan = self._loan(pool, lists, means, movable, n_jobs)
        else:
            share, loan = 0.0, _Loan(rows, own, np.zeros(rows.shape[1]))
        noises = [self.spread * size for size in (_OWN_NOISE, loan.noise, loan.boundary_noise)]
        dampings = _balance_steps(rows, own, means, sparse, n_jobs)
        arguments = loan.rows, means, own, loan.lists, *dampings, loan.lean, share, *noises
        return Scattered(space, "draw_locally", arguments)

    def _loan(
        self, pool: Floats, lists: Indices, means: Floats, movable: Mask, n_jobs: int | None
    ) -> _Loan:
        # Mean squares, of: the others' spread, the way to them, and leave-one-out residuals.
        squares = _core.list_squares(pool, lists, means, n_jobs).sum(axis=1) / len(means)
        other_spread, gap, residual = np.maximum(squares, 0).tolist()
        residual = residual or float(np.square(pool[: len(means)]).sum()) / len(means)
        magnified = _root_ratio(residual, other_spread, _MOST_MAGNIFIED)
        reach = _root_ratio(_FARTHEST_REACH**2 * residual, gap + other_spread / 2, 1.0)
        lean = self.lean * reach * max(0.0, 1 - gap / residual)
        # The lean takes the place of the move to either side, and the noise grows with it.
        return _Loan(
            pool,
            lists,
            lean * movable,
            _BORROWED_NOISE * magnified * (1 + lean),
            max(0.0, _BOUNDARY_NOISE * reach - 2 * lean),
        )


def borrowed_share(n_rows: int) -> float:
    return min(1.0, max(0.0, math.log(_NONE_BORROW / n_rows, _NONE_BORROW / _ALL_BORROW)))


def _with_other_rows(rows: Floats, space: Space, group: Group) -> Floats:
    """The class's rows, and below them a sample of the other classes', in standard units."""
    population = group.population
    wanted = min(_MOST_OTHERS, max(_FEWEST_OTHERS, _MOST_OTHERS * _ALL_BORROW // len(group.rows)))
    count = min(population.n_rows, wanted + len(group.rows))
    positions = _core.shuffled_cycles(group.key, population.n_rows, 0, count, 1)
    positions = np.sort(positions[group.are_others(positions)][:wanted])
    if len(positions) < 2:  # too few for a difference
        return rows
    pool = np.empty((len(rows) + len(positions), rows.shape[1]))
    pool[: len(rows)] = rows
    others = pool[len(rows) :]
    if isinstance(population, LocalPopulation) and 2 * len(positions) > population.n_rows:
        # The whole table is usually a view, so this saves copying most of it.
        space.standardise(population.table.rows().numbers, group.n_jobs, others, positions)
    else:
        space.standardise(population.rows(positions).numbers, group.n_jobs, others)
    return pool


def _neighbors(pool: Floats, n_seeds: int, k: int, n_jobs: int | None) -> tuple[Indices, Indices]:
    """For each seed, the places in the pool of its nearest in the class, and in other classes."""
    rows, others = pool[:n_seeds], pool[n_seeds:]
    count = min(len(others), max(8, int(_NEAREST_OTHERS * len(others))))
    fewest_columns = max(_FEWEST_RANKED_COLUMNS, _COLUMNS_PER_RANKED_ROW * n_seeds)
    if n_seeds <= _MOST_RANKED and pool.shape[1] >= fewest_columns:
        return _core.rank_rows(pool, n_seeds, k, count, n_jobs)
    own = nearest(rows, k, None, n_jobs)
    return own, nearest(others, count, rows, n_jobs) + n_seeds if count else own[:, :0]


def _root_ratio(above: float, below: float, most: float) -> float:
    return math.sqrt(above / below) if above < most**2 * below else most


def _balance_steps(
    rows: Floats, own: Indices, means: Floats, sparse: Mask, n_jobs: int | None
) -> Floats:
    """Return factors on steps up and down that keep sparse columns' means; apply them to `means`.

    Rows with many zeros are everyone's neighbours, so plain steps would thin such columns out.
    """
    factors = np.ones((2, len(sparse)))
    if sparse.any():
        rises = _core.list_means(rows, own, rows, n_jobs)
        falls = rises - means
        rises -= rows
        totals = np.array([rises.sum(axis=0), falls.sum(axis=0)]).clip(0)
        np.divide(totals[::-1], totals, out=factors, where=sparse & (totals > totals[::-1]))
        means += (factors[0] - 1) * rises - (factors[1] - 1) * falls
    return factors

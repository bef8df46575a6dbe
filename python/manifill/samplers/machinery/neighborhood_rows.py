"""The rows around each seed, for the local sampler. All are in standard units."""

import numpy as np

from manifill import _core
from manifill._types import Floats, Indices, Mask
from manifill.samplers.machinery.manifold import nearest
from manifill.samplers.machinery.population import Minority
from manifill.samplers.machinery.units import StandardUnits


def other_rows(minority: Minority, units: StandardUnits, count: int) -> Floats:
    """A random sample of the other classes, of up to `count` rows."""
    population = minority.population
    n_drawn = min(population.n_rows, count + len(minority))
    positions = _core.shuffled_cycles(minority.key, population.n_rows, 0, n_drawn, 1)
    positions = np.sort(positions[minority.are_others(positions)][:count])
    return units.standardise(population.rows(positions).numbers, minority.n_jobs)


def neighbor_lists(
    rows: Floats,
    k: int,
    queries: Floats | None,
    units: StandardUnits,
    metric: str | None,
    n_jobs: int | None,
) -> Indices:
    """As `nearest`. An angle is seen from the table's own origin, in its own units."""
    if metric != "cosine":
        return nearest(rows, k, queries, n_jobs)
    # A common factor changes no angle, and keeps the values within float32's range.
    size = max(units.scale.max(), abs(units.origin).max())
    origin, scale = units.origin / size, units.scale / size
    asked = None if queries is None else origin + scale * queries
    return nearest(origin + scale * rows, k, asked, n_jobs, metric)


def mean_squares(
    rows: Floats, means: Floats, others: Floats, lists: Indices, n_jobs: int | None
) -> tuple[float, float, float]:
    """Three squared distances, averaged over the seeds, each of which has a list of `others`.

    They are: from the seed to its row of `means`; from there to the mean of its list; and from the
    rows of that list to their mean.
    """
    middles = _core.list_means(others, lists, n_jobs)
    of_members = float(np.einsum("ij,ij->i", others, others)[lists].mean())
    within = max(0.0, of_members - _mean_square(middles))
    return _mean_square(rows - means), _mean_square(middles - means), within


def balance_steps(
    rows: Floats, own: Indices, means: Floats, sparse: Mask, n_jobs: int | None
) -> Floats:
    """Return factors on steps up and down that keep sparse columns' means; apply them to `means`.

    Rows with many zeros are everyone's neighbours, so plain steps would thin such columns out.
    """
    factors = np.ones((2, len(sparse)))
    if sparse.any():
        rises = _core.list_means(rows, own, n_jobs, rises_only=True)
        falls = rises - means
        rises -= rows
        totals = np.array([rises.sum(axis=0), falls.sum(axis=0)]).clip(0)
        np.divide(totals[::-1], totals, out=factors, where=sparse & (totals > totals[::-1]))
        means += (factors[0] - 1) * rises - (factors[1] - 1) * falls
    return factors


def _mean_square(rows: Floats) -> float:
    return float(np.einsum("ij,ij->", rows, rows)) / len(rows)

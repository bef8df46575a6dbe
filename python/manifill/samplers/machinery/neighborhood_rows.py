"""The rows around each seed, for the local sampler."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from manifill import _core
from manifill._arrays import even_sample, squared_norms
from manifill._types import Floats, Indices
from manifill.neighbors.index import Found, Index
from manifill.samplers.machinery.population import Minority
from manifill.samplers.machinery.power_transform import PowerTransform
from manifill.samplers.machinery.units import StandardUnits
from manifill.tables import Rows

_SAMPLED_ROWS = 512
_DENSE_ROWS, _DENSE_CELLS = 2048, 1 << 17  # a sample that shows how near the other classes come
_CURVE_COLUMNS, _CURVE_CORRELATION = 32, 0.8
_CURVE_CONTRAST = 0.8  # Columns that are all alike, in whatever order, are no curve.
_ZIGZAG = 0.55  # the share of columns at which a row turns; in pure noise it is 2/3
_OUTLYING = 2  # times the median residual's length: a longer one counts as that long


@dataclass
class Surroundings:
    """A class and a random sample of the other classes, in standard units with skew removed."""

    rows: Floats
    others: Floats
    sample: Rows  # the others, as the table has them
    units: StandardUnits
    points: Floats  # the rows, as the search sees them
    other_points: Floats
    metric: str
    n_jobs: int | None
    are_noisy_curves: bool = False

    @classmethod
    def of(
        cls,
        rows: Floats,
        units: StandardUnits,
        minority: Minority,
        metric: str | None,
        densely: bool,
    ) -> Self:
        count = max(_SAMPLED_ROWS, densely * min(_DENSE_ROWS, _DENSE_CELLS // rows.shape[1]))
        sample, metric = _other_rows(minority, count), metric or "euclidean"
        others = units.standardise(sample.numbers, minority.n_jobs)
        are_noisy_curves = _are_noisy_curves(others)
        if metric == "cosine":
            # An angle is seen from the table's origin, in its units. A common factor changes none,
            # and keeps the values within float32's range.
            weights = units.scale / max(units.scale.max(), abs(units.origin).max())
            seen = [part + units.origin / units.scale for part in (rows, others)]
        else:
            if transform := PowerTransform.of(others):
                rows, others = transform(rows), transform(others)
                units = replace(units, transform=transform)
            weights, seen = _relevance(rows, others), [rows, others]
        # Rounding to float32 hides the last bits, by which a column's units would decide ties.
        own, other = (
            np.multiply(part, weights, out=np.empty(part.shape, np.float32)) for part in seen
        )
        return cls(
            rows, others, sample, units, own, other, metric, minority.n_jobs, are_noisy_curves
        )

    def nearest_own(self, k: int) -> Found:
        index = Index(self.points, metric=self.metric, n_jobs=self.n_jobs)
        return index.query_own(min(k, len(index) - 1))

    def nearest_others(self, k: int) -> Found:
        index = Index(self.other_points, metric=self.metric, n_jobs=self.n_jobs)
        return index.query(self.points, min(k, len(index)))

    def neighbor_means(self, own: Indices) -> Floats:
        """Rows with many zeros are everyone's neighbours, so steps toward plain means would thin
        sparse columns out. There, the rises or the falls are shortened until the two balance.
        """
        means = _core.list_means(self.rows, own, self.n_jobs)
        if (sparse := self.units.mostly_at_bounds(self.rows)).any():
            rises = _core.list_means(self.rows, own, self.n_jobs, rises_only=True)
            falls = rises - means
            rises -= self.rows
            totals = np.array([rises.sum(axis=0), falls.sum(axis=0)]).clip(0)
            factors = np.ones_like(totals)
            np.divide(totals[::-1], totals, out=factors, where=sparse & (totals > totals[::-1]))
            means += (factors[0] - 1) * rises - (factors[1] - 1) * falls
        return means

    def mean_squares(self, means: Floats, lists: Indices) -> tuple[Floats, Floats, Floats]:
        """Three squared differences by column, averaged over the seeds. `lists` are of `others`.

        They are: from the seed to its row of `means`; from there to the mean of its list; and from
        the rows of that list to their mean.
        """
        middles = _core.list_means(self.others, lists, self.n_jobs)
        shares = np.bincount(lists.ravel(), minlength=len(self.others)) / lists.size
        within = np.einsum("i,ij,ij->j", shares, self.others, self.others) - _mean_square(middles)
        residuals = self.rows - means
        sizes = np.linalg.norm(residuals, axis=1, keepdims=True)
        if largest := _OUTLYING * np.median(sizes):
            residuals *= largest / np.maximum(sizes, largest)
        return _mean_square(residuals), _mean_square(middles - means), within.clip(0)


def _other_rows(minority: Minority, count: int) -> Rows:
    population = minority.population
    n_drawn = min(population.n_rows, count + len(minority))
    positions = _core.shuffled_cycles(minority.key, population.n_rows, 0, n_drawn, 1)
    positions = np.sort(positions[minority.are_others(positions)][:count])
    return population.rows(positions)


def _are_noisy_curves(rows: Floats) -> bool:
    """As counted spectra are: most columns nearly follow the one before, but in a zigzag."""
    if len(rows) < 2 or rows.shape[1] < _CURVE_COLUMNS:
        return False
    centred = rows - rows.mean(axis=0)
    centred /= np.sqrt(squared_norms(centred)) + 1e-30
    # Correlations with the next column, and with one half of the table away.
    near, far = (
        np.einsum("ij,ij->j", centred, np.roll(centred, by, 1)) for by in (1, rows.shape[1] // 2)
    )
    follows = (near > _CURVE_CORRELATION) & (1 - near < _CURVE_CONTRAST * (1 - far))
    rises = np.diff(centred) > 0
    return bool(follows.mean() > 0.5 and np.diff(rises).mean() > _ZIGZAG)


def _relevance(rows: Floats, others: Floats) -> Floats:
    """A column's weight in distances: (1 + t²) ** (1 / 4), where t is Student's between classes.

    Neighbours then agree in the columns that mark the class, and noise falls in the rest.
    """
    if not len(others):
        return np.ones(rows.shape[1])
    rows = even_sample(rows, _SAMPLED_ROWS)
    variance = (rows.var(axis=0) + others.var(axis=0)) / 2 + 1e-3  # a floor for constant columns
    squares = len(rows) * (rows.mean(axis=0) - others.mean(axis=0)) ** 2 / variance
    return np.asarray((1 + squares) ** 0.25)


def _mean_square(rows: Floats) -> Floats:
    return squared_norms(rows) / len(rows)

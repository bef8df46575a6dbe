"""A class's projection on its principal components, fitted to its rows at once or in blocks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from manifill import _core
from manifill._checks import check_memory
from manifill._stored import record
from manifill._types import Floats
from manifill.samplers.machinery.components import Scatter, has_few_rows
from manifill.samplers.machinery.manifold import NativeModel
from manifill.samplers.machinery.units import StandardUnits

_SQUARES_IN_EIGH = 4

# total(of, merge) calls `of` on the numbers of each block of a class, and merges the results.
Total: TypeAlias = Callable[[Callable[[Floats], Floats], Callable[..., Floats]], Floats]


@record("gaussians")
@dataclass
class Gaussians(NativeModel):
    """A new row is `centres[seed] + z @ factor`, where z is standard normal."""

    centres: Floats
    factor: Floats

    loop = _core.draw_gaussians


@dataclass
class Projection:
    """What PCA keeps of a class, besides the rows."""

    units: StandardUnits
    axes: Floats | None  # None for all of them
    n_components: int
    kept: float  # the factor on scores
    factor: Floats  # of the noise's covariance
    centres_mean: Floats | None = None  # over the whole class, if that is met in blocks

    def centres(self, rows: Floats) -> Floats:
        """They overwrite `rows`."""
        if self.axes is None:
            return np.asarray(np.multiply(rows, self.kept, out=rows))
        np.matmul(rows @ self.axes.T, self.kept * self.axes, out=rows)
        # Only dropping components takes a row out of bounds.
        return rows.clip(self.units.standard_low, self.units.standard_high, out=rows)

    def model(self, rows: Floats) -> Gaussians:
        centres, units = self.centres(rows), self.units
        if self.axes is not None:
            # Clipping moved each column's mean from 0. Shrinking toward a bound moves it back.
            mean = centres.mean(axis=0) if self.centres_mean is None else self.centres_mean
            bound = np.where(mean > 0, units.standard_low, units.standard_high)
            factor = 1 - np.divide(mean, mean - bound, out=np.zeros_like(mean), where=mean != bound)
            centres *= factor
            centres -= mean * factor
        return Gaussians(units, centres, self.factor)

    def model_of_block(self, numbers: Floats, n_jobs: int | None) -> Gaussians:
        """For some of the class's rows, in the table's units."""
        model = self.model(self.units.standardise(numbers, n_jobs))
        return replace(model, missing=np.isnan(numbers))


def fit_in_blocks(
    fit: Callable[[Scatter, StandardUnits], Projection],
    units: StandardUnits,
    n_rows: int,
    total: Total,
) -> Projection:
    width = len(units.scale)
    n_bytes = _SQUARES_IN_EIGH * 8 * width * min(width, n_rows)
    check_memory(n_bytes, f"PCASampler's covariance of {width:,} columns")
    if has_few_rows(n_rows, width):
        values = total(partial(units.standardise, n_jobs=1), _stack)
    else:
        values = total(partial(_scatter_matrix, units), _sum)
    projection = fit(Scatter(n_rows, values), units)
    return replace(projection, centres_mean=total(partial(_centres_sum, projection), _sum) / n_rows)


def _scatter_matrix(units: StandardUnits, numbers: Floats) -> Floats:
    rows = units.standardise(numbers, 1)
    return rows.T @ rows


def _centres_sum(projection: Projection, numbers: Floats) -> Floats:
    return np.asarray(projection.centres(projection.units.standardise(numbers, 1)).sum(axis=0))


def _sum(*terms: Floats) -> Floats:
    return np.asarray(sum(terms))


def _stack(*blocks: Floats) -> Floats:
    return np.vstack(blocks)

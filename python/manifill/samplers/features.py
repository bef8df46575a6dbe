"""Rows as points, for the samplers that fit another estimator to the whole table."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from manifill._checks import is_sparse
from manifill.samplers.population import Population
from manifill.tables import Statistics
from manifill.tables.distance import Metric

_FAR_OFFSET = 100  # in deviations
_ORDINARY_UNITS = 1e-12, 1e12


def feature_matrix(population: Population, standardize: bool, n_jobs: int | None) -> Any:
    rows = population.rows(np.arange(population.n_rows))
    metric = population.metric(standardize, None, rows, n_jobs)
    points = steadied(metric, population.statistics).embedded(rows)
    if is_sparse(points) and max(points.nnz, *points.shape) < 2**31:
        # scikit-learn takes only 32-bit indices
        indices, starts = points.indices.astype(np.int32), points.indptr.astype(np.int32)
        return csr_array((points.data, indices, starts), points.shape)
    return points


def steadied(metric: Metric, statistics: Statistics) -> Metric:
    """The same geometry, without any offset or scale that |x|² + |y|² - 2xy would not survive.

    Ordinary columns are left alone, so that the estimator speaks of the user's own values.
    """
    is_far = np.abs(statistics.mean) / _FAR_OFFSET > statistics.deviation
    unit = float(statistics.deviation.max(initial=0))
    if unit == 0 or _ORDINARY_UNITS[0] < unit < _ORDINARY_UNITS[1]:
        unit = 1.0
    if metric.standard is not None or (unit == 1 and not is_far.any()):
        return metric
    origin, units = np.where(is_far, statistics.mean, 0), np.full(len(is_far), unit)
    standard = replace(statistics, mean=origin, deviation=units)
    return replace(metric, standard=standard, mismatch=metric.mismatch / unit)

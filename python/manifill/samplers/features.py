"""A table as one finite matrix, for the samplers that fit another estimator to it."""

from typing import Any

import numpy as np

from manifill.samplers.population import Population


def feature_matrix(population: Population, standardize: bool, n_jobs: int | None) -> Any:
    """All rows, placed so that Euclidean distance is the samplers' own."""
    rows = population.rows(np.arange(population.n_rows))
    return population.metric(standardize, None, rows, n_jobs).scaled(rows.numbers)

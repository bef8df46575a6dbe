"""Probabilities as LIBSVM defines them.

Each pair of classes gets a sigmoid of its decision values, fitted on held-out rows (Platt, 1999).
The pairs' odds are then coupled by the second method of Wu, Lin and Weng (2004): with r[i, j] the
chance of i against j, p minimises the sum of (r[j, i] p[i] - r[i, j] p[j])², and sums to 1.
"""

from itertools import combinations

import numpy as np
from scipy.special import expit

from manifill._estimators import by_class
from manifill._types import Floats, Indices
from manifill.decisions.calibration import Calibration

_LEAST_CHANCE = 1e-7  # which keeps the coupling's equations solvable


def fit_sigmoids(decisions: Floats, codes: Indices, weights: Floats, n_classes: int) -> Floats:
    """Return A and B by pair, for a chance of 1 / (1 + exp(A decision + B)) of its first class."""
    sigmoids = np.zeros((2, len(decisions)))
    for pair, (first, second) in enumerate(combinations(range(n_classes), 2)):
        rows = np.flatnonzero((codes == first) | (codes == second))
        if len(rows):
            scores = by_class(-decisions[pair, rows])
            is_second = (codes[rows] == second).astype(np.int64)
            fit = Calibration.fit(scores, is_second, weights[rows], are_margins=True)
            sigmoids[:, pair] = -fit.slope, fit.offsets[1] - fit.offsets[0]
    return sigmoids


def couple(decisions: Floats, slopes: Floats, intercepts: Floats, n_classes: int) -> Floats:
    """Return a row of probabilities for each column of `decisions`."""
    chances = expit(-(decisions.T * slopes + intercepts)).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    if n_classes == 2:
        return np.column_stack([chances, 1 - chances])
    first, second = np.triu_indices(n_classes, 1)
    against = np.zeros((len(chances), n_classes, n_classes))
    against[:, first, second], against[:, second, first] = chances, 1 - chances
    # The last row and column hold the constraint and its multiplier.
    system = np.ones((len(chances), n_classes + 1, n_classes + 1))
    system[:, :-1, :-1], system[:, -1, -1] = -against * against.transpose(0, 2, 1), 0
    system[:, range(n_classes), range(n_classes)] = np.square(against).sum(axis=1)
    return np.linalg.solve(system, np.eye(n_classes + 1)[-1])[:, :-1].clip(np.finfo(float).tiny)

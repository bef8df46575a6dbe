"""Seed weights for samplers that share new rows among parts of a class."""

import numpy as np

from manifill import _core
from manifill._types import Floats, Indices
from manifill.samplers.machinery.fit import apportion
from manifill.samplers.machinery.population import Minority


def share_among(parts: list[Indices], weights: Floats, minority: Minority) -> Floats:
    """Give each part of the class's rows its share of the new rows, evenly spread within it.

    Rounding row by row would not do: when new rows are few, the part whose rows have the largest
    remainders would take them all.
    """
    quotas = np.zeros(len(minority))
    totals = apportion(weights, minority.n_new or len(quotas), minority.key)
    for number, (part, total) in enumerate(zip(parts, totals, strict=True)):
        quotas[part] = apportion(np.ones(len(part)), total, _core.derive(minority.key, number))
    return quotas

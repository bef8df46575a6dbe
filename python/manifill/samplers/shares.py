"""Seed weights for samplers that share new rows among parts of a class."""

import numpy as np

from manifill import _core
from manifill._types import Floats, Indices
from manifill.samplers.population import Group
from manifill.samplers.stream import allocate


def share_among(parts: list[Indices], weights: Floats, group: Group) -> Floats:
    """Give each part of the class's rows its share of the new rows, evenly spread within it.

    Rounding row by row would not do: when new rows are few, the part whose rows have the largest
    remainders would take them all.
    """
    quotas = np.zeros(len(group.rows))
    totals = allocate(weights, group.n_new or len(quotas), group.key)
    for number, (part, total) in enumerate(zip(parts, totals, strict=True)):
        quotas[part] = allocate(np.ones(len(part)), total, _core.derive(group.key, number))
    return quotas

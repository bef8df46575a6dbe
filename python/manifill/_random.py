"""Turns a random_state into the key of a counter-based stream."""

import numpy as np

from manifill import _core
from manifill._checks import check_integer
from manifill._types import Seed

_KEY_LIMIT = 2**63


def resolve_key(random_state: Seed) -> int:
    """As in scikit-learn, None draws from NumPy's global state, and a generator is advanced."""
    if random_state is None:
        return int(np.random.randint(_KEY_LIMIT, dtype=np.int64))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_KEY_LIMIT, dtype=np.int64))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_KEY_LIMIT))
    return _core.derive(0, check_integer(random_state, "random_state", 0) % _KEY_LIMIT)

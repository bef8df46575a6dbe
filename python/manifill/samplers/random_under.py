"""Random under-sampling."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from manifill import _core
from manifill._checks import check_flag, resolve_key
from manifill._types import Indices, Seed
from manifill.samplers.machinery.base import Sampler, parameters
from manifill.samplers.machinery.plan import Plan, rows_to_keep
from manifill.samplers.machinery.population import Population
from manifill.samplers.machinery.removal import warn_of_lost_classes
from manifill.tables import Roles


@parameters
class RandomUnderSampler(Sampler):
    """Keep random rows of the larger classes, bit for bit, whatever they hold.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        "auto" (the same as "not minority"), "majority", "not majority" or "all" cuts those classes
        to the size of the smallest. A float is the smallest's size over that of each other class.
        A dict, or a function of y that returns one, gives the rows that each class keeps.
    replacement : bool, default=False
        Whether a row may be drawn more than once.
    random_state, n_jobs
        As for `SMOTE`.
    one_hot_groups
        Has no effect, as whole rows are kept.

    Attributes
    ----------
    sample_indices_ : ndarray
        The rows kept, ascending.
    sampling_strategy_ : dict
        The number of rows that each class covered is to keep.

    Examples
    --------
    >>> from manifill import RandomUnderSampler
    >>> RandomUnderSampler().fit_resample([[1], [1], [1], [4]], ["a", "a", "a", "b"])
    ([[1], [4]], ['a', 'b'])
    """

    random_state: Seed = None
    replacement: bool = False

    _sampling_type: ClassVar[str] = "under-sampling"

    def _check_parameters(self) -> None:
        check_flag(self.replacement, "replacement")

    def _roles(self) -> Roles:
        return Roles(whole_rows=True)

    def _plan(self, population: Population) -> Plan:
        labels = population.labels
        sizes = rows_to_keep(self.sampling_strategy, labels)
        warn_of_lost_classes(self, labels, [number for number in sizes if not sizes[number]])
        key = resolve_key(self.random_state)
        ranks = random_ranks(labels.counts, sizes, self.replacement, key)
        return Plan.keeping(population.select(ranks), sizes, labels)


def random_ranks(
    counts: Sequence[int], sizes: dict[int, int], replacement: bool, key: int
) -> dict[int, Indices]:
    """For each class in `sizes`, which of its rows stay, counted within the class."""
    ranks = {}
    for number, size in sizes.items():
        own, count = _core.derive(key, number), counts[number]
        if replacement:
            ranks[number] = (_core.uniforms(own, 0, size, 1, 1)[:, 0] * count).astype(np.int64)
        else:
            ranks[number] = _core.shuffled_cycles(own, count, 0, size, 1)
    return ranks

"""From a surveyed table to its partitions of new rows."""

from typing import Any

from dask.utils import format_bytes

from manifill._progress import progress
from manifill.dask.drawing import Stretch
from manifill.dask.large import large_stretches
from manifill.dask.population import PartitionedPopulation, Selection
from manifill.dask.tasks import shared
from manifill.samplers.auto import AutoSampler, choose_for_large_class
from manifill.samplers.machinery.base import Sampler, check_parameters, fit_population
from manifill.tables.columns import cut

_SMALLEST_PARTITION = 1 << 20  # bytes
_MOST_PARTITIONS = 10**6


def check_sampler(sampler: Any) -> Sampler:
    name = type(sampler).__name__
    if not isinstance(sampler, Sampler):
        raise TypeError(f"sampler must be one of manifill's samplers, not {sampler!r}.")
    check_parameters(sampler)
    if sampler._needs_whole_table:
        raise ValueError(
            f"{name} needs the whole table in one process's memory, so it cannot run on "
            "partitions. SMOTE, ADASYN, BorderlineSMOTE, the random samplers and the manifold "
            "samplers can, and so can AutoSampler under its default rule."
        )
    return sampler


@progress("Fitting")
def fit(
    sampler: Sampler, population: PartitionedPopulation
) -> tuple[list[Selection] | None, list[Stretch]]:
    """Fit the sampler. Return what each partition keeps (None for all), and those of new rows."""
    plan, fitted = fit_population(sampler, population)
    # New partitions are like the input's, unless those are tiny or huge.
    usual = max(_SMALLEST_PARTITION, *population.sizes)
    size = max(1, int(min(usual, population.budget.block) / population.stored_row_bytes))
    if plan.n_new > size * _MOST_PARTITIONS:
        n_bytes = int(plan.n_new * population.stored_row_bytes)
        raise ValueError(
            f"sampling_strategy asks for {plan.n_new:,} new rows, which would take "
            f"{format_bytes(n_bytes)} in over a million partitions."
        )
    stretches = []
    for number in plan.growing:
        if number in fitted.streams:
            kit = shared(population.kit(number, fitted.streams[number]))
            stretches += [Stretch(kit, rows) for rows in cut(plan.added[number], size)]
        else:
            method: Any = sampler
            if isinstance(sampler, AutoSampler):
                method = choose_for_large_class(sampler, population, fitted)
            stretches += large_stretches(method, population, number, plan.added[number], fitted)
    selections = fitted.attributes.pop("sample_indices_", None)
    fitted.without_rows().assign_to(sampler)
    return selections, stretches

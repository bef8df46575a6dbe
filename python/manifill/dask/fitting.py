"""From a surveyed table to its partitions of new rows."""

import math
from typing import Any

from dask.utils import format_bytes

from manifill import _core
from manifill._checks import check_jobs
from manifill._random import resolve_key
from manifill.dask.drawing import Stretch
from manifill.dask.large import LargeClass, fitter_of
from manifill.dask.memory import Budget
from manifill.dask.parts import cut
from manifill.dask.population import PartitionedPopulation, WholePopulation
from manifill.dask.tasks import shared
from manifill.samplers.base import Sampler
from manifill.samplers.oversampler import OverSampler

_BYTES_PER_NUMBER, _BYTES_OF_LISTS = 8, 64  # what a model adds to a row
_SMALLEST_PARTITION = 1 << 20  # bytes
_MOST_PARTITIONS = 10**6


def check_sampler(sampler: Any) -> OverSampler:
    name = type(sampler).__name__
    if not isinstance(sampler, Sampler):
        raise TypeError(f"sampler must be one of manifill's samplers, not {sampler!r}.")
    sampler._check_parameters()
    check_jobs(sampler.n_jobs)
    if sampler._needs_whole_table or not isinstance(sampler, OverSampler):
        raise ValueError(
            f"{name} needs the whole table in one process's memory, so it cannot run on "
            "partitions. SMOTE, ADASYN, BorderlineSMOTE and the manifold samplers can, and so can "
            "AutoSampler under its default rule."
        )
    return sampler


def fit(
    sampler: OverSampler, population: PartitionedPopulation | WholePopulation, budget: Budget
) -> list[Stretch]:
    labels = population.labels
    sampler._accept(population.example, labels)
    if hasattr(sampler, "_streams"):
        del sampler._streams  # or `sample` would go on with an earlier fit
    plan = {number: n_new for number, n_new in sampler._plan(labels).items() if n_new}
    if not plan:
        return []
    stored = sum(population.sizes) / population.n_rows
    numbers = 0 if population.columns.sparse else len(population.columns.numeric)
    row_bytes = stored + _BYTES_PER_NUMBER * numbers + _BYTES_OF_LISTS
    # New partitions are like the input's, unless those are tiny or huge.
    usual = max(_SMALLEST_PARTITION, *population.sizes)
    size = max(1, int(min(usual, budget.block) / stored))
    if sum(plan.values()) > size * _MOST_PARTITIONS:
        raise ValueError(
            f"sampling_strategy asks for {sum(plan.values()):,} new rows, which would take "
            f"{format_bytes(int(sum(plan.values()) * stored))} in over a million partitions."
        )

    key = resolve_key(sampler.random_state)
    sampler._prepare(population, labels, key)
    room = math.inf if isinstance(population, WholePopulation) else budget.held / row_bytes
    held = _smallest({number: labels.counts[number] for number in plan}, room)
    chosen: Any = getattr(sampler, "_chosen", sampler)
    fit_large = fitter_of(chosen)
    if fit_large is None and len(held) < len(plan):
        number = min(plan.keys() - held)
        raise ValueError(
            f"{type(chosen).__name__} needs all of class {labels.classes[number]!r} on one worker, "
            f"but its {labels.counts[number]:,} rows are too many for a memory limit of "
            f"{format_bytes(budget.limit)}. Use SMOTE, or PCASampler with a number for "
            "n_components, or raise the limit."
        )
    if held and isinstance(population, PartitionedPopulation):
        population.hold(held)

    stretches = []
    are_few = sum(plan.values()) * stored <= min(_SMALLEST_PARTITION, budget.whole)
    for number, n_new in plan.items():
        label = labels.classes[number]
        if number in held:
            stream, _ = sampler._fit_stream(
                population, label, number, n_new, key, population.n_jobs
            )
            kit = population.kit(number, stream)
            kit = kit if are_few else shared(kit)
            stretches += [Stretch(kit, rows) for rows in cut(n_new, size)]
        else:
            assert fit_large is not None
            assert isinstance(population, PartitionedPopulation)
            block_rows = max(1, int(budget.block / row_bytes))
            large = LargeClass(population, label, block_rows, budget.weight)
            stretches += large.stretches(fit_large(large), n_new, _core.derive(key, number))
    return stretches


def _smallest(sizes: dict[int, int], room: float) -> list[int]:
    """The smallest classes, as many as have room together. One of a single row always has."""
    held = []
    for number in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[number]
        if room >= 0 or sizes[number] == 1:
            held.append(number)
    return held

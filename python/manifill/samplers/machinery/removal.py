"""The two kinds of sampler that remove rows: down to a given size, or as many as a rule finds."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from manifill._progress import progress
from manifill._types import Indices, Mask
from manifill._warnings import ClassWarning, warn
from manifill.samplers.machinery.base import Sampler, Searching, parameters
from manifill.samplers.machinery.plan import Plan, classes_to_clean, rows_to_keep
from manifill.samplers.machinery.population import LocalPopulation, Population
from manifill.tables import Labels

Report = dict[str, Any]  # further fitted attributes


@parameters
class UnderSampler(Sampler):
    """A subclass chooses so many rows of each class."""

    _sampling_type: ClassVar[str] = "under-sampling"
    _needs_whole_table: ClassVar[bool] = True

    @abstractmethod
    def _chosen(
        self, population: LocalPopulation, sizes: dict[int, int], report: Report
    ) -> dict[int, Indices]:
        """The positions of the rows that stay, for each class number in `sizes`."""

    @progress("Choosing rows")
    def _plan(self, population: Population) -> Plan:
        assert isinstance(population, LocalPopulation)
        labels, report = population.labels, Report()
        sizes = rows_to_keep(self.sampling_strategy, labels)
        chosen = self._chosen(population, {at: size for at, size in sizes.items() if size}, report)
        whole = [labels.members(at) for at in range(len(labels.classes)) if at not in sizes]
        kept = np.sort(np.concatenate([np.empty(0, np.int64), *whole, *chosen.values()]))
        warn_of_lost_classes(self, labels, [at for at in sizes if not sizes[at]])
        plan = Plan.keeping(kept, sizes, labels)
        plan.attributes |= report
        return plan


@parameters
class Cleaner(Searching, Sampler):
    """A subclass says which rows are out of place."""

    _sampling_type: ClassVar[str] = "clean-sampling"
    _needs_whole_table: ClassVar[bool] = True

    @abstractmethod
    def _removed(self, population: LocalPopulation, classes: list[int], report: Report) -> Mask:
        """Whether each row goes. `classes` are the numbers of those that the strategy covers."""

    @progress("Cleaning")
    def _plan(self, population: Population) -> Plan:
        assert isinstance(population, LocalPopulation)
        labels, report = population.labels, Report()
        classes = classes_to_clean(self.sampling_strategy, labels)
        is_removed = self._removed(population, classes, report)
        losses = np.bincount(labels.codes[is_removed], minlength=len(labels.classes)).tolist()
        removed = {at: lost for at, lost in enumerate(losses) if lost or at in classes}
        warn_of_lost_classes(
            self, labels, [at for at in removed if losses[at] == labels.counts[at]]
        )
        plan = Plan.keeping(np.flatnonzero(~is_removed), removed, labels)
        plan.attributes |= report
        return plan


def warn_of_lost_classes(sampler: Sampler, labels: Labels, numbers: list[int]) -> None:
    for number in numbers:
        label, name = labels.classes[number], type(sampler).__name__
        warn(f"Class {label!r} lost all its rows to {name}.", ClassWarning)


def smallest_class(labels: Labels) -> int:
    return int(np.argmin(labels.counts))


def commonest(classes: Indices) -> Indices:
    """Of each row of a matrix; the lowest of those that tie."""
    winners = classes[:, 0].copy()
    split = np.flatnonzero((classes != winners[:, None]).any(axis=1))
    ordered = np.sort(classes[split], axis=1)
    counts = sum(ordered == column[:, None] for column in ordered.T)
    winners[split] = ordered[np.arange(len(split)), np.argmax(counts, axis=1)]
    return winners

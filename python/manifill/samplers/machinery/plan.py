"""Turns a sampling_strategy into a plan: the rows to keep, and how many each class gains."""

import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

from manifill._checks import check_choice, check_number
from manifill._types import Indices
from manifill.tables import Labels

_NAMES = ("auto", "minority", "not minority", "not majority", "all")


@dataclass
class Plan:
    added: dict[int, int]  # new rows by class number, for each class that the strategy covers
    kept: Indices | None  # the input rows that stay, in the output's order; None for all
    attributes: dict[str, Any]  # the fitted ones that are known already

    @classmethod
    def adding(cls, added: dict[int, int], labels: Labels) -> Self:
        by_label = {labels.classes[number]: n_new for number, n_new in added.items()}
        return cls(added, None, {"sampling_strategy_": by_label})

    @classmethod
    def keeping(cls, kept: Indices, strategy: dict[int, int], labels: Labels) -> Self:
        """`strategy` is what `sampling_strategy_` reports, by class number."""
        by_label = {labels.classes[number]: count for number, count in strategy.items()}
        return cls({}, kept, {"sampling_strategy_": by_label, "sample_indices_": kept})

    @property
    def n_new(self) -> int:
        return sum(self.added.values())

    @property
    def growing(self) -> list[int]:
        return [number for number, n_new in self.added.items() if n_new]


def rows_to_add(strategy: Any, labels: Labels) -> dict[int, int]:
    """The number of new rows, by class number, for each class that the strategy covers."""
    counts, largest = labels.counts, max(labels.counts)
    if isinstance(strategy, str):
        if labels.multilabel and strategy == "auto":
            return _double_rare_labels(counts)
        check_choice(strategy, "sampling_strategy", _NAMES)
        chosen = _named_classes("not majority" if strategy == "auto" else strategy, counts)
        return {number: largest - counts[number] for number in chosen}
    if isinstance(strategy, Real):
        share = check_number(strategy, "sampling_strategy", 0, 1, above_low=True)
        return {
            number: max(0, int(largest * share - counts[number]))
            for number in _named_classes("not majority", counts)
        }
    targets = _targets(strategy, labels)
    for number, target in targets.items():
        if target < counts[number]:
            raise _out_of_reach(target, number, labels, "oversampling cannot remove rows")
    return {number: target - counts[number] for number, target in targets.items()}


def rows_to_keep(strategy: Any, labels: Labels) -> dict[int, int]:
    """The number of rows that stay, by class number, for each class that the strategy covers."""
    counts, smallest = labels.counts, min(labels.counts)
    if isinstance(strategy, str):
        return dict.fromkeys(classes_to_clean(strategy, labels), smallest)
    if isinstance(strategy, Real):
        share = check_number(strategy, "sampling_strategy", 0, 1, above_low=True)
        chosen = _named_classes("not minority", counts)
        return {number: int(min(counts[number], smallest / share)) for number in chosen}
    targets = _targets(strategy, labels)
    for number, target in targets.items():
        if target > counts[number]:
            raise _out_of_reach(target, number, labels, "under-sampling cannot add rows")
    return targets


def classes_to_clean(strategy: Any, labels: Labels) -> list[int]:
    """The numbers of the classes from which rows may be removed."""
    if isinstance(strategy, str):
        check_choice(strategy, "sampling_strategy", ("auto", "majority", *_NAMES[2:]))
        return _named_classes("not minority" if strategy == "auto" else strategy, labels.counts)
    if not isinstance(strategy, list | tuple):
        raise ValueError(
            f"sampling_strategy must be a name or a list of classes to clean, not {strategy!r}."
        )
    return sorted(set(_class_numbers(strategy, labels)))


def _named_classes(name: str, counts: list[int]) -> list[int]:
    present = [number for number, count in enumerate(counts) if count]
    if name == "all":
        return present
    extreme = (min if name.endswith("minority") else max)(present, key=counts.__getitem__)
    return [number for number in present if (number == extreme) != name.startswith("not")]


def _double_rare_labels(counts: list[int]) -> dict[int, int]:
    """A label is rare if its imbalance ratio is above the mean ratio (Charte et al., 2015)."""
    ratios = {number: max(counts) / count for number, count in enumerate(counts) if count}
    mean = sum(ratios.values()) / len(ratios)
    return {number: counts[number] for number, ratio in ratios.items() if ratio > mean}


def _class_numbers(wanted: Iterable[Any], labels: Labels) -> list[int]:
    number_of = {label: at for at, label in enumerate(labels.classes) if labels.counts[at]}
    for label in wanted:
        if label not in number_of:
            raise ValueError(
                f"sampling_strategy names class {label!r}, which y does not have. Its classes are "
                f"{reprlib.repr(list(number_of))}; a y of several columns has their numbers."
            )
    return [number_of[label] for label in wanted]


def _targets(strategy: Any, labels: Labels) -> dict[int, int]:
    """Read a dict of rows by class, or a function of y that returns one."""
    targets = strategy(labels.data) if callable(strategy) else strategy
    if not isinstance(targets, Mapping):
        raise ValueError(
            "sampling_strategy must be a name, a ratio, a dict of rows by class, or a function "
            f"of y that returns such a dict; not {targets!r}."
        )
    for label, target in targets.items():
        if not (isinstance(target, Real) and target % 1 == 0 and not target < 0):
            raise ValueError(
                f"sampling_strategy asks for {target!r} rows of class {label!r}; "
                "that must be a whole number, 0 or more."
            )
    numbers = _class_numbers(targets, labels)
    return dict(sorted(zip(numbers, map(int, targets.values()), strict=True)))


def _out_of_reach(target: int, number: int, labels: Labels, cause: str) -> ValueError:
    return ValueError(
        f"sampling_strategy asks for {target} rows of class {labels.classes[number]!r}, which has "
        f"{labels.counts[number]}; {cause}."
    )

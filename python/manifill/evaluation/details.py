"""What a comparison keeps beside its scores."""

from dataclasses import dataclass, field
from typing import Any

from manifill._stored import record
from manifill._types import Floats


@record("comparison details")
@dataclass
class Details:
    classifier: str = "the classifier"
    limit: str | None = None  # what a threshold must keep to, if the metric is read at a limit
    may_leak: bool = False
    removers: list[str] = field(default_factory=list)  # samplers that left fewer rows
    class_sizes: list[tuple[Any, int]] = field(default_factory=list)  # of the judged classes
    rarest: tuple[Any, float] | None = None  # its label, and its share of the test rows
    # These two are by method, and are means over the folds.
    by_class: dict[str, Floats] = field(default_factory=dict)
    curves: dict[str, Floats] = field(default_factory=dict)

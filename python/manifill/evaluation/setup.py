"""What all folds of a comparison share."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from manifill.decisions.rules import Rule


@dataclass
class Setup:
    classes: NDArray[Any]
    rarest: int
    estimator: Any  # a classifier, or the kernel of our SVM
    samplers: dict[str, Any]
    rule: Rule
    encoding: dict[str, Any] | None  # the options of Features, or None to leave rows as they are
    n_draws: int  # of the bootstrap of each fold's test rows

"""What is measured of one method on one fold's test rows."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from manifill._types import Floats, Indices
from manifill.decisions.folds import bootstrap
from manifill.decisions.metrics import METRICS, measure
from manifill.decisions.rules import Metric, Rule
from manifill.decisions.thresholds import Curves, Scored

CLASS_METRICS = ("roc_auc", "average_precision", "f1", "recall")
_CLASS_PLACES = [METRICS.index(name) for name in CLASS_METRICS]
RECALLS = np.arange(1, 101) / 100  # at which a curve has its precisions


@dataclass
class Outcome:
    values: list[float]  # METRICS, and then the rule's own value unless it is one of them
    by_class: Floats  # CLASS_METRICS, for each class that is judged
    curve: Floats | None = None
    draws: Floats | None = None  # `values`, for each draw of the bootstrap
    removes_rows: bool = False

    @classmethod
    def of(cls, scored: Scored, predicted: Indices, rule: Rule) -> "Outcome":
        values, n_classes = _values(scored, predicted, rule), len(scored.classes)
        by_class = [values]
        if n_classes > 2:
            by_class = [_against_rest(scored, predicted, number) for number in range(n_classes)]
        return cls(values, np.array([[each[at] for at in _CLASS_PLACES] for each in by_class]))


def precisions(scored: Scored) -> Floats:
    """The rarest class's precision where it first reaches each of RECALLS."""
    curves = Curves.of(scored)
    return np.asarray(curves.precision[curves.recall.searchsorted(RECALLS - 1e-9)])


def bootstrapped(
    scored: Scored, predicted: Indices, rule: Rule, groups: Indices | None, seed: int, n_draws: int
) -> Floats | None:
    """One seed gives every method the same draws, so that their differences are paired."""
    draws = bootstrap(scored.weights, groups, np.random.default_rng(seed), n_draws)
    with suppress(TypeError):  # from a scorer that takes no sample_weight
        return np.array([_values(replace(scored, weights=draw), predicted, rule) for draw in draws])
    return None


def _values(scored: Scored, predicted: Indices, rule: Rule) -> list[float]:
    values = measure(scored.codes, scored.scores, predicted, scored.weights, scored.rarest)
    if not isinstance(rule, Metric):
        values.append(rule.value(scored, predicted))
        if not np.isfinite(values[-1]):
            raise ValueError(f"The metric gave {values[-1]}.")
    return values


def _against_rest(scored: Scored, predicted: Indices, number: int) -> list[float]:
    actual, given = ((codes == number).astype(np.int64) for codes in (scored.codes, predicted))
    return measure(actual, scored.scores[:, [number, number]], given, scored.weights, 1)

"""What the held-out rows decide, and the record of them that the summary and the plots read.

Rows that chose a blend and a threshold would flatter them. So for the record the held-out rows are
split again, and each part is judged by a blend and a threshold that the other parts chose.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from manifill._stored import record
from manifill._types import Floats, Indices
from manifill._warnings import ClassWarning, warn
from manifill.auto.problem import Problem
from manifill.decisions.calibration import Blend, as_attribute, decided
from manifill.decisions.folds import borrowing, own_splits, thinned
from manifill.decisions.metrics import METRICS, measure
from manifill.decisions.rules import Limit, Rule
from manifill.decisions.thresholds import Scored

_PARTS = 5
_RECORDED_ROWS = 20_000  # shared among the classes, and within each among alerts and others


@record("auto held out")
@dataclass
class HeldOut:
    """It has no row's values. Of many rows it keeps a weighted sample."""

    classes: NDArray[Any]
    rarest: int
    counts: Indices  # of the table's rows, by class
    description: str  # of the folds
    aim: str  # of the thresholds
    thresholds: Floats  # by class; they sum to 1
    notes: list[str]
    member_shares: Floats  # of the blend
    member_precisions: Floats  # average precision
    probabilities: Floats
    codes: Indices
    predicted: Indices
    weights: Floats
    units: Indices  # rows or groups, which an interval treats as independent

    @property
    def scored(self) -> Scored:
        scores = self.probabilities
        return Scored(scores, self.codes, self.weights, self.classes, self.rarest, scores)

    @classmethod
    def settle(
        cls, problem: Problem, margins: Floats, rule: Rule, rng: np.random.Generator
    ) -> tuple[Blend, Floats, "HeldOut"]:
        """The blend and the thresholds for new rows, and the record."""
        held, weights, rarest = problem.held, problem.held_weights, problem.rarest
        codes, units = problem.codes[held], held if problem.groups is None else problem.groups[held]
        blend, thresholds, scored = _choose(problem, margins, np.arange(len(held)), rule)
        notes = _cautions(problem, scored, rule)
        probabilities, predicted = np.empty(margins.shape[1:]), np.empty_like(codes)
        shared = units if len(np.unique(units)) < len(units) else None
        for choosing, judged in borrowing(own_splits(_PARTS, codes, shared, rng), codes):
            own_blend, own_thresholds, _ = _choose(problem, margins, choosing, rule)
            probabilities[judged] = np.exp(own_blend.log_probabilities(margins[:, judged]))
            predicted[judged] = decided(probabilities[judged], as_attribute(own_thresholds))
        outcomes = 2 * codes + (predicted == rarest)
        kept, stands_for = thinned(outcomes, _RECORDED_ROWS // (2 * len(problem.classes)), rng)
        centred = margins - margins.mean(axis=2, keepdims=True)
        shares = blend.slopes * centred.var(axis=1).mean(axis=1) ** 0.5
        figures = [measure(codes, own, predicted, weights, rarest) for own in centred]
        held_out = cls(
            problem.classes,
            rarest,
            np.bincount(problem.codes[problem.rows]),
            problem.description,
            rule.aim,
            thresholds,
            notes,
            shares / (shares.sum() or 1),
            np.array(figures)[:, METRICS.index("average_precision")],
            probabilities[kept],
            codes[kept],
            predicted[kept],
            weights[kept] * stands_for,
            np.unique(units[kept], return_inverse=True)[1],
        )
        return blend, thresholds, held_out


def _choose(
    problem: Problem, margins: Floats, places: Indices, rule: Rule
) -> tuple[Blend, Floats, Scored]:
    rows, weights, margins = problem.held[places], problem.held_weights[places], margins[:, places]
    codes = problem.codes[rows]
    blend = Blend.fit(margins, codes, weights)
    logs = blend.log_probabilities(margins)
    # The search starts where each class's threshold is its share, as suits balanced accuracy.
    start = np.log(np.bincount(codes, weights))
    scored = Scored(logs - start, codes, weights, problem.classes, problem.rarest, np.exp(logs))
    scored = replace(scored, X=problem.rows_for(rule, rows), are_calibrated=True)
    return blend, softmax(start - rule.offsets(scored)), scored


def _cautions(problem: Problem, scored: Scored, rule: Rule) -> list[str]:
    if not isinstance(rule, Limit) or rule.is_within_reach(scored):
        return []
    instead = "gives no alerts" if rule.kind == "alerts" else "is the most precise one"
    note = (
        f"No threshold finds rows of class {problem.classes.tolist()[problem.rarest]!r} with "
        f"{rule.aim}. The one chosen {instead} on the held-out rows."
    )
    warn(note, ClassWarning)
    return [note]

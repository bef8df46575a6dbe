"""Scores every method on one fold. A fold holds all that it needs, so it can run anywhere."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill.evaluation.data import Part
from manifill.evaluation.inputs import Inputs
from manifill.evaluation.learners import Learner, Prediction, make_learner
from manifill.evaluation.methods import NOTHING, THRESHOLD, WEIGHTS
from manifill.evaluation.metrics import measure
from manifill.evaluation.splits import stratified, units_by_class
from manifill.evaluation.threshold import best_offsets

# A class of few rows cannot spare a third of them: its held-out scores would be too low.
_INNER_FOLDS, _INNER_FOLDS_FOR_FEW, _FEW = 3, 5, 30

Predictor = Callable[[], Prediction]
Outcomes = dict[str, list[float] | str]  # each method's metrics, or why it has none


class NotPossible(Exception):
    """A control does not apply to this classifier or these rows."""


@dataclass
class Setup:
    """What all folds share."""

    classes: NDArray[Any]
    rarest: int
    estimator: Any  # a classifier, or the kernel of our SVM
    samplers: dict[str, Any]
    metric: str
    preprocess: bool


@dataclass
class Fold:
    setup: Setup
    train: Part
    test: Part
    seed: int

    def __call__(self) -> Outcomes:
        return merged(step() for step in self.steps())

    def steps(self) -> list[Callable[[], Outcomes]]:
        """The controls, and then each sampler. Threads may run these side by side."""
        learner = cache(lambda: make_learner(self.setup.estimator, self.inputs()))
        samplers = [partial(self._sampler, learner, name) for name in self.setup.samplers]
        return [partial(self._controls, learner), *samplers]

    def inputs(self) -> Inputs:
        setup, train = self.setup, self.train
        return Inputs(train.table, train.codes, self.test.table, setup.classes, setup.preprocess)

    def _controls(self, get_learner: Callable[[], Learner]) -> Outcomes:
        learner = get_learner()
        weighted = cache(partial(learner.from_real, weighted=True))
        predictors: dict[str, Predictor] = {
            NOTHING: partial(learner.from_real, weighted=False),
            WEIGHTS: weighted if learner.can_be_weighted else _refuse_weights,
            THRESHOLD: partial(self._with_threshold, learner, weighted),
        }
        return {name: self._attempt(predictor) for name, predictor in predictors.items()}

    def _sampler(self, get_learner: Callable[[], Learner], name: str) -> Outcomes:
        return {name: self._attempt(partial(self._with_sampler, get_learner(), name))}

    def _attempt(self, predictor: Predictor) -> list[float] | str:
        try:
            scores, predicted = predictor()
            return measure(self.test.codes, scores, predicted, self.test.weights, self.setup.rarest)
        except NotPossible as reason:
            return f"not possible: {reason}"
        except Exception as error:  # Any sampler or classifier may fail, and the rest go on.
            return f"{type(error).__name__}: {error}"

    def _with_sampler(self, learner: Learner, name: str) -> Prediction:
        return learner.from_resampled(*learner.inputs.resampled(self.setup.samplers[name]))

    def _with_threshold(self, learner: Learner, weighted: Predictor) -> Prediction:
        train = self.train
        fewest = int(units_by_class(train.codes, train.groups).min())
        n_folds = min(fewest, _INNER_FOLDS_FOR_FEW if fewest < _FEW else _INNER_FOLDS)
        if n_folds < 2:
            raise NotPossible("a class has too few training rows or groups to hold any out.")
        held_out = np.empty((len(train.codes), len(self.setup.classes)))
        rng = np.random.default_rng(self.seed)
        for fitted, scored in stratified(train.codes, train.groups, n_folds, rng):
            held_out[scored] = learner.held_out(fitted, scored)
        setup, scores = self.setup, weighted().scores
        offsets = best_offsets(held_out, train.codes, train.weights, setup.metric, setup.rarest)
        return Prediction(scores, (scores + offsets).argmax(axis=1))


def merged(parts: Iterable[Outcomes]) -> Outcomes:
    return {method: outcome for part in parts for method, outcome in part.items()}


def _refuse_weights() -> Prediction:
    raise NotPossible(
        "the classifier takes neither class_weight nor sample_weight, "
        f"so '{THRESHOLD}' only moves the threshold."
    )

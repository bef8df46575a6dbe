"""Scores every method on one fold. A fold holds all that it needs, so it can run anywhere."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from manifill.decisions.folds import stratified, units_by_class
from manifill.decisions.metrics import measure
from manifill.decisions.rules import Metric
from manifill.decisions.thresholds import Scored
from manifill.evaluation.data import Part
from manifill.evaluation.inputs import Inputs
from manifill.evaluation.learners import Learner, Prediction, Predictor
from manifill.evaluation.methods import NOTHING, THRESHOLD, WEIGHTS
from manifill.evaluation.solvers import Solvers

# A class of few rows cannot spare a third of them: its held-out scores would be too low.
_INNER_FOLDS, _INNER_FOLDS_FOR_FEW, _FEW = 3, 5, 30

_Result = TypeVar("_Result")
Begun = dict[str, Predictor | str]  # what finishes each method, or why it could not begin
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

    def __call__(self, solvers: Solvers | None = None) -> Outcomes:
        """With `solvers`, all the fits are handed to them before the first one is scored."""
        begun = (begin() for begin in self._beginnings(solvers))
        return merged(map(self._finish, begun if solvers is None else list(begun)))

    def steps(self) -> list[Callable[[], Outcomes]]:
        """The controls, and then each sampler. Threads may run these side by side."""
        return [partial(self._step, begin) for begin in self._beginnings(None)]

    def inputs(self) -> Inputs:
        setup, train = self.setup, self.train
        return Inputs(train.table, train.codes, self.test.table, setup.classes, setup.preprocess)

    def _beginnings(self, solvers: Solvers | None) -> list[Callable[[], Begun]]:
        learner = cache(lambda: Learner(self.setup.estimator, self.inputs(), solvers))
        samplers = [partial(self._sampler, learner, name) for name in self.setup.samplers]
        return [partial(self._controls, learner), *samplers]

    def _step(self, begin: Callable[[], Begun]) -> Outcomes:
        return self._finish(begin())

    def _controls(self, get_learner: Callable[[], Learner]) -> Begun:
        learner = get_learner()
        inputs = learner.inputs
        on_real_rows = partial(learner.begin, inputs.X, inputs.y, inputs.X_test)
        weighted = cache(lambda: cache(on_real_rows(weighted=True)))
        return {
            NOTHING: _attempt(on_real_rows),
            WEIGHTS: _attempt(weighted if learner.can_be_weighted else _refuse_weights),
            THRESHOLD: _attempt(self._with_threshold, learner, weighted),
        }

    def _sampler(self, get_learner: Callable[[], Learner], name: str) -> Begun:
        return {name: _attempt(self._with_sampler, get_learner(), name)}

    def _finish(self, begun: Begun) -> Outcomes:
        return {
            name: predictor if isinstance(predictor, str) else _attempt(self._measure, predictor)
            for name, predictor in begun.items()
        }

    def _measure(self, predictor: Predictor) -> list[float]:
        scores, predicted = predictor()
        return measure(self.test.codes, scores, predicted, self.test.weights, self.setup.rarest)

    def _with_sampler(self, learner: Learner, name: str) -> Predictor:
        inputs = learner.inputs
        return learner.begin(*inputs.resampled(self.setup.samplers[name]), inputs.X_test)

    def _with_threshold(self, learner: Learner, weighted: Callable[[], Predictor]) -> Predictor:
        train, setup = self.train, self.setup
        fewest = int(units_by_class(train.codes, train.groups).min())
        n_folds = min(fewest, _INNER_FOLDS_FOR_FEW if fewest < _FEW else _INNER_FOLDS)
        if n_folds < 2:
            raise NotPossible("a class has too few training rows or groups to hold any out.")
        inner = stratified(train.codes, train.groups, n_folds, np.random.default_rng(self.seed))
        rows, y = learner.inputs.rows, learner.inputs.y
        scorers = [
            (scored, learner.begin(rows(fitted), y[fitted], rows(scored), weighted=True))
            for fitted, scored in inner
        ]

        def predict() -> Prediction:
            held_out = np.empty((len(train.codes), len(setup.classes)))
            for scored, scorer in scorers:
                held_out[scored] = scorer().scores
            scores = weighted()().scores
            rows = Scored(held_out, train.codes, train.weights, setup.classes, setup.rarest)
            offsets = Metric(setup.metric).offsets(rows)
            return Prediction(scores, (scores + offsets).argmax(axis=1))

        return predict


def _attempt(action: Callable[..., _Result], *arguments: Any) -> _Result | str:
    """The action's result, or why it has none."""
    try:
        return action(*arguments)
    except NotPossible as reason:
        return f"not possible: {reason}"
    except Exception as error:  # Any sampler or classifier may fail, and the rest go on.
        return f"{type(error).__name__}: {error}"


def merged(parts: Iterable[Outcomes]) -> Outcomes:
    return {method: outcome for part in parts for method, outcome in part.items()}


def _refuse_weights() -> Predictor:
    raise NotPossible(
        "the classifier takes neither class_weight nor sample_weight, "
        f"so '{THRESHOLD}' only moves the threshold."
    )

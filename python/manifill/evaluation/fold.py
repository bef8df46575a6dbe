"""Scores every method on one fold. A fold holds all that it needs, so it can run anywhere."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from manifill.decisions.folds import units_by_class, usual_folds
from manifill.evaluation.data import Part
from manifill.evaluation.learners import Learner, NotPossible, Prediction
from manifill.evaluation.methods import TUNED
from manifill.evaluation.outcomes import Outcome, bootstrapped, precisions
from manifill.evaluation.setup import Setup
from manifill.evaluation.solvers import Solvers

_Result = TypeVar("_Result")
_Predictor = Callable[[], Prediction]
_Begun = dict[str, Callable[[], Outcome] | str]  # what finishes a method, or why it cannot begin
Outcomes = dict[str, Outcome | str]  # or why a method has none


@dataclass
class Fold:
    setup: Setup
    train: Part
    test: Part
    seed: int

    def __call__(self, solvers: Solvers | None = None) -> Outcomes:
        """With `solvers`, all the fits are handed to them before the first one is scored."""
        begun = (begin() for begin in self._beginnings(solvers))
        return merged(map(_finish, begun if solvers is None else list(begun)))

    def steps(self) -> list[Callable[[], Outcomes]]:
        """Each pair of controls, and then each sampler. Threads may run these side by side."""
        return [partial(_begin_and_finish, begin) for begin in self._beginnings(None)]

    def _beginnings(self, solvers: Solvers | None) -> list[Callable[[], _Begun]]:
        @cache
        def prepared() -> tuple[Learner, Any]:
            learner = Learner(self.setup, self.train, solvers)
            return learner, learner.inputs.encoded(self.test.table)

        def begin(method: str) -> _Begun:
            return self._begin(method, *prepared())

        return [partial(begin, method) for method in (*TUNED, *self.setup.samplers)]

    def _begin(self, method: str, learner: Learner, X_test: Any) -> _Begun:
        fit = _attempt(learner.begin_fit, method)
        if isinstance(fit, str):
            return dict.fromkeys([method, TUNED.get(method, method)], fit)
        predictor = cache(lambda: learner.predict(fit(), X_test))
        begun: _Begun = {method: partial(self._plain, learner, method, predictor)}
        if method in TUNED:
            begun[TUNED[method]] = _attempt(self._begin_tuned, learner, method, predictor)
        return begun

    def _plain(self, learner: Learner, method: str, predictor: _Predictor) -> Outcome:
        outcome = self._measure(learner, predictor())
        outcome.curve = precisions(learner.scored(self.test, predictor()))
        outcome.removes_rows = method in learner.removers
        return outcome

    def _begin_tuned(
        self, learner: Learner, method: str, predictor: _Predictor
    ) -> Callable[[], Outcome]:
        n_folds = usual_folds(units_by_class(self.train.codes, self.train.groups).min())
        held_out = learner.begin_holding_out(method, n_folds, self.seed)

        def finish() -> Outcome:
            prediction = predictor()
            codes = (prediction.scores + self.setup.rule.offsets(held_out())).argmax(axis=1)
            return self._measure(learner, prediction._replace(codes=codes))

        return finish

    def _measure(self, learner: Learner, prediction: Prediction) -> Outcome:
        judged = learner.scored(self.test, prediction), prediction.codes, self.setup.rule
        outcome = Outcome.of(*judged)
        if self.setup.n_draws:
            outcome.draws = bootstrapped(*judged, self.test.groups, self.seed, self.setup.n_draws)
        return outcome


def merged(parts: Iterable[Outcomes]) -> Outcomes:
    return {method: outcome for part in parts for method, outcome in part.items()}


def _finish(begun: _Begun) -> Outcomes:
    return {name: end if isinstance(end, str) else _attempt(end) for name, end in begun.items()}


def _begin_and_finish(begin: Callable[[], _Begun]) -> Outcomes:
    return _finish(begin())


def _attempt(action: Callable[..., _Result], *arguments: Any) -> _Result | str:
    """The action's result, or why it has none."""
    try:
        return action(*arguments)
    except NotPossible as reason:
        return f"not possible: {reason}"
    except Exception as error:  # Any sampler or classifier may fail, and the rest go on.
        return f"{type(error).__name__}: {error}"

"""A comparison's method, fitted on all rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from manifill._progress import progress
from manifill._stored import Stored
from manifill._types import Floats
from manifill._warnings import ClassWarning, silenced
from manifill.decisions.calibration import Calibration, as_attribute, decided
from manifill.decisions.rules import Limit
from manifill.evaluation.learners import Learner, Prediction, predict
from manifill.evaluation.methods import TUNED
from manifill.evaluation.plan import Plan
from manifill.tables.features import Features

_FOLDS = 5
_TINY = np.finfo(float).tiny


class FittedMethod(Stored, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What `Comparison.fit_best` returns. It takes rows as they were given to `compare`.

    Attributes
    ----------
    method_ : str
        The method's name in the comparison.
    estimator_ : classifier
        Fitted on the encoded rows.
    classes_ : ndarray
    threshold_ : float or ndarray
        For two classes, `predict` gives the second where its probability is above this. For more,
        it gives the class with the largest `predict_proba(X) / threshold_`.
    """

    method_: str
    estimator_: Any
    classes_: NDArray[Any]
    threshold_: float | Floats
    _features: Features | None
    _calibration: Calibration
    _is_tuned: bool  # If not, the estimator makes its own decisions.

    def predict(self, X: Any) -> Any:
        """Return each row's class."""
        if not self._is_tuned:
            return self.classes_[self._predict(X).codes]
        return self.classes_[decided(self.predict_proba(X), self.threshold_)]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, calibrated on held-out real rows."""
        return self._calibration.probabilities(self._predict(X).scores)

    def _predict(self, X: Any) -> Prediction:
        rows = X if self._features is None else self._features.transform(X)
        return predict(self.estimator_, rows, len(self.classes_))

    def __repr__(self) -> str:
        return f"<FittedMethod: {self.method_}, {type(self.estimator_).__name__}>"


@progress("Fitting")
def fit_method(plan: Plan, method: str) -> FittedMethod:
    data, rule, rng = plan.data, plan.setup.rule, np.random.default_rng(plan.key)
    learner = Learner(plan.setup, data.part(np.arange(len(data.codes)), rng, None))
    untuned = {tuned: plain for plain, tuned in TUNED.items()}.get(method, method)
    model = FittedMethod()
    model.method_, model.classes_ = method, data.classes
    model.estimator_, model._features = learner.begin_fit(untuned)(), learner.inputs.features
    with silenced(ClassWarning):  # The fit to all rows has said what is true of the classes.
        held_out = learner.begin_holding_out(untuned, _FOLDS, plan.key)()
    are_margins = hasattr(model.estimator_, "decision_function")
    model._calibration = Calibration.fit(held_out.scores, data.codes, held_out.weights, are_margins)
    model._is_tuned = method != untuned or isinstance(rule, Limit)
    thresholds = model._calibration.thresholds()
    if model._is_tuned:
        chances = model._calibration.probabilities(held_out.scores)
        logarithms = np.log(chances + _TINY)
        thresholds = softmax(
            -rule.offsets(replace(held_out, scores=logarithms, probabilities=chances))
        )
    model.threshold_ = as_attribute(thresholds)
    return model

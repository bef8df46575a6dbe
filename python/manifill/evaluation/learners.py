"""Fits the classifier in one fold, and has it score rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from manifill._estimators import check_scores_are_by_class, final_step, has_scores, scores_of
from manifill._types import Floats, Indices
from manifill.evaluation.inputs import Inputs
from manifill.evaluation.methods import class_weight_keys
from manifill.evaluation.solvers import Solvers
from manifill.svm import SVC
from manifill.svm.gamma import resolve_gamma
from manifill.svm.inputs import read_rows


class Prediction(NamedTuple):
    scores: Floats  # a column for each class
    codes: Indices


Predictor = Callable[[], Prediction]


class Learner:
    """`estimator` is a classifier, or the kernel of our SVM, whose fits `solvers` can take on."""

    def __init__(self, estimator: Any, inputs: Inputs, solvers: Solvers | None) -> None:
        self.estimator, self.inputs, self._solvers = estimator, inputs, solvers
        if isinstance(estimator, str):
            # Every method gets the real rows' gamma, so that only their rows differ.
            self._gamma = resolve_gamma("scale", read_rows(inputs.X, None), None)
            self.can_be_weighted = True
        else:
            takes_weights = has_fit_parameter(final_step(estimator)[1], "sample_weight")
            self.can_be_weighted = bool(takes_weights or class_weight_keys(estimator))

    def begin(self, X: Any, y: Any, X_scored: Any, weighted: bool = False) -> Predictor:
        """Return what finishes a fit on X and y, and predicts `X_scored`."""
        if not isinstance(self.estimator, str):
            return lambda: self._predict(self._fit(X, y, weighted), X_scored)
        svm = SVC(kernel=self.estimator, gamma=self._gamma)
        svm.class_weight = "balanced" if weighted else None
        launch = self._solvers.begin if self._solvers else lambda solve: solve
        finish = svm._begin_fit(X, y, launch=launch)

        def predict() -> Prediction:
            finish()
            scores = self._checked(scores_of(svm, X_scored))
            return Prediction(scores, scores.argmax(axis=1))

        return predict

    def _fit(self, X: Any, y: Any, weighted: bool) -> Any:
        model = clone(self.estimator)
        if not (weighted and self.can_be_weighted):
            model.fit(X, y)
        elif keys := class_weight_keys(model):
            model.set_params(**dict.fromkeys(keys, "balanced")).fit(X, y)
        else:
            weights = {f"{final_step(model)[0]}sample_weight": compute_sample_weight("balanced", y)}
            with config_context(enable_metadata_routing=False):  # no step has asked for them
                model.fit(X, y, **weights)
        check_scores_are_by_class(model)
        return model

    def _predict(self, model: Any, X: Any) -> Prediction:
        codes = self.inputs.codes_of(model.predict(X))
        if has_scores(model):
            return Prediction(self._checked(scores_of(model, X)), codes)
        return Prediction(np.eye(len(self.inputs.classes))[codes], codes)

    def _checked(self, scores: Floats) -> Floats:
        n_classes = len(self.inputs.classes)
        if scores.shape[1] != n_classes or not np.isfinite(scores).all():
            raise ValueError(
                f"The classifier gave no finite score for each of {n_classes} classes."
            )
        return scores

"""Fits the classifier in one fold, and has it score rows."""

from collections.abc import Callable
from copy import copy
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from manifill._types import Floats, Indices
from manifill.evaluation.inputs import Inputs
from manifill.evaluation.methods import class_weight_keys
from manifill.evaluation.solvers import Solvers
from manifill.kernels import rbf_kernel
from manifill.svm import SVC
from manifill.svm.gamma import resolve_gamma
from manifill.svm.inputs import read_rows

# With fewer columns, the SVM computes a kernel value as fast as it reads a stored one.
_FEWEST_COLUMNS_WORTH_STORING = 64
_MOST_STORED_VALUES = 2**25
_SIGNS = np.array([-1.0, 1.0])  # of one score, for each of two classes


class Prediction(NamedTuple):
    scores: Floats  # a column for each class
    codes: Indices


Predictor = Callable[[], Prediction]
Fitter = Callable[[], Any]  # returns the fitted classifier


def make_learner(estimator: Any, inputs: Inputs, solvers: Solvers | None) -> "Learner":
    if isinstance(estimator, str):
        # Every method gets the real rows' gamma, so that only their rows differ.
        gamma = resolve_gamma("scale", read_rows(inputs.X, None), None)
        estimator = SVC(kernel=estimator, gamma=gamma, break_ties=True)
    is_plain = isinstance(inputs.X, np.ndarray) and inputs.is_encoded
    if type(estimator) is SVC and is_plain:
        return SvmLearner(estimator, inputs, solvers)
    return Learner(estimator, inputs)


class Learner:
    """Any scikit-learn classifier. Each method returns a function that finishes its job."""

    def __init__(self, estimator: Any, inputs: Inputs) -> None:
        self.estimator, self.inputs = estimator, inputs
        self._class_weight_keys = class_weight_keys(estimator)
        self.can_be_weighted = bool(self._class_weight_keys or _sample_weight_key(estimator))

    def from_real(self, weighted: bool) -> Predictor:
        """Fit on the training rows, and predict the test rows."""
        inputs = self.inputs
        return lambda: self._predict(self._fit(inputs.X, inputs.y, weighted), inputs.X_test)

    def from_resampled(self, X: Any, y: Any) -> Predictor:
        return lambda: self._predict(self._fit(X, y, weighted=False), self.inputs.X_test)

    def held_out(self, fitted: Indices, scored: Indices) -> Callable[[], Floats]:
        """Fit on some training rows, with class weights if possible, and score others."""
        rows, y = self.inputs.rows, self.inputs.y
        return lambda: self._scores(self._fit(rows(fitted), y[fitted], weighted=True), rows(scored))

    def _fit(self, X: Any, y: Any, weighted: bool) -> Any:
        from manifill.classifier import scores_pairs  # slow to load, and SvmLearner needs none

        model, options = clone(self.estimator), {}
        if weighted and self._class_weight_keys:
            model.set_params(**dict.fromkeys(self._class_weight_keys, "balanced"))
        elif weighted and (key := _sample_weight_key(model)):
            options[key] = _balanced_weights(self.inputs.codes_of(y))
        model.fit(X, y, **options)
        if len(self.inputs.classes) > 2 and scores_pairs(model):
            raise ValueError("Scoring several classes needs decision_function_shape='ovr'.")
        return model

    def _predict(self, model: Any, X: Any) -> Prediction:
        return Prediction(self._scores(model, X), self.inputs.codes_of(model.predict(X)))

    def _scores(self, model: Any, X: Any) -> Floats:
        n_classes = len(self.inputs.classes)
        if hasattr(model, "decision_function"):
            scores = np.asarray(model.decision_function(X), float)
        elif hasattr(model, "predict_proba"):
            scores = np.asarray(model.predict_proba(X), float)
        else:
            scores = np.eye(n_classes)[self.inputs.codes_of(model.predict(X))]
        if scores.ndim == 1:
            scores = scores[:, None] * _SIGNS
        if scores.shape[1] != n_classes or not np.isfinite(scores).all():
            raise ValueError(
                f"The classifier gave no finite score for each of {n_classes} classes."
            )
        return scores


class SvmLearner(Learner):
    """Our SVM, whose fits on the real rows share one kernel matrix.

    Resampled rows get no matrix: the solver needs only the support vectors' rows of it, and
    computing those is quicker than filling in the new rows' part.

    With `solvers`, each fit begins at once and is solved there, while Python prepares the next.
    """

    def __init__(self, estimator: Any, inputs: Inputs, solvers: Solvers | None) -> None:
        self.estimator, self.inputs, self.can_be_weighted = estimator, inputs, True
        self._solvers = solvers
        self._real = cache(partial(_for_real_rows, estimator, inputs.X, inputs.X_test))

    def from_real(self, weighted: bool) -> Predictor:
        svm, X, X_test = self._real()
        fitter = self._begin(svm, X, self.inputs.y, weighted)
        return lambda: self._predict(fitter(), X_test)

    def from_resampled(self, X: Any, y: Any) -> Predictor:
        fitter = self._begin(self.estimator, X, y, weighted=False)
        return lambda: self._predict(fitter(), self.inputs.X_test)

    def held_out(self, fitted: Indices, scored: Indices) -> Callable[[], Floats]:
        svm, X, _ = self._real()
        is_fitted = np.bincount(fitted, minlength=len(X))  # as weights: no matrix is cut up
        fitter = self._begin(svm, X, self.inputs.y, True, is_fitted)
        return lambda: self._scores(fitter(), X[scored])

    def _begin(self, svm: SVC, X: Any, y: Any, weighted: bool, weights: Any = None) -> Fitter:
        if self._solvers is None:
            return lambda: _unfitted(svm, weighted).fit(X, y, weights)
        model = _unfitted(svm, weighted)
        problem = model._pose(X, y, weights)
        outcomes = self._solvers.begin(problem.solve)
        return lambda: model._adopt(problem, outcomes())

    def _predict(self, model: Any, X: Any) -> Prediction:
        if len(model.classes_) > 2 and not model.break_ties:
            return super()._predict(model, X)
        scores = self._scores(model, X)
        return Prediction(scores, scores.argmax(axis=1))


def _for_real_rows(svm: SVC, X: Floats, X_test: Floats) -> tuple[SVC, Floats, Floats]:
    """The SVM for the real rows, and what it reads for the training and the test rows."""
    fits = len(X) * (len(X) + len(X_test)) <= _MOST_STORED_VALUES
    if svm.kernel != "rbf" or X.shape[1] < _FEWEST_COLUMNS_WORTH_STORING or not fits:
        return svm, X, X_test
    gamma = resolve_gamma(svm.gamma, X, None)
    X, X_test = X.astype(np.float32), X_test.astype(np.float32)
    stored = clone(svm).set_params(kernel="precomputed")
    return stored, rbf_kernel(X, gamma=gamma), rbf_kernel(X_test, X, gamma)


def _unfitted(svm: SVC, weighted: bool) -> SVC:
    svm = copy(svm)
    if weighted:
        svm.class_weight = "balanced"
    return svm


def _balanced_weights(codes: Indices) -> Floats:
    counts = np.bincount(codes)
    return np.asarray(len(codes) / (len(counts) * counts[codes]))


def _sample_weight_key(estimator: Any) -> str | None:
    """The keyword under which `fit` takes sample weights, if it does."""
    from sklearn.pipeline import Pipeline  # slow to load

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        key = _sample_weight_key(last)
        return key and f"{name}__{key}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None

"""Fits the classifier on some training rows by any of the methods, and has it score other rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from manifill._estimators import (
    check_scores_are_by_class,
    final_step,
    has_scores,
    nested_parameters,
    scores_of,
)
from manifill._progress import tracked
from manifill._types import Floats, Indices
from manifill.decisions.folds import stratified, units_by_class
from manifill.decisions.rules import Scorer
from manifill.decisions.thresholds import Scored
from manifill.evaluation.data import Part
from manifill.evaluation.inputs import Inputs
from manifill.evaluation.methods import WEIGHTS
from manifill.evaluation.setup import Setup
from manifill.evaluation.solvers import Solvers
from manifill.svm import SVC
from manifill.svm.gamma import resolve_gamma
from manifill.svm.inputs import read_rows


class NotPossible(ValueError):
    """A method does not apply to this classifier or these rows."""


class Prediction(NamedTuple):
    scores: Floats  # a column for each class
    codes: Indices
    probabilities: Floats | None = None  # only for a scorer, which may ask for them


class Learner:
    """Each `begin_` method returns what finishes its job. `solvers` work on our SVM meanwhile."""

    def __init__(self, setup: Setup, train: Part, solvers: Solvers | None = None) -> None:
        self._setup, self._train, self._solvers = setup, train, solvers
        self.inputs = Inputs(setup, train)
        self.removers: set[str] = set()  # the samplers that left fewer rows than they got
        if isinstance(setup.estimator, str):
            # Every method gets the real rows' gamma, so that only their rows differ.
            self._gamma = resolve_gamma("scale", read_rows(self.inputs.real()[0], None), None)

    def begin_fit(self, method: str, rows: Indices | None = None) -> Callable[[], Any]:
        """`method` is NOTHING, WEIGHTS or a sampler's name."""
        estimator, weighted = self._setup.estimator, method == WEIGHTS
        if method in self._setup.samplers:
            X, y = self.inputs.resampled(self._setup.samplers[method], rows)
            if len(y) < len(self._train.codes if rows is None else rows):
                self.removers.add(method)
        else:
            X, y = self.inputs.real(rows)
        if not isinstance(estimator, str):
            if weighted and not _takes_weights(estimator):
                raise NotPossible("the classifier takes neither class_weight nor sample_weight.")
            return lambda: _fit_on_any_labels(estimator, X, y, weighted)
        class_weight = "balanced" if weighted else None
        svm = SVC(kernel=estimator, gamma=self._gamma, class_weight=class_weight, break_ties=True)
        launch = self._solvers.begin if self._solvers else lambda solve: solve
        finish = svm._begin_fit(X, y, launch=launch)
        return lambda: (finish(), svm)[1]

    def begin_holding_out(self, method: str, most_folds: int, seed: int) -> Callable[[], Scored]:
        """Score each training row by a model that was fitted on the others."""
        train = self._train
        n_folds = min(most_folds, int(units_by_class(train.codes, train.groups).min()))
        if n_folds < 2:
            raise NotPossible("a class has too few training rows or groups to hold any out.")
        splits = list(stratified(train.codes, train.groups, n_folds, np.random.default_rng(seed)))
        fits = [self.begin_fit(method, fitted) for fitted, _ in splits]

        def finish() -> Scored:
            parts = [
                self.predict(fit(), self.inputs.real(held)[0])
                for fit, (_, held) in zip(
                    tracked(fits, "Holding out", n_folds), splits, strict=True
                )
            ]
            order = np.concatenate([held for _, held in splits]).argsort()
            joined = [
                None if field[0] is None else np.concatenate(field)[order]
                for field in zip(*parts, strict=True)
            ]
            return self.scored(train, Prediction._make(joined))

        return finish

    def predict(self, model: Any, X: Any) -> Prediction:
        prediction = predict(model, X, len(self._setup.classes))
        if isinstance(self._setup.rule, Scorer) and hasattr(model, "predict_proba"):
            return prediction._replace(probabilities=np.asarray(model.predict_proba(X)))
        return prediction

    def scored(self, rows: Part, prediction: Prediction) -> Scored:
        setup, (scores, _, probabilities) = self._setup, prediction
        classes, X = setup.classes, rows.table.data
        return Scored(scores, rows.codes, rows.weights, classes, setup.rarest, probabilities, X)


def predict(model: Any, X: Any, n_classes: int) -> Prediction:
    scores = scores_of(model, X) if has_scores(model) else None
    if scores is not None and type(model) is SVC and model.break_ties:
        codes = scores.argmax(axis=1)  # which saves computing the kernel again
    else:
        codes = np.searchsorted(model.classes_, np.ravel(model.predict(X)))
    scores = np.eye(len(model.classes_))[codes] if scores is None else scores
    if scores.shape[1] != n_classes or not np.isfinite(scores).all():
        raise ValueError(f"The classifier gave no finite score for each of {n_classes} classes.")
    return Prediction(scores, codes)


def _takes_weights(estimator: Any) -> bool:
    by_row = has_fit_parameter(final_step(estimator)[1], "sample_weight")
    return bool(by_row or nested_parameters(estimator, "class_weight"))


def _fit_on_any_labels(estimator: Any, X: Any, y: Any, weighted: bool) -> Any:
    """Labels come first, as parameters may name them. XGBoost takes only 0, 1, 2 and so on."""
    try:
        return _fit(clone(estimator), X, y, weighted)
    except ValueError as refusal:
        classes, codes = np.unique(y, return_inverse=True)
        if classes.tolist() == list(range(len(classes))):
            raise
        try:
            return _fit(clone(estimator), X, codes, weighted)
        except ValueError as error:
            if str(error) == str(refusal):
                raise
            raise ValueError(f"{refusal} With the classes numbered: {error}") from error


def _fit(model: Any, X: Any, y: Any, weighted: bool) -> Any:
    if not weighted:
        model.fit(X, y)
    elif keys := nested_parameters(model, "class_weight"):
        model.set_params(**dict.fromkeys(keys, "balanced")).fit(X, y)
    else:
        weights = {f"{final_step(model)[0]}sample_weight": compute_sample_weight("balanced", y)}
        with config_context(enable_metadata_routing=False):  # no step has asked for them
            model.fit(X, y, **weights)
    check_scores_are_by_class(model)
    return model

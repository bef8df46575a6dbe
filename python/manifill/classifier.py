"""A classifier that resamples its own training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import (
    check_is_fitted,
    column_or_1d,
    has_fit_parameter,
    validate_data,
)

from manifill._checks import check_integer, check_offers
from manifill._estimators import (
    check_classifier,
    check_scores_are_by_class,
    check_single_output,
    final_step,
    has_scores,
    keeping_fit_on_error,
    scores_of,
)
from manifill._progress import progress, tracked
from manifill._stored import Stored
from manifill._types import Indices
from manifill._warnings import ClassWarning, silenced
from manifill.decisions.calibration import Calibration, as_attribute
from manifill.decisions.folds import Split, given_splits, is_count, own_splits, with_every_class
from manifill.samplers.machinery.base import without_rows
from manifill.tables import Labels, Roles, Table, read_labelled
from manifill.tables.metadata import follow, follow_sampler, read_groups, read_weights


class ResampledClassifier(Stored, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Fit a classifier to resampled rows, and calibrate its probabilities on real ones.

    Resampling happens inside `fit` alone, so this works in scikit-learn's pipelines and searches,
    and no synthetic row reaches a test fold. `predict` is the resampled model's own.

    Parameters
    ----------
    estimator : classifier
        It gets X in the container that came in, so it may be a pipeline that selects columns.
    sampler : sampler, list of samplers or None, default=None
        Anything with `fit_resample`; a list's run in order. Weights and groups need their
        `sample_indices_` too. None only calibrates, which gives a search its baseline.
    calibrate : bool, default=True
        Calibrate `predict_proba` on held-out real rows, at the cost of one more fit for each fold.
        False leaves the resampled model's probabilities, which overstate the rare class.
    cv : int, splitter or iterable of splits, default=5
        The folds for calibration. An int gives stratified ones that keep groups together.

    Attributes
    ----------
    estimator_, sampler_
        The fitted copies. The sampler keeps its reports but no rows, so it cannot draw more.
    coef_, feature_importances_
        The estimator's, if it has them.
    classes_ : ndarray
        The labels.
    threshold_ : float or ndarray
        For two classes, `predict` gives the second where its probability is above this. For more,
        it gives the class with the largest `predict_proba(X) / threshold_`.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from manifill import SMOTE, ResampledClassifier
    >>> X, y = make_classification(2000, weights=[0.95], flip_y=0, random_state=0)
    >>> model = ResampledClassifier(LogisticRegression(), SMOTE(random_state=0)).fit(X, y)
    >>> risk = model.predict_proba(X)[:, 1]
    >>> round(float(risk.mean()), 2)
    0.05
    >>> bool(((risk > model.threshold_) == model.predict(X)).all())
    True
    """

    # Calibration uses both whenever they are given.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_weight": True, "groups": True}

    def __init__(
        self, estimator: Any, sampler: Any = None, *, calibrate: bool = True, cv: Any = 5
    ) -> None:
        self.estimator, self.sampler, self.calibrate, self.cv = estimator, sampler, calibrate, cv

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Resample, fit and calibrate.

        A new row gets the weight and group of the row that it grew from. `params` go to the
        estimator's `fit`, and those with an entry for each row follow their rows too.
        """
        self._check_parameters()
        with keeping_fit_on_error(self), progress("Fitting"):
            return self._fit(X, y, sample_weight, groups, params)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, params: dict[str, Any]) -> Self:
        table, labels = read_labelled(X, y, Roles(whole_rows=True))
        check_single_output(y)
        validate_data(self, X, skip_check_array=True)
        weights = read_weights(sample_weight, X, table.n_rows)
        group_codes = read_groups(groups, X, table.n_rows)
        params = self._estimator_params(params, sample_weight=weights, groups=groups)
        data = _Training(table, labels, column_or_1d(y, warn=True), params)
        samplers, self.estimator_ = clone(self._samplers()), clone(self.estimator)
        _fit_steps(samplers, self.estimator_, table.data, data.y, params)
        bare = [without_rows(sampler) for sampler in samplers]
        self.sampler_ = bare if isinstance(self.sampler, list | tuple) else next(iter(bare), None)
        self.classes_ = self.estimator_.classes_
        thresholds = np.full(len(self.classes_), 1 / len(self.classes_))
        if self.calibrate:
            self._calibration = self._calibrated(data, weights, group_codes)
            thresholds = self._calibration.thresholds()
        self.threshold_ = as_attribute(thresholds)
        return self

    def predict(self, X: Any) -> Any:
        """The resampled model's classes."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @available_if(lambda self: self.calibrate or hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Each class's probability: at the real rows' prevalence, unless `calibrate` is off."""
        check_is_fitted(self)
        if not self.calibrate:
            return self.estimator_.predict_proba(X)
        return self._calibration.probabilities(scores_of(self.estimator_, X))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """The resampled model's margins."""
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    @property
    def coef_(self) -> Any:
        """The resampled model's coefficients, if it has them."""
        return self.estimator_.coef_

    @property
    def feature_importances_(self) -> Any:
        """The resampled model's importances, if it has them."""
        return self.estimator_.feature_importances_

    def get_metadata_routing(self) -> MetadataRouter:
        """Weights and groups are used here, and go on to the estimator if it asks for them."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        tags.input_tags.allow_nan = inner.allow_nan
        tags.input_tags.sparse = inner.sparse and all(
            get_tags(sampler).input_tags.sparse for sampler in self._samplers()
        )
        return tags

    def _samplers(self) -> list[Any]:
        if isinstance(self.sampler, list | tuple):
            return list(self.sampler)
        return [] if self.sampler is None else [self.sampler]

    def _check_parameters(self) -> None:
        for sampler in self._samplers():
            check_offers(sampler, "sampler", "fit_resample")
        check_classifier(self.estimator)
        if isinstance(self.cv, Integral):
            check_integer(self.cv, "cv", 2)

    def _estimator_params(self, params: dict[str, Any], **metadata: Any) -> dict[str, Any]:
        given = {name: value for name, value in metadata.items() if value is not None}
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **given, **params).estimator.fit)
        prefix, last = final_step(self.estimator)
        if "groups" in given and not _takes_groups(last):
            del given["groups"]
        return {prefix + name: value for name, value in given.items()} | params

    def _calibrated(self, data: "_Training", weights: Any, groups: Any) -> Calibration:
        if not has_scores(self.estimator_):
            raise TypeError("estimator has no scores to calibrate; pass calibrate=False.")
        check_scores_are_by_class(self.estimator_)
        tests, scores = [], []
        folds = _folds(self.cv, data.labels, groups)
        for train, test in tracked(folds, "Calibrating", len(folds)):
            model = data.fit_fold(self._samplers(), self.estimator, train)
            tests.append(test)
            scores.append(scores_of(model, data.table.take(test).data))
        if any(part.shape[1] != len(data.labels.classes) for part in scores):
            raise ValueError(
                "Calibration needs a score for each class, but the sampler removed a whole class "
                "from a fold. Clean less, or pass calibrate=False."
            )
        held_out = np.concatenate(tests)
        return Calibration.fit(
            np.concatenate(scores),
            data.labels.codes[held_out],
            np.ones(len(held_out)) if weights is None else weights[held_out],
            hasattr(self.estimator_, "decision_function"),
        )


@dataclass
class _Training:
    table: Table
    labels: Labels
    y: Any
    params: dict[str, Any]  # for the estimator's fit

    def fit_fold(self, samplers: list[Any], estimator: Any, rows: Indices) -> Any:
        samplers, estimator = clone(samplers), clone(estimator)
        for sampler in samplers:
            if isinstance(targets := getattr(sampler, "sampling_strategy", None), Mapping):
                sampler.sampling_strategy = self._scaled(targets, rows)
        params = follow(self.params, self.table.n_rows, rows)
        # The fit to all rows has already said what is true of the user's classes.
        with silenced(ClassWarning):
            _fit_steps(samplers, estimator, self.table.take(rows).data, self.y[rows], params)
        return estimator

    def _scaled(self, targets: Mapping[Any, int], rows: Indices) -> dict[Any, int]:
        """Row counts shrink with the fold, so that its model sees the final model's balance."""
        shares = np.bincount(self.labels.codes[rows]) / self.labels.counts
        share_of = dict(zip(self.labels.classes, shares.tolist(), strict=True))
        return {label: round(target * share_of[label]) for label, target in targets.items()}


def _fit_steps(samplers: list[Any], estimator: Any, X: Any, y: Any, params: dict[str, Any]) -> None:
    for sampler in samplers:
        n_rows = len(y)
        X, y = sampler.fit_resample(X, y)
        params = follow_sampler(params, n_rows, sampler)
    estimator.fit(X, y, **params)


def _folds(cv: Any, labels: Labels, groups: Indices | None) -> list[Split]:
    codes = labels.codes
    if cv is None or is_count(cv):
        splits = own_splits(5 if cv is None else cv, codes, groups, None)
    else:
        # Groups may be meant for the estimator alone, so a splitter is not held to them.
        splits = given_splits(cv, codes[:, None], codes, groups, None)
    return with_every_class(splits, codes, labels.classes)


def _takes_groups(estimator: Any) -> bool:
    """Whether fit names them, or the estimator is a search whose splitter needs them."""
    splitter = get_routing_for_object(getattr(estimator, "cv", None))
    return bool(has_fit_parameter(estimator, "groups") or splitter.consumes("split", ["groups"]))

"""Bagging of resampled rows (Wang and Yao, 2009), and EasyEnsemble (Liu, Wu and Zhou, 2009)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils.metaestimators import available_if

from manifill._checks import check_offers, resolve_key
from manifill._estimators import check_classifier
from manifill._types import Floats, Indices, Seed
from manifill.ensemble import members
from manifill.ensemble.boosting import boost, check_booster, weak_learner
from manifill.ensemble.training import Training, under_sampler
from manifill.pipeline import Pipeline
from manifill.samplers.machinery.base import Sampler, without_rows
from manifill.samplers.random_under import RandomUnderSampler

# A bag is as long as the table, so only its recipe is kept: the arguments of `_bag`.
_Recipe = tuple[int, int, int, bool, list[int]]


class _Bagging(members.Averaging):
    """A subclass has scikit-learn's parameters of bagging, or fixes them."""

    estimators_: list[Pipeline]
    estimators_features_: list[Indices]
    _recipes: list[_Recipe]

    @members.all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members. Weights follow their rows to the classifiers."""
        classifier = clone(check_classifier(self._member()))
        template = Pipeline([("sampler", self._sampler()), ("classifier", classifier)])
        if self.oob_score and self.warm_start:
            raise ValueError("oob_score cannot go with warm_start, as the rows may have changed.")
        training = Training.read(self, X, y, sample_weight, self._is_of_trees())
        if _boosts_trees(classifier) and self._is_of_trees():
            check_booster(classifier, X)
        numbers, key = members.numbers_to_fit(self), resolve_key(self.random_state)
        n_rows = members.count_of(self.max_samples, "max_samples", len(training))
        n_columns = members.count_of(self.max_features, "max_features", self.n_features_in_)
        rows, columns = (n_rows, self.bootstrap), (n_columns, self.bootstrap_features)

        def fit(number: int) -> Any:
            return _fit_member(template, training, members.seed_of(key, number), rows, columns)

        fitted = members.fit_all(self, fit, numbers, self._is_of_trees())
        members.keep_fitted(
            self, ("estimators_", "estimators_features_", "_recipes"), fitted, numbers
        )
        self.estimator_, self.sampler_ = template, template[0]
        members.score_out_of_bag(self, training, self.estimators_features_)
        return self

    @available_if(lambda self: hasattr(self._member(), "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """The mean of the members' margins."""
        return self._mean(X, lambda member, rows: member.decision_function(rows))

    @property
    def estimators_samples_(self) -> list[Indices]:
        """The rows that each member's sampler was given."""
        return [_bag(*recipe) for recipe in self._recipes]

    def _sampler(self) -> Any:
        if self.sampler is None:
            return under_sampler(self)
        check_offers(self.sampler, "sampler", "fit_resample")
        sampler = clone(self.sampler)
        if self.sampling_strategy != "auto" and hasattr(sampler, "sampling_strategy"):
            sampler.set_params(sampling_strategy=self.sampling_strategy)
        return sampler

    def _is_of_trees(self) -> bool:
        """Any other sampler must see X as it is."""
        only_draws = self.sampler is None or type(self.sampler) is RandomUnderSampler
        return only_draws and (members.is_tree(self._member()) or _boosts_trees(self._member()))

    def _columns_of(self, X: Any, number: int) -> Any:
        return _columns(X, self.estimators_features_[number])


@dataclass(eq=False, repr=False)
class BalancedBaggingClassifier(_Bagging):
    """Bagging in which each member's rows pass through a sampler.

    Parameters
    ----------
    estimator : classifier, optional
        By default, a decision tree.
    sampler : sampler, optional
        By default, a `RandomUnderSampler`. With `SMOTE` this is SMOTEBagging.
    sampling_strategy : default="auto"
        The sampler's. "auto" leaves a given sampler its own.
    replacement : bool, default=False
        That of the default sampler.
    n_jobs : int, optional
        Trees are fitted on this many threads, by default all. Other classifiers go to joblib.
    n_estimators, max_samples, max_features, bootstrap, bootstrap_features, oob_score, \
warm_start, random_state, verbose
        As for scikit-learn's `BaggingClassifier`. A bag that lacks a class gains one of its rows.

    Attributes
    ----------
    estimator_, estimators_ : Pipeline, list of Pipeline
        The steps "sampler" and "classifier", and the fitted copies.
    sampler_ : sampler
        The first of those steps.
    estimators_samples_, estimators_features_ : list of ndarray
        Each member's rows, before its sampler, and its columns.
    classes_, n_classes_, oob_score_, oob_decision_function_
        As in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(1000, weights=[0.95], flip_y=0, random_state=0)
    >>> model = BalancedBaggingClassifier(random_state=0).fit(X, y)
    >>> bool(model.predict(X[y == 1]).mean() > 0.9)
    True
    """

    estimator: Any = None
    n_estimators: int = 10
    _: KW_ONLY
    max_samples: float = 1.0
    max_features: float = 1.0
    bootstrap: bool = True
    bootstrap_features: bool = False
    oob_score: Any = False
    warm_start: bool = False
    sampling_strategy: Any = "auto"
    replacement: bool = False
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: int = 0
    sampler: Any = None


@dataclass(eq=False, repr=False)
class EasyEnsembleClassifier(_Bagging):
    """Boosted models, each fitted to all the rare rows and its own draw of the others.

    Parameters
    ----------
    estimator : classifier, optional
        By default, scikit-learn's `AdaBoostClassifier`.
    n_estimators, warm_start, sampling_strategy, replacement, n_jobs, random_state, verbose
        As for `BalancedBaggingClassifier`, whose attributes it has.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(1000, weights=[0.95], flip_y=0, random_state=0)
    >>> model = EasyEnsembleClassifier(2, random_state=0).fit(X, y)
    >>> bool(model.predict(X[y == 1]).mean() > 0.9)
    True
    """

    n_estimators: int = 10
    estimator: Any = None
    _: KW_ONLY
    warm_start: bool = False
    sampling_strategy: Any = "auto"
    replacement: bool = False
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: int = 0

    max_samples: ClassVar[float] = 1.0
    max_features: ClassVar[float] = 1.0
    bootstrap: ClassVar[bool] = False
    bootstrap_features: ClassVar[bool] = False
    oob_score: ClassVar[bool] = False
    sampler: ClassVar[None] = None

    def _member(self) -> Any:
        return AdaBoostClassifier() if self.estimator is None else self.estimator


def _fit_member(
    template: Pipeline,
    training: Training,
    seed: int,
    rows: tuple[int, bool],
    columns: tuple[int, bool],
) -> tuple[Pipeline, Indices, _Recipe]:
    """`rows` and `columns` say how many to draw, and whether with replacement."""
    member, bag = members.seeded(template, seed), _bag(seed, len(training), *rows, [])
    features = _bag(seed + 1, training.X.shape[1], *columns, [])
    counts = np.bincount(training.labels.codes[bag], minlength=len(training.rows_by_class))
    lacking = [training.rows_by_class[number] for number in np.flatnonzero(counts == 0)]
    extra = [int(own[seed % len(own)]) for own in lacking]
    bag = _bag(seed, len(training), *rows, extra) if extra else bag
    fitted = member
    if type(member[0]) is RandomUnderSampler:  # only the rows that it keeps need be copied
        bag, fitted = training.draw(member[0], bag), member[1]
    X = _columns(training.X[bag], features)
    fit = boost if _boosts_trees(fitted) else members.fit_member
    fit(fitted, X, training.y[bag], training.weights_of(bag))
    if isinstance(member[0], Sampler):
        member.set_params(sampler=without_rows(member[0]))
    return member, features, (seed, len(training), *rows, extra)


def _boosts_trees(estimator: Any) -> bool:
    return type(estimator) is AdaBoostClassifier and members.is_tree(weak_learner(estimator))


def _bag(seed: int, total: int, size: int, replacement: bool, extra: list[int]) -> Indices:
    if size == total and not replacement:
        return np.arange(total)
    drawn = np.random.default_rng(seed).choice(total, size, replacement)
    return np.append(drawn, extra) if extra else drawn


def _columns(X: Any, features: Indices) -> Any:
    return X if np.array_equal(features, np.arange(X.shape[1])) else X[:, features]

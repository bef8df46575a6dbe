"""Chooses a sampler from the training data."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone

from manifill._checks import check_choice, check_integer
from manifill._estimators import check_classifier, sklearn_seed
from manifill._progress import progress, tracked
from manifill._warnings import ClassWarning, silenced
from manifill.decisions.folds import repeated
from manifill.samplers.categorical import SMOTEN
from manifill.samplers.embedding import PCASampler
from manifill.samplers.kde import KDESampler
from manifill.samplers.local import LocalManifoldSampler, scarcity
from manifill.samplers.machinery.base import Fitter, OverSampler, parameters
from manifill.samplers.machinery.fit import Fit
from manifill.samplers.machinery.plan import Plan
from manifill.samplers.machinery.population import LocalPopulation, Population
from manifill.samplers.smote import SMOTE
from manifill.tables import Labels, Table, containers, read_table
from manifill.tables.features import Features

_LEAN = 0.65
_FEWEST_NEIGHBORS = 5  # from 8 in a tiny class. Nearer neighbours keep rows on the class's shape.
_ROWS_TO_SCORE = 60  # Folds are repeated until the smallest class has been scored this many times,
_MOST_REPEATS = 3  # or this often.

Choice = tuple[OverSampler, str]


@parameters
class AutoSampler(OverSampler):
    """Pick a sampler and its spread from the training data, and say why.

    Parameters
    ----------
    rule : {"auto", "size", "conformance", "cv"}, default="auto"
        "size" takes `LocalManifoldSampler`, which vets the new rows of a class of over
        10; or `SMOTEN`, if all columns are categories.
        "conformance" is the published rule: that sampler if m(D) is below the threshold,
        and otherwise SMOTE. "cv" scores several samplers and spreads by cross-validation.
        "auto" is "cv" if `estimator` is given, and otherwise "size". Sparse X always gets SMOTE.
    estimator : classifier or None, default=None
        What "cv" scores samplers under. None is an RBF SVM on standardised, encoded columns.
    scoring : str or callable, default="balanced_accuracy"
        As for scikit-learn's `cross_val_score`.
    cv : int, splitter or list of splits, default=5
        An int gives stratified folds, which are repeated for a small class.
    method : {"comp", "fact", "pl", "oc", "pa", "af"}, default="comp"
        The estimator of `conformance`.
    sampling_strategy, random_state, snap, one_hot_groups, n_jobs
        As for `SMOTE`.

    Attributes
    ----------
    sampler_ : sampler or None
        The choice, unfitted. With an int `random_state` it makes the same rows. None if no class
        was to be grown.
    reason_ : str
    conformance_ : Conformance
        Under "conformance", if m(D) could be computed.
    scores_ : dict
        Under "cv", each candidate's mean score.

    Examples
    --------
    >>> from manifill import AutoSampler
    >>> X, y = np.arange(20.0).reshape(10, 2), np.array([0] * 7 + [1] * 3)
    >>> sampler = AutoSampler(random_state=0).fit(X, y)
    >>> sampler.sampler_
    LocalManifoldSampler(lean=0.65, random_state=0, vet=True)
    >>> sampler.reason_
    'The smallest class to grow has 3 rows, too few to show all the ways in which it varies.'
    """

    rule: str = "auto"
    estimator: Any = None
    scoring: Any = "balanced_accuracy"
    cv: Any = 5
    method: str = "comp"

    _accepts_multilabel: ClassVar[bool] = True

    @property
    def _rule(self) -> str:
        return self.rule if self.rule != "auto" else "size" if self.estimator is None else "cv"

    @property
    def _needs_whole_table(self) -> bool:  # type: ignore[override]
        return self._rule != "size"

    def _check_parameters(self) -> None:
        check_choice(self.rule, "rule", ("auto", "size", "conformance", "cv"))
        if self.estimator is not None:
            check_classifier(self.estimator)
        if isinstance(self.cv, Integral):
            check_integer(self.cv, "cv", 2)
        if self._rule == "conformance":
            from manifill.dimension import THRESHOLDS

            check_choice(self.method, "method", THRESHOLDS)

    def _plan(self, population: Population) -> Plan:
        plan = super()._plan(population)
        plan.attributes |= {"sampler_": None, "reason_": "No class was to be grown."}
        return plan

    @progress("Choosing a sampler")
    def _class_fitter(self, population: Population, fit: Fit) -> Fitter:
        labels, found = population.labels, fit.attributes
        if labels.multilabel and (population.columns.sparse or self._rule != "size"):
            raise ValueError(
                "For multi-label y, AutoSampler needs dense X and rule='size'. Or use MLSMOTE."
            )
        if population.columns.sparse:
            choice: Choice = SMOTE(), "X is sparse, and only the SMOTE family keeps it so."
        else:
            choice = self._by_size(population, found["sampling_strategy_"])
            if self._rule != "size":
                table = cast(LocalPopulation, population).table
                choose = self._by_cv if self._rule == "cv" else self._by_conformance
                choice = choose(table, labels, choice, sklearn_seed(fit.key), found)
        found |= {"sampler_": self._configured(choice[0], self.random_state), "reason_": choice[1]}
        return choice[0]._class_fitter(population, fit)

    def _configured(self, sampler: OverSampler, random_state: Any) -> OverSampler:
        shared = ("sampling_strategy", "snap", "one_hot_groups", "n_jobs")
        settings = {name: getattr(self, name) for name in shared}
        return replace(sampler, random_state=random_state, **settings)

    def _by_size(self, population: Population, plan: dict[Any, int]) -> Choice:
        labels, local = population.labels, LocalManifoldSampler(lean=_LEAN, vet=True)
        if not len(population.columns.numeric):
            if labels.multilabel:
                return local, "All columns are categories, and SMOTEN needs one label for each row."
            # A vote of more rows would wipe the rarer levels out, and trees would suffer.
            return SMOTEN(k_neighbors=1), "All columns are categories."
        grown = [label for label in plan if plan[label]] or list(plan)
        count_of = dict(zip(labels.classes, labels.counts, strict=True))
        fewest = min(count_of[label] for label in grown)
        size = f"The smallest class to grow has {fewest:,} row{'s' * (fewest != 1)}"
        if scarcity(fewest) == 1:
            return local, f"{size}, too few to show all the ways in which it varies."
        k_neighbors = max(_FEWEST_NEIGHBORS, round(local.k_neighbors * scarcity(fewest) ** 2))
        local = replace(local, k_neighbors=k_neighbors)
        return local, f"{size}, enough to vet new rows against the other classes."

    def _by_conformance(
        self, table: Table, labels: Labels, default: Choice, seed: int, found: dict[str, Any]
    ) -> Choice:
        from manifill.dimension import conformance

        try:
            result = conformance(table.rows().numbers, self.method, random_state=seed)
        except ValueError as error:
            return _smote(), f"The conformance is unknown: {error}"
        found["conformance_"] = result
        reason = " ".join([f"{result._headline()}.", *result.notes])
        return (default[0], f"{reason} {default[1]}") if result.conforms else (_smote(), reason)

    def _by_cv(
        self, table: Table, labels: Labels, default: Choice, seed: int, found: dict[str, Any]
    ) -> Choice:
        from sklearn.metrics import check_scoring
        from sklearn.model_selection import check_cv

        fewest = min(count for count in labels.counts if count)
        if fewest < 2:
            return default[0], f"A class of one row cannot be cross-validated. {default[1]}"
        y, cv = np.array(labels.classes)[labels.codes], self.cv
        if isinstance(cv, Integral):
            repeats = min(_MOST_REPEATS, -(-_ROWS_TO_SCORE // fewest))
            cv = repeated(
                repeats, labels.codes, None, min(int(cv), fewest), np.random.default_rng(seed)
            )
        splits = list(check_cv(cv).split(table.data, y))
        estimator = _default_estimator() if self.estimator is None else self.estimator
        # The size rule's choice comes first, and so wins a tie.
        candidates = {repr(sampler): sampler for sampler in (default[0], *_candidates())}
        scorer, means = check_scoring(estimator, self.scoring), dict[str, float]()
        with progress("Scoring samplers", len(candidates)) as advance:
            for name, sampler in candidates.items():
                configured = self._configured(sampler, seed)
                scores = np.array(
                    [
                        _score(configured, estimator, scorer, table.data, y, *split)
                        for split in tracked(splits, name, len(splits))
                    ]
                )
                if np.isnan(scores).any():
                    raise ValueError(
                        f"scoring={self.scoring!r} gave NaN in {np.isnan(scores).sum()} of "
                        f"{len(splits)} folds. Each fold's test rows need every class."
                    )
                means[name] = float(scores.mean())
                advance()
        found["scores_"] = means
        best = max(means, key=means.__getitem__)
        return candidates[best], (
            f"It scored best of {len(candidates)} candidates over {len(splits)} folds: "
            f"{means[best]:.3f}, against {means[repr(_smote())]:.3f} for SMOTE."
        )


def choose_for_large_class(auto: AutoSampler, population: Population, fit: Fit) -> OverSampler:
    """For a class that no one process can hold, which the local sampler would need."""
    # Categories take a search of neighbours in any case, and PCA does poorly beside them.
    choice = _smote() if population.columns.categorical else PCASampler()
    name = type(choice).__name__
    reason = f"A class is too large for one worker. {name} fits such classes in parts."
    fit.attributes |= {"sampler_": auto._configured(choice, auto.random_state), "reason_": reason}
    return cast(OverSampler, fit.attributes["sampler_"])


def _score(
    sampler: OverSampler, estimator: Any, scorer: Any, X: Any, y: Any, train: Any, test: Any
) -> float:
    with silenced(ClassWarning):  # they would be true only of the fold
        resampled = sampler.fit_resample(containers.take(X, train), y[train])
    return float(scorer(clone(estimator).fit(*resampled), containers.take(X, test), y[test]))


def _smote() -> SMOTE:
    return SMOTE(standardize=True)


def _candidates() -> list[OverSampler]:
    return [
        *(LocalManifoldSampler(spread=spread, lean=0.0) for spread in (1.0, 0.5, 1.5)),
        PCASampler(),
        PCASampler(spread=0.9),
        KDESampler(),
        _smote(),
    ]


class _Encoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any = None) -> Self:
        self.features_ = Features(read_table(X))
        return self

    def transform(self, X: Any) -> Any:
        return self.features_.transform(X)


def _default_estimator() -> Any:
    from sklearn.pipeline import make_pipeline

    from manifill.svm import SVC

    return make_pipeline(_Encoder(), SVC())

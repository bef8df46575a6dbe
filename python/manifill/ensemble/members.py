"""Seeding, fitting and consulting the members of an ensemble."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import wraps
from numbers import Integral
from typing import Any, TypeVar, cast

import numpy as np
from sklearn import config_context
from sklearn.base import ClassifierMixin, clone
from sklearn.ensemble import BaseEnsemble
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from manifill import _core
from manifill._checks import check_integer, check_jobs, check_number, column_names, is_sparse
from manifill._estimators import SEED_LIMIT, final_step, keeping_fit_on_error, nested_parameters
from manifill._progress import tracked
from manifill._stored import Stored
from manifill._types import Floats, Indices
from manifill._warnings import ManifillWarning, warn
from manifill.ensemble.training import Training, read_matrix
from manifill.pipeline import Pipeline, make_pipeline
from manifill.tables.containers import take

_ROWS_A_STEP = 50_000
_Fit = TypeVar("_Fit", bound=Callable[..., Any])


def all_or_nothing(fit: _Fit) -> _Fit:
    @wraps(fit)
    def guarded(ensemble: Any, *args: Any, **kwargs: Any) -> Any:
        with keeping_fit_on_error(ensemble):
            return fit(ensemble, *args, **kwargs)

    return cast(_Fit, guarded)


def seed_of(key: int, number: int) -> int:
    return _core.derive(key, number) % SEED_LIMIT


def seeded(template: Any, seed: int) -> Any:
    """A copy of an unfitted estimator, whose random states all follow from the seed."""
    if is_tree(template):  # Cloning takes as long as fitting a stump.
        member = copy(template)
        member.random_state = seed
        return member
    member = clone(template)
    names = sorted(nested_parameters(member, "random_state"))
    return member.set_params(**{name: seed_of(seed, at) for at, name in enumerate(names)})


def is_tree(estimator: Any) -> bool:
    return isinstance(estimator, DecisionTreeClassifier)


def count_of(value: Any, name: str, total: int) -> int:
    """Read a number of rows or columns, or a share of their total."""
    if not isinstance(value, Integral):
        return max(1, int(total * check_number(value, name, 0, 1, above_low=True)))
    if check_integer(value, name) > total:
        raise ValueError(f"{name} is {value}, but X has only {total}.")
    return int(value)


def fit_member(estimator: Any, X: Any, y: Any, weights: Floats | None) -> Any:
    weighted = {} if weights is None else {f"{final_step(estimator)[0]}sample_weight": weights}
    estimator.fit(X, y, **weighted)
    return estimator


def numbers_to_fit(ensemble: Any) -> range:
    """Those of the members that are lacking. With `warm_start`, the earlier ones stay."""
    wanted = check_integer(ensemble.n_estimators, "n_estimators")
    fitted = len(getattr(ensemble, "estimators_", ())) if ensemble.warm_start else 0
    if wanted < fitted:
        raise ValueError(f"n_estimators is {wanted}, but warm_start keeps {fitted} members.")
    if wanted == fitted:
        warn("With warm_start, nothing is fitted until n_estimators is raised.", ManifillWarning)
    return range(fitted, wanted)


def fit_all(ensemble: Any, fit: Callable[[int], Any], numbers: range, of_trees: bool) -> list[Any]:
    """Trees release the GIL, so they share the table between threads, by default all.

    Other estimators may have threads or global state of their own, and are left to joblib.
    """
    n_jobs = check_jobs(ensemble.n_jobs)
    workers = (
        {"n_jobs": _core.thread_count(n_jobs), "prefer": "threads"}
        if of_trees
        else {"n_jobs": n_jobs}
    )

    def fit_quickly(number: int) -> Any:
        with config_context(skip_parameter_validation=number > numbers[0]):  # all have the same
            return fit(number)

    parallel = Parallel(**workers, verbose=ensemble.verbose, return_as="generator")
    fitted = parallel(map(delayed(fit_quickly if of_trees else fit), numbers))
    return list(tracked(fitted, "Fitting members", len(numbers)))


def keep_fitted(ensemble: Any, names: tuple[str, ...], fitted: list[Any], numbers: range) -> None:
    """Each member has a part for each attribute. They follow any that `warm_start` has kept."""
    for at, name in enumerate(names):
        earlier = getattr(ensemble, name) if numbers.start else []
        setattr(ensemble, name, earlier + [parts[at] for parts in fitted])


def balanced(weights: Floats, codes: Indices) -> Floats:
    """Scaled so that all classes weigh the same, and together as much as before."""
    totals = np.bincount(codes, weights)
    factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    return np.asarray(weights * factors[codes])


def pipelines_of(ensemble: Any) -> list[Pipeline]:
    return list(map(make_pipeline, ensemble.samplers_, ensemble.estimators_))


def probabilities_of(member: Any, X: Any, classes: Any) -> Floats:
    """A column for each of the ensemble's classes. A member without probabilities votes."""
    if not hasattr(member, "predict_proba"):
        return np.asarray(np.equal.outer(member.predict(X), classes), np.float64)
    own: Floats = member.predict_proba(X)
    if own.shape[1] == len(classes):
        return own
    spread = np.zeros((len(own), len(classes)))
    spread[:, np.isin(classes, member.classes_)] = own
    return spread


def by_blocks(answer: Callable[[Any], Floats], X: Any) -> Floats:
    """scikit-learn's own predictions, in steps that show their progress."""
    n_rows = next(iter(getattr(X, "shape", ())), 0)
    if n_rows <= _ROWS_A_STEP:
        return answer(X)
    X = X.tocsr() if is_sparse(X) else X
    blocks = np.array_split(np.arange(n_rows), n_rows // _ROWS_A_STEP + 1)
    return np.concatenate(
        [answer(take(X, rows)) for rows in tracked(blocks, "Predicting", len(blocks))]
    )


def score_out_of_bag(ensemble: Any, training: Training, columns: Iterable[Any]) -> None:
    """Judge each row by the members that did not see it, if `oob_score` asks for that."""
    for stale in ("oob_score_", "oob_decision_function_"):
        vars(ensemble).pop(stale, None)
    if not ensemble.oob_score:
        return
    sums = np.zeros((len(training), ensemble.n_classes_))
    judges = zip(ensemble, ensemble.estimators_samples_, columns, strict=False)
    for member, seen, own in tracked(judges, "Scoring out of bag", len(ensemble)):
        unseen: Indices = np.flatnonzero(np.bincount(seen, minlength=len(training)) == 0)
        if len(unseen):
            sums[unseen] += probabilities_of(member, training.X[unseen][:, own], ensemble.classes_)
    votes = sums.sum(axis=1)
    if not (judged := votes > 0).any():
        raise ValueError("oob_score needs rows that some member leaves out; pass bootstrap=True.")
    if not judged.all():
        warn(
            f"Every member saw {np.sum(~judged):,} of the rows, so oob_score_ leaves them out. "
            "Raise n_estimators, or pass bootstrap=True.",
            ManifillWarning,
        )
    predicted, true = ensemble.classes_[sums[judged].argmax(axis=1)], training.y[judged]
    score = ensemble.oob_score if callable(ensemble.oob_score) else _accuracy
    ensemble.oob_score_ = float(score(true, predicted))
    ensemble.oob_decision_function_ = sums / np.where(judged, votes, np.nan)[:, None]


def _accuracy(true: Any, predicted: Any) -> Any:
    return np.mean(true == predicted)


class Averaging(Stored, ClassifierMixin, BaseEnsemble):  # type: ignore[misc]
    """An ensemble that predicts by the mean of its members' probabilities."""

    def predict_proba(self, X: Any) -> Floats:
        """The members' mean. They learnt from balanced rows, so it overstates a rare class."""
        return self._mean(X, lambda member, rows: probabilities_of(member, rows, self.classes_))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Any:
        """The class of the highest mean probability."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _member(self) -> Any:
        """The classifier that each member is a copy of."""
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _is_of_trees(self) -> bool:
        return is_tree(self._member())

    def _columns_of(self, X: Any, number: int) -> Any:
        return X

    def _mean(self, X: Any, answer: Callable[[Any, Any], Any]) -> Floats:
        check_is_fitted(self, "estimators_")
        if column_names(X) is not None:  # a column out of place explains any other fault
            validate_data(self, X, skip_check_array=True, reset=False)
        rows = read_matrix(X, self._is_of_trees())
        if column_names(X) is None:
            validate_data(self, rows, skip_check_array=True, reset=False)
        total = sum(
            answer(member, self._columns_of(rows, at))
            for at, member in enumerate(tracked(self, "Predicting", len(self)))
        )
        return np.asarray(total / len(self))

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self._member()).input_tags
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags

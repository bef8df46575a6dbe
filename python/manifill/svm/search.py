"""A cross-validated search over C and gamma that shares work between the candidates."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from manifill import _core
from manifill._checks import check_jobs
from manifill._estimators import keeping_fit_on_error
from manifill._progress import tracked
from manifill._stored import Stored
from manifill._types import Floats, Indices
from manifill._warnings import warn
from manifill.kernels import kernel_matrix
from manifill.svm import inputs
from manifill.svm.classifier import KERNELS_WITH_GAMMA, SVC
from manifill.svm.gamma import resolve_gamma
from manifill.svm.inputs import Rows
from manifill.tables.metadata import read_weights

_GAMMA_FACTORS = (1 / 16, 1 / 4, 1, 4, 16)
# With fewer columns, computing a distance again is faster than fetching it.
_FEWEST_COLUMNS_TO_STORE = 64


@dataclass(eq=False, repr=False)
class SVCSearch(Stored, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Choose an SVC's C and gamma by cross-validation, then refit it on all rows.

    The result is that of scikit-learn's GridSearchCV, to the solver's tolerance. Each fit starts
    from the solution for the next smaller C, and a fold's distances serve every gamma. A candidate
    that fails in a fold scores NaN, with a FitFailedWarning.

    Parameters
    ----------
    estimator : SVC, optional
        Supplies all other parameters, `n_jobs` among them. By default ``SVC()``.
    C : sequence of float, default=(0.1, 1, 10, 100)
    gamma : sequence of float, "scale" or "auto", optional
        By default 1/16, 1/4, 1, 4 and 16 times the "scale" value of all rows. It is left out
        under a kernel that has no gamma.
    scoring : str or callable, optional
        One scikit-learn scorer. By default accuracy; with a rare class, prefer
        "balanced_accuracy" or "average_precision".
    cv : int, splitter or iterable of splits, optional
        By default five stratified folds.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_, n_splits_, classes_
        As in GridSearchCV.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> SVCSearch(C=[1, 10], gamma=[0.001, 1]).fit(X, y).best_params_
    {'C': 1, 'gamma': 1}
    """

    estimator: SVC | None = None
    C: Any = (0.1, 1, 10, 100)
    gamma: Any = None
    scoring: Any = None
    cv: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score every candidate, and refit the best. `sample_weight` weights the fits and the
        scores, and `groups` goes to the splitter."""
        with keeping_fit_on_error(self):
            return self._search(X, y, sample_weight, groups)

    def _search(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        # These load scipy.stats, which takes half a second that SVC's users need not wait.
        from sklearn.metrics import check_scoring
        from sklearn.model_selection import check_cv

        svc = self._template()
        rows = svc._read(X, reset=True)
        classes, codes = inputs.read_classes(X, y, rows.shape[0])
        sample_weight = read_weights(sample_weight, X, len(codes))
        # Scorers cannot tell the kind of labels that are Python objects.
        labels = np.array(classes.tolist())[codes]
        data = _Data(rows, labels, sample_weight)
        costs, gammas = self._grid(svc, rows)
        self.scorer_ = check_scoring(svc, self.scoring)
        splits = list(check_cv(self.cv, codes, classifier=True).split(rows, codes, groups))
        if not splits:
            raise ValueError("cv gave no splits.")
        errors: list[str] = []
        folds = [
            self._score_fold(svc, data, split, costs, gammas, errors)
            for split in tracked(splits, "Searching", len(splits))
        ]
        _report(errors, len(folds) * len(costs) * len(gammas))

        candidates = [{"C": cost, **gamma} for cost in costs for gamma in gammas]
        self.cv_results_ = _tabulate(candidates, np.array(folds))
        self.n_splits_ = len(folds)
        self.best_index_ = int(self.cv_results_["rank_test_score"].argmin())
        self.best_params_ = candidates[self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        self.best_estimator_: SVC = svc.set_params(**self.best_params_).fit(X, y, sample_weight)
        for name in ("classes_", "n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(svc, name):
                setattr(self, name, getattr(svc, name))
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the best estimator's decision values."""
        return self._best().decision_function(X)

    def predict(self, X: Any) -> Any:
        """Return the best estimator's classes."""
        return self._best().predict(X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Return the best estimator's probabilities."""
        return self._best().predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score the best estimator by `scoring`."""
        return self._score(self._best(), _Data(X, y, sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator or SVC()).input_tags
        return tags

    def _best(self) -> SVC:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    def _template(self) -> SVC:
        svc: SVC = SVC() if self.estimator is None else clone(self.estimator, safe=False)
        if not isinstance(svc, SVC):
            raise TypeError(f"estimator must be manifill's SVC, not {type(svc)}.")
        if callable(svc.kernel):
            raise ValueError("SVCSearch takes no callable kernel; use kernel='precomputed'.")
        if isinstance(self.scoring, list | tuple | set | dict):
            raise ValueError("scoring must be one scorer, not several.")
        svc._check_parameters()
        return svc

    def _grid(self, svc: SVC, rows: Rows) -> tuple[list[float], list[dict[str, Any]]]:
        costs = _values(self.C, "C")
        gammas: list[dict[str, Any]] = [{}]
        if svc.kernel not in KERNELS_WITH_GAMMA:
            if self.gamma is not None:
                raise ValueError(f"gamma was given, but kernel={svc.kernel!r} has none.")
        elif self.gamma is None:
            scale = resolve_gamma("scale", rows, check_jobs(svc.n_jobs))
            gammas = [{"gamma": factor * scale} for factor in _GAMMA_FACTORS]
        else:
            gammas = [{"gamma": gamma} for gamma in _values(self.gamma, "gamma")]
        for setting in [{"C": cost} for cost in costs] + gammas:
            SVC(**setting)._check_parameters()
        return costs, gammas

    def _score_fold(
        self,
        svc: SVC,
        data: "_Data",
        split: tuple[Indices, Indices],
        costs: list[float],
        gammas: list[dict[str, Any]],
        errors: list[str],
    ) -> Floats:
        """Return the score, fit time and score time of each C and gamma, and add to `errors`."""
        train, test = split
        columns = train if svc.kernel == "precomputed" else slice(None)
        training, held_out = data.take(train, columns), data.take(test, columns)
        svc = clone(svc)
        distances = _stored_distances(svc, training.rows)
        results = np.empty((len(costs), len(gammas), 3))
        for column, gamma in enumerate(tracked(gammas, "One fold", len(gammas))):
            svc.set_params(**gamma)
            solution = None
            for row in np.argsort(costs).tolist():
                svc.C, started = costs[row], time.perf_counter()
                try:
                    solution = svc._begin_fit(*training, distances, solution)()
                    fitted = time.perf_counter()
                    score = self._score(svc, held_out)
                except Exception as error:  # A scorer may raise anything.
                    score, fitted = np.nan, time.perf_counter()
                    errors.append(f"{type(error).__name__}: {error}")
                results[row, column] = score, fitted - started, time.perf_counter() - fitted
        return results.reshape(-1, 3)

    def _score(self, svc: SVC, data: "_Data") -> float:
        weighting = {} if data.weights is None else {"sample_weight": data.weights}
        return float(self.scorer_(svc, data.rows, data.labels, **weighting))


class _Data(NamedTuple):
    rows: Rows
    labels: Any
    weights: Floats | None

    def take(self, positions: Indices, columns: Indices | slice) -> "_Data":
        rows = self.rows[positions][:, columns]
        return _Data(
            rows if sparse.issparse(rows) else np.ascontiguousarray(rows),
            self.labels[positions],
            None if self.weights is None else self.weights[positions],
        )


def _values(values: Any, name: str) -> list[Any]:
    listed = list(values) if np.iterable(values) and not isinstance(values, str) else [values]
    if not listed:
        raise ValueError(f"{name} needs at least one value.")
    return listed


def _stored_distances(svc: SVC, rows: Rows) -> Floats | None:
    n_rows, n_columns = rows.shape
    worth_it = svc.kernel == "rbf" and n_columns >= _FEWEST_COLUMNS_TO_STORE
    if not worth_it or sparse.issparse(rows) or 8 * n_rows**2 > svc.cache_size * 2**20:
        return None
    kernel = _core.Kernel(_core.Shape.squared_distance)
    return kernel_matrix(rows, None, kernel, np.float64, check_jobs(svc.n_jobs))


def _report(errors: list[str], n_fits: int) -> None:
    if errors:
        [(commonest, _)] = Counter(errors).most_common(1)
        if len(errors) == n_fits:
            raise ValueError(f"All {n_fits} fits failed. {commonest}")
        warn(f"{len(errors)} of {n_fits} fits failed, and score NaN. {commonest}", FitFailedWarning)


def _tabulate(candidates: list[dict[str, Any]], folds: Floats) -> dict[str, Any]:
    results: dict[str, Any] = {"params": candidates}
    for name in candidates[0]:
        values = [candidate[name] for candidate in candidates]
        dtype = object if any(isinstance(value, str) for value in values) else None
        results[f"param_{name}"] = np.ma.array(values, dtype)
    for number, scores in enumerate(folds[:, :, 0]):
        results[f"split{number}_test_score"] = scores
    for name, measured in zip(("test_score", "fit_time", "score_time"), folds.T, strict=True):
        results[f"mean_{name}"], results[f"std_{name}"] = measured.mean(1), measured.std(1)
    means = results["mean_test_score"]
    if np.isnan(means).all():
        raise ValueError("Every candidate scores NaN in some fold. Does each hold every class?")
    losses = -np.nan_to_num(means, nan=-np.inf)
    results["rank_test_score"] = np.sort(losses).searchsorted(losses).astype(np.int32) + 1
    return results

"""The support vector classifier: scikit-learn's interface over the native solver."""

import math
import sys
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from manifill import _core
from manifill._arrays import even_sample
from manifill._checks import (
    as_float_matrix,
    check_choice,
    check_flag,
    check_integer,
    check_jobs,
    check_memory,
    check_number,
    dense,
    resolve_key,
)
from manifill._estimators import check_columns, keeping_fit_on_error
from manifill._progress import progress, tracked
from manifill._stored import Stored
from manifill._types import Floats, Indices
from manifill._warnings import silenced, warn
from manifill.decisions.folds import own_splits, with_every_class
from manifill.kernels import Whitener
from manifill.svm import inputs, pairs
from manifill.svm.gamma import check_gamma, resolve_gamma
from manifill.svm.inputs import Rows
from manifill.tables.metadata import read_weights

KERNELS_WITH_GAMMA = ("rbf", "poly", "sigmoid")
_KERNELS = (*KERNELS_WITH_GAMMA, "linear", "gaussian", "precomputed")
_MOST_DECISIONS_AT_ONCE = 1 << 22
# A tolerance under this asks for all the precision that there is, so missing it is no news.
_GAP_WORTH_A_WARNING = 1e-6
# A column of years or Unix times can keep the solver from ever converging. Hard problems that do
# converge have taken up to 1,000 steps for each row.
_MOST_STEPS, _MORE_STEPS_PER_ROW = 2_000_000, 5_000
_LARGEST_STANDARD_VALUE = 10
_PROBABILITY_FOLDS = 5

Solve = Callable[[], list[_core.Outcome]]


class Solution(NamedTuple):
    """The signed weights of all training rows, and their bounds."""

    weights: Floats
    penalties: Floats

    def adapted(self, penalties: Floats) -> Floats:
        """A feasible guess under larger bounds. Weights at their bound tend to stay at it."""
        shares: Floats = self.weights / np.where(self.penalties > 0, self.penalties, 1)
        many_bounded = 4 * np.count_nonzero(np.abs(shares) == 1) > np.count_nonzero(shares)
        if many_bounded and np.isfinite(penalties).all():
            return shares * penalties
        return self.weights.copy()


@dataclass(kw_only=True, eq=False, repr=False)
class SVC(Stored, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A support vector classifier, with scikit-learn's parameters and attributes.

    It solves LIBSVM's problem to LIBSVM's stopping rule, with one machine for each pair of
    classes. The result does not depend on the number of threads.

    Parameters
    ----------
    C : float, default=1.0
        The cost of slack. ``float("inf")`` asks for a hard margin, and `fit` then raises
        ValueError if the classes cannot be separated.
    kernel : {"rbf", "linear", "gaussian", "poly", "sigmoid", "precomputed"} or callable
        "gaussian" is `gaussian_kernel` with `covariance`. A callable takes two tables of rows
        and returns their kernel matrix.
    degree : int, default=3
        Of "poly", which is ``(gamma * x @ y + coef0) ** degree``.
    gamma : {"scale", "auto"} or float, default="scale"
        Of "rbf", "poly" and "sigmoid". "scale" is 1 / the sum of the columns' variances, and
        "auto" is 1 / columns.
    coef0 : float, default=0.0
        Of "poly" and "sigmoid".
    covariance : array-like of shape (columns, columns), optional
        Of "gaussian". By default that of the training rows.
    shrinking : bool, default=True
        Whether to set aside, for a while, the rows whose weights have settled.
    probability : bool, default=False
        Whether to offer `predict_proba`, at the cost of five more fits.
    tol : float, default=1e-3
        The largest violation of the optimality conditions that may remain.
    cache_size : float, default=200
        The most memory, in MB, for cached kernel values.
    class_weight : dict or "balanced", optional
        Multiplies C for each class.
    max_iter : int, default=-1
        The most pairwise steps for each pair of classes, or -1 for 2,000,000 and 5,000 more
        for each row. Reaching it gives a ConvergenceWarning.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With more than two classes: a column for each class, or for each pair.
    break_ties : bool, default=False
        Whether tied votes go to the more confident class, not to the first.
    random_state : int, RandomState, Generator or None
        Seeds the folds of `probability`. The solver draws no random numbers.
    verbose
        Without effect.
    n_jobs : int, optional
        The number of threads. By default OpenMP's limit.

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_
        As in scikit-learn; so are `coef_` (linear kernel only), `n_iter_`, `fit_status_`,
        `shape_fit_`, `probA_`, `probB_`, `n_features_in_` and `feature_names_in_`.
    gamma_ : float or None
        The gamma that was used, if the kernel has one.
    margin_width_ : ndarray of shape (pairs of classes,)
        The distance between the two margins, in the kernel's feature space.
    slack_ : ndarray of shape (rows,) or (rows, classes - 1)
        How far each training row falls short of its margin, against each other class. Above 1
        it is on the wrong side. Rows of zero weight have 0.

    Examples
    --------
    >>> svc = SVC(kernel="linear", C=float("inf")).fit([[0, 0], [1, 0], [4, 0]], [0, 0, 1])
    >>> svc.support_.tolist(), svc.margin_width_.round(3)
    ([1, 2], array([3.]))
    >>> svc.predict([[3, 5]])
    array([1])
    """

    C: float = 1.0
    kernel: Any = "rbf"
    degree: int = 3
    gamma: str | float = "scale"
    coef0: float = 0.0
    covariance: Any = None
    shrinking: bool = True
    probability: bool = False
    tol: float = 1e-3
    cache_size: float = 200
    class_weight: Any = None
    verbose: bool = False
    max_iter: int = -1
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    random_state: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X and y. `sample_weight` multiplies each row's C; 0 leaves the row out."""
        with keeping_fit_on_error(self), progress("Fitting an SVM"):
            self._begin_fit(X, y, sample_weight)()
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return each row's score: of the second class if there are two, else a column for each
        class or pair, as `decision_function_shape` says."""
        decisions = self._decide(self._read_queries(X))
        if len(self.classes_) == 2:
            return decisions.ravel()
        if self.decision_function_shape == "ovr":
            decisions = pairs.one_vs_rest(decisions, len(self.classes_))
        return np.ascontiguousarray(decisions.T)

    def predict(self, X: Any) -> Any:
        """Return each row's class."""
        rows = self._read_queries(X)
        n_classes = len(self.classes_)
        if n_classes == 2:
            return self.classes_.take(self._decide(rows)[0] >= 0)
        score = pairs.one_vs_rest if self.break_ties else pairs.votes
        winners = [score(part, n_classes).argmax(axis=0) for part in self._decide_in_parts(rows)]
        return self.classes_.take(np.concatenate(winners))

    @available_if(lambda self: self._has_probabilities())  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability. As in scikit-learn, `predict` may pick another class."""
        from manifill.svm.probabilities import couple

        rows = self._read_queries(X)
        if not len(getattr(self, "probA_", ())):
            raise NotFittedError("predict_proba needs a fit with probability=True.")
        sigmoids, n_classes = (self.probA_, self.probB_), len(self.classes_)
        parts = self._decide_in_parts(rows)
        return np.concatenate([couple(self._sign() * part, *sigmoids, n_classes) for part in parts])

    @available_if(lambda self: self._has_probabilities())  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))

    @property
    def coef_(self) -> Floats:
        """The normal of each pair's hyperplane."""
        check_is_fitted(self)
        if self._normals is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._normals

    def __sklearn_is_fitted__(self) -> bool:
        return "intercept_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel not in ("precomputed", "gaussian")
        return tags

    def _has_probabilities(self) -> bool:
        return self.probability not in (False, "deprecated")  # scikit-learn's default since 1.9

    def _check_parameters(self) -> None:
        if not (isinstance(self.C, float | np.floating) and math.inf == self.C):
            check_number(self.C, "C", above_low=True)
        if not callable(self.kernel):
            check_choice(self.kernel, "kernel", _KERNELS)
        check_gamma(self.gamma)
        check_integer(self.degree, "degree", 0)
        check_number(self.degree, "degree", high=1e9)
        check_number(self.coef0, "coef0", -math.inf)
        check_number(self.tol, "tol", above_low=True)
        check_number(self.cache_size, "cache_size", above_low=True)
        check_integer(self.max_iter, "max_iter", -1)
        check_choice(self.decision_function_shape, "decision_function_shape", ("ovr", "ovo"))
        check_flag(self.shrinking, "shrinking")
        if check_flag(self.break_ties, "break_ties") and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        if self.covariance is not None and self.kernel != "gaussian":
            raise ValueError(f"covariance needs kernel='gaussian', not {self.kernel!r}.")
        if self._has_probabilities():
            check_flag(self.probability, "probability")

    def _read(self, X: Any, *, reset: bool) -> Rows:
        """Return the rows; or, under a precomputed or callable kernel, their kernel values."""
        n_jobs = check_jobs(self.n_jobs)
        if callable(self.kernel):
            values = dense(self.kernel(X, self._training_data))
            rows = as_float_matrix(values, "The kernel's result", n_jobs=n_jobs)
            if not reset and rows.shape[1] != self.shape_fit_[0]:
                raise ValueError("The kernel must return a column for each training row.")
            return rows
        if self.kernel in ("precomputed", "gaussian"):
            rows = as_float_matrix(X, n_jobs=n_jobs)
        else:
            rows = inputs.read_rows(X, n_jobs)
        check_columns(self, X if hasattr(X, "columns") else rows, rows.shape[1], reset)
        return rows

    def _read_queries(self, X: Any) -> Rows:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._read(X, reset=False)

    def _begin_fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        distances: Floats | None = None,
        start: Solution | None = None,
        launch: Callable[[Solve], Solve] = lambda solve: solve,
    ) -> Callable[[], Solution]:
        """Return a function that finishes the fit.

        The RBF kernel reads any given squared `distances`. `start` is the solution for a smaller
        C. `launch` may begin the solver on another thread, and return what waits for it.
        """
        self._check_parameters()
        self._training_data = X if callable(self.kernel) else None
        rows = self._read(X, reset=True)
        self.shape_fit_ = rows.shape
        self.classes_, codes = inputs.read_classes(X, y, rows.shape[0])
        sample_weight = read_weights(sample_weight, X, len(codes))
        self.class_weight_ = inputs.class_weights(self.class_weight, self.classes_, codes)
        penalties = self._penalties(codes, sample_weight)
        points, origin = self._fit_kernel(rows)

        if self._is_stored() or distances is not None:
            table: Any = (points if distances is None else distances,)
        else:
            [table] = inputs.native_rows(points)
        shape = len(self.classes_) - 1, len(codes)
        check_memory(32 * shape[0] * shape[1], f"An SVM for y's {len(self.classes_):,} classes")
        weights = np.zeros(shape) if start is None else start.adapted(penalties)
        solution, slacks = Solution(weights, penalties), np.zeros(shape)
        solve = launch(self._solver(table, codes, solution, slacks))

        def finish() -> Solution:
            outcomes = solve()
            self._report(outcomes, weights, points)
            self.slack_ = slacks[0] if len(slacks) == 1 else slacks.T
            self._keep_support(weights, rows, codes)
            self._keep_pairs(outcomes, points, origin)
            self.probA_ = self.probB_ = np.empty(0)
            if self._has_probabilities():
                self.probA_, self.probB_ = self._fit_sigmoids(X, y, sample_weight, rows, codes)
            return solution

        return finish

    def _fit_sigmoids(
        self, X: Any, y: Any, sample_weight: Floats | None, rows: Rows, codes: Indices
    ) -> Floats:
        from manifill.svm.probabilities import fit_sigmoids  # slow to load

        weights = np.ones(len(codes)) if sample_weight is None else sample_weight
        used = np.flatnonzero(self._penalties(codes, weights))
        present, numbers = np.unique(codes[used], return_inverse=True)
        rng = np.random.default_rng(resolve_key(self.random_state))
        splits = own_splits(_PROBABILITY_FOLDS, numbers, None, rng)
        decisions, fold = np.zeros((len(self.intercept_), len(codes))), copy(self)
        fold.probability = False
        splits = with_every_class(splits, numbers, self.classes_[present].tolist())
        for train, test in tracked(splits, "Calibrating", len(splits)):
            # Rows are held out by a weight of 0, so the kernel and class weights stay the same.
            with silenced(ConvergenceWarning):
                fold._begin_fit(X, y, weights * np.bincount(used[train], minlength=len(codes)))()
            decisions[:, used[test]] = self._sign() * fold._decide(rows[used[test]])
        return fit_sigmoids(decisions[:, used], codes[used], weights[used], len(self.classes_))

    def _keep_support(self, weights: Floats, rows: Rows, codes: Indices) -> None:
        support = np.flatnonzero(weights.any(axis=0))
        support = support[codes[support].argsort(kind="stable")]
        self.support_ = support.astype(np.int32)
        self.n_support_ = np.bincount(codes[support], None, len(self.classes_)).astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if self._is_stored() else rows[support]
        self.dual_coef_ = self._sign() * weights.take(support, axis=1)

    def _keep_pairs(
        self, outcomes: list[_core.Outcome], points: Rows, origin: Floats | None
    ) -> None:
        self.n_iter_ = np.array([outcome.steps for outcome in outcomes])
        self.margin_width_ = np.array([outcome.margin_width for outcome in outcomes])
        self.intercept_ = self._sign() * np.array([outcome.intercept for outcome in outcomes])
        self._normals: Floats | None = None
        if self.kernel == "linear":
            vectors = points[self.support_]
            self._normals = pairs.weighted_sums(self.dual_coef_, self.n_support_, vectors)
            self.intercept_ -= 0 if origin is None else self._normals @ origin

    def _sign(self) -> int:
        """The solver's positive class is a pair's first, but scikit-learn's is the last of two."""
        return -1 if len(self.classes_) == 2 else 1

    def _is_stored(self) -> bool:
        return callable(self.kernel) or self.kernel == "precomputed"

    def _penalties(self, codes: Indices, sample_weight: Floats | None) -> Floats:
        weights: Floats = self.class_weight_[codes]
        weights *= 1 if sample_weight is None else sample_weight
        if np.count_nonzero(np.bincount(codes, weights)) < 2:
            raise ValueError(
                "sample_weight and class_weight leave fewer than two classes with a weight "
                "above zero."
            )
        weights[weights > 0] *= float(self.C)  # zero times infinity is NaN
        return weights

    def _fit_kernel(self, rows: Rows) -> tuple[Rows, Floats | None]:
        """Return the points that the solver sees, and the origin if it was moved."""
        self.gamma_ = None
        if self._is_stored():
            inputs.check_kernel_matrix(rows)
        elif self.kernel in KERNELS_WITH_GAMMA:
            self.gamma_ = resolve_gamma(self.gamma, rows, check_jobs(self.n_jobs))
        elif self.kernel == "gaussian":
            self._whiten = Whitener.of(rows, self.covariance)
            return self._whiten(rows, check_jobs(self.n_jobs)), None
        elif self.kernel == "linear" and not sparse.issparse(rows):
            # The machine does not depend on the origin, but the accuracy of dot products does.
            origin = even_sample(rows, 64).mean(axis=0)
            return rows - origin, origin
        return rows, None

    def _native_kernel(self) -> _core.Kernel:
        if self.gamma_ is not None:
            return _core.Kernel(_core.Shape[self.kernel], self.gamma_, self.coef0, self.degree)
        if self.kernel == "gaussian":
            return _core.Kernel(_core.Shape.rbf, 0.5)
        return _core.Kernel(_core.Shape.linear)

    def _solver(self, table: Any, codes: Indices, solution: Solution, slacks: Floats) -> Solve:
        rows_per_pair = 2 * len(codes) // len(self.classes_)
        by_default = _MOST_STEPS + _MORE_STEPS_PER_ROW * rows_per_pair
        return partial(
            _core.train_svm,
            table,
            self._native_kernel(),
            codes,
            solution.penalties,
            tolerance=self.tol,
            most_steps=by_default if self.max_iter == -1 else min(self.max_iter, sys.maxsize),
            cache_bytes=int(min(self.cache_size * 2**20, 2**50)),
            shrinking=bool(self.shrinking),
            weights=solution.weights,
            slacks=slacks,
            n_jobs=check_jobs(self.n_jobs),
        )

    def _report(self, outcomes: list[_core.Outcome], weights: Floats, points: Rows) -> None:
        statuses = [outcome.status for outcome in outcomes]
        if _core.Status.inseparable in statuses:
            labels = list(combinations(self.classes_.tolist(), 2))
            first, second = labels[statuses.index(_core.Status.inseparable)]
            raise ValueError(
                f"C=inf asks for a hard margin, but classes {first!r} and {second!r} cannot be "
                "separated under this kernel, or only by too thin a margin. Use a finite C."
            )
        if _core.Status.overflow in statuses or not math.isfinite(weights.sum()):
            raise ValueError("The kernel's values times C overflow. Rescale X, or lower C.")
        self.fit_status_ = int(_core.Status.out_of_steps in statuses)
        gap = max(outcome.largest_gap for outcome in outcomes)
        if self.fit_status_:
            steps = max(outcome.steps for outcome in outcomes)
            problem = f"The solver did not converge in {steps:,} steps (max_iter={self.max_iter})."
        elif gap > max(self.tol, _GAP_WORTH_A_WARNING):
            problem = f"Rounding limits the solution to a tolerance of {gap:.1g}, above tol."
        else:
            return
        warn(f"{problem} {self._advice(points)}", ConvergenceWarning)

    def _advice(self, points: Rows) -> str:
        """Dot products, and so the solver's steps, are ruled by the column of largest values."""
        if self.kernel in ("linear", "poly", "sigmoid"):
            sizes = abs(points)
            if sizes.max() > _LARGEST_STANDARD_VALUE:
                column = int(sizes.argmax() % points.shape[1])
                name = getattr(self, "feature_names_in_", range(points.shape[1]))[column]
                return f"Column {name!r} has very large values. Standardise X."
        return "Consider standardising X."

    def _decide(self, rows: Rows) -> Floats:
        """Return a row of decision values for each pair of classes."""
        if self._normals is not None:
            sums = np.ascontiguousarray(pairs.product(rows, self._normals.T).T)
        elif self._is_stored():
            values = rows.take(self.support_, axis=1).T
            sums = pairs.weighted_sums(self.dual_coef_, self.n_support_, values)
        else:
            sums = self._kernel_sums(rows)
        sums += self.intercept_[:, None]
        return sums

    def _decide_in_parts(self, rows: Rows) -> Iterator[Floats]:
        step = max(256, _MOST_DECISIONS_AT_ONCE // len(self.intercept_))
        for start in tracked(starts := range(0, rows.shape[0], step), "Predicting", len(starts)):
            yield self._decide(rows[start : start + step])

    def _kernel_sums(self, rows: Rows) -> Floats:
        tables, n_jobs = [self.support_vectors_, rows], check_jobs(self.n_jobs)
        if self.kernel == "gaussian":
            tables = [self._whiten(table, n_jobs) for table in tables]
        vectors, queries = inputs.native_rows(*tables)
        sums = np.zeros((len(self.intercept_), rows.shape[0]))
        counts, kernel = self.n_support_.astype(np.int64), self._native_kernel()
        _core.add_svm_decisions(vectors, counts, self.dual_coef_, queries, kernel, sums, n_jobs)
        return sums

"""AutoClassifier: fits the members in folds and on all rows, then blends them and decides."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from manifill import _core
from manifill._blas import one_blas_thread
from manifill._checks import check_jobs, resolve_key
from manifill._estimators import SEED_LIMIT, keeping_fit_on_error
from manifill._progress import progress
from manifill._stored import Stored, record
from manifill._types import Floats, Indices, Seed
from manifill.auto.held_out import HeldOut
from manifill.auto.inputs import Inputs
from manifill.auto.members import STEPS, Members, Training, most_class_rows
from manifill.auto.problem import Problem
from manifill.auto.summary import summarise
from manifill.decisions.calibration import as_attribute, decided
from manifill.decisions.rules import read_rule
from manifill.decisions.summary import Summary

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

_Result = TypeVar("_Result")
# Up to this size, folds run side by side. Beyond it they take turns on all threads, to save memory.
_CELLS_OF_A_SMALL_TABLE = 5_000_000


class AutoClassifier(Stored, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A model for a rare class that needs no settings, with calibrated probabilities.

    It blends two boosted models, extra trees, an SVM and logistic regression, two of which train
    on new rows too. The blend's weights, its calibration and its threshold come from held-out rows.

    Parameters
    ----------
    decide : str, scorer or dict, default="balanced_accuracy"
        What the threshold is for: a metric's name or a scorer; a least `{"recall": 0.8}` or
        `{"precision": 0.5}`; a budget `{"alerts": 0.01}`, as a share of rows; or the costs
        `{"miss": 50, "false_alarm": 1}`. The dicts concern the rarest class.
    cv : int, splitter or iterable of splits, optional
        Which rows are held out. By default 3 stratified folds that keep groups together, or 5 if
        fewer than 30 rows are rare. For rows in time order, pass a `TimeSeriesSplit`.
    random_state : int, RandomState, Generator or None
        Makes the fit repeatable, on any number of threads.
    n_jobs : int, optional
        The number of threads. By default OpenMP's limit.
    progress : bool, default=True
        Show a bar in a terminal or notebook, once a call has taken a while.

    Attributes
    ----------
    classes_ : ndarray
        The labels.
    threshold_ : float or ndarray
        For two classes, `predict` gives the second where its probability is above this. For more,
        it gives the class with the largest `predict_proba(X) / threshold_`. It may be set by hand.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from manifill import AutoClassifier
    >>> X, y = make_classification(1500, 6, weights=[0.9], flip_y=0, random_state=0)
    >>> model = AutoClassifier({"alerts": 0.05}, random_state=0).fit(X[:500], y[:500])
    >>> bool(0.02 < model.predict(X[500:]).mean() < 0.08)
    True
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_weight": True, "groups": True}

    def __init__(
        self,
        decide: Any = "balanced_accuracy",
        cv: Any = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
        *,
        progress: bool = True,
    ) -> None:
        self.decide, self.cv, self.random_state = decide, cv, random_state
        self.n_jobs, self.progress = n_jobs, progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit, calibrate and set the threshold. A group's rows are held out together."""
        rule = read_rule(self.decide, "decide")
        rng = np.random.default_rng(resolve_key(self.random_state))
        with (
            keeping_fit_on_error(self),
            one_blas_thread(),
            progress("Fitting", shown=self.progress),
        ):
            problem = Problem.read(X, y, sample_weight, groups, self.cv, rng)
            problem.check(rule)
            validate_data(self, X, skip_check_array=True)
            self._fitted, margins = self._fit_folds(problem, int(rng.integers(SEED_LIMIT)))
            self._blend, thresholds, self._held_out = HeldOut.settle(problem, margins, rule, rng)
            self.classes_ = problem.classes
            self.threshold_ = as_attribute(thresholds)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, at the classes' real shares."""
        check_is_fitted(self)
        if len(getattr(X, "shape", (0, 0))) == 2:  # Reading refuses other shapes, in better words.
            validate_data(self, X, reset=False, skip_check_array=True)
        with one_blas_thread():
            blocks = self._fitted.margins(X, self._threads(), self.progress)
            found = [np.exp(self._blend.log_probabilities(margins)) for margins in blocks]
        return np.concatenate([np.empty((0, len(self.classes_))), *found])

    def predict(self, X: Any) -> Any:
        """Each row's class, by `threshold_`."""
        return self.classes_for(self.predict_proba(X))

    def classes_for(self, probabilities: Floats) -> Any:
        """What `predict` gives for rows with these probabilities, which saves scoring twice."""
        return self.classes_[decided(probabilities, self.threshold_)]

    def summary(self) -> Summary:
        """How well the model did on held-out rows, with intervals, and what its threshold does."""
        check_is_fitted(self)
        return summarise(self._held_out)

    def plot(self, figure: "FigureBase | None" = None) -> "FigureBase":
        """Draw the held-out precision-recall curve with the threshold's point, and calibration."""
        from manifill.auto.report import SIZE, draw
        from manifill.plot.canvas import new_figure

        check_is_fitted(self)
        figure = new_figure(figsize=SIZE) if figure is None else figure
        draw(self._held_out, figure)
        return figure

    def write_report(self, path: str | os.PathLike[str], title: str = "AutoClassifier") -> None:
        """Write the summary and the plot as one self-contained HTML page."""
        from manifill.auto.report import write_report

        check_is_fitted(self)
        write_report(self._held_out, path, title)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags

    def _threads(self) -> int:
        return _core.thread_count(check_jobs(self.n_jobs))

    def _fit_folds(self, problem: Problem, seed: int) -> tuple["Fitted", Floats]:
        """The members fitted on all rows, and each fold's margins for its held-out rows."""
        table, threads, abandoned = problem.table, self._threads(), Event()
        is_small = table.n_rows * len(table.columns.names) <= _CELLS_OF_A_SMALL_TABLE
        splits = [(problem.rows, problem.rows[:0]), *problem.splits]
        workers = min(threads, len(splits)) if is_small else 1
        total = STEPS * sum(len(train) for train, _ in splits)
        with progress("Fitting", total) as advance:

            def fit_fold(train: Indices, test: Indices) -> Any:
                def report(steps: float) -> None:
                    if abandoned.is_set():
                        raise InterruptedError
                    advance(steps * len(train))

                own = max(1, threads // workers)
                fitted = Fitted.fit(problem, train, seed, own, report)
                if not len(test):
                    return fitted
                return np.concatenate(list(fitted.margins(table.take(test), own)), axis=1)

            tasks = [partial(fit_fold, *split) for split in splits]
            fitted, *margins = _run(tasks, workers, abandoned)
        return fitted, np.concatenate(margins, axis=1)


@record("auto fitted")
@dataclass
class Fitted:
    """The members and their inputs, as learnt from one set of rows."""

    inputs: Inputs
    members: Members

    @classmethod
    def fit(
        cls,
        problem: Problem,
        rows: Indices,
        seed: int,
        threads: int,
        advance: Callable[[float], None],
    ) -> "Fitted":
        is_whole, n_classes = len(rows) == problem.table.n_rows, len(problem.classes)
        table = problem.table if is_whole else problem.table.take(rows)
        codes, weights = problem.codes[rows], problem.weights[rows]
        inputs, classes = Inputs(table), np.eye(n_classes)[codes] * weights[:, None]
        groups = None if problem.groups is None else problem.groups[rows]
        most_rows = partial(most_class_rows, n_classes=n_classes)
        kept, X = inputs.learn(table, classes, groups, most_rows, np.random.default_rng(seed))
        stands_for = np.bincount(codes) / np.bincount(codes[kept])
        codes, weights = codes[kept], weights[kept]
        data = Training(X, codes, weights, inputs.is_flag, stands_for, seed, threads, advance)
        return cls(inputs, Members.fit(data))

    def margins(self, X: Any, threads: int, shown: bool = False) -> Iterator[Floats]:
        """By member, row and class, for one block of rows after another."""
        table = self.inputs.features.read(X)
        blocks = self.inputs.blocks(table.n_rows)
        with progress("Predicting", len(blocks), shown) as advance:

            def of_block(rows: Indices) -> Floats:
                margins = self.members.margins(self.inputs.matrix(table, rows))
                advance()
                return margins

            yield from _run([partial(of_block, rows) for rows in blocks], threads)


def _run(
    tasks: Sequence[Callable[[], _Result]], threads: int, abandoned: Event | None = None
) -> Iterator[_Result]:
    """After an error or Ctrl-C no task begins, and `abandoned` tells the running ones to stop."""
    if min(threads, len(tasks)) <= 1:
        yield from (task() for task in tasks)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(lambda task: task(), tasks)
    finally:
        if abandoned is not None:
            abandoned.set()
        pool.shutdown(cancel_futures=True)

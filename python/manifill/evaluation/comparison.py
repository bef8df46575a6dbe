"""What `compare` returns."""

import importlib.util
import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from manifill._checks import check_choice
from manifill._stored import Stored
from manifill.decisions.summary import Summary
from manifill.evaluation.best import FittedMethod, fit_method
from manifill.evaluation.details import Details
from manifill.evaluation.intervals import Results, with_other_kind
from manifill.evaluation.methods import CONTROLS
from manifill.evaluation.outcomes import CLASS_METRICS
from manifill.evaluation.plan import Plan
from manifill.evaluation.summary import class_grids, score_grids
from manifill.evaluation.verdict import Verdict, judge

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase


def frame_library(X: Any) -> str | None:
    """The name of the library whose frame X is."""
    is_frame = nw.dependencies.is_into_dataframe(X)
    return nw.get_native_namespace(nw.from_native(X)).__name__ if is_frame else None


@dataclass(eq=False, repr=False)
class Comparison(Stored):
    """The outcome of `compare`. Its pickle holds the scores and notes, and no rows.

    Attributes
    ----------
    metric : str
        The metric that decides the verdict: its column in `scores`.
    failures : dict of str to str
        The methods that could not be scored in every fold, and why. They are in no table.
    notes : list of str
        What was done, what had to be changed, and the warnings that were given on the way.
    """

    metric: str
    failures: dict[str, str]
    notes: list[str]
    _results: Results
    _details: Details
    _smote: str
    _library: str | None
    _plan: Plan | None

    def __getstate__(self) -> dict[str, Any]:
        return Stored.__getstate__(replace(self, _plan=None))

    @property
    def _verdict(self) -> Verdict:
        return judge(self._results, self.metric, self._details)

    @property
    def helps(self) -> bool:
        """Whether a sampler beats the best control by more than luck explains."""
        return self._verdict.helps

    @property
    def best(self) -> str:
        """The method to use: that sampler, or else a control. Of level ones, the better ranking."""
        return self._verdict.best

    @property
    def verdict(self) -> str:
        """The answer and its reasons, in words."""
        return " ".join([self._verdict.headline, *self._verdict.reasons])

    @property
    def scores(self) -> Any:
        """A frame with a row for each method and fold: method, control, fold and the metrics.

        It is of X's own frame library; for other input, pandas if that is installed, else Arrow.
        """
        methods, n_folds = list(self._results.by_method), self._results.n_folds
        values = np.concatenate(list(self._results.by_method.values()))
        keys = [(name, name in CONTROLS, fold) for name in methods for fold in range(n_folds)]
        rows = [(*key, *scores) for key, scores in zip(keys, values.tolist(), strict=True)]
        return self._frame(["method", "control", "fold", *self._results.ranges], rows)

    @property
    def class_scores(self) -> Any:
        """A frame of the mean scores of each method and class, against the other classes.

        Of two classes, it has only the rarer.
        """
        rows = [
            (method, *size, *scores)
            for method, table in self._details.by_class.items()
            for size, scores in zip(self._details.class_sizes, table.tolist(), strict=True)
        ]
        return self._frame(["method", "class", "rows", *CLASS_METRICS], rows)

    @property
    def differences(self) -> Any:
        """A frame of each method less SMOTE, and less each metric's best control.

        Its columns are method, reference, metric, difference, and the interval's low and high.
        """
        results = self._results
        rows = [
            (method, reference, metric, *results.difference(method, reference, metric))
            for metric in results.ranges
            for reference in results.references(metric, self._smote)
            for method in results.by_method
        ]
        return self._frame(["method", "reference", "metric", "difference", "low", "high"], rows)

    def summary(self) -> Summary:
        """Return the verdict, the tables and the notes as a string that notebooks show as HTML."""
        failures = [f"No scores for {method}: {cause}" for method, cause in self.failures.items()]
        grids = score_grids(self._results, self.metric, self._smote)
        grids += class_grids(self._details, self.best)
        return Summary.of(
            self._verdict.headline, self._verdict.reasons, grids, failures + self.notes
        )

    def fit_best(self, method: str | None = None) -> FittedMethod:
        """Fit the best method on all rows, with its threshold and calibrated probabilities.

        Parameters
        ----------
        method : str or None
            Another of the methods that were scored.
        """
        chosen = self.best if method is None else method
        check_choice(chosen, "method", self._results.by_method)
        if self._plan is None or self._plan.data.table is not self._plan.whole:
            raise ValueError("A comparison's pickle lacks its rows. Call fit_best before pickling.")
        return fit_method(self._plan, chosen)

    def plot(self, metric: str | None = None, figure: "FigureBase | None" = None) -> "FigureBase":
        """Draw each fold's scores, and the differences from the best control with their intervals.

        Parameters
        ----------
        metric : str or None
            None draws the deciding metric, and one of the other kind below it.
        figure : matplotlib Figure, SubFigure or None
            None makes a new pyplot figure.
        """
        from manifill.evaluation.plots import draw_scores, size_of
        from manifill.plot.canvas import new_figure

        if metric is None:
            metrics = with_other_kind(self.metric)
        else:
            metrics = [check_choice(metric, "metric", self._results.ranges)]
        if figure is None:
            figure = new_figure(figsize=size_of(self._results, metrics))
        draw_scores(self._results, metrics, figure)
        return figure

    def write_report(self, path: str | os.PathLike[str], title: str | None = None) -> None:
        """Write one self-contained HTML page, whole or not at all. It needs the `plot` extra.

        The page holds the summary, the plot, precision-recall curves, real beside new rows, and X's
        conformance. The last two need the rows, so a comparison from a pickle leaves them out.
        """
        from manifill.evaluation.report import write_report

        write_report(self, path, title or "Does oversampling help?")

    def _frame(self, columns: list[str], rows: list[tuple[Any, ...]]) -> Any:
        library: Any = self._library
        library = library or ("pandas" if importlib.util.find_spec("pandas") else "pyarrow")
        by_column = {name: [row[place] for row in rows] for place, name in enumerate(columns)}
        return nw.from_dict(by_column, backend=library).to_native()

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

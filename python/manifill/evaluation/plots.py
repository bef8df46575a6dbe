"""Pictures of a comparison."""

from typing import Any

import numpy as np

from manifill.decisions.metrics import TITLES
from manifill.evaluation.fold import Fold
from manifill.evaluation.intervals import Results
from manifill.evaluation.methods import CONTROLS
from manifill.plot import scatter
from manifill.plot.canvas import OTHERS, PLAIN_TEXT, REAL, SYNTHETIC
from manifill.tables import read_table


def size_of(results: Results, metrics: list[str]) -> tuple[float, float]:
    return 9, len(metrics) * (0.8 + 0.25 * len(results.by_method))


def draw_scores(results: Results, metrics: list[str], figure: Any) -> None:
    """For each metric, every fold's score, and the differences from the best control."""
    methods = list(results.by_method)
    grid = figure.subplots(len(metrics), 2, sharey=True, squeeze=False)
    for metric, (left, right) in zip(metrics, grid, strict=True):
        control = results.best(results.controls, metric)
        for place, method in enumerate(methods):
            colour = REAL if method in CONTROLS else SYNTHETIC
            values = results.values(method, metric)
            left.plot(values, [place] * len(values), "|", color=OTHERS)
            left.plot(values.mean(), place, "o", color=colour)
            gain = results.difference(method, control, metric)
            right.plot([gain.low, gain.high], [place, place], color=colour)
            right.plot(gain.mean, place, "o", color=colour)
        right.axvline(0, color="black", linewidth=0.8, zorder=0)
        left.set_xlabel(f"{TITLES[metric]}: folds and their mean")
        right.set_xlabel(f"difference from {control}")
        left.set_yticks(range(len(methods)), methods, **PLAIN_TEXT)
        left.set_ylim(len(methods) - 0.5, -0.5)


def draw_new_rows(fold: Fold, sampler: str, figure: Any) -> bool:
    """Draw the rarest class's real and new rows as the classifier sees them, if there are any."""
    inputs, rarest = fold.inputs(), fold.setup.rarest
    X_new, y_new = inputs.resampled(fold.setup.samplers[sampler])
    table, is_rare = read_table(inputs.X), fold.train.codes == rarest
    # A sampler that also removes rows keeps the order, so its new rows still come last.
    made = np.flatnonzero(inputs.codes_of(y_new) == rarest)[is_rare.sum() :]
    if not len(made) or len(table.columns.numeric) < 2:
        return False
    real, others = (table.take(np.flatnonzero(rows)).data for rows in (is_rare, ~is_rare))
    synthetic = read_table(X_new).take(made).data
    axes = figure.add_subplot()
    scatter(real, synthetic, others, dimensions=2, ax=axes)
    axes.get_legend().remove()
    return True

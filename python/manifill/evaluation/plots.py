"""Pictures of a comparison."""

from typing import TYPE_CHECKING, Any

import numpy as np

from manifill.evaluation.details import Details
from manifill.evaluation.intervals import PRECISION, Results, title
from manifill.evaluation.methods import CONTROLS, NOTHING, TUNED
from manifill.evaluation.outcomes import RECALLS
from manifill.plot import scatter
from manifill.plot.canvas import COLOURS, OTHERS, PLAIN_TEXT, REAL, SYNTHETIC, legend_beside

if TYPE_CHECKING:
    from manifill.evaluation.realism import Column, NewRows

_TICKS, _BINS, _LEVELS_SHOWN, _LONGEST_LABEL = 4, 24, 6, 28
COLUMNS_SHOWN = 3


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
        left.set_xlabel(f"{title(metric)}: folds and their mean", **PLAIN_TEXT)
        right.set_xlabel(f"difference from {control}")
        left.set_yticks(range(len(methods)), map(_short, methods), **PLAIN_TEXT)
        left.set_ylim(len(methods) - 0.5, -0.5)
        for axes in (left, right):
            _few_ticks(axes)


def draw_curves(results: Results, details: Details, share: float, figure: Any) -> None:
    """Each method's mean precision at each recall. `share` is what guessing would reach."""
    axes, lines, labels = figure.add_subplot(), [], []
    for method, curve in details.curves.items():
        if method in TUNED:
            style = {"color": "black", "linestyle": "-" if method == NOTHING else "--", "zorder": 3}
        else:
            turn, place = divmod(results.samplers.index(method), len(COLOURS))
            style = {"color": COLOURS[place], "linestyle": ("-", "-.", ":")[turn % 3]}
        lines += axes.plot(RECALLS, curve, linewidth=1.4, **style)
        labels.append(f"{_short(method)} ({results.mean(method, PRECISION):.3f})")
    lines.append(axes.axhline(share, color=OTHERS, linestyle=":"))
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    legend_beside(axes, lines, [*labels, "guessing"], "average precision")


def draw_new_rows(rows: "NewRows", figure: Any) -> None:
    """The rarest class's real and new rows as points, and in the columns that differ most."""
    slots = list(figure.add_gridspec(1, 1 + COLUMNS_SHOWN))
    if len(rows.train.columns.numeric) >= 2:
        real, others = (
            rows.train.take(np.flatnonzero(side)).data for side in (rows.is_rare, ~rows.is_rare)
        )
        axes = scatter(
            real, rows.new.data, others, dimensions=2, ax=figure.add_subplot(slots.pop(0))
        )
        axes.legend().remove()
        _few_ticks(axes)
    for slot, column in zip(slots[:COLUMNS_SHOWN], rows.columns(), strict=False):
        axes = figure.add_subplot(slot)
        (_draw_numbers if column.levels is None else _draw_levels)(column, axes)
        axes.set_title(_short(column.name), fontsize="medium", **PLAIN_TEXT)


def _draw_numbers(column: "Column", axes: Any) -> None:
    real, new = (values[~np.isnan(values)] for values in (column.real, column.new))
    both = np.append(real, new)
    # A long tail would squeeze the rest into a bar or two, so the end bars hold the tails.
    low, high = np.percentile(both, [1, 99]) if len(both) else (0, 1)
    edges = np.histogram_bin_edges(both, _BINS, (low, high) if low < high else None)
    for values, style in ((real, {"color": REAL, "fill": True, "alpha": 0.6}), (new, {})):
        shares = np.histogram(values.clip(edges[0], edges[-1]), edges)[0] / max(1, len(values))
        axes.stairs(shares, edges, **(style or {"color": SYNTHETIC, "linewidth": 2}))
    axes.yaxis.set_major_formatter("{x:.0%}")
    _few_ticks(axes)


def _draw_levels(column: "Column", axes: Any) -> None:
    labels = ["(missing)", *(_short(str(level), 14) for level in column.levels)]
    real, new = (
        np.bincount(codes.astype(int) + 1, minlength=len(labels)) / len(codes)
        for codes in (column.real, column.new)
    )
    shown = np.argsort(-(real + new))[: min(_LEVELS_SHOWN, np.count_nonzero(real + new))]
    places = np.arange(len(shown))
    axes.barh(places - 0.2, real[shown], 0.4, color=REAL, alpha=0.6)
    axes.barh(places + 0.2, new[shown], 0.4, color=SYNTHETIC)
    axes.set_yticks(places, [labels[level] for level in shown], **PLAIN_TEXT)
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter("{x:.0%}")
    _few_ticks(axes)


def _few_ticks(axes: Any) -> None:
    """Matplotlib allows for three digits a label, and longer ones run into each other."""
    from matplotlib.ticker import MaxNLocator

    axes.xaxis.set_major_locator(MaxNLocator(_TICKS, steps=[1, 2, 5, 10]))


def _short(text: str, length: int = _LONGEST_LABEL) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"

"""Pictures of AutoClassifier's held-out rows, and the page that shows them."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import betaincinv

from manifill._files import draft_of
from manifill.auto.held_out import HeldOut
from manifill.auto.summary import figures_of, summarise
from manifill.decisions.thresholds import Curves
from manifill.plot.canvas import OTHERS, PLAIN_TEXT, REAL, SYNTHETIC
from manifill.plot.page import address_of, page_figure, write_page

SIZE = 9, 4
_FEWEST_BINS, _MOST_BINS, _RARE_ROWS_IN_A_BIN = 3, 10, 10


def write_report(held: HeldOut, path: str | os.PathLike[str], title: str) -> None:
    with draft_of(Path(path)) as draft:
        picture = address_of(draw(held, page_figure(*SIZE)))
        write_page(draft, "auto/report.html", title, summarise(held), picture=picture)


def draw(held: HeldOut, figure: Any) -> Any:
    left, right = figure.subplots(1, 2)
    _draw_curve(held, left)
    _draw_calibration(held, right)
    figure.suptitle(f"Held-out rows: class {held.classes.tolist()[held.rarest]!r}", **PLAIN_TEXT)
    return figure


def _draw_curve(held: HeldOut, axes: Any) -> None:
    curves, figures = Curves.of(held.scored), figures_of(held)
    axes.step(
        curves.recall[1:], curves.precision[1:], where="pre", color=REAL, label="any threshold"
    )
    axes.axhline(curves.precision[-1], color=OTHERS, linestyle="--", label="guessing")
    x, y = figures["recall"], figures["precision"]
    x_reach, y_reach = ([[at.value - at.low], [at.high - at.value]] for at in (x, y))
    axes.errorbar(x.value, y.value, y_reach, x_reach, "o", color=SYNTHETIC, label="the chosen one")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.legend(frameon=False)


def _draw_calibration(held: HeldOut, axes: Any) -> None:
    """Each bin is expected to hold as many rare rows as the next, so each is about as certain."""
    risks, is_rare, weights = (
        held.probabilities[:, held.rarest],
        held.codes == held.rarest,
        held.weights,
    )
    n_bins = np.clip(is_rare.sum() // _RARE_ROWS_IN_A_BIN, _FEWEST_BINS, _MOST_BINS)
    order = risks.argsort()
    expected = (risks * weights)[order].cumsum()
    bins = np.empty(len(order), np.int64)
    bins[order] = np.minimum(n_bins - 1, n_bins * expected / expected[-1])
    bins = np.unique(bins, return_inverse=True)[1]
    sizes, n_rows = np.bincount(bins, weights), np.bincount(bins)
    said, found = (np.bincount(bins, weights * each) / sizes for each in (risks, is_rare))
    # Jeffreys' interval, for as many rows as the rare ones in the bin imply.
    n_rare = np.bincount(bins, is_rare)
    n_others = np.where(n_rare > 0, n_rare * (1 - found) / np.where(found > 0, found, 1), n_rows)
    lows, highs = betaincinv(n_rare + 0.5, n_others + 0.5, [[0.025], [0.975]])
    axes.plot([0, 1], [0, 1], color=OTHERS, linestyle="--")
    axes.vlines(said, lows, highs, color=REAL)
    axes.plot(said, found, "o", color=REAL)
    top = min(1.02, 1.1 * max(said.max(), highs.max()))
    axes.set(
        xlabel="probability given", ylabel="share that came true", xlim=(0, top), ylim=(0, top)
    )

"""One self-contained HTML page about a comparison."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manifill._files import draft_of
from manifill.decisions.metrics import with_other_kind
from manifill.dimension import THRESHOLDS, Conformance, conformance_all
from manifill.evaluation.fold import Fold
from manifill.evaluation.plots import draw_new_rows, size_of
from manifill.evaluation.running import collected_warnings
from manifill.plot import scree
from manifill.plot.page import address_of, page_figure, write_page
from manifill.tables import read_table

if TYPE_CHECKING:
    from manifill.evaluation.comparison import Comparison

# Columns times the smaller side. Beyond this, conformance takes from many seconds to hours.
_LARGEST_FOR_CONFORMANCE = 1_000_000


def write_report(comparison: "Comparison", path: str | os.PathLike[str], title: str) -> None:
    # The samplers' warnings are among the notes already.
    with draft_of(Path(path)) as draft, collected_warnings():
        scores = page_figure(*size_of(comparison._results, with_other_kind(comparison.metric)))
        write_page(
            draft,
            "evaluation/report.html",
            title,
            comparison.summary(),
            scores=address_of(comparison.plot(figure=scores)),
            rows=comparison._rows and _about_rows(*comparison._rows, comparison._results.samplers),
        )


def _about_rows(X: Any, fold: Fold, samplers: list[str]) -> dict[str, Any]:
    rarest = fold.setup.classes[fold.setup.rarest].item()
    return {"rarest": rarest, "new": _new_rows(fold, samplers), **_conformance(X, fold.seed)}


def _check_size(X: Any) -> None:
    table = read_table(X)
    width = len(table.columns.numeric)
    if width * min(width, table.n_rows) > _LARGEST_FOR_CONFORMANCE:
        raise ValueError(
            f"Left out, as it would be slow for {table.n_rows:,} rows by {width:,} columns. "
            "manifill.conformance(X) computes it."
        )


def _conformance(X: Any, seed: int) -> dict[str, Any]:
    try:
        _check_size(X)
        results: dict[str, Conformance] = conformance_all(X, THRESHOLDS, random_state=seed)
    except ValueError as error:
        return {"estimates": [], "scree": None, "conformance_notes": [str(error)]}
    notes = dict.fromkeys(note for result in results.values() for note in result.notes)
    counted = [result for result in results.values() if result.n_factors is not None]
    picture = None
    if counted:
        figure = page_figure(6, 3.2)
        scree(counted[0], ax=figure.add_subplot())
        picture = address_of(figure)
    return {"estimates": counted, "scree": picture, "conformance_notes": list(notes)}


def _new_rows(fold: Fold, samplers: list[str]) -> dict[str, str]:
    """A picture for each sampler that adds rows to the rarest class."""
    pictures = {}
    for name in samplers:
        figure = page_figure(4.2, 3.4)
        if draw_new_rows(fold, name, figure):
            pictures[name] = address_of(figure)
    return pictures

"""One self-contained HTML page about a comparison."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from manifill._files import draft_of
from manifill._progress import progress, tracked
from manifill.decisions.folds import holds_every_class, stratified
from manifill.dimension import THRESHOLDS, Conformance, conformance_all
from manifill.evaluation.intervals import with_other_kind
from manifill.evaluation.plan import Plan
from manifill.evaluation.plots import draw_curves, draw_new_rows, size_of
from manifill.evaluation.realism import NewRows
from manifill.evaluation.running import collected_warnings
from manifill.plot import scree
from manifill.plot.page import address_of, page_figure, write_page
from manifill.tables import Table

if TYPE_CHECKING:
    from manifill.evaluation.comparison import Comparison

# Columns times the smaller side. Beyond this, conformance takes from many seconds to hours.
_LARGEST_FOR_CONFORMANCE = 1_000_000


def write_report(comparison: "Comparison", path: str | os.PathLike[str], title: str) -> None:
    # The samplers' warnings are among the notes already.
    with draft_of(Path(path)) as draft, collected_warnings(), progress("Writing the report"):
        results, details, plan = comparison._results, comparison._details, comparison._plan
        scores, curves = page_figure(*size_of(results, with_other_kind(comparison.metric))), None
        if details.rarest is not None:
            draw_curves(results, details, details.rarest[1], curves := page_figure(9, 4))
        write_page(
            draft,
            "evaluation/report.html",
            title,
            comparison.summary(),
            scores=address_of(comparison.plot(figure=scores)),
            rarest=plan.data.classes[plan.setup.rarest] if plan else (details.rarest or [None])[0],
            curves=curves and address_of(curves),
            new_rows=plan and list(_new_rows(plan, results.samplers)),
            conformance=plan and _conformance(plan.whole, plan.key),
        )


def _check_size(table: Table) -> None:
    width = len(table.columns.numeric)
    if width * min(width, table.n_rows) > _LARGEST_FOR_CONFORMANCE:
        raise ValueError(
            f"Left out, as it would be slow for {table.n_rows:,} rows by {width:,} columns. "
            "manifill.conformance(X) computes it."
        )


def _conformance(table: Table, seed: int) -> dict[str, Any]:
    try:
        _check_size(table)
        results: dict[str, Conformance] = conformance_all(table.data, THRESHOLDS, None, seed)
    except ValueError as error:
        return {"estimates": [], "scree": None, "notes": [str(error)]}
    notes = dict.fromkeys(note for result in results.values() for note in result.notes)
    counted = [result for result in results.values() if result.n_factors is not None]
    picture = None
    if counted:
        figure = page_figure(6, 3.2)
        scree(counted[0], ax=figure.add_subplot()).set_title("")
        picture = address_of(figure)
    return {"estimates": counted, "scree": picture, "notes": list(notes)}


def _new_rows(plan: Plan, samplers: list[str]) -> Iterator[dict[str, Any]]:
    """A picture for each sampler that adds rows to the rarest class, and how well they blend in."""
    data, rng = plan.data, np.random.default_rng(plan.key)
    first, halves = plan.fold(0), None
    split = next(stratified(data.codes, data.groups, 2, rng))
    if holds_every_class(data.codes, split):
        halves = plan.fold(0, split)
    for name in tracked(samplers, "Drawing new rows", len(samplers)):
        if rows := NewRows.of(first, name):
            figure, detection = page_figure(11, 2.6), None
            draw_new_rows(rows, figure)
            with suppress(ValueError):  # Half of the rows may be too few for the sampler.
                of_half = halves and NewRows.of(halves, name)
                detection = of_half and of_half.detection()
            yield {"name": name, "picture": address_of(figure), "detection": detection}

"""AutoClassifier's held-out figures, in words and tables."""

from typing import NamedTuple

import numpy as np

from manifill._types import Floats
from manifill.auto.held_out import HeldOut
from manifill.auto.members import NAMES
from manifill.decisions.folds import bootstrap, units_by_class
from manifill.decisions.metrics import TITLES, class_totals, measure
from manifill.decisions.summary import Grid, Summary

_DRAWS, _TAIL = 400, 0.025
_FEW_ROWS = 30
_SUSPICIOUS_PRECISION = 0.999
_FIGURES = (*TITLES.values(), "precision", "share of alerts")


class Figure(NamedTuple):
    value: float
    low: float
    high: float

    def cells(self, form: str = ".3f") -> list[str]:
        return [f"{self.value:{form}}", f"{self.low:{form}} to {self.high:{form}}"]


def figures_of(held: HeldOut) -> dict[str, Figure]:
    """With 95% intervals, from a bootstrap of the held-out rows or groups."""
    values = _figures(held, held.weights)
    draws = bootstrap(held.weights, held.units, np.random.default_rng(0), _DRAWS)
    lows, highs = np.quantile([_figures(held, own) for own in draws], [_TAIL, 1 - _TAIL], axis=0)
    # A bootstrap knows only the rows that were seen, so ten hits out of ten would be certain. A
    # sample of n can miss a whole share of cases; this is Clopper and Pearson's bound on it.
    n_rare = units_by_class(held.codes, held.units)[held.rarest]
    n_alerts = len(np.unique(held.units[held.predicted == held.rarest]))
    sizes = np.array([n_rare] * len(TITLES) + [max(1, n_alerts), held.units.max() + 1])
    seen = _TAIL ** (1 / sizes)
    lows, highs = np.minimum(lows, values * seen), np.maximum(highs, 1 - (1 - values) * seen)
    rows = np.column_stack([values, lows, highs]).tolist()
    return {name: Figure(*row) for name, row in zip(_FIGURES, rows, strict=True)}


def _figures(held: HeldOut, weights: Floats) -> Floats:
    metrics = measure(held.codes, held.probabilities, held.predicted, weights, held.rarest)
    is_alert = held.predicted == held.rarest
    alerts, hits = weights @ is_alert, weights @ (is_alert & (held.codes == held.rarest))
    return np.array([*metrics, hits / (alerts or 1), alerts / weights.sum()])


def summarise(held: HeldOut) -> Summary:
    figures, names = figures_of(held), held.classes.tolist()
    shares = np.bincount(held.codes, held.weights) / held.weights.sum()
    chance = shares[held.rarest] if len(names) == 2 else shares.mean()
    value, interval = figures["average precision"].cells(".2f")
    headline = f"Held-out average precision: {value} ({interval}). Guessing gives {chance:.2g}."
    rows = [
        [name, *figure.cells(".2%" if name == _FIGURES[-1] else ".3f")]
        for name, figure in figures.items()
    ]
    members = [
        [name, f"{share:.0%}", f"{precision:.3f}"]
        for name, share, precision in zip(
            NAMES, held.member_shares, held.member_precisions, strict=True
        )
    ]
    grids = [
        Grid("On the held-out rows:", ["figure", "value", "95% interval"], rows),
        *([_by_class(held)] if len(names) > 2 else []),
        Grid("The members:", ["member", "share of the blend", "average precision"], members),
    ]
    return Summary.of(headline, _threshold(held, figures), grids, _remarks(held, figures))


def _threshold(held: HeldOut, figures: dict[str, Figure]) -> list[str]:
    rare, thresholds = repr(held.classes.tolist()[held.rarest]), held.thresholds
    rule = (
        f"A row is an alert, of class {rare}, where that class's probability is above "
        f"{thresholds[held.rarest]:.3g}."
        if len(thresholds) == 2
        else "A row gets the class whose probability is the largest multiple of its threshold. "
        f"It is an alert if that class is {rare}."
    )
    share = np.average(held.codes == held.rarest, weights=held.weights)
    n_rows = max(1_000, 10 ** int(np.ceil(np.log10(50 / share))))
    n_rare, n_alerts = round(n_rows * share), round(n_rows * figures[_FIGURES[-1]].value)
    n_hits = round(n_rows * share * figures["recall"].value)
    return [
        f"The threshold aims at {held.aim}.",
        rule,
        f"Of {n_rows:,} new rows like these, expect {n_alerts:,} alerts: {n_hits:,} right and "
        f"{n_alerts - n_hits:,} false. Of {n_rare:,} rows of class {rare}, "
        f"{n_rare - n_hits:,} would be missed.",
    ]


def _by_class(held: HeldOut) -> Grid:
    hits, given, actual = class_totals(held.codes, held.predicted, held.weights, len(held.classes))
    recalls, precisions = hits / actual, hits / np.where(given, given, 1)
    columns = held.classes.tolist(), held.counts, held.thresholds, recalls, precisions
    rows = [
        [str(name), f"{count:,}", f"{threshold:.3g}", f"{recall:.3f}", f"{precision:.3f}"]
        for name, count, threshold, recall, precision in zip(*columns, strict=True)
    ]
    return Grid("By class:", ["class", "rows", "threshold", "recall", "precision"], rows)


def _remarks(held: HeldOut, figures: dict[str, Figure]) -> list[str]:
    rare, n_rare = repr(held.classes.tolist()[held.rarest]), held.counts[held.rarest]
    remarks = [
        *held.notes,
        f"{held.counts.sum():,} rows, {n_rare:,} of class {rare}, in {held.description}. No row "
        "was judged by members, weights or a threshold that it had helped to fit. The model "
        "itself has learnt from more rows than the folds did, so it tends to do a little better.",
    ]
    if len(held.classes) > 2:
        remarks.append(
            f"Recall, precision and alerts are those of class {rare}; the other figures are means "
            "over the classes."
        )
    if (fewest := units_by_class(held.codes, held.units).min()) < 2:
        remarks.append("But a class with one held-out row or group helped to fit its own figures.")
    elif fewest < _FEW_ROWS:
        remarks.append(
            f"A class has only {fewest} held-out rows or groups: the threshold is rough."
        )
    if figures["ROC AUC"].low <= 0.5:
        remarks.append("The held-out rows do not show that the model is better than guessing.")
    if figures["average precision"].value > _SUSPICIOUS_PRECISION:
        remarks.append(
            "The classes are told apart almost perfectly. Check that no column gives the label "
            "away, and that no row has copies or was made by a sampler."
        )
    return remarks

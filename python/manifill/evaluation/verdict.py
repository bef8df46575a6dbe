"""Says in plain words whether oversampling helps."""

from typing import NamedTuple

from manifill.decisions.metrics import RANKING_METRICS, TITLES
from manifill.evaluation.intervals import Results
from manifill.evaluation.methods import NOTHING

# A gain that a user would be sorry to miss.
_WORTH_HAVING = 0.02


class Verdict(NamedTuple):
    helps: bool
    best: str  # the method to use
    headline: str
    reasons: list[str]


def judge(results: Results, metric: str) -> Verdict:
    """A sampler helps if it beats the best control, and chance, by more than luck explains."""
    control = results.best(results.controls, metric)
    if not results.samplers:
        return Verdict(False, control, "No verdict: every sampler failed.", [])
    if results.n_folds < 2:
        return Verdict(False, control, "No verdict: one fold cannot tell a gain from luck.", [])
    gains = {name: results.difference(name, control, metric) for name in results.samplers}
    winners = [name for name in gains if gains[name].low > 0 and results.beats_chance(name)]
    sampler = results.best(winners or results.samplers, metric)
    reasons = [
        f"In {TITLES[metric]}, {sampler} scores {gains[sampler]} against the best control, "
        f"which is {control}."
    ]
    if winners:
        reasons += _on_ranking(results, sampler, metric)
        return Verdict(True, sampler, f"Oversampling helps here: use {sampler}.", reasons)
    headline = "Oversampling does not help here."
    if not any(map(results.beats_chance, results.by_method)):
        reasons.append("No method tells the classes apart measurably better than chance.")
        return Verdict(False, NOTHING, headline, reasons)
    if gains[sampler].mean > _WORTH_HAVING:
        headline = "Oversampling may help here, but the gain could be luck."
    elif gains[sampler].high > _WORTH_HAVING:
        reasons.append("A gain within that interval is possible, but these rows do not show it.")
    return Verdict(False, control, headline, reasons + _on_doing_nothing(results, control, metric))


def _on_ranking(results: Results, sampler: str, metric: str) -> list[str]:
    if metric in RANKING_METRICS:
        return []
    gain = results.difference(sampler, results.best(results.controls, "roc_auc"), "roc_auc")
    if gain.low > 0:
        return [f"It also ranks the rows better: ROC AUC {gain}."]
    return [f"It moves the boundary, with no clear gain in ranking: ROC AUC {gain}."]


def _on_doing_nothing(results: Results, control: str, metric: str) -> list[str]:
    if NOTHING not in results.controls:
        return []
    gain = results.difference(control, NOTHING, metric)
    return [f"Use {control}: it beats doing nothing by {gain}."] if gain.low > 0 else []

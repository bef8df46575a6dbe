"""Says in plain words whether resampling helps, what to use, and what that costs."""

from typing import NamedTuple

from manifill.evaluation.details import Details
from manifill.evaluation.intervals import PRECISION, Results, title
from manifill.evaluation.methods import NOTHING, TUNED

# A difference that a user would be sorry to miss, in the metric's unit.
_WORTH_HAVING = 0.02


class Verdict(NamedTuple):
    helps: bool
    best: str  # the method to use
    headline: str
    reasons: list[str]


def judge(results: Results, metric: str, details: Details) -> Verdict:
    """A sampler helps if it beats chance and the best control, by more than luck explains.

    One that is level with that control helps too, if it clearly ranks the rows better.
    """
    controls = _usable_controls(results, details)
    control, best = results.best(controls, metric), _best_ranking(results, controls, metric)
    if not results.samplers:
        advice = f"Under {details.classifier}, the best control is {best}."
        reasons = [advice, *_advice(results, best, metric, details)]
        return Verdict(False, best, "No verdict: every sampler failed.", reasons)

    gains = {name: results.difference(name, control, metric) for name in results.samplers}
    able = [name for name in results.samplers if results.beats_chance(name)]
    winners = [name for name in able if gains[name].low > 0]
    winners = winners or [name for name in able if _ranks_better(results, name, best, metric)]
    sampler = _best_ranking(results, winners, metric) if winners else None
    sampler = sampler or results.best(results.samplers, metric)
    gain, worth = gains[sampler], _WORTH_HAVING * results.unit(metric)
    subject = "Resampling" if sampler in details.removers else "Oversampling"
    reasons = [
        f"Under {details.classifier}, in {title(metric)}, {sampler} scores "
        f"{results.words(sampler, control, metric)} against the best control, which is {control}."
    ]
    headline = f"{subject} does not help here."
    if winners:
        headline = f"{subject} helps here: use {sampler}."
        reasons.append(_on_ranking(results, sampler, best, is_level=gain.low <= 0))
        best = sampler
    elif not any(map(results.beats_chance, results.by_method)):
        reasons.append("No method tells the classes apart measurably better than chance.")
        best = NOTHING if NOTHING in results.controls else best
    elif gain.high < 0:
        headline = f"{subject} hurts here."
    elif gain.mean > worth:
        headline = f"{subject} may help here, but the gain could be luck."
    elif gain.high > worth:
        reasons.append("A gain within that interval is possible, but these rows do not show it.")
    return Verdict(bool(winners), best, headline, reasons + _advice(results, best, metric, details))


def _usable_controls(results: Results, details: Details) -> list[str]:
    """A limit is kept only by a threshold that was set for it."""
    controls = results.controls
    return [name for name in controls if not (details.limit and TUNED.get(name) in controls)]


def _shortfall(results: Results, method: str, leader: str, metric: str) -> float:
    return (results.mean(leader, metric) - results.mean(method, metric)) / results.unit(metric)


def _is_level(results: Results, method: str, leader: str, metric: str) -> bool:
    is_close = _shortfall(results, method, leader, metric) <= _WORTH_HAVING
    return is_close or results.difference(method, leader, metric).high >= 0


def _ranks_better(results: Results, sampler: str, control: str, metric: str) -> bool:
    """Whether it is level on the metric, and its gain in average precision makes up for any gap."""
    gain = results.difference(sampler, control, PRECISION)
    needed = max(_WORTH_HAVING, _shortfall(results, sampler, control, metric))
    return gain.low > 0 and gain.mean > needed and _is_level(results, sampler, control, metric)


def _best_ranking(results: Results, methods: list[str], metric: str) -> str:
    """Of the methods level with the leader, the one whose average precision makes up for most."""
    leader = results.best(methods, metric)
    return max(
        (name for name in methods if _is_level(results, name, leader, metric)),
        key=lambda name: results.mean(name, PRECISION) - _shortfall(results, name, leader, metric),
    )


def _on_ranking(results: Results, sampler: str, control: str, is_level: bool) -> str:
    gain = f"average precision {results.words(sampler, control, PRECISION)} against {control}"
    if results.difference(sampler, control, PRECISION).low <= 0:
        return f"It has no clear gain in ranking: {gain}."
    return f"{'That is level, but it' if is_level else 'It also'} ranks the rows better: {gain}."


def _advice(results: Results, best: str, metric: str, details: Details) -> list[str]:
    """What to use, and what that costs in average precision."""
    use = "Use the classifier as it is" if best == NOTHING else f"Use {best}"
    if details.limit:
        use += f"{',' if best in TUNED.values() else ', with a threshold'} set for {details.limit}"
    if NOTHING in results.controls and results.difference(best, NOTHING, metric).low > 0:
        use += f": it beats doing nothing by {results.words(best, NOTHING, metric)}"
    top = results.best([best, *results.by_method], PRECISION)
    own, highest = (results.mean(name, PRECISION) for name in (best, top))
    cost = f"nothing in average precision: no method beats its {own:.3f}"
    if round(highest - own, 3) > 0:
        rival = f"{'doing nothing' if top == NOTHING else top} has {highest:.3f}"
        cost = f"{highest - own:.3f} in average precision: {own:.3f}, where {rival}"
    caution = ["But all scores may be too high: see the notes."] * details.may_leak
    return [f"{use}.", f"That costs {cost}.", *caution]

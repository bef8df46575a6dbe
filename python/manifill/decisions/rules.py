"""What a user can ask of a decision: a metric, a limit, costs or a scorer.

A rule chooses thresholds on held-out rows, and gives decisions a value, of which more is better.
Limits and costs concern the rarest class. A row that is given that class is an alert.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from manifill._checks import check_number
from manifill._types import Floats, Indices
from manifill.decisions.metrics import METRICS, TITLES, judged_classes, label_metrics, measure
from manifill.decisions.thresholds import Curves, Scored, Sweep

_ROUNDS = 2
_TIE = 1e-12
_MOST_SCORER_CALLS = 100  # for each class and round
_FORMS = (
    f"one of {', '.join(map(repr, METRICS))}, a scorer or its name, {{'recall': 0.8}}, "
    "{'precision': 0.5}, {'alerts': 0.01} or {'miss': 50, 'false_alarm': 1}"
)


class Rule(ABC):
    title: str  # of the value
    aim: str  # of the thresholds
    bounds = 0.0, 1.0  # of the value

    @abstractmethod
    def value(self, scored: Scored, predicted: Indices) -> float: ...

    def offsets(self, scored: Scored) -> Floats:
        """What to add to each class's score, so that the highest sum is the best decision.

        Each class's offset in turn is set to its best value while the others are held.
        """
        offsets = np.zeros(len(scored.classes))
        moved = self._moved_classes(scored)
        for number in moved * min(_ROUNDS, len(moved)):
            sweep = Sweep(scored.scores + offsets, number)
            offsets[number] += self._move(scored, sweep, offsets)
        return offsets

    def _moved_classes(self, scored: Scored) -> list[int]:
        return judged_classes(len(scored.classes), scored.rarest)

    @abstractmethod
    def _move(self, scored: Scored, sweep: Sweep, offsets: Floats) -> float: ...


class Metric(Rule):
    def __init__(self, name: str) -> None:
        self.name, self.title = name, TITLES[name]
        # No threshold changes a ranking, and recall alone would call every row rare.
        self._tuned = name if name in ("g_mean", "f1") else "balanced_accuracy"
        self.aim = f"the best {TITLES[self._tuned]}"

    def value(self, scored: Scored, predicted: Indices) -> float:
        values = measure(scored.codes, scored.scores, predicted, scored.weights, scored.rarest)
        return values[METRICS.index(self.name)]

    def _move(self, scored: Scored, sweep: Sweep, offsets: Floats) -> float:
        if len(sweep.moves) == 2:  # All rows are tied.
            return 0.0
        own = scored.memberships(smoothed=True)
        counts = sweep.held(own), sweep.held(scored.weights), own.sum(axis=1)[:, None]
        values = label_metrics(*counts, scored.rarest)[self._tuned]
        return _best_of(sweep.moves[1:-1], values[1:-1])


class Costs(Rule):
    def __init__(self, miss: float, false_alarm: float) -> None:
        self._miss, self._false_alarm = miss, false_alarm
        prices = f"{miss:g} for a miss and {false_alarm:g} for a false alarm"
        self.title, self.aim = "minus the cost per row", f"the least cost, at {prices}"
        self.bounds = -max(miss, false_alarm), 0.0

    def value(self, scored: Scored, predicted: Indices) -> float:
        is_rare, is_alert = scored.codes == scored.rarest, predicted == scored.rarest
        costs = self._miss * (is_rare & ~is_alert) + self._false_alarm * (is_alert & ~is_rare)
        return -float(np.average(costs, weights=scored.weights))

    def _moved_classes(self, scored: Scored) -> list[int]:
        return [scored.rarest]

    def _move(self, scored: Scored, sweep: Sweep, offsets: Floats) -> float:
        rare = scored.memberships(smoothed=True)[scored.rarest]
        savings = sweep.taken(self._miss * rare - self._false_alarm * (scored.weights - rare))
        return _best_of(sweep.moves, savings)


class Limit(Rule):
    """A least recall or precision, or a greatest share of alerts.

    Its value is read off the rows' own curve, at the limit: the precision for a least recall, and
    otherwise the recall. So a classifier gains nothing by breaking the limit.
    """

    def __init__(self, kind: str, level: float) -> None:
        self.kind, self.level = kind, level
        percent = f"{100 * level:.4g}%"
        self.title, self.aim = {
            "recall": (f"precision at {percent} recall", f"a recall of at least {percent}"),
            "precision": (f"recall at {percent} precision", f"a precision of at least {percent}"),
            "alerts": (f"recall at {percent} alerts", f"alerts on at most {percent} of rows"),
        }[kind]

    def value(self, scored: Scored, predicted: Indices) -> float:
        curves = Curves.of(scored)
        stop = self._stop(curves, self.level)
        gains = curves.precision if self.kind == "recall" else curves.recall
        return 0.0 if stop is None else float(gains[stop])

    def is_within_reach(self, scored: Scored) -> bool:
        """Whether some threshold keeps the limit and gives an alert."""
        curves = Curves.of(scored)
        return bool(self._stop(curves, self.level))

    def _moved_classes(self, scored: Scored) -> list[int]:
        return [scored.rarest]

    def _move(self, scored: Scored, sweep: Sweep, offsets: Floats) -> float:
        curves, level = Curves.of(scored, sweep), self.level
        if self.kind == "recall":
            # A threshold at the k-th of n rare rows is expected to catch k / (n + 1) of new ones.
            level = min(1.0, level * (1 + 1 / scored.n_rare))
        stop = self._stop(curves, level)
        if stop is None:
            return _best_of(sweep.moves, curves.precision)
        return float(sweep.moves[stop])

    def _stop(self, curves: Curves, level: float) -> int | None:
        if self.kind == "recall":
            return int(np.argmax(curves.recall >= level - _TIE))
        if self.kind == "alerts":
            return int(np.flatnonzero(curves.alerts <= level + _TIE)[-1])
        stops = np.flatnonzero(curves.precision >= level - _TIE)
        return int(stops[curves.recall[stops].argmax()]) if stops.size else None


class Scorer(Rule):
    """scikit-learn's kind: a function of (classifier, X, y)."""

    bounds = -math.inf, math.inf

    def __init__(self, scorer: Callable[..., float], title: str) -> None:
        self._scorer, self.title, self.aim = scorer, title, f"the best {title}"

    def value(self, scored: Scored, predicted: Indices) -> float:
        weights = scored.weights
        options = {"sample_weight": weights} if weights.min() < weights.max() else {}
        labels = scored.classes[scored.codes]
        return float(self._scorer(_Replay(scored, predicted), scored.X, labels, **options))

    def _move(self, scored: Scored, sweep: Sweep, offsets: Floats) -> float:
        # A call takes milliseconds. The stops that are tried lie closer where alerts are few.
        stops = np.unique(np.geomspace(1, len(sweep.moves) - 1, _MOST_SCORER_CALLS).astype(int))
        scores, is_moved = scored.scores + offsets, np.arange(len(offsets)) == sweep.number
        moves = sweep.moves[stops]
        values = np.array([self.value(scored, (scores + by * is_moved).argmax(1)) for by in moves])
        if not np.nanmin(values) < np.nanmax(values):  # It judges the scores alone.
            return Metric("balanced_accuracy")._move(scored, sweep, offsets)
        return _best_of(moves, values)


class _Replay(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives a scorer the answers that a classifier has already given."""

    def __init__(self, scored: Scored, predicted: Indices) -> None:
        self.scored, self.predicted, self.classes_ = scored, predicted, scored.classes

    def predict(self, X: Any) -> Any:
        return self.classes_[self.predicted]

    def decision_function(self, X: Any) -> Floats:
        scores = self.scored.scores
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Floats:
        if self.scored.probabilities is None:
            raise ValueError("The scorer needs probabilities, and the classifier gives none.")
        return self.scored.probabilities


def _best_of(moves: Floats, values: Floats) -> float:
    """The middle one of the moves that share the best value."""
    best = moves[values >= np.nanmax(values) - _TIE]
    return float(best[len(best) // 2])


def read_rule(form: Any, parameter: str) -> Rule:
    if isinstance(form, Mapping):
        return _read_mapping(form, parameter)
    if callable(form):
        return _read_scorer(form, parameter)
    if not isinstance(form, str):
        raise TypeError(f"{parameter} must be {_FORMS}, not {form!r}.")
    if form in METRICS:
        return Metric(form)
    from sklearn.metrics import get_scorer, get_scorer_names  # slow to load

    if form not in get_scorer_names():
        raise ValueError(f"{parameter} must be {_FORMS}, not {form!r}.")
    return Scorer(get_scorer(form), form)


def parse_rule(text: str) -> str | dict[str, float]:
    """The command line's spelling of a form: f1, alerts=1% or miss=50,false_alarm=1."""
    if "=" not in text:
        return text
    form = {}
    for part in text.split(","):
        name, _, number = (word.strip() for word in part.partition("="))
        try:
            form[name] = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
        except ValueError:
            raise ValueError(
                f"Cannot read {text!r}. Write it as recall=0.8, precision=0.5, alerts=0.01 or "
                "miss=50,false_alarm=1."
            ) from None
    return form


def _read_mapping(form: Mapping[Any, Any], parameter: str) -> Rule:
    def number(key: str, high: float = math.inf) -> float:
        return check_number(form[key], f"{parameter}'s {key}", high=high, above_low=True)

    if form.keys() == {"miss", "false_alarm"}:
        return Costs(number("miss"), number("false_alarm"))
    if len(form) == 1 and (kind := next(iter(form))) in ("recall", "precision", "alerts"):
        return Limit(kind, number(kind, high=1))
    raise ValueError(f"{parameter} must be {_FORMS}, not {form!r}.")


def _read_scorer(scorer: Any, parameter: str) -> Rule:
    name = getattr(scorer, "__name__", None)
    if name and str(scorer.__module__).startswith(("sklearn.metrics", "manifill.metrics")):
        raise TypeError(
            f"{parameter} must be a scorer, but {name} is a metric. "
            f"Pass sklearn.metrics.make_scorer({name})."
        )
    return Scorer(scorer, name or "score")

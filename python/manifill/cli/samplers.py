"""Making a sampler from the words of a command."""

import ast
import inspect
from collections.abc import Sequence
from typing import Any

from manifill import _names
from manifill.cli.startup import sparing_imports
from manifill.samplers.names import sampler_class

_CONSTANTS = {"true": True, "false": False, "none": None}


def make_sampler(name: str, seed: int | None, settings: Sequence[str] = ()) -> Any:
    """The named sampler, with NAME=VALUE settings over the command's own defaults."""
    with sparing_imports():
        kind = sampler_class(name)
    accepted = inspect.signature(kind).parameters
    # A file's columns come in any units, so distances need a common scale.
    defaults = {"standardize": True, "random_state": seed, "categorical_features": "auto"}
    parameters: dict[str, Any] = {key: defaults[key] for key in defaults if key in accepted}
    for setting in settings:
        key, value = _split(setting, "--set", "NAME=VALUE")
        found = _names.find(key.replace("-", "_"), list(accepted), f"{kind.__name__} parameter")
        parameters[found] = _literal(value)
    return kind(**parameters)


def set_strategy(
    sampler: Any, strategy: str | None, counts: Sequence[str], labels: Sequence[Any]
) -> None:
    """Apply --strategy or --rows CLASS=N, if either was given."""
    if strategy is not None and counts:
        raise ValueError("Pass --strategy or --rows, not both.")
    if strategy is not None:
        sampler.set_params(sampling_strategy=_ratio_or_name(strategy))
    elif counts:
        sampler.set_params(sampling_strategy=_rows_by_class(counts, labels))


def _ratio_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower().replace("-", " ")


def _rows_by_class(counts: Sequence[str], labels: Sequence[Any]) -> dict[Any, Any]:
    by_name = {str(label): label for label in labels}
    wanted = {}
    for count in counts:
        name, rows = _split(count, "--rows", "CLASS=N", last=True)
        wanted[by_name[_names.find(name, list(by_name), "class")]] = _literal(rows)
    return wanted


def _split(text: str, option: str, form: str, *, last: bool = False) -> tuple[str, str]:
    name, equals, value = text.rpartition("=") if last else text.partition("=")
    if not equals:
        raise ValueError(f"{option} takes {form}, not {text!r}.")
    return name, value.strip()


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _CONSTANTS.get(text.lower(), text)


def planned_sizes(sampler: Any, before: dict[Any, int]) -> dict[Any, int]:
    """A fitted oversampler's strategy has the rows to add, and an under-sampler's those to keep."""
    adds = hasattr(sampler, "sample")
    return before | {at: n + before[at] * adds for at, n in sampler.sampling_strategy_.items()}

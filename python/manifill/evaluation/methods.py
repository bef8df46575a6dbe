"""The methods that are compared: three controls, and the samplers."""

from collections.abc import Iterable, Mapping
from typing import Any

from sklearn.base import clone

from manifill.samplers.names import sampler_class
from manifill.samplers.smote import SMOTE

NOTHING, WEIGHTS, THRESHOLD = CONTROLS = ("nothing", "class weights", "weights + threshold")
DEFAULT_SAMPLERS = (
    *("SMOTE", "BorderlineSMOTE", "ADASYN"),
    *("KDESampler", "PCASampler", "LocalManifoldSampler"),
)


def read_samplers(samplers: Any) -> tuple[dict[str, Any], str]:
    """Return the samplers by name, and the name of the SMOTE that they are measured against."""
    if samplers is None:
        samplers = DEFAULT_SAMPLERS
    if isinstance(samplers, Mapping):
        entries = [(str(name), _as_sampler(sampler)) for name, sampler in samplers.items()]
    else:
        is_single = isinstance(samplers, str) or not isinstance(samplers, Iterable)
        made = map(_as_sampler, [samplers] if is_single else samplers)
        entries = [(type(sampler).__name__, sampler) for sampler in made]
    if not any(_is_smote(sampler) for _, sampler in entries):
        entries.append(("SMOTE", SMOTE()))
    named: dict[str, Any] = {}
    for wanted, sampler in entries:
        name, count = wanted, 1
        while name in named or name in CONTROLS:
            count += 1
            name = f"{wanted} ({count})"
        named[name] = sampler
    return named, next(name for name, sampler in named.items() if _is_smote(sampler))


def _is_smote(sampler: Any) -> bool:
    return type(sampler).__name__ == "SMOTE"  # ours or imbalanced-learn's


def _as_sampler(sampler: Any) -> Any:
    if isinstance(sampler, str):
        return sampler_class(sampler)()
    if isinstance(sampler, type) or not hasattr(sampler, "fit_resample"):
        raise TypeError(
            f"samplers must be names, or objects with fit_resample, as SMOTE(); not {sampler!r}."
        )
    return sampler


def _parameters(estimator: Any) -> list[tuple[str, str, Any]]:
    """The key, own name and value of each parameter, of an estimator and of those that it holds."""
    everything = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return [(key, key.rpartition("__")[2], value) for key, value in everything.items()]


def class_weight_keys(estimator: Any) -> list[str]:
    return [key for key, name, _ in _parameters(estimator) if name == "class_weight"]


def configured(estimator: Any, seed: int, **settings: Any) -> Any:
    """An unfitted copy, with `settings` wherever it has them, and `seed` where none was given."""
    copy = clone(estimator, safe=False)
    changes = {}
    for key, name, value in _parameters(copy):
        if name in settings:
            changes[key] = settings[name]
        elif name == "random_state" and value is None:
            changes[key] = seed
    if changes:
        copy.set_params(**changes)
    return copy

"""The methods that are compared: four controls, and the samplers."""

from collections.abc import Iterable, Mapping
from typing import Any

from manifill._estimators import nested_parameters, seeded_where_unset
from manifill.samplers.names import sampler_class
from manifill.samplers.smote import SMOTE

CONTROLS = ("nothing", "threshold alone", "class weights", "weights + threshold")
NOTHING, THRESHOLD_ALONE, WEIGHTS, THRESHOLD = CONTROLS
TUNED = {NOTHING: THRESHOLD_ALONE, WEIGHTS: THRESHOLD}  # each fit's control with a tuned threshold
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


def configured(estimator: Any, seed: int, standardize: bool = False) -> Any:
    """An unfitted copy, with `seed` and `standardize` wherever the user has left them unset."""
    copy = seeded_where_unset(estimator, seed)
    scalings = nested_parameters(copy, "standardize")
    if "standardize" in scalings:  # A combined sampler hands its own on to its parts.
        scalings = {"standardize": scalings["standardize"]}
    changes: dict[str, Any] = {
        key: True for key, value in scalings.items() if value is None and standardize
    }
    # A score for each pair of three classes could not be told from one for each class.
    changes |= dict.fromkeys(nested_parameters(copy, "decision_function_shape"), "ovr")
    if changes:
        copy.set_params(**changes)
    return copy

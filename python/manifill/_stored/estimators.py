"""Format 1's classifiers and results."""

import math
from typing import Any

from manifill._stored.retired import as_record


def migrate(kinds: set[str], attributes: dict[str, Any]) -> None:
    """`kinds` has the names of the object's class and its bases."""
    if "SVC" in kinds and "_whiten" in attributes:
        origin, axes = attributes["_whiten"].arguments
        attributes["_whiten"] = as_record("whitener", origin=origin, axes=axes)
    if "ResampledClassifier" in kinds:
        _migrate_resampled_classifier(attributes)
    if "Comparison" in kinds:
        _migrate_comparison(attributes)


def _migrate_resampled_classifier(attributes: dict[str, Any]) -> None:
    from manifill.samplers.machinery.base import without_rows

    if "sampler_" in attributes:
        attributes["sampler_"] = without_rows(attributes["sampler_"])
    if "_calibration" in attributes:
        attributes["_calibration"] = as_record("calibration", **vars(attributes["_calibration"]))


def _migrate_comparison(attributes: dict[str, Any]) -> None:
    package = type(attributes.pop("_X")).__module__.partition(".")[0]
    attributes["_library"] = package if package in ("pandas", "polars", "pyarrow") else None
    metrics = ["roc_auc", "average_precision", "balanced_accuracy", "g_mean", "f1", "recall"]
    ranges = dict.fromkeys(metrics, (-math.inf, math.inf))  # Its intervals were not clipped.
    results = vars(attributes["_results"]) | {"ranges": ranges, "draws": {}, "freedom_of_draws": 0}
    attributes["_results"] = as_record("comparison results", **results)
    details: dict[str, Any] = {"classifier": "the classifier", "limit": None, "rarest": None}
    details |= {"may_leak": False, "removers": [], "class_sizes": [], "by_class": {}, "curves": {}}
    attributes["_details"], attributes["_plan"] = as_record("comparison details", **details), None
    for name in ("_first_fold", "_verdict", "scores", "differences"):
        attributes.pop(name, None)

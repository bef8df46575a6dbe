"""Format 1's classifiers and results."""

import math
from typing import Any

import numpy as np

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
    package = type(attributes["_X"]).__module__.partition(".")[0]
    attributes["_library"] = package if package in ("pandas", "polars", "pyarrow") else None
    metrics = ["roc_auc", "average_precision", "balanced_accuracy", "g_mean", "f1", "recall"]
    ranges = dict.fromkeys(metrics, (-math.inf, math.inf))  # Its intervals were not clipped.
    results = vars(attributes["_results"]) | {"ranges": ranges, "draws": {}, "freedom_of_draws": 0}
    attributes["_results"] = as_record("comparison results", **results)
    details: dict[str, Any] = {"classifier": "the classifier", "limit": None, "rarest": None}
    details |= {"may_leak": False, "removers": [], "class_sizes": [], "by_class": {}, "curves": {}}
    attributes["_details"] = as_record("comparison details", **details)
    attributes["_plan"] = _plan_for_report(attributes.pop("_X"), attributes.pop("_first_fold"))
    for name in ("_verdict", "scores", "differences"):
        attributes.pop(name, None)


def _plan_for_report(X: Any, fold: Any) -> Any:
    """Format 1 kept X, and the first fold's labels alone: enough for the report's pictures."""
    from manifill._stored.tables import container
    from manifill.decisions.rules import read_rule
    from manifill.evaluation.data import Data
    from manifill.evaluation.plan import Plan
    from manifill.evaluation.setup import Setup
    from manifill.tables import read_table

    old, rows = fold.setup, np.arange(len(fold.train.codes))
    data = Data.read(container(fold.train.table), old.classes[fold.train.codes], fold.train.groups)
    rule, encoding = read_rule(old.metric, "metric"), dict[str, Any]() if old.preprocess else None
    setup = Setup(data.classes, old.rarest, old.estimator, old.samplers, rule, encoding, 0)
    return Plan(data, setup, [(rows, rows)], fold.seed, None, None, read_table(X))

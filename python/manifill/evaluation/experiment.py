"""`compare`: checks the request, runs the folds and gathers their scores."""

from collections import Counter
from typing import Any

import numpy as np

from manifill import _progress
from manifill._checks import check_integer, check_jobs, resolve_key
from manifill._estimators import SEED_LIMIT, nested_parameters
from manifill._types import Seed
from manifill._warnings import CostWarning, warn
from manifill.decisions.metrics import METRICS, judged_classes
from manifill.decisions.rules import Limit, Metric, Rule, read_rule
from manifill.evaluation import classifiers
from manifill.evaluation.comparison import Comparison, frame_library
from manifill.evaluation.data import Data
from manifill.evaluation.details import Details
from manifill.evaluation.fold import Fold, Outcomes
from manifill.evaluation.intervals import Results
from manifill.evaluation.leaks import find_leaks
from manifill.evaluation.methods import (
    CONTROLS,
    NOTHING,
    configured,
    read_samplers,
)
from manifill.evaluation.outcomes import Outcome
from manifill.evaluation.plan import Plan
from manifill.evaluation.running import run_all
from manifill.evaluation.setup import Setup
from manifill.evaluation.splits import Splits, plan_splits
from manifill.tables.metadata import read_times

_MOST_WARNINGS_SHOWN = 5
# Up to so many folds share so many draws, which puts a standard error within about a tenth.
_MOST_FOLDS_BOOTSTRAPPED, _DRAWS = 3, 60


def compare(
    X: Any,
    y: Any,
    samplers: Any = None,
    estimator: Any = None,
    cv: Any = None,
    groups: Any = None,
    random_state: Seed = None,
    *,
    metric: Any = "balanced_accuracy",
    times: Any = None,
    max_minority: int | None = None,
    max_rows: int | str | None = "auto",
    preprocess: bool = True,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Measure by cross-validation whether resampling helps, and which method to use.

    Samplers are set against four controls: doing nothing and class weights, each with and without
    a cross-validated threshold. Scaling, sampling and tuning see a fold's training rows only.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        Columns may be of mixed types, and values may be missing.
    y : array-like
        Two or more classes.
    samplers : list or dict of samplers or their names, optional
        Ours, imbalanced-learn's, or any object with `fit_resample`. A dict's keys name them.
        SMOTE is added if absent. By default SMOTE, BorderlineSMOTE, ADASYN, KDESampler,
        PCASampler and LocalManifoldSampler.
    estimator : {"rbf", "linear", "boosting", "forest", "logistic"} or classifier, default="rbf"
        Our SVM with C=1; LightGBM, a random forest or logistic regression with their defaults; or
        any scikit-learn classifier.
    cv : int, splitter or iterable of (train, test), optional
        By default 5 stratified folds, repeated 3 times (twice above 5,000 rows). An int is that
        many folds, once. Either is reduced to what the rarest class allows.
    groups : array-like, optional
        Rows of one group are never both trained on and tested, in the threshold's folds too.
    random_state : int, RandomState, Generator or None
        Seeds the folds, and each sampler and classifier whose own random_state is None.
    metric : str, scorer or dict, default="balanced_accuracy"
        What decides: that, "roc_auc", "average_precision", "g_mean", "f1" or "recall"; a
        scikit-learn scorer or its name; or {"recall": 0.8}, {"precision": 0.5}, {"alerts": 0.01}
        or {"miss": 50, "false_alarm": 1}.
    times : array-like of dates or numbers, optional
        Each row's time. Each fold then tests on later rows than it trains on, and `cv` may be 1.
    max_minority : int, optional
        The most training rows of each class but the largest, for learning curves.
    max_rows : int, "auto" or None, default="auto"
        Cut a fold's training rows so that, once balanced, they are at most this many. "auto" is
        20,000 for "rbf" and "linear" (fewer beyond 64 columns), with a warning if it cuts, and no
        limit for other classifiers.
    preprocess : bool, default=True
        Standardise numbers, fill gaps and one-hot encode categories. With False, samplers and
        classifier get X's rows as they are.
    n_jobs : int, optional
        The threads for all folds together. By default OpenMP's limit, or what
        `joblib.parallel_config` says, which can also choose processes or Dask.
    progress : bool, default=True
        Show a bar in a terminal or notebook.

    Returns
    -------
    Comparison
        With `summary()`, `verdict`, `scores`, `fit_best()`, `plot()` and `write_report(path)`.

    Examples
    --------
    >>> import numpy as np
    >>> noise, y = np.random.default_rng(0).normal(size=(200, 5)), np.arange(200) < 30
    >>> comparison = compare(noise, y, ["SMOTE", "ADASYN"], random_state=0)
    >>> print(comparison.summary().splitlines()[0])
    Oversampling does not help here.
    >>> comparison.scores.shape
    (90, 9)
    """
    rule, n_jobs, key = read_rule(metric, "metric"), check_jobs(n_jobs), resolve_key(random_state)
    if max_minority is not None:
        max_minority = check_integer(max_minority, "max_minority")
    needs_hint = preprocess and not (estimator is None or isinstance(estimator, str))
    estimator, classifier = classifiers.read_estimator(estimator, key % SEED_LIMIT)
    named, smote = read_samplers(samplers)
    named = {name: configured(named[name], key % SEED_LIMIT, preprocess) for name in named}
    with _progress.progress("Comparing", shown=progress):
        data, rng = Data.read(X, y, groups), np.random.default_rng(key)
        splits = plan_splits(data, cv, read_times(times, X, len(data.codes)), rng)
        most, n_folds = classifiers.most_class_rows(max_rows, estimator, data), len(splits.pairs)
        encoding, cuts = (
            classifiers.plan_encoding(data, estimator, most) if preprocess else (None, [])
        )
        n_draws = _DRAWS // n_folds if n_folds <= _MOST_FOLDS_BOOTSTRAPPED else 0
        setup = Setup(data.classes, data.rarest, estimator, named, rule, encoding, n_draws)
        plan = Plan(data, setup, splits.pairs, key, most, max_minority, data.table)

        first, leaks = plan.fold(0), list(find_leaks(data, rng))
        notes = [*leaks, *cuts, *_describe(plan, splits, classifier)]
        if most and any(np.bincount(data.codes[train]).max() > most for train, _ in splits.pairs):
            notes.append(_describe_cut(first))
            if max_rows == "auto":
                warn(notes[-1], CostWarning)
        folds = (plan.fold(number) if number else first for number in range(n_folds))
        is_light = classifiers.is_light(data, estimator, preprocess)
        by_fold, warned = run_all(folds, n_folds, len(first.steps()), n_jobs, is_light)

    outcomes, failures = _gather(by_fold, needs_hint)
    results, details = _results(outcomes, plan, splits), _details(outcomes, plan, classifier)
    details.may_leak = bool(leaks)
    notes += _shorten(warned)
    return Comparison(_name(rule), failures, notes, results, details, smote, frame_library(X), plan)


def _name(rule: Rule) -> str:
    """The rule's column among the scores."""
    if isinstance(rule, Metric):
        return rule.name
    return "score" if rule.title in (*METRICS, "method", "control", "fold") else rule.title


def _gather(
    by_fold: list[Outcomes], needs_hint: bool
) -> tuple[dict[str, list[Outcome]], dict[str, str]]:
    """Separate the methods with scores from those that failed: a mean of fewer folds misleads."""
    outcomes, failures = {}, {}
    for method in by_fold[0]:
        found = [fold[method] for fold in by_fold]
        if causes := Counter(cause for cause in found if isinstance(cause, str)):
            [(cause, _)] = causes.most_common(1)
            failures[method] = f"{cause} (in {causes.total()} of {len(found)} folds)"
        else:
            outcomes[method] = [each for each in found if isinstance(each, Outcome)]
    if not outcomes.keys() & CONTROLS:
        hint = ". It got standardised columns; preprocess=False gives it X's own." * needs_hint
        raise ValueError(f"The estimator fails without any sampler: {failures[NOTHING]}{hint}")
    return outcomes, failures


def _results(outcomes: dict[str, list[Outcome]], plan: Plan, splits: Splits) -> Results:
    scores = {name: np.array([each.values for each in folds]) for name, folds in outcomes.items()}
    results = Results(scores, splits.test_ratio, splits.chance_variance(plan.data))
    results.ranges[_name(plan.setup.rule)] = plan.setup.rule.bounds
    draws = {name: [each.draws for each in folds] for name, folds in outcomes.items()}
    if all(each is not None for folds in draws.values() for each in folds):
        results.draws = {name: np.array(folds) for name, folds in draws.items()}
        # The draws know no more than the rarest class's test rows do.
        units = splits.tested_units(plan.data)[:, 0].clip(max=plan.setup.n_draws)
        results.freedom_of_draws = max(1, int((units - 1).sum()))
    return results


def _details(outcomes: dict[str, list[Outcome]], plan: Plan, classifier: str) -> Details:
    def means(field: str) -> dict[str, Any]:
        found = {name: [getattr(each, field) for each in outcomes[name]] for name in outcomes}
        return {name: np.mean(found[name], axis=0) for name in found if found[name][0] is not None}

    data, rule = plan.data, plan.setup.rule
    judged = judged_classes(len(data.classes), data.rarest)
    share = np.mean([np.mean(data.codes[test] == data.rarest) for _, test in plan.splits])
    return Details(
        classifier,
        limit=rule.aim if isinstance(rule, Limit) else None,
        removers=[name for name, part in means("removes_rows").items() if part],
        class_sizes=[(data.classes[number].item(), int(data.counts[number])) for number in judged],
        rarest=(data.classes[data.rarest].item(), float(share)),
        by_class=means("by_class"),
        curves=means("curve"),
    )


def _describe(plan: Plan, splits: Splits, classifier: str) -> list[str]:
    data, estimator, n_folds = plan.data, plan.setup.estimator, len(splits.pairs)
    rarest = f"class {data.name(data.rarest)} ({data.counts[data.rarest]:,} rows)"
    judged = (
        f"ROC AUC, average precision, F1 and recall are those of {rarest}."
        if len(data.classes) == 2
        else f"Recall is that of {rarest}; the other metrics are means over the classes."
    )
    folds, varying = f"{n_folds} folds", "overlapping folds"
    if n_folds == 1:
        folds, varying = "one holdout", "the luck of the test rows (but not of the training rows)"
    notes = [
        f"{len(data.codes):,} rows in {len(data.classes)} classes, under {classifier}, "
        f"in {folds} of {splits.description}. {judged}",
        f"Two controls tune a threshold on held-out training rows, for {plan.setup.rule.aim}. "
        "The other methods keep the classifier's own.",
        f"Intervals allow for {varying}, and for picking the best of the samplers.",
        *splits.notes,
    ]
    if any(at is not None for at in nested_parameters(estimator, "class_weight").values()):
        notes.append(f"The classifier's own class_weight applies to '{NOTHING}' and the samplers.")
    if most := plan.most_minority:
        notes.append(f"Each class but the largest had at most {most:,} training rows.")
    return notes


def _describe_cut(fold: Fold) -> str:
    counts = np.bincount(fold.train.codes)
    return (
        f"To save time, each fold trains on a sample of about {counts.sum():,} rows "
        f"({counts[fold.setup.rarest]:,} of the rarest class), so the verdict is about a table of "
        "that size. max_rows=None uses all rows."
    )


def _shorten(warned: list[str]) -> list[str]:
    shown = [f"Warning: {message}" for message in warned[:_MOST_WARNINGS_SHOWN]]
    hidden = len(warned) - len(shown)
    return [*shown, f"There were {hidden} more warnings."] if hidden else shown

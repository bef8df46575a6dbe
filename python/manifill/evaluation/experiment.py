"""`compare`: checks the request, runs the folds and gathers their scores."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from manifill._checks import check_choice, check_integer, check_jobs, resolve_key
from manifill._types import Floats, Seed
from manifill._warnings import CostWarning, warn
from manifill.decisions.metrics import METRICS
from manifill.evaluation.comparison import Comparison, frame_library
from manifill.evaluation.data import Data
from manifill.evaluation.fold import Fold, Setup
from manifill.evaluation.intervals import Results
from manifill.evaluation.methods import CONTROLS, class_weight_keys, configured, read_samplers
from manifill.evaluation.running import run_all
from manifill.evaluation.splits import Splits, plan_splits
from manifill.tables.features import MOST_LEVELS

_SVMS = {"rbf": "an RBF SVM", "linear": "a linear SVM"}
# An SVM's time grows with the square of its rows, and beyond some width with its columns.
_SVM_ROWS, _SVM_COLUMNS, _SVM_CLASSES = 20_000, 64, 100
_FEWEST_CLASS_ROWS = 100
_TEST_ROWS_PER_TRAINING_ROW = 5
_LIGHT_ROWS, _LIGHT_BYTES = 2_000, 1_000_000  # Folds on two threads drew level at 2,160 x 30.
_MOST_WARNINGS_SHOWN = 5
_REPEATS_WORTH_A_NOTE = 0.2  # as a share of the rarest class
_SEED_LIMIT = 2**31


def compare(
    X: Any,
    y: Any,
    samplers: Any = None,
    estimator: Any = None,
    cv: Any = None,
    groups: Any = None,
    random_state: Seed = None,
    *,
    metric: str = "balanced_accuracy",
    max_minority: int | None = None,
    max_rows: int | str | None = "auto",
    preprocess: bool = True,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Measure by cross-validation whether oversampling helps, and which sampler helps most.

    Samplers are set against three controls: doing nothing, class weights, and class weights with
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
    estimator : {"rbf", "linear"} or classifier, default="rbf"
        Our SVM with C=1, or any scikit-learn classifier.
    cv : int, splitter or iterable of (train, test), optional
        By default 5 stratified folds, repeated 3 times (twice above 5,000 rows). An int is that
        many folds, once. Either is reduced to what the rarest class allows.
    groups : array-like, optional
        Rows of one group are never both trained on and tested, in the threshold's folds too.
    random_state : int, RandomState, Generator or None
        Seeds the folds, and each sampler and classifier whose own random_state is None.
    metric : str, default="balanced_accuracy"
        The metric that decides: that, "roc_auc", "average_precision", "g_mean", "f1" or "recall".
    max_minority : int, optional
        The most training rows of each class but the largest, for learning curves.
    max_rows : int, "auto" or None, default="auto"
        Cut a fold's training rows so that, once balanced, they are at most this many. "auto" is
        no limit for a given classifier, and 20,000 for "rbf" and "linear" (fewer beyond 64
        columns); it warns if it cuts.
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
        With `summary()`, `verdict`, `scores`, `differences`, `plot()` and `write_report(path)`.

    Examples
    --------
    >>> import numpy as np
    >>> noise, y = np.random.default_rng(0).normal(size=(200, 5)), np.arange(200) < 30
    >>> comparison = compare(noise, y, ["SMOTE", "ADASYN"], random_state=0)
    >>> print(comparison.summary().splitlines()[0])
    Oversampling does not help here.
    >>> comparison.scores.shape
    (75, 9)
    """
    check_choice(metric, "metric", METRICS)
    n_jobs = check_jobs(n_jobs)
    if max_minority is not None:
        max_minority = check_integer(max_minority, "max_minority")
    key = resolve_key(random_state)
    estimator = _read_estimator(estimator, key % _SEED_LIMIT)
    named, smote = read_samplers(samplers)
    named = {name: configured(named[name], key % _SEED_LIMIT, preprocess) for name in named}
    data = Data.read(X, y, groups)
    splits = plan_splits(data, cv, np.random.default_rng(key))
    most = _most_class_rows(max_rows, estimator, data)
    setup = Setup(data.classes, data.rarest, estimator, named, metric, preprocess)

    def make_fold(number: int) -> Fold:
        rng = np.random.default_rng([key, number])
        seed, (train, test) = int(rng.integers(_SEED_LIMIT)), splits.pairs[number]
        training = data.part(train, rng, most, max_minority)
        testing = data.part(test, rng, most and most * _TEST_ROWS_PER_TRAINING_ROW)
        return Fold(setup, training, testing, seed)

    first, n_folds = make_fold(0), len(splits.pairs)
    notes = [*_describe(data, splits, estimator), *splits.notes, *_cautions(data, estimator)]
    if most and any(np.bincount(data.codes[train]).max() > most for train, _ in splits.pairs):
        notes.append(_describe_cut(first))
        if max_rows == "auto":
            warn(notes[-1], CostWarning)
    if max_minority is not None:
        notes.append(f"Each class but the largest had at most {max_minority:,} training rows.")
    folds = (make_fold(number) if number else first for number in range(n_folds))
    is_light = _is_light(data, estimator, preprocess)
    outcomes, warned = run_all(folds, n_folds, len(first.steps()), n_jobs, progress, is_light)
    scores, failures = _gather(outcomes, preprocess)
    notes += _shorten(warned)
    results = Results(scores, splits.test_ratio, splits.chance_variance(data))
    return Comparison(metric, failures, notes, results, smote, frame_library(X), (X, first))


def _read_estimator(estimator: Any, seed: int) -> Any:
    if estimator is None or isinstance(estimator, str):
        return check_choice("rbf" if estimator is None else estimator, "estimator", _SVMS)
    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not (is_estimator and is_classifier(estimator)):
        raise TypeError(
            f"estimator must be 'rbf', 'linear' or a scikit-learn classifier, not {estimator!r}."
        )
    if get_tags(estimator).input_tags.pairwise:
        raise ValueError("estimator must take rows, not a precomputed matrix: new rows have none.")
    return configured(estimator, seed)


def _most_class_rows(max_rows: Any, estimator: Any, data: Data) -> int | None:
    """The most training rows that one class may have."""
    n_classes = len(data.classes)
    if max_rows is None or (max_rows == "auto" and not isinstance(estimator, str)):
        return None
    if max_rows != "auto":
        return check_integer(max_rows, "max_rows", 2 * n_classes) // n_classes
    if n_classes > _SVM_CLASSES:
        raise ValueError(
            f"y has {n_classes:,} classes, and an SVM for each pair could take hours. If that is "
            "the right column, pass another estimator, or set max_rows."
        )
    columns = data.table.bytes_per_row() / 8 if data.table.columns.sparse else None
    width = max(1, (columns or len(data.table.columns.names)) / _SVM_COLUMNS)
    return max(_FEWEST_CLASS_ROWS, int(_SVM_ROWS / math.sqrt(width) / n_classes))


def _is_light(data: Data, estimator: Any, preprocess: bool) -> bool:
    """Whether fits on the balanced table are quick. A linear one on raw columns may not be."""
    table, n_rows = data.table, len(data.classes) * max(data.counts)
    if n_rows > _LIGHT_ROWS or not isinstance(estimator, str):
        return False
    n_flags = sum(min(len(levels), MOST_LEVELS) for levels in table.levels)
    is_small = n_rows * (table.bytes_per_row() + 8 * n_flags) <= _LIGHT_BYTES
    return bool(is_small and (preprocess or estimator == "rbf"))


def _gather(
    outcomes: list[dict[str, Any]], preprocess: bool
) -> tuple[dict[str, Floats], dict[str, str]]:
    """Separate the methods with scores from those that failed: a mean of fewer folds misleads."""
    scores, failures = {}, {}
    for method in outcomes[0]:
        by_fold = [outcome[method] for outcome in outcomes]
        if causes := Counter(cause for cause in by_fold if isinstance(cause, str)):
            [(cause, _)] = causes.most_common(1)
            failures[method] = f"{cause} (in {causes.total()} of {len(outcomes)} folds)"
        else:
            scores[method] = np.array(by_fold)
    if not scores.keys() & CONTROLS:
        hint = ". It got standardised columns; preprocess=False gives it X's own." * preprocess
        raise ValueError(f"The estimator fails without any sampler: {failures[CONTROLS[0]]}{hint}")
    return scores, failures


def _describe(data: Data, splits: Splits, estimator: Any) -> list[str]:
    classifier = _SVMS[estimator] if isinstance(estimator, str) else type(estimator).__name__
    rarest = f"class {data.name(data.rarest)} ({data.counts[data.rarest]:,} rows)"
    judged = (
        f"ROC AUC, average precision, F1 and recall are those of {rarest}."
        if len(data.classes) == 2
        else f"Recall is that of {rarest}; the other metrics are means over the classes."
    )
    return [
        f"{len(data.codes):,} rows in {len(data.classes)} classes, under {classifier}, "
        f"in {len(splits.pairs)} folds of {splits.description}. {judged}",
        "Intervals allow for overlapping folds, and for picking the best of the samplers.",
    ]


def _cautions(data: Data, estimator: Any) -> Iterator[str]:
    """What would make the scores mean something else than they seem to."""
    n_rows = data.counts[data.rarest]
    n_repeats = data.n_repeats(data.rarest) if data.groups is None else 0
    if n_repeats > _REPEATS_WORTH_A_NOTE * n_rows:
        yield (
            f"{n_repeats:,} of the {n_rows:,} rows of class {data.name(data.rarest)} repeat "
            "another. If they are copies of one record, every score is too high: drop them, or "
            "give them one group."
        )
    if any(estimator.get_params()[key] is not None for key in class_weight_keys(estimator)):
        yield f"The classifier's own class_weight also applies to '{CONTROLS[0]}' and the samplers."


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

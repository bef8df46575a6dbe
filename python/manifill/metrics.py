"""Scores for classes of unequal size, with imbalanced-learn's names and parameters."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import multilabel_confusion_matrix, precision_recall_fscore_support
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import unique_labels

from manifill._checks import check_choice, check_integer, check_number
from manifill._types import Floats
from manifill._warnings import ManifillWarning, warn
from manifill.decisions.metrics import geometric_mean

__all__ = [
    "classification_report_imbalanced",
    "geometric_mean_score",
    "macro_averaged_mean_absolute_error",
    "make_index_balanced_accuracy",
    "sensitivity_score",
    "sensitivity_specificity_support",
    "specificity_score",
]

_AVERAGES = ("binary", "micro", "macro", "weighted")
_REPORT_COLUMNS = ("pre", "rec", "spe", "f1", "geo", "iba")
_REPORT_FOOTER = "avg / total"


def sensitivity_specificity_support(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("sensitivity", "specificity"),
    sample_weight: Any = None,
) -> tuple[Any, Any, Any]:
    """For each class, the share of its rows that are found, and of the others that are rejected.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted classes.
    labels : array-like, optional
        The classes to score, in this order. By default, all that occur, sorted.
    pos_label : label, default=1
        The class that `average="binary"` scores.
    average : {None, "binary", "micro", "macro", "weighted"}, default=None
        None scores each class. "micro" pools the counts, "macro" takes the mean of the classes'
        scores, and "weighted" weights that mean by their sizes.
    warn_for : collection of str
        Which of the two scores warn when there are no rows to take a share of. They are then 0.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts.

    Returns
    -------
    sensitivity, specificity : float or ndarray
    support : ndarray or None
        Each class's true rows, unless the scores are averaged.

    Examples
    --------
    >>> sensitivity_specificity_support([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    (array([0.75, 0.5 ]), array([0.5 , 0.75]), array([4, 2]))
    """
    if average is not None:
        check_choice(average, "average", _AVERAGES)
    y_true, y_pred = _column(y_true, "y_true"), _column(y_pred, "y_pred")
    if average == "binary":
        present = unique_labels(y_true, y_pred).tolist()
        if len(present) > 2:
            raise ValueError(
                f"average='binary' needs two classes, but there are {len(present)}. "
                "Choose None, 'micro', 'macro' or 'weighted'."
            )
        if pos_label not in present:
            if len(present) == 2:
                raise ValueError(f"pos_label={pos_label!r} is not among the classes {present}.")
            warn(f"Class {pos_label!r} does not occur, so it scores 0.", UndefinedMetricWarning)
            return 0.0, 0.0, None
        labels = [pos_label]
    elif pos_label not in (None, 1):
        warn(
            f"pos_label={pos_label!r} counts only with average='binary'. To score one class of "
            "several, pass labels=[pos_label].",
            ManifillWarning,
        )
    counts = multilabel_confusion_matrix(y_true, y_pred, labels=labels, sample_weight=sample_weight)
    if average == "micro":
        counts = counts.sum(axis=0, keepdims=True)
    others, support = counts.sum(axis=2).T
    sensitivity = _shares(counts[:, 1, 1], support, "sensitivity", warn_for)
    specificity = _shares(counts[:, 0, 0], others, "specificity", warn_for)
    if average is None:
        return sensitivity, specificity, support
    weights = support if average == "weighted" else np.ones(len(counts))
    return _mean(sensitivity, weights), _mean(specificity, weights), None


def sensitivity_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
) -> Any:
    """The share of a class's rows that are found. See `sensitivity_specificity_support`."""
    return sensitivity_specificity_support(
        y_true,
        y_pred,
        labels=labels,
        pos_label=pos_label,
        average=average,
        warn_for=["sensitivity"],
        sample_weight=sample_weight,
    )[0]


def specificity_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
) -> Any:
    """The share of the other rows that are rejected. See `sensitivity_specificity_support`."""
    return sensitivity_specificity_support(
        y_true,
        y_pred,
        labels=labels,
        pos_label=pos_label,
        average=average,
        warn_for=["specificity"],
        sample_weight=sample_weight,
    )[1]


def geometric_mean_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "multiclass",
    sample_weight: Any = None,
    correction: float = 0.0,
) -> Any:
    """The geometric mean of the classes' sensitivities (Kubat and Matwin, 1997).

    Parameters
    ----------
    y_true, y_pred, labels, pos_label, sample_weight
        As for `sensitivity_specificity_support`.
    average : str or None, default="multiclass"
        Any other value gives the root of sensitivity times specificity, each averaged in that way.
    correction : float, default=0.0
        With "multiclass", the sensitivity of a class that is never found, which otherwise makes
        the whole score 0.

    Examples
    --------
    >>> geometric_mean_score([0, 0, 0, 0, 1], [0, 1, 1, 1, 1])
    0.5
    """
    check_number(correction, "correction")
    if average == "multiclass":
        found = sensitivity_score(
            y_true, y_pred, labels=labels, average=None, sample_weight=sample_weight
        )
        return float(geometric_mean(np.where(found == 0, correction, found)))
    sensitivity, specificity, _ = sensitivity_specificity_support(
        y_true,
        y_pred,
        labels=labels,
        pos_label=pos_label,
        average=average,
        sample_weight=sample_weight,
    )
    return (sensitivity * specificity) ** 0.5


def make_index_balanced_accuracy(
    *, alpha: float = 0.1, squared: bool = True
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a decorator that multiplies a score by 1 + alpha * (sensitivity - specificity).

    This is the index of balanced accuracy (García, Mollineda and Sánchez, 2009). Of two models
    that score alike, it prefers the one that finds more of the positive class.

    Parameters
    ----------
    alpha : float, default=0.1
        The weight of that difference.
    squared : bool, default=True
        Square the score first.

    Examples
    --------
    >>> index = make_index_balanced_accuracy(alpha=1)(geometric_mean_score)
    >>> index([0, 0, 0, 0, 1], [0, 1, 1, 1, 1], average="binary")
    0.4375
    """
    check_number(alpha, "alpha", -np.inf)

    def decorate(score: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(score)

        @functools.wraps(score)
        def index(*args: Any, **kwargs: Any) -> Any:
            if not {"y_true", "y_pred"} <= signature.parameters.keys():
                raise TypeError(f"The score must take y_true and y_pred, but takes {signature}.")
            call = signature.bind(*args, **kwargs)
            call.apply_defaults()
            shared = ("y_true", "y_pred", "labels", "pos_label", "sample_weight")
            average = call.arguments.get("average", "binary")
            sensitivity, specificity, _ = sensitivity_specificity_support(
                **{name: call.arguments[name] for name in shared if name in call.arguments},
                average="macro" if average == "multiclass" else average,
            )
            value = score(*args, **kwargs) ** (2 if squared else 1)
            return _dominance_weight(alpha, sensitivity, specificity) * value

        return index

    return decorate


def classification_report_imbalanced(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Any = None,
    sample_weight: Any = None,
    digits: int = 2,
    alpha: float = 0.1,
    output_dict: bool = False,
    zero_division: Any = "warn",
) -> Any:
    """Tabulate each class's precision, recall, specificity, F1, geometric mean, index and size.

    The last line weights the classes by their sizes.

    Parameters
    ----------
    y_true, y_pred, labels, sample_weight
        As for `sensitivity_specificity_support`.
    target_names : list of str, optional
        What to call the classes.
    digits : int, default=2
        The decimals shown.
    alpha : float, default=0.1
        As for `make_index_balanced_accuracy`.
    output_dict : bool, default=False
        Return the unrounded figures, in place of the text.
    zero_division : "warn", 0 or 1, default="warn"
        The precision, recall or F1 where no rows define it. "warn" means 0, with a warning.

    Examples
    --------
    >>> print(classification_report_imbalanced([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0]), end="")
                       pre       rec       spe        f1       geo       iba       sup
    <BLANKLINE>
              0       0.75      0.75      0.50      0.75      0.61      0.38         4
              1       0.50      0.50      0.75      0.50      0.61      0.37         2
    <BLANKLINE>
    avg / total       0.67      0.67      0.58      0.67      0.61      0.38         6
    """
    check_integer(digits, "digits", 0)
    labels = unique_labels(y_true, y_pred) if labels is None else labels
    names = [str(name) for name in (labels if target_names is None else target_names)]
    if len(names) != len(labels):
        raise ValueError(f"target_names has {len(names)} names for {len(labels)} classes.")
    by_class = {"labels": labels, "average": None, "sample_weight": sample_weight}
    precision, recall, f1, _ = precision_recall_fscore_support(
        y_true, y_pred, zero_division=zero_division, **by_class
    )
    sensitivity, specificity, support = sensitivity_specificity_support(
        y_true, y_pred, warn_for=["specificity"], **by_class
    )
    geometric = np.sqrt(sensitivity * specificity)
    index = _dominance_weight(alpha, sensitivity, specificity) * geometric**2
    scores = np.array([precision, recall, specificity, f1, geometric, index])
    lines = list(zip(names, scores.T.tolist(), support.tolist(), strict=True))
    means, total = [_mean(score, support) for score in scores], support.sum().item()
    if not output_dict:
        return _as_text(lines, (_REPORT_FOOTER, means, total), digits)
    report: dict[str, Any] = {
        name: dict(zip(_REPORT_COLUMNS, figures, strict=True), sup=size)
        for name, figures, size in lines
    }
    report.update(zip((f"avg_{column}" for column in _REPORT_COLUMNS), means, strict=True))
    return report | {"total_support": total}


def macro_averaged_mean_absolute_error(
    y_true: Any, y_pred: Any, *, sample_weight: Any = None
) -> float:
    """For ordered classes: each true class's mean absolute error, averaged over the classes.

    From Baccianella, Esuli and Sebastiani (2009). `sample_weight` counts within each class.

    Examples
    --------
    >>> macro_averaged_mean_absolute_error([1, 1, 1, 3], [1, 1, 1, 1])
    1.0
    """
    y_true, y_pred = _column(y_true, "y_true"), _column(y_pred, "y_pred")
    check_consistent_length(y_true, y_pred, sample_weight)
    classes = unique_labels(y_true).searchsorted(y_true)
    errors = np.abs(check_array(y_true[:, None], dtype=float)[:, 0] - y_pred.astype(float))
    weights = np.ones(len(errors)) if sample_weight is None else np.asarray(sample_weight, float)
    sizes = np.bincount(classes, weights)
    return float(np.mean(np.bincount(classes, weights * errors)[sizes > 0] / sizes[sizes > 0]))


def _column(y: Any, name: str) -> Any:
    values = check_array(y, ensure_2d=False, dtype=None, input_name=name)
    if values.shape[1:] > (1,):
        raise ValueError(f"{name} must hold one class for each row, but has shape {values.shape}.")
    return column_or_1d(values)


def _shares(parts: Floats, wholes: Floats, name: str, warn_for: Collection[str]) -> Floats:
    if name in warn_for and not wholes.all():
        warn(
            f"{name.capitalize()} is ill-defined for a class with no rows to judge it by, and is "
            "set to 0.",
            UndefinedMetricWarning,
        )
    return np.asarray(np.divide(parts, wholes, out=np.zeros(len(parts)), where=wholes != 0))


def _mean(scores: Floats, weights: Floats) -> float:
    return float(np.average(scores, weights=weights)) if weights.any() else 0.0


def _dominance_weight(alpha: float, sensitivity: Any, specificity: Any) -> Any:
    return 1 + alpha * (sensitivity - specificity)


def _as_text(lines: list[Any], footer: Any, digits: int) -> str:
    width = max(len(name) for name, _, _ in [*lines, footer])

    def aligned(name: str, cells: Collection[Any]) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    *body, last = (
        aligned(name, [*(f"{figure:.{digits}f}" for figure in figures), round(size, 6)])
        for name, figures, size in [*lines, footer]
    )
    return "\n".join([aligned("", [*_REPORT_COLUMNS, "sup"]), "".join(body), last])

"""The classifier that judges the methods, and how much it is given to learn from."""

import math
from typing import Any

from sklearn.base import is_classifier
from sklearn.utils import get_tags

from manifill._checks import check_choice, check_integer
from manifill._estimators import final_step
from manifill.evaluation.data import Data
from manifill.evaluation.methods import configured
from manifill.tables.features import MOST_LEVELS

_TITLES = {
    "rbf": "an RBF SVM",
    "linear": "a linear SVM",
    "boosting": "boosting (LightGBM)",
    "forest": "a random forest",
    "logistic": "logistic regression",
}
# An SVM's time grows with the square of its rows, and beyond some width with its columns.
_SVM_ROWS, _SVM_COLUMNS, _SVM_CLASSES = 20_000, 64, 100
_FEWEST_CLASS_ROWS = 100
_LIGHT_ROWS, _LIGHT_BYTES = 5_000, 2_000_000  # Folds on two threads drew level at 9,000 x 64.
# Cells of a fold's one-hot columns: beyond these they are sparse, or cut if they must be dense.
_DENSE_FLAGS, _MOST_DENSE_FLAGS = 1 << 24, 1 << 26


def read_estimator(estimator: Any, seed: int) -> tuple[Any, str]:
    """Return an unfitted classifier or the kernel of our SVM, and what to call it."""
    if estimator is None or isinstance(estimator, str):
        name = check_choice("rbf" if estimator is None else estimator, "estimator", _TITLES)
        return _named(name, seed), _TITLES[name]
    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not (is_estimator and is_classifier(estimator)):
        raise TypeError(
            f"estimator must be one of {', '.join(map(repr, _TITLES))} or a scikit-learn "
            f"classifier, not {estimator!r}."
        )
    if get_tags(estimator).input_tags.pairwise:
        raise ValueError("estimator must take rows, not a precomputed matrix: new rows have none.")
    return configured(estimator, seed), type(final_step(estimator)[1]).__name__


def _named(name: str, seed: int) -> Any:
    """Each library takes a while to load."""
    if name == "boosting":
        from lightgbm import LGBMClassifier

        # With n_jobs=0 it keeps to OpenMP's limit. The last two fix its sums' order.
        return LGBMClassifier(
            random_state=seed, n_jobs=0, verbose=-1, deterministic=True, force_col_wise=True
        )
    if name == "forest":
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(random_state=seed)
    if name == "logistic":
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=1000)
    return name


def most_class_rows(max_rows: Any, estimator: Any, data: Data) -> int | None:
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
    columns = data.table.columns.row_bytes / 8 if data.table.columns.sparse else None
    width = max(1, (columns or len(data.table.columns.names)) / _SVM_COLUMNS)
    return max(_FEWEST_CLASS_ROWS, int(_SVM_ROWS / math.sqrt(width) / n_classes))


def plan_encoding(data: Data, estimator: Any, most: int | None) -> tuple[dict[str, Any], list[str]]:
    """Return the options of Features, and a note for each category that loses levels."""
    n_rows = len(data.classes) * min(most or math.inf, data.counts.max())  # once balanced
    n_levels = data.count_levels()
    takes_sparse = isinstance(estimator, str) or get_tags(estimator).input_tags.sparse
    n_cells = n_rows * sum(n_levels.values())
    if takes_sparse or n_cells <= _MOST_DENSE_FLAGS:
        return {"most_levels": None, "sparse": bool(takes_sparse and n_cells > _DENSE_FLAGS)}, []
    kept = max(n_levels.values())
    while kept > MOST_LEVELS and n_cells > _MOST_DENSE_FLAGS:
        kept = max(MOST_LEVELS, kept // 2)
        n_cells = n_rows * sum(min(count, kept) for count in n_levels.values())
    return {"most_levels": kept}, [
        f"The classifier sees only the {kept:,} commonest of the {count:,} levels of column "
        f"{name!r}, as it takes no sparse input, so its scores may be too low. Pass a pipeline "
        "with an encoder of your own, and preprocess=False."
        for name, count in n_levels.items()
        if count > kept
    ]


def is_light(data: Data, estimator: Any, preprocess: bool) -> bool:
    """Whether fits on the balanced table are quick. A linear one on raw columns may not be."""
    n_rows = len(data.classes) * max(data.counts)
    if n_rows > _LIGHT_ROWS or not isinstance(estimator, str):
        return False
    row_bytes = data.table.columns.row_bytes + 8 * sum(data.count_levels().values())
    return bool(n_rows * row_bytes <= _LIGHT_BYTES and (preprocess or estimator == "rbf"))

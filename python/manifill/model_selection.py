"""Folds that are alike in how hard their rows are."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, cross_val_predict

from manifill._checks import check_integer
from manifill._types import Indices
from manifill._warnings import ManifillWarning, warn
from manifill.decisions.folds import splits_of
from manifill.tables.labels import read_labels

__all__ = ["InstanceHardnessCV"]


class InstanceHardnessCV(BaseCrossValidator):  # type: ignore[misc]
    """Split two classes so that each fold gets an equal share of the rows that are hard to learn.

    Each class's rows are ranked by their held-out probability and dealt to the folds in turn.
    Scores then vary less between folds, which helps to choose between models. Their spread no
    longer tells how uncertain a score is.

    Parameters
    ----------
    estimator : classifier
        Its `predict_proba` ranks the rows.
    n_splits : int, default=5
        The number of folds.
    pos_label : label, optional
        The class whose probability ranks the rows. By default, the one that sorts last.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(200, weights=[0.875], flip_y=0, random_state=0)
    >>> [int(y[test].sum()) for _, test in InstanceHardnessCV(LogisticRegression()).split(X, y)]
    [5, 5, 5, 5, 5]
    """

    def __init__(self, estimator: Any, *, n_splits: int = 5, pos_label: Any = None) -> None:
        self.estimator, self.n_splits, self.pos_label = estimator, n_splits, pos_label

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the training and test rows of each fold."""
        n_splits = check_integer(self.n_splits, "n_splits", 2)
        if groups is not None:
            warn("InstanceHardnessCV ignores groups: a group may span folds.", ManifillWarning)
        labels = read_labels(y, np.shape(X)[0])
        if labels.multilabel or len(labels.classes) != 2:
            raise ValueError(f"InstanceHardnessCV needs two classes, not {len(labels.classes)}.")
        if self.pos_label not in (None, *labels.classes):
            raise ValueError(f"pos_label={self.pos_label!r} is not among {labels.classes}.")
        positive = 1 if self.pos_label is None else labels.classes.index(self.pos_label)
        probabilities = cross_val_predict(self.estimator, X, y, cv=n_splits, method="predict_proba")
        ranked = np.lexsort([probabilities[:, positive], labels.codes])
        yield from splits_of(ranked.argsort() % n_splits, n_splits)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

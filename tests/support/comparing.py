"""Data and spies for the tests of `compare`."""

from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

CONTROLS = ["nothing", "threshold alone", "class weights", "weights + threshold"]
NOTHING, ALONE, WEIGHTS, THRESHOLD = CONTROLS


def blobs(counts=(160, 40), columns=4, gap=1.5, seed=0):
    """Shuffled normal classes, each moved by `gap` along a column of its own."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    return rng.standard_normal((len(y), columns)) + gap * np.eye(columns)[y], y


def numbered(y):
    """A table whose one column is the row's number, so that a spy can tell what it saw."""
    return np.arange(len(y), dtype=float)[:, None]


def column(comparison, method, metric):
    scores = comparison.scores
    return scores[scores["method"] == method][metric].to_numpy()


class SpyClassifier(ClassifierMixin, BaseEstimator):
    """Logs the first column of the rows that each model is fitted on, and of those it scores."""

    log: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.classes_, self.fitted_on_ = np.unique(y), np.array(X[:, 0])
        return self

    def decision_function(self, X):
        self.log.append((self.fitted_on_, np.array(X[:, 0])))
        return np.sin(X[:, 0])

    def predict(self, X):
        return self.classes_[(np.sin(X[:, 0]) > 0).astype(int)]


class SpySampler(BaseEstimator):
    """Logs its input, and adds nothing."""

    log: ClassVar[list] = []

    def fit_resample(self, X, y):
        self.log.append((np.array(X), np.array(y)))
        return X, y


class Broken:
    def __init__(self, message="out of ideas"):
        self.message = message

    def fit_resample(self, X, y):
        raise RuntimeError(self.message)

"""The protocol of the quality studies: few minority rows to train on, all the rest to test on."""

import zlib
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from real_tables import cut_classes, index_of, read_table


class Split(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def load_folder(folder):
    """Return {name: (X, y)} for the sets in a folder's index.csv; y is 1 for the minority."""
    tables = {name: read_table(folder, name) for name in index_of(folder).index}
    return {name: (np.ascontiguousarray(X, np.float64), y) for name, (X, y) in tables.items()}


def draw_seed(name, draw):
    """A seed for one draw of one set, so that all methods meet the same splits."""
    return zlib.crc32(f"{name} {draw}".encode())


def split(X, y, seed, minority=10, majority=250, most_test_rows=None):
    """Draw training rows, at most half of each class, then fill gaps and standardise by them.

    `most_test_rows` caps each class's test rows, for quicker and noisier scores.
    """
    counts = np.minimum([majority, minority], np.bincount(y) // 2)
    train, test = cut_classes(y, seed, [(count, most_test_rows) for count in counts])
    centre, deviation = np.nanmean(X[train], axis=0), np.nanstd(X[train], axis=0)
    deviation[np.nanmin(X[train], axis=0) == np.nanmax(X[train], axis=0)] = 1
    X_train, X_test = (np.nan_to_num((X[rows] - centre) / deviation) for rows in (train, test))
    return Split(X_train, y[train], X_test, y[test])


def score(rows, sampler, classifier):
    """Resample a Split's training rows, fit, and return the test rows' two scores."""
    model = classifier.fit(*sampler.fit_resample(rows.X_train, rows.y_train))
    if hasattr(model, "decision_function"):
        margins = model.decision_function(rows.X_test)
    else:
        margins = model.predict_proba(rows.X_test)[:, 1] - 0.5
    recalls = [np.mean((margins[rows.y_test == label] > 0) == label) for label in (0, 1)]
    return {
        "balanced_accuracy": float(np.mean(recalls)),
        "roc_auc": float(roc_auc_score(rows.y_test, margins)),
    }

"""The protocol of the quality studies: few minority rows to train on, all the rest to test on."""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score


class Split(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def load_folder(folder):
    """Return {name: (X, y)} for the sets in a folder's index.csv; y is 1 for the minority."""
    folder, sets = Path(folder), {}
    index = pl.read_csv(folder / "index.csv", infer_schema=False)
    for name, minority in index.select("name", "minority_label").iter_rows():
        table = pl.read_csv(folder / f"{name}.csv.gz", infer_schema=False)
        X = table.drop("class").cast(pl.Float64).to_numpy(order="c")
        if name.startswith("gamma"):
            X = X / X.sum(axis=1, keepdims=True)  # The total count alone gives the class away.
        sets[name] = X, (table["class"] == minority).to_numpy().astype(np.int64)
    return sets


def draw_seed(name, draw):
    """A seed for one draw of one set, so that all methods meet the same splits."""
    return zlib.crc32(f"{name} {draw}".encode())


def split(X, y, seed, minority=10, majority=250, most_test_rows=None):
    """Draw training rows, at most half of each class, then fill gaps and standardise by them.

    `most_test_rows` caps each class's test rows, for quicker and noisier scores.
    """
    rng = np.random.default_rng(seed)
    train, test = [], []
    for label, wanted in enumerate((majority, minority)):
        rows = rng.permutation(np.flatnonzero(y == label))
        count = min(wanted, len(rows) // 2)
        train.extend(rows[:count])
        test.extend(rows[count:][:most_test_rows])
    centre, deviation = np.nanmean(X[train], axis=0), np.nanstd(X[train], axis=0)
    deviation[np.nanmin(X[train], axis=0) == np.nanmax(X[train], axis=0)] = 1
    X_train, X_test = (np.nan_to_num((X[rows] - centre) / deviation) for rows in (train, test))
    return Split(X_train, y[train], X_test, y[test])


def rbf_svm(columns, **parameters):
    """The protocol's classifier."""
    from sklearn.svm import SVC

    return SVC(C=1.0, gamma=1 / columns, **parameters)


def score(rows, sampler=None, classifier=None):
    """Resample a Split's training rows, fit, and return the test rows' two scores."""
    X, y = rows.X_train, rows.y_train
    if sampler is not None:
        X, y = sampler.fit_resample(X, y)
    model = (rbf_svm(X.shape[1]) if classifier is None else classifier).fit(X, y)
    if hasattr(model, "decision_function"):
        margins = model.decision_function(rows.X_test)
    else:
        margins = model.predict_proba(rows.X_test)[:, 1] - 0.5
    recalls = [np.mean((margins[rows.y_test == label] > 0) == label) for label in (0, 1)]
    return {
        "balanced_accuracy": float(np.mean(recalls)),
        "roc_auc": float(roc_auc_score(rows.y_test, margins)),
    }

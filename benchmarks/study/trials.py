"""Runs every method on every draw of a data set, through `compare`."""

import time

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

import manifill
import protocol

SIZES = (10, 25)
DRAWS = 20
MOST_TEST_ROWS, MAJORITY_ROWS = 500, 250
GAMMA_COUNTS = 100
SAMPLERS = {name: name for name in ("SMOTE", "KDE", "PCA", "DAE", "local", "auto")}


def load_gamma(path, minority="Eu152"):
    """Spectra of one source or none, thinned to the same few counts so that only shape tells."""
    table = pd.read_csv(path)
    table = table[~table["class"].str.contains("+", regex=False)]
    counts = table.drop(columns="class").to_numpy(np.int64)
    kept = np.minimum(1, GAMMA_COUNTS / counts.sum(axis=1, keepdims=True))
    thinned = np.random.default_rng(0).binomial(counts, kept)
    X = thinned / thinned.sum(axis=1, keepdims=True)
    return X, (table["class"] == minority).to_numpy(np.int64)


def split_in_time(X, y, seed, minority):
    """Train on the earlier half of each class and test on the later: neighbours are near copies."""
    rng, train, test = np.random.default_rng(seed), [], []
    for label, wanted in enumerate((MAJORITY_ROWS, minority)):
        earlier, later = np.array_split(np.flatnonzero(y == label), 2)
        train.extend(rng.permutation(earlier)[:wanted])
        test.extend(rng.permutation(later)[:MOST_TEST_ROWS])
    scaler = StandardScaler().fit(X[train])
    return protocol.Split(scaler.transform(X[train]), y[train], scaler.transform(X[test]), y[test])


def split_at_random(X, y, seed, minority):
    return protocol.split(X, y, seed, minority, MAJORITY_ROWS, MOST_TEST_ROWS)


def score(rows, seed):
    X, y = np.vstack([rows.X_train, rows.X_test]), np.concatenate([rows.y_train, rows.y_test])
    cv = [np.split(np.arange(len(y)), [len(rows.y_train)])]
    options = {"random_state": seed, "preprocess": False, "n_jobs": 1, "progress": False}
    comparison = manifill.compare(X, y, SAMPLERS, manifill.SVC(gamma="auto"), cv, **options)
    for cause in comparison.failures.values():
        if not cause.startswith("not possible"):
            raise RuntimeError(cause)
    return comparison.scores[["method", "roc_auc", "balanced_accuracy"]]


def score_set(name, X, y):
    split = split_in_time if name.startswith("gamma") else split_at_random
    for size in SIZES:
        for draw in range(DRAWS):
            seed = protocol.draw_seed(name, draw)
            yield score(split(X, y, seed, size), seed).assign(size=size, draw=draw)


def run_missing(data, folder, only):
    folder.mkdir(parents=True, exist_ok=True)
    for kind in ("uci", "highdim"):
        for name, (X, y) in protocol.load_folder(data / kind).items():
            path, started = folder / f"{name}.scores.csv", time.process_time()
            if path.exists() or (only and name not in only):
                continue
            if name.startswith("gamma"):
                X, y = load_gamma(data / kind / f"{name}.csv.gz")
            conformance = manifill.conformance(X, random_state=0).score if kind == "uci" else None
            scores = pd.concat(score_set(name, X, y)).assign(set=name, conformance=conformance)
            scores.to_csv(path, index=False)
            print(f"{name}: {time.process_time() - started:.0f} s", flush=True)

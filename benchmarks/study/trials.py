"""Runs every method on every draw of a data set, through `compare`."""

import time

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import manifill
import protocol
from manifill.datasets import pad_with_noise

SIZES = (10, 25)
DRAWS, OTHER_DRAWS = 20, 8  # the second for the classifiers other than the RBF SVM
MOST_TEST_ROWS, MAJORITY_ROWS = 500, 250
GAMMA_COUNTS = 100
SAMPLERS = {name: name for name in ("SMOTE", "KDE", "PCA", "DAE", "local", "auto")}
RBF = "RBF SVM"
OTHER_CLASSIFIERS = {
    "linear SVM": manifill.SVC(kernel="linear"),
    "random forest": RandomForestClassifier(30),
    "5 neighbours": KNeighborsClassifier(),
    "boosting": GradientBoostingClassifier(n_estimators=30, learning_rate=0.2, max_features="sqrt"),
}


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


def score(rows, classifier, seed):
    X, y = np.vstack([rows.X_train, rows.X_test]), np.concatenate([rows.y_train, rows.y_test])
    cv = [np.split(np.arange(len(y)), [len(rows.y_train)])]
    options = {"random_state": seed, "preprocess": False, "n_jobs": 1, "progress": False}
    comparison = manifill.compare(X, y, SAMPLERS, classifier, cv, **options)
    for cause in comparison.failures.values():
        if not cause.startswith("not possible"):
            raise RuntimeError(cause)
    return comparison.scores[["method", "roc_auc", "balanced_accuracy"]]


def score_set(name, versions, is_uci):
    split = split_in_time if name.startswith("gamma") else split_at_random
    plan = [(padded, size, RBF, DRAWS) for padded in versions for size in SIZES]
    if is_uci:
        plan += [(False, SIZES[0], classifier, OTHER_DRAWS) for classifier in OTHER_CLASSIFIERS]
    for padded, size, classifier, n_draws in plan:
        X, y = versions[padded]
        estimator = OTHER_CLASSIFIERS.get(classifier, manifill.SVC(gamma="auto"))
        for draw in range(n_draws):
            seed = protocol.draw_seed(name, draw)
            scores = score(split(X, y, seed, size), estimator, seed)
            yield scores.assign(padded=padded, size=size, classifier=classifier, draw=draw)


def conformances(versions):
    return pd.DataFrame(
        {"padded": padded, "estimator": estimator, "score": result.score}
        for padded, (X, _) in versions.items()
        for estimator, result in manifill.conformance_all(X, random_state=0).items()
    )


def padded_copy(X):
    """pad_with_noise takes no missing values, and two of the sets have some."""
    return np.hstack([X, pad_with_noise(np.zeros_like(X), random_state=0)[:, X.shape[1] :]])


def run_missing(data, folder, only):
    folder.mkdir(parents=True, exist_ok=True)
    for kind in ("uci", "highdim"):
        for name, (X, y) in protocol.load_folder(data / kind).items():
            path, started = folder / f"{name}.scores.csv", time.process_time()
            if path.exists() or (only and name not in only):
                continue
            if name.startswith("gamma"):
                X, y = load_gamma(data / kind / f"{name}.csv.gz")
            versions = {False: (X, y)}
            if kind == "uci":
                versions[True] = padded_copy(X), y
                conformances(versions).to_csv(folder / f"{name}.conformance.csv", index=False)
            pd.concat(score_set(name, versions, kind == "uci")).to_csv(path, index=False)
            print(f"{name}: {time.process_time() - started:.0f} s", flush=True)

"""Prints AutoClassifier's held-out quality and time beside its peers' and its own members'.

python benchmarks/quality_auto.py DATA/imbalanced usual few     # two classes, against peers
python benchmarks/quality_auto.py DATA/multiclass by_class --methods auto --seeds 1
"""

import argparse
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import log_softmax
from sklearn.metrics import average_precision_score, roc_auc_score

from manifill import SMOTE, AutoClassifier
from manifill.auto import members
from ranking_protocol import HALVES, few, tables, usual
from real_tables import cut_classes

BASELINE = "lightgbm"


def by_class(y, seed):
    """As `usual`, but a tiny class has three rows to train on, and the rest to test on."""
    sizes = np.maximum(3, min(0.6, 6000 / len(y)) * np.bincount(y)).astype(int)
    train, test = cut_classes(y, seed, [(size, max(size * 2, 50)) for size in sizes])
    return np.sort(train), np.sort(test)


# A method fits, and returns a function from test rows to {name: a column of scores for each class}.


def auto(X, y, seed):
    model = AutoClassifier(random_state=seed, progress=False).fit(X, y)

    def scores(X_test):
        margins = np.concatenate(list(model._fitted.margins(X_test, 1)), axis=1)
        alone = log_softmax(margins, axis=2)
        return {"auto": model.predict_proba(X_test)} | {
            f"  {name}": own for name, own in zip(members.NAMES, alone, strict=True)
        }

    return scores


def no_new_rows(X, y, seed):
    with mock.patch.object(members.Training, "grown", lambda data, *_, **__: data):
        model = AutoClassifier(random_state=seed, progress=False).fit(X, y)
    return lambda X_test: {"auto, no new rows": model.predict_proba(X_test)}


def lightgbm(X, y, seed, name=BASELINE):
    model = LGBMClassifier(verbose=-1, random_state=seed).fit(X, y)
    return lambda X_test: {name: model.predict_proba(X_test)}


def smote(X, y, seed):
    return lightgbm(*SMOTE(standardize=True, random_state=seed).fit_resample(X, y), seed, "smote")


def forest(X, y, seed):
    from imblearn.ensemble import BalancedRandomForestClassifier

    def encoded(rows):
        return pd.get_dummies(rows, dtype="float32").fillna(X.median(numeric_only=True))

    large = [name for name in X.select_dtypes("category") if len(X[name].cat.categories) > 100]

    def coded(rows):
        return encoded(rows.assign(**{name: rows[name].cat.codes for name in large}))

    model = BalancedRandomForestClassifier(random_state=seed, n_jobs=-1).fit(coded(X), y)
    return lambda X_test: {"forest": model.predict_proba(coded(X_test))}


def catboost(X, y, seed):
    from catboost import CatBoostClassifier

    categories = list(X.select_dtypes("category"))

    def coded(rows):
        return rows.assign(**{name: rows[name].cat.codes for name in categories})

    model = CatBoostClassifier(random_seed=seed, verbose=0, allow_writing_files=False)
    model.fit(coded(X), y, cat_features=categories)
    return lambda X_test: {"catboost": model.predict_proba(coded(X_test))}


METHODS = {at.__name__: at for at in (lightgbm, smote, forest, catboost, no_new_rows, auto)}
SPLITS = {at.__name__: at for at in (usual, few, by_class)}


def judge(y, scores):
    """Average precision and ROC AUC: of class 1 if there are two, else the means over classes."""
    judged = [1] if scores.shape[1] == 2 else np.unique(y)
    areas = average_precision_score, roc_auc_score
    return [np.mean([area(y == at, scores[:, at]) for at in judged]) for area in areas]


def trials(options):
    for name, X, y in tables(options.folder, options.half):
        for split in options.splits:
            for seed in range(options.seeds):
                train, test = SPLITS[split](y, seed)
                X_train, X_test = (X.iloc[rows].reset_index(drop=True) for rows in (train, test))
                for method in options.methods:
                    if seed and method in options.once:
                        continue
                    wall, cpu = time.perf_counter(), time.process_time()
                    scorer = METHODS[method](X_train, y[train], seed)
                    seconds = time.perf_counter() - wall, time.process_time() - cpu
                    for title, scores in scorer(X_test).items():
                        yield split, name, seed, title, *judge(y[test], scores), *seconds


def report(found):
    """Each method is set against the baseline on the seeds that it ran."""
    for split, rows in found.groupby("split", sort=False):
        rows = rows.set_index(["set", "seed"])
        first = rows[rows.method == rows.method.iloc[0]]
        print(f"\n{split}: {first.index.get_level_values('set').nunique()} sets, ", end="")
        print(f"gains over {first.method.iloc[0]}\n")
        print("| method | average precision | gain | worst set | ROC AUC | fit, s | CPU s |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for method, own in rows.groupby("method", sort=False):
            gains = (own.ap - first.ap).dropna().groupby("set").mean()
            figures = f"{own.ap.mean():.3f} | {gains.mean():+.3f} | {gains.min():+.3f}"
            seconds = f"{own.wall.mean():.2f} | {own.cpu.mean():.2f}"
            print(f"| {method} | {figures} | {own.auc.mean():.3f} | {seconds} |")


COLUMNS = ["split", "set", "seed", "method", "ap", "auc", "wall", "cpu"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("splits", nargs="+", choices=SPLITS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--once", nargs="*", default=["catboost"], help="methods that get one seed")
    parser.add_argument("--half", choices=HALVES, default="all", help="even chose the settings")
    parser.add_argument("--save", type=Path, help="a CSV file for every trial")
    options = parser.parse_args()
    found = pd.DataFrame(trials(options), columns=COLUMNS)
    if options.save:
        found.to_csv(options.save, index=False)
    report(found)

"""Prints how new rows change a classifier's held-out average precision on real imbalanced tables.

python benchmarks/quality_ranking.py DATA/imbalanced --classifiers boosting forest
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import manifill

SAMPLERS = {
    "SMOTE": partial(manifill.SMOTE, standardize=True),
    "PCA": manifill.PCASampler,
    "local": manifill.LocalManifoldSampler,
    "auto": manifill.AutoSampler,
}


def on_numbers(classifier):
    flags = OneHotEncoder(handle_unknown="ignore", max_categories=20, sparse_output=False)
    encoder = make_column_transformer(
        (flags, make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    return make_pipeline(encoder, classifier)


CLASSIFIERS = {
    "boosting": lambda seed: LGBMClassifier(random_state=seed, n_jobs=1, verbose=-1),
    "forest": lambda seed: on_numbers(RandomForestClassifier(50, random_state=seed)),
    "logistic": lambda seed: on_numbers(LogisticRegression(max_iter=300)),
    "neighbours": lambda seed: on_numbers(KNeighborsClassifier(15)),
}


def usual_split(y, seed):
    """Train on 60% of the rows, but at most 6,000."""
    n_train = min(6000, int(0.6 * len(y)))
    train, test = train_test_split(range(len(y)), train_size=n_train, stratify=y, random_state=seed)
    return train, test[:10_000]


def scarce_split(y, seed):
    """Train on 15 rare rows, and on half of the common ones, but at most 600."""
    rng = np.random.default_rng(seed)
    rare, common = (rng.permutation(np.flatnonzero(y == label)) for label in (1, 0))
    n_common = min(600, len(common) // 2)
    test = rng.permutation(np.r_[rare[15:], common[n_common:]])
    return np.r_[rare[:15], common[:n_common]], test[:4000]


SPLITS = {"usual": usual_split, "15 rare rows": scarce_split}


def read_table(folder, entry):
    """Without repeated rows, which would fall on both sides of a split."""
    X = pd.read_csv(folder / f"{entry.name}.csv.gz", dtype={"class": str}).drop_duplicates()
    y = (X.pop("class") == entry.minority_label).to_numpy(int)
    X = X.astype(dict.fromkeys(filter(None, entry.categorical_columns.split(";")), "category"))
    return X.set_axis([f"x{at}" for at in range(X.shape[1])], axis=1), y


def scores_of_table(X, y, options):
    for split in SPLITS:
        for seed in range(options.seeds):
            train, test = SPLITS[split](y, seed)
            real = X.iloc[train].reset_index(drop=True), y[train]
            for name in ("nothing", *options.samplers):
                rows = (
                    SAMPLERS[name](random_state=seed).fit_resample(*real)
                    if name in SAMPLERS
                    else real
                )
                for classifier in options.classifiers:
                    chances = CLASSIFIERS[classifier](seed).fit(*rows).predict_proba(X.iloc[test])
                    yield classifier, split, name, average_precision_score(y[test], chances[:, 1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds index.csv and a csv.gz for each table")
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=list(SAMPLERS))
    parser.add_argument("--classifiers", nargs="+", choices=CLASSIFIERS, default=["boosting"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scores", type=Path, help="a CSV file to write every score to")
    options = parser.parse_args()
    index = pd.read_csv(options.folder / "index.csv", dtype=str, keep_default_na=False)
    scores = pd.DataFrame(
        [
            (entry.name, *score)
            for entry in index.itertuples()
            for score in scores_of_table(*read_table(options.folder, entry), options)
        ],
        columns=["table", "classifier", "split", "sampler", "score"],
    )
    if options.scores:
        scores.to_csv(options.scores, index=False)
    means = scores.pivot_table("score", "table", ["classifier", "split", "sampler"])
    before = means.xs("nothing", level="sampler", axis=1)
    for (classifier, split, sampler), column in means.drop(columns="nothing", level=2).items():
        change = column - before[classifier, split]
        print(
            f"{classifier}, {split}, from {before[classifier, split].mean():.3f}: {sampler} "
            f"{change.mean():+.4f} ± {change.sem():.4f}, better on {(change > 0).sum()}, "
            f"worst {change.min():+.3f} ({change.idxmin()}), "
            f"on the tables not used for tuning {change[index.name[1::2]].mean():+.4f}"
        )


if __name__ == "__main__":
    main()

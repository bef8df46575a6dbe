"""Prints how new rows change a classifier's held-out average precision on real imbalanced tables.

python benchmarks/quality_ranking.py DATA/imbalanced --classifiers boosting forest
"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import manifill
from ranking_protocol import HALVES, few, tables, usual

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
    "boosting": lambda seed, **given: LGBMClassifier(
        random_state=seed, n_jobs=1, verbose=-1, **given
    ),
    "forest": lambda seed, **given: on_numbers(
        RandomForestClassifier(50, random_state=seed, **given)
    ),
    "logistic": lambda seed, **given: on_numbers(LogisticRegression(max_iter=300, **given)),
    "neighbours": lambda seed: on_numbers(KNeighborsClassifier(15)),
}


def scores_of_table(X, y, options):
    for split, seed in product((usual, few), range(options.seeds)):
        train, test = split(y, seed)
        real = X.iloc[train].reset_index(drop=True), y[train]
        for name in ("nothing", *options.samplers):
            rows = (
                SAMPLERS[name](random_state=seed).fit_resample(*real) if name in SAMPLERS else real
            )
            for classifier in options.classifiers:
                if (classifier, name) == ("neighbours", "weights"):
                    continue  # They take none.
                weights = {"class_weight": "balanced"} if name == "weights" else {}
                model = CLASSIFIERS[classifier](seed, **weights).fit(*rows)
                score = average_precision_score(y[test], model.predict_proba(X.iloc[test])[:, 1])
                yield classifier, split.__name__, name, score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds index.csv and a csv.gz for each table")
    parser.add_argument(
        "--samplers", nargs="+", choices=[*SAMPLERS, "weights"], default=list(SAMPLERS)
    )
    parser.add_argument("--classifiers", nargs="+", choices=CLASSIFIERS, default=["boosting"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--scores", type=Path, help="a CSV file to write every score to")
    options = parser.parse_args()
    scores = pd.DataFrame(
        [
            (name, *score)
            for name, X, y in tables(options.folder)
            for score in scores_of_table(X, y, options)
        ],
        columns=["table", "classifier", "split", "sampler", "score"],
    )
    if options.scores:
        scores.to_csv(options.scores, index=False)
    means = scores.pivot_table("score", "table", ["classifier", "split", "sampler"])
    untuned = scores.table.unique()[HALVES["odd"]]
    before = means.xs("nothing", level="sampler", axis=1)
    for (classifier, split, sampler), column in means.drop(columns="nothing", level=2).items():
        change = column - before[classifier, split]
        print(
            f"{classifier}, {split}, from {before[classifier, split].mean():.3f}: {sampler} "
            f"{change.mean():+.4f} ± {change.sem():.4f}, better on {(change > 0).sum()}, "
            f"worst {change.min():+.3f} ({change.idxmin()}), "
            f"on the tables not used for tuning {change[untuned].mean():+.4f}"
        )


if __name__ == "__main__":
    main()

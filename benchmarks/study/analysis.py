"""Turns the raw scores into the tables of docs/evaluation.md."""

import pandas as pd
from trials import SAMPLERS, SIZES

from manifill.evaluation.methods import CONTROLS

TITLES = {"balanced_accuracy": "balanced accuracy", "roc_auc": "ROC AUC"}


def markdown(columns):
    """A table from {heading: column}."""

    def cell(value):
        return "" if pd.isna(value) else value if isinstance(value, str) else f"{value:.3f}"

    frame = pd.concat({heading: pd.Series(cells) for heading, cells in columns.items()}, axis=1)
    lines = [["", *frame.columns], ["---", *["--:"] * frame.shape[1]]]
    lines += [[name, *map(cell, row)] for name, row in frame.iterrows()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def tables(folder):
    raw = pd.concat(pd.read_csv(file) for file in sorted(folder.glob("*.scores.csv")))
    uci, wide = raw[raw.conformance.notna()], raw[raw.conformance.isna()]

    def means(rows, metric, size):
        by_method = rows[rows["size"] == size].groupby("method")[metric].mean()
        return by_method[[*CONTROLS, *SAMPLERS]]

    by_set = uci.pivot_table("balanced_accuracy", "set", "method")
    gains = (by_set["PCA"] + by_set["DAE"]) / 2 - by_set["SMOTE"]
    correlation = gains.corr(uci.groupby("set").conformance.first())
    return {
        "means": markdown(
            {
                f"{title}, {size} rare rows": means(uci, metric, size)
                for metric, title in TITLES.items()
                for size in SIZES
            }
        ),
        "conformance": f"PCA and the autoencoder together beat SMOTE on {(gains > 0).sum()} of "
        f"{len(gains)} sets.\nThe gain's correlation with m(D) is {correlation:.2f}.",
        "wide": markdown(
            {name: means(rows, "balanced_accuracy", SIZES[0]) for name, rows in wide.groupby("set")}
        ),
    }

"""Reads the folders of real data. Each has index.csv and a file for each set."""

import numpy as np
import pandas as pd


def index_of(folder):
    return pd.read_csv(folder / "index.csv", dtype=str, index_col="name").fillna("")


def read_table(folder, name, distinct=False):
    """A frame and y, which is 1 for the rare class. A set of more than two classes keeps them."""
    entry = index_of(folder).loc[name]
    X = pd.read_csv(folder / f"{name}.csv.gz", dtype={"class": str})
    if distinct:
        X = X.drop_duplicates()
    labels = X.pop("class")
    if int(entry.get("classes", 2)) > 2:
        y = pd.factorize(labels, sort=True)[0]
    else:
        y = (labels == entry.minority_label).to_numpy(np.int64)
    categories = filter(None, entry.get("categorical_columns", "").split(";"))
    X = X.astype(dict.fromkeys(categories, "category"))
    if name.startswith("gamma"):
        X = X.div(X.sum(axis=1), axis=0)  # The total count alone gives the class away.
    return X, y


def cut_classes(y, seed, sizes):
    """Random training and test rows. `sizes` has the most that each takes, for each class."""
    shuffle, train, test = np.random.default_rng(seed).permutation, [], []
    for label, (n_train, n_test) in enumerate(sizes):
        rows = shuffle(np.flatnonzero(y == label))
        train.extend(rows[:n_train])
        test.extend(rows[n_train:][:n_test])
    return train, test

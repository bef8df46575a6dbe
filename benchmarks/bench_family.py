from functools import partial

import numpy as np
import polars as pl
from imblearn import combine, over_sampling, under_sampling
from sklearnex.neighbors import NearestNeighbors
from sklearnex.svm import SVC

import manifill
from inputs import CONTAINERS, KINDS, imbalanced
from races import Race, as_test

CATEGORICAL = [12, 13, 14, 15]


def table(container, *shape):
    X, y = imbalanced(*shape)
    return CONTAINERS[container](X), y


def mixed_table(container, rows, minority, columns, kind):
    X, y = imbalanced(rows, minority, columns, kind)
    X[:, CATEGORICAL] = np.digitize(X[:, CATEGORICAL], [-0.6, -0.2, 0.2, 0.6])
    return CONTAINERS[container](X), y


def coded_table(container, rows, minority, columns, kind):
    X, y = imbalanced(rows, minority, columns, kind)
    return CONTAINERS[container](np.digitize(X, [-0.6, -0.2, 0.2, 0.6])), y


def through_numpy(run, X, y):
    """imbalanced-learn fails on a polars frame."""
    X_new, y_new = run(X.to_numpy(order="c"), y)
    return pl.DataFrame(X_new, X.schema), y_new


def similar_counts(ours, theirs):
    """imbalanced-learn misses some counts, and cleaning depends on random rows and on ties."""
    np.testing.assert_allclose(np.bincount(ours[1]), np.bincount(theirs[1]), rtol=0.15)


def intelex(name):
    """The parameters that put intelex's neighbours and SVM in imbalanced-learn's sampler."""
    k, m = NearestNeighbors(n_neighbors=6), NearestNeighbors(n_neighbors=11)
    smote = over_sampling.SMOTE(k_neighbors=k, random_state=0)
    enn = under_sampling.EditedNearestNeighbours(
        sampling_strategy="all", n_neighbors=NearestNeighbors(n_neighbors=4), n_jobs=-1
    )
    return {
        "ADASYN": {"n_neighbors": k},
        "BorderlineSMOTE": {"k_neighbors": k, "m_neighbors": m},
        "SVMSMOTE": {"k_neighbors": k, "m_neighbors": m, "svm_estimator": SVC()},
        "SMOTEENN": {"smote": smote, "enn": enn},
        "SMOTETomek": {"smote": smote, "n_jobs": -1},
    }.get(name)


def race(name, goal=1, container="array", shape=None, kind="manifold", survey=False, **options):
    rows, minority, columns = shape or (20_000, 2_000, 16 if name == "SMOTENC" else 32)
    make = {"SMOTENC": mixed_table, "SMOTEN": coded_table}.get(name, table)
    options |= {"categorical_features": CATEGORICAL} if name == "SMOTENC" else {}
    peer = partial(getattr(combine, name, None) or getattr(over_sampling, name), random_state=0)
    peers = {}
    if plugged_in := intelex(name):
        peers["imbalanced-learn + intelex"] = peer(**options, **plugged_in).fit_resample
    if survey or not plugged_in:  # at the full size, intelex wins wherever it plugs in
        peers["imbalanced-learn"] = peer(**options).fit_resample
    if container == "polars":
        peers = {title: partial(through_numpy, run) for title, run in peers.items()}
    details = f", {kind}" + "".join(f", {value}" for value in options.values()) if survey else ""
    return Race(
        f"{name}, {rows:,} / {minority:,} / {columns}, {container}{details}",
        partial(make, container, rows, minority, columns, kind),
        getattr(manifill, name)(random_state=0, **options).fit_resample,
        peers,
        similar_counts,
        goal,
        survey,
    )


GOALS = {"ADASYN": 10, "BorderlineSMOTE": 10, "SVMSMOTE": 10}
GOALS |= {"SMOTEENN": 20, "SMOTETomek": 20, "SMOTENC": 20}
surveyed = partial(race, survey=True)

test_family = as_test(
    [
        *(race(name, goal, each) for name, goal in GOALS.items() for each in CONTAINERS),
        *(surveyed(name, shape=(6_007, 701, 19), kind=kind) for name in GOALS for kind in KINDS),
        *(surveyed(name, shape=(300, 40, 16)) for name in GOALS),
        *(surveyed("RandomOverSampler", container=each) for each in CONTAINERS),
        surveyed("RandomOverSampler", shrinkage=1),
        surveyed("KMeansSMOTE", cluster_balance_threshold=0.05),
        surveyed("SMOTEN", shape=(20_000, 2_000, 16)),
    ]
)

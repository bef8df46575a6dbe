from dataclasses import replace
from functools import partial

import numpy as np
from imblearn import combine, over_sampling, under_sampling
from scipy import sparse
from sklearnex.neighbors import NearestNeighbors
from sklearnex.svm import SVC

import manifill
from inputs import CONTAINERS, KINDS, imbalanced, matrix
from races import Race, as_test, similar_counts, through_numpy

CATEGORICAL = [12, 13, 14, 15]
CLEANERS = ("EditedNearestNeighbours", "TomekLinks")
HOMES = (combine, over_sampling, under_sampling)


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


def intelex(name):
    """The parameters that put intelex's neighbours and SVM in imbalanced-learn's sampler."""
    k, m = NearestNeighbors(n_neighbors=6), NearestNeighbors(n_neighbors=11)
    smote = over_sampling.SMOTE(k_neighbors=k, random_state=0)
    enn = under_sampling.EditedNearestNeighbours(
        sampling_strategy="all", n_neighbors=NearestNeighbors(n_neighbors=4), n_jobs=-1
    )
    return {
        "SMOTE": {"k_neighbors": k},
        "ProWSyn": {"k_neighbors": k, "m_neighbors": m},
        "EditedNearestNeighbours": {"n_neighbors": enn.n_neighbors},
        "TomekLinks": {"n_jobs": -1},
        "ADASYN": {"n_neighbors": k},
        "BorderlineSMOTE": {"k_neighbors": k, "m_neighbors": m},
        "SVMSMOTE": {"k_neighbors": k, "m_neighbors": m, "svm_estimator": SVC()},
        "SMOTEENN": {"smote": smote, "enn": enn},
        "SMOTETomek": {"smote": smote, "n_jobs": -1},
    }.get(name)


def their_sampler(name):
    # imbalanced-learn has no ProWSyn. Its BorderlineSMOTE also seeks the rows near other classes.
    name = "BorderlineSMOTE" if name == "ProWSyn" else name
    return next(getattr(home, name) for home in HOMES if hasattr(home, name))


def peers_of(name, **options):
    options |= {} if name in CLEANERS else {"random_state": 0}
    peer, peers = their_sampler(name), {}
    if plugged_in := intelex(name):
        peers["imbalanced-learn + intelex"] = peer(**options, **plugged_in).fit_resample
    if name == "SMOTE" or not plugged_in:  # intelex wins wherever the search takes long
        peers["imbalanced-learn"] = peer(**options).fit_resample
    return peers


def race(name, container="array", shape=None, kind="manifold", survey=False, **options):
    rows, minority, columns = shape or (20_000, 2_000, 16 if name == "SMOTENC" else 32)
    make = {"SMOTENC": mixed_table, "SMOTEN": coded_table}.get(name, table)
    details = f", {kind}" + "".join(f", {value}" for value in options.values()) if survey else ""
    options |= {"categorical_features": CATEGORICAL} if name == "SMOTENC" else {}
    peers = peers_of(name, **options)
    options |= {} if name in CLEANERS else {"random_state": 0}
    if container == "polars":
        peers = {title: partial(through_numpy, run) for title, run in peers.items()}
    return Race(
        f"{name}, {rows:,} / {minority:,} / {columns}, {container}{details}",
        partial(make, container, rows, minority, columns, kind),
        getattr(manifill, name)(**options).fit_resample,
        peers,
        similar_counts,
        survey,
    )


def multilabel(container, rows, columns):
    X = matrix(rows, columns)
    return CONTAINERS[container](X), (X[:, :4] > [0, 0.2, 0.8, 0.9]).astype(np.int64)


def plain_mlsmote(X, Y):
    """No peer has MLSMOTE, so this is the method in NumPy, on intelex's neighbours."""
    X, rng, ratios = np.asarray(X), np.random.default_rng(0), Y.sum(0).max() / Y.sum(0)
    parts = [(X, Y)]
    for members in Y.T[ratios > ratios.mean()] == 1:
        rows, flags = X[members], Y[members]
        near = NearestNeighbors(n_neighbors=6).fit(rows).kneighbors(rows, return_distance=False)
        partners = rows[near[np.arange(len(rows)), rng.integers(1, 6, len(rows))]]
        parts += [(rows + rng.random((len(rows), 1)) * (partners - rows), flags[near].sum(1) > 3)]
    return tuple(map(np.vstack, zip(*parts, strict=True)))


def mlsmote_race(container, rows, columns):
    return Race(
        f"MLSMOTE, {rows:,} x {columns}, 4 labels, {container}",
        partial(multilabel, container, rows, columns),
        manifill.MLSMOTE(random_state=0).fit_resample,
        {"NumPy + intelex": plain_mlsmote},
        lambda ours, theirs: np.testing.assert_allclose(ours[1].sum(0), theirs[1].sum(0), 0.05),
        survey=True,
    )


def sparse_race(name):
    def counts():
        X, y = imbalanced(5_000, 500, 300)
        return sparse.csr_array(np.where(X > 0.9, X, 0)), y

    title = f"{name}, 5,000 / 500 / 300, sparse"
    return replace(race(name, survey=True), title=title, data=counts)


SEARCHING = ("ADASYN", "BorderlineSMOTE", "SVMSMOTE", "SMOTEENN", "SMOTETomek", "SMOTENC")
surveyed = partial(race, survey=True)

test_family = as_test(
    [
        *(race(name, "pandas") for name in ("SVMSMOTE", "SMOTETomek", "SMOTENC")),
        *(
            surveyed(name, shape=(6_007, 701, 19), kind=kind)
            for name in SEARCHING
            for kind in KINDS
        ),
        *(surveyed("RandomOverSampler", container=each) for each in CONTAINERS),
        surveyed("RandomOverSampler", shrinkage=1),
        surveyed("KMeansSMOTE", cluster_balance_threshold=0.05),
        *(surveyed("SMOTEN", each, (20_000, 2_000, 16)) for each in CONTAINERS),
        *(surveyed(name, each) for name in ("ProWSyn", *CLEANERS) for each in CONTAINERS),
        *(surveyed(name, shape=(200_000, 20_000, 8)) for name in ("ADASYN", "ProWSyn", *CLEANERS)),
        *(mlsmote_race(each, 20_000, 32) for each in CONTAINERS),
        *map(
            sparse_race, ("ADASYN", "BorderlineSMOTE", "SVMSMOTE", "SMOTEENN", "ProWSyn", *CLEANERS)
        ),
    ]
)

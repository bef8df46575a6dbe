"""Under-samplers and balanced ensembles on real tables, against imbalanced-learn."""

from functools import partial

from imblearn import ensemble, under_sampling
from sklearn.metrics import balanced_accuracy_score
from sklearnex.neighbors import NearestNeighbors

import manifill
from inputs import standardised
from races import Race, as_test, similar_counts

EDITING = ("RepeatedEditedNearestNeighbours", "AllKNN", "NeighbourhoodCleaningRule")


def sampler_race(name, table="letter_img", tolerance=0.02):
    kind = getattr(under_sampling, name)
    seeded, threaded = (
        {parameter: value} if parameter in kind().get_params() else {}
        for parameter, value in [("random_state", 0), ("n_jobs", -1)]
    )
    peers = {"imbalanced-learn": kind(**seeded).fit_resample}
    if threaded and name != "CondensedNearestNeighbour":  # its searches are for one row each
        peers["imbalanced-learn, all cores"] = kind(**seeded, **threaded).fit_resample
    if name in (*EDITING, "NearMiss"):
        finder = NearestNeighbors(n_neighbors=3 if name == "NearMiss" else 4)
        peers["imbalanced-learn + intelex"] = kind(n_neighbors=finder).fit_resample
    ours = getattr(manifill, name)(**seeded).fit_resample
    check = partial(similar_counts, tolerance=tolerance)
    return Race(f"{name}, {table}", partial(standardised, table), ours, peers, check)


def ensemble_race(name, table="letter_img"):
    def fit(home, **options):
        return lambda X, y: getattr(home, name)(random_state=0, **options).fit(X, y)

    def score_alike(*models):
        X, y = standardised(table)
        ours, theirs = (balanced_accuracy_score(y, model.predict(X)) for model in models)
        assert ours > theirs - 0.05

    peers = {"imbalanced-learn": fit(ensemble)}
    if name != "RUSBoostClassifier":
        peers["imbalanced-learn, all cores"] = fit(ensemble, n_jobs=-1)
    data = partial(standardised, table)
    return Race(f"{name}, {table}", data, fit(manifill), peers, score_alike)


test_under_sampling = as_test(
    [
        *(sampler_race(name) for name in EDITING),
        sampler_race("OneSidedSelection", tolerance=0.5),
        sampler_race("CondensedNearestNeighbour", tolerance=0.7),
        sampler_race("NearMiss"),
        sampler_race("ClusterCentroids"),
        sampler_race("RandomUnderSampler", "cover"),
        sampler_race("InstanceHardnessThreshold"),
        *map(ensemble_race, ensemble.__all__),
    ]
)

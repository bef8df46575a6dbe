"""Every sampler, grouped by the promises that it makes, for the contract tests."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier

import manifill

BETWEEN_PARENTS = ["SMOTE", "BorderlineSMOTE", "KMeansSMOTE", "ADASYN", "SMOTENC", "ProWSyn"]
FAMILY = [*BETWEEN_PARENTS, "SVMSMOTE", "SMOTEN", "RandomOverSampler"]
MANIFOLD = [
    "KDESampler",
    "PCASampler",
    "EmbeddingSampler",
    "DAESampler",
    "LocalManifoldSampler",
    "AutoSampler",
]
GROWING = FAMILY + MANIFOLD
CLEANING = [
    *("EditedNearestNeighbours", "RepeatedEditedNearestNeighbours", "AllKNN", "TomekLinks"),
    *("NeighbourhoodCleaningRule", "CondensedNearestNeighbour", "OneSidedSelection"),
]
UNDER = ["RandomUnderSampler", "NearMiss", "InstanceHardnessThreshold", "ClusterCentroids"]
REMOVING = CLEANING + UNDER
COMBINED = ["SMOTEENN", "SMOTETomek"]
SINGLE_LABEL = GROWING + REMOVING + COMBINED


def make(name, **parameters):
    """A seeded sampler with default settings, and an argument where one is required."""
    required = {"SMOTENC": ([-1],), "EmbeddingSampler": (PCA(),)}.get(name, ())
    sampler = getattr(manifill, name)(*required)
    if "random_state" in sampler.get_params(deep=False):
        sampler.set_params(random_state=0)
    if name == "InstanceHardnessThreshold":  # five forests a fit would be most of the tests' time
        sampler.set_params(estimator=RandomForestClassifier(2, min_samples_leaf=5), cv=2)
    return sampler.set_params(**parameters)


def each(names, but=()):
    return pytest.mark.parametrize("name", [name for name in names if name not in but])


def classes(*sizes, columns=4, seed=0):
    """Shuffled, overlapping Gaussian classes labelled 0, 1, ..."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.standard_normal((len(y), columns)) + 0.8 * y[:, None], y

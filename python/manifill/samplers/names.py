"""The samplers that can be chosen by name."""

from typing import Any

import manifill
from manifill._names import unknown

# MLSMOTE needs several targets, and EmbeddingSampler and FunctionSampler a Python object.
NAMES = (
    *("AutoSampler", "LocalManifoldSampler", "PCASampler", "KDESampler", "DAESampler"),
    *("SMOTE", "BorderlineSMOTE", "SVMSMOTE", "KMeansSMOTE", "ADASYN", "ProWSyn"),
    *("SMOTENC", "SMOTEN", "RandomOverSampler"),
    *("SMOTEENN", "SMOTETomek", "EditedNearestNeighbours", "TomekLinks"),
    *("RepeatedEditedNearestNeighbours", "AllKNN", "NeighbourhoodCleaningRule"),
    *("CondensedNearestNeighbour", "OneSidedSelection"),
    *("RandomUnderSampler", "NearMiss", "InstanceHardnessThreshold", "ClusterCentroids"),
)
_SHORT_NAMES = {"local": "LocalManifoldSampler", "random": "RandomOverSampler"}


def _key(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "").removesuffix("sampler")


def sampler_class(name: str) -> type[Any]:
    """Letter case, hyphens and the ending "Sampler" do not matter."""
    known = _SHORT_NAMES | {_key(full): full for full in NAMES}
    if _key(name) not in known:
        raise unknown(name, NAMES, "sampler")
    kind: type[Any] = getattr(manifill, known[_key(name)])
    return kind

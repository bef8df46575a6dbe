"""Samplers that remove rows."""

from manifill.samplers.centroids import ClusterCentroids
from manifill.samplers.cleaning_rule import NeighbourhoodCleaningRule
from manifill.samplers.condensing import CondensedNearestNeighbour, OneSidedSelection
from manifill.samplers.editing import (
    AllKNN,
    EditedNearestNeighbours,
    RepeatedEditedNearestNeighbours,
)
from manifill.samplers.hardness import InstanceHardnessThreshold
from manifill.samplers.near_miss import NearMiss
from manifill.samplers.random_under import RandomUnderSampler
from manifill.samplers.tomek import TomekLinks

__all__ = [
    "AllKNN",
    "ClusterCentroids",
    "CondensedNearestNeighbour",
    "EditedNearestNeighbours",
    "InstanceHardnessThreshold",
    "NearMiss",
    "NeighbourhoodCleaningRule",
    "OneSidedSelection",
    "RandomUnderSampler",
    "RepeatedEditedNearestNeighbours",
    "TomekLinks",
]

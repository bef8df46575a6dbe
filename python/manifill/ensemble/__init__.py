"""Ensembles whose members each learn from a balanced draw of the rows."""

from manifill.ensemble.bagging import BalancedBaggingClassifier, EasyEnsembleClassifier
from manifill.ensemble.forest import BalancedRandomForestClassifier
from manifill.ensemble.rusboost import RUSBoostClassifier
from manifill.ensemble.self_paced import SelfPacedEnsembleClassifier

__all__ = [
    "BalancedBaggingClassifier",
    "BalancedRandomForestClassifier",
    "EasyEnsembleClassifier",
    "RUSBoostClassifier",
    "SelfPacedEnsembleClassifier",
]

"""The samplers of `imblearn.over_sampling`. The others that add rows are in `manifill`."""

from manifill.samplers.adasyn import ADASYN
from manifill.samplers.borderline import BorderlineSMOTE
from manifill.samplers.categorical import SMOTEN, SMOTENC
from manifill.samplers.kmeans_smote import KMeansSMOTE
from manifill.samplers.random import RandomOverSampler
from manifill.samplers.smote import SMOTE
from manifill.samplers.svm_smote import SVMSMOTE

__all__ = [
    "ADASYN",
    "SMOTE",
    "SMOTEN",
    "SMOTENC",
    "SVMSMOTE",
    "BorderlineSMOTE",
    "KMeansSMOTE",
    "RandomOverSampler",
]

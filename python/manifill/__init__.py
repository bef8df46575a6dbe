"""Grow the rare class of an imbalanced data set."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import manifill._stored.retired  # noqa: F401 (before pickle asks for any of format 1's names)

__version__ = "0.2.0"

# Names load on first use, because importing scikit-learn takes longer than most jobs.
_HOMES = {
    "_warnings": ["ClassWarning", "ColumnWarning", "CostWarning", "ManifillWarning"],
    "neighbors": ["knn"],
    "kernels": ["gaussian_kernel", "linear_kernel", "rbf_kernel"],
    "svm": ["SVC", "SVCSearch"],
    "dimension": ["conformance", "conformance_all"],
    "evaluation": ["compare"],
    "classifier": ["ResampledClassifier"],
    "samplers.smote": ["SMOTE"],
    "samplers.random": ["RandomOverSampler"],
    "samplers.borderline": ["BorderlineSMOTE"],
    "samplers.svm_smote": ["SVMSMOTE"],
    "samplers.kmeans_smote": ["KMeansSMOTE"],
    "samplers.adasyn": ["ADASYN"],
    "samplers.categorical": ["SMOTEN", "SMOTENC"],
    "samplers.prowsyn": ["ProWSyn"],
    "samplers.mlsmote": ["MLSMOTE"],
    "samplers.cleaning": ["EditedNearestNeighbours", "TomekLinks"],
    "samplers.combined": ["SMOTEENN", "SMOTETomek"],
    "samplers.kde": ["KDESampler"],
    "samplers.embedding": ["EmbeddingSampler", "PCASampler"],
    "samplers.autoencoder": ["DAESampler"],
    "samplers.local": ["LocalManifoldSampler"],
    "samplers.auto": ["AutoSampler"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
_SUBMODULES = ("dask", "datasets", "plot", "torch")
__all__ = sorted(_HOME_OF)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"manifill.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'manifill' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"manifill.{_HOME_OF[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

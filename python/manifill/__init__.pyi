# The public names. Type checkers read this file, and so does __init__.py, to import them lazily.

from . import dask as dask
from . import datasets as datasets
from . import plot as plot
from . import torch as torch
from ._warnings import ClassWarning as ClassWarning
from ._warnings import ColumnWarning as ColumnWarning
from ._warnings import CostWarning as CostWarning
from ._warnings import ManifillWarning as ManifillWarning
from .classifier import ResampledClassifier as ResampledClassifier
from .dimension import conformance as conformance
from .dimension import conformance_all as conformance_all
from .evaluation import compare as compare
from .kernels import gaussian_kernel as gaussian_kernel
from .kernels import linear_kernel as linear_kernel
from .kernels import rbf_kernel as rbf_kernel
from .neighbors import knn as knn
from .neighbors.estimators import KNeighborsTransformer as KNeighborsTransformer
from .neighbors.estimators import NearestNeighbors as NearestNeighbors
from .samplers.adasyn import ADASYN as ADASYN
from .samplers.auto import AutoSampler as AutoSampler
from .samplers.autoencoder import DAESampler as DAESampler
from .samplers.borderline import BorderlineSMOTE as BorderlineSMOTE
from .samplers.categorical import SMOTEN as SMOTEN
from .samplers.categorical import SMOTENC as SMOTENC
from .samplers.cleaning import EditedNearestNeighbours as EditedNearestNeighbours
from .samplers.cleaning import TomekLinks as TomekLinks
from .samplers.combined import SMOTEENN as SMOTEENN
from .samplers.combined import SMOTETomek as SMOTETomek
from .samplers.embedding import EmbeddingSampler as EmbeddingSampler
from .samplers.embedding import PCASampler as PCASampler
from .samplers.kde import KDESampler as KDESampler
from .samplers.kmeans_smote import KMeansSMOTE as KMeansSMOTE
from .samplers.local import LocalManifoldSampler as LocalManifoldSampler
from .samplers.mlsmote import MLSMOTE as MLSMOTE
from .samplers.prowsyn import ProWSyn as ProWSyn
from .samplers.random import RandomOverSampler as RandomOverSampler
from .samplers.smote import SMOTE as SMOTE
from .samplers.svm_smote import SVMSMOTE as SVMSMOTE
from .svm import SVC as SVC
from .svm import SVCSearch as SVCSearch

__version__: str

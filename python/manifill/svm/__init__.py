"""A support vector classifier, and a search over its C and gamma."""

from manifill.svm.classifier import SVC
from manifill.svm.search import SVCSearch

__all__ = ["SVC", "SVCSearch"]

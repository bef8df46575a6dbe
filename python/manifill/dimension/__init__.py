"""Estimates of how many factors a table has, and the conformance score built on them."""

from manifill.dimension.result import THRESHOLDS, Conformance
from manifill.dimension.score import METHODS, conformance, conformance_all

__all__ = ["METHODS", "THRESHOLDS", "Conformance", "conformance", "conformance_all"]

"""Measures whether oversampling helps on a table."""

from manifill.evaluation.best import FittedMethod
from manifill.evaluation.comparison import Comparison
from manifill.evaluation.experiment import compare

__all__ = ["Comparison", "FittedMethod", "compare"]

"""Measures whether oversampling helps on a table."""

from manifill.evaluation.comparison import Comparison
from manifill.evaluation.experiment import compare

__all__ = ["Comparison", "compare"]

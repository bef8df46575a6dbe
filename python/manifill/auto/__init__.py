"""From a table to a model with calibrated probabilities and a decision rule."""

from manifill.auto.classifier import AutoClassifier

__all__ = ["AutoClassifier"]

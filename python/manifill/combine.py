"""Samplers that add rows, and then remove some."""

from manifill.samplers.combined import SMOTEENN, SMOTETomek

__all__ = ["SMOTEENN", "SMOTETomek"]

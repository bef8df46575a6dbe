"""Format 1's manifold models."""

from typing import Any


def manifold_model(old: Any) -> Any:
    """The record for a `Scattered` or a `Decoded`. Its `neighbors` are set by the caller."""
    return old

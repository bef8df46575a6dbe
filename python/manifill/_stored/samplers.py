"""Format 1's samplers."""

from typing import Any


def migrate(kinds: set[str], attributes: dict[str, Any]) -> None:
    """`kinds` has the names of the object's class and its bases."""

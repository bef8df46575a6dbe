"""Turns a random_state into the key of a counter-based stream."""

from manifill._checks import resolve_key

__all__ = ["resolve_key"]

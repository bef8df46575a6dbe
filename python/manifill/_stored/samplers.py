"""Format 1's samplers."""

from typing import Any

from manifill._stored import _restored
from manifill._stored.manifold import manifold_model


def migrate(kinds: set[str], attributes: dict[str, Any]) -> None:
    """`kinds` has the names of the object's class and its bases."""
    for stream in attributes.get("_streams", {}).values():
        if type(old := stream.model).__name__ in ("Scattered", "Decoded"):
            stream.model = _restored(
                manifold_model(old) | {"neighbors": vars(old).get("neighbors")}
            )

"""Format 1's manifold models."""

from typing import Any

import numpy as np

from manifill._stored.retired import as_record

# By the name of format 1's native loop: the record's tag, and the fields that its arguments fill.
_LOOPS = {
    "draw_by_column": ("diagonal gaussians", "centres deviations"),
    "draw_along": ("gaussians", "centres factor"),
    "draw_locally": (
        "local model",
        "rows neighbor_means own borrowed upward downward lean borrowed_share own_noise "
        "borrowed_noise boundary_noise",
    ),
}
_DECODERS = {"_Denoiser": "denoiser", "_Inverse": "inverse embedding"}


def manifold_model(old: Any) -> dict[str, Any]:
    """The record for a `Scattered` or a `Decoded`. Its `neighbors` are set by the caller."""
    columns = dict(zip(("origin", "scale", "low", "high"), old.space.units, strict=False))
    columns |= {"deviations": old.space.deviations, "approach": np.ones_like(old.space.deviations)}
    units = as_record("standard units", **columns, transform=None)
    if hasattr(old, "decoder"):
        tag = "decoded"
        fields = {"decoder": _decoder(old.decoder), "factor": old.factor, "offset": old.offset}
    else:
        tag, names = _LOOPS[old.kernel]
        fields = dict(zip(names.split(), old.arguments, strict=True))
        if tag == "local model":
            fields = _local_fields(fields)
    return as_record(tag, units=units, missing=old.space.missing, **fields)


def _local_fields(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1's formula had more terms. These fields give its mean, and about its spread."""
    share, kept = old["borrowed_share"], ("rows", "neighbor_means", "own", "borrowed")
    # It moved to either side of the midpoint of a and b, by about half of a difference.
    borrowed = np.hypot(old["borrowed_noise"], old["boundary_noise"] / 3) * share**0.5
    return {name: old[name] for name in kept} | {
        "safety": np.ones(len(old["own"])),
        "longest_step": 0.8,
        # Each column of a row that borrowed went its own way toward a neighbour.
        "own_noise": (1.5 * old["own_noise"] ** 2 * (1 - share) + 0.135 * share) ** 0.5,
        "borrowed_noise": np.full_like(old["lean"], borrowed),
        "limit": np.full_like(old["lean"], np.inf),
        "lean": share * old["lean"],
    }


def _decoder(old: Any) -> dict[str, Any]:
    decoder = as_record(_DECODERS[type(old).__name__], **vars(old))
    if "network" in decoder:
        decoder["network"] = as_record("network", **vars(old.network))
    return decoder

"""Format 1's manifold models."""

from typing import Any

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
    units = as_record("standard units", **columns, deviations=old.space.deviations)
    if hasattr(old, "decoder"):
        tag = "decoded"
        fields = {"decoder": _decoder(old.decoder), "factor": old.factor, "offset": old.offset}
    else:
        tag, names = _LOOPS[old.kernel]
        fields = dict(zip(names.split(), old.arguments, strict=True))
        if tag == "local model":
            fields |= {"longest_step": 0.8, "roughness": 1.3}
    return as_record(tag, units=units, missing=old.space.missing, **fields)


def _decoder(old: Any) -> dict[str, Any]:
    decoder = as_record(_DECODERS[type(old).__name__], **vars(old))
    if "network" in decoder:
        decoder["network"] = as_record("network", **vars(old.network))
    return decoder

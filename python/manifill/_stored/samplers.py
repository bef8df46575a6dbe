"""Format 1's samplers."""

from typing import Any

import numpy as np

from manifill._stored.manifold import manifold_model
from manifill._stored.retired import as_record
from manifill._stored.tables import kept_labels, kept_table

# Work that fitting left behind, some of it as long as the table.
_SCRATCH = ("_chosen", "_clusters", "_profiles", "_flags", "_sklearn_version")
_TAGS = {
    "Segments": "segments",
    "VotedSegments": "voted segments",
    "Copies": "copies",
    "BlurredCopies": "blurred copies",
}


def migrate(kinds: set[str], attributes: dict[str, Any]) -> None:
    """`kinds` has the names of the object's class and its bases."""
    for name in _SCRATCH:
        attributes.pop(name, None)
    if kinds & {"OverSampler", "Combined"}:
        attributes["snap"] = False
    streams, table = attributes.pop("_streams", {}), attributes.pop("_table", None)
    labels, members = attributes.pop("_labels", None), attributes.pop("_members", {})
    n_rows, members = attributes.pop("_origins", (None, members))
    if table is not None:
        attributes["_fitted"] = as_record(
            "fit",
            key=0,  # only fitting reads it
            attributes={},
            n_jobs=table.n_jobs,
            streams={number: _stream(stream) for number, stream in streams.items()},
            members=members,
            table=kept_table(table) if streams else None,
            labels=kept_labels(labels) if streams else None,
            kept=n_rows,
            findings={},
            postponed=None,
        )


def _stream(old: Any) -> dict[str, Any]:
    same = {name: getattr(old, name) for name in ("codes", "n_new", "key")}
    model, limits = old.model, old.limits
    if type(model).__name__ == "Clipped":  # It kept whole numbers in range, as the limits now do.
        low, high = np.maximum(limits[0], model.low), np.minimum(limits[1], model.high)
        model, limits = model.model, np.array(np.broadcast_arrays(low, high, limits[2]))
    same["snapping"] = _snapping(limits)
    return as_record("stream", model=_model(model), ends=old._ends, **same)


def _snapping(limits: Any) -> dict[str, Any] | None:
    """Format 1 kept only to the dtypes: the least and greatest value, and whether it is whole."""
    if limits is None or not limits.size:
        return None
    none = np.empty(0, np.int64)
    return as_record(
        "snapping",
        limits=np.concatenate([limits, np.zeros_like(limits[:2])]),
        tied_values=None,
        **dict.fromkeys(("listed", "defaults", "unit_runs", "tied", "parent_of"), none),
        **dict.fromkeys(
            ("values", "one_hot", "sums", "coefficients"), (np.zeros(1, int), none > 0)
        ),
    )


def _model(old: Any) -> Any:
    if (tag := _TAGS.get(type(old).__name__)) is None:
        return manifold_model(old) | {"neighbors": vars(old).get("neighbors")}
    return as_record(tag, **vars(old))

"""Format 1's tables and labels. Some of their classes still exist, so only attributes are read."""

from typing import Any

import numpy as np

from manifill._stored.retired import as_record
from manifill.tables import containers

_BYTES_PER_CELL = 8


def kept_table(old: Any) -> dict[str, Any]:
    """The record of a KeptTable."""
    data, stored = container(old), vars(old)
    columns = vars(old.columns) | {"runs": [], "nullable": [], "origins": {}}
    columns["whole_rows"] = old.roles.whole_rows
    columns["row_bytes"] = stored.get("_bytes_per_row", _BYTES_PER_CELL * len(columns["names"]))
    if "_format" in stored:
        form = old._format
        columns["runs"] = [run.arguments for run in form.runs]
        columns |= {"nullable": sorted(form.nullable), "origins": form._origins}
    elif type(old).__name__ == "ArrayTable":
        columns["runs"] = [(0, data.shape[1], data.dtype)]
    if isinstance(data, list | tuple) and not data:
        data = type(data)([_blank_row(old._frame)] if "_frame" in stored else [])
    else:
        data = containers.detach(data, np.arange(old.n_rows))
    return as_record("table", data=data, columns=as_record("columns", **columns), n_jobs=old.n_jobs)


def kept_labels(old: Any) -> dict[str, Any]:
    """The record of a Labels."""
    data = old.data if old.data is not None else _wrapped(old.values, old.wrap)
    fields = {"classes": old.classes, "counts": old.counts, "codes": old.codes, "index": None}
    return as_record("labels", data=data, **fields)


def container(old: Any) -> Any:
    if "_frame" not in vars(old):
        return old.data
    frame = old._frame
    return frame.data if "data" in vars(frame) else frame.arguments[0]


def _blank_row(frame: Any) -> Any:
    [cells] = frame._cells.arguments
    row, kind = np.zeros(cells.shape[1], cells.dtype), frame._row_type
    return row if issubclass(kind, np.ndarray) else getattr(kind, "_make", kind)(row.tolist())


def _wrapped(values: Any, wrap: Any) -> Any:
    name = getattr(wrap, "__name__", None)
    if name not in ("_array", "_chunked"):
        return wrap(values)
    import pyarrow as pa

    return pa.array(values) if name == "_array" else pa.chunked_array([values])

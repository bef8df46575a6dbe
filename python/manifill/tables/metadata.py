"""Weights, groups and other arguments of `fit` that have an entry for each row."""

from typing import Any

import numpy as np

from manifill import _core
from manifill._checks import is_sparse
from manifill._types import Floats, Indices
from manifill.tables.containers import check_paired
from manifill.tables.levels import encode


def read_weights(sample_weight: Any, X: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights: Floats = _per_row(sample_weight, "sample_weight", X, n_rows).astype(np.float64)
    if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise ValueError("sample_weight must be finite, not negative, and not all zero.")
    return weights


def read_groups(groups: Any, X: Any, n_rows: int) -> Indices | None:
    """Number the groups."""
    if groups is None:
        return None
    if isinstance(groups, str):
        raise TypeError(f"groups must hold a value for each row, such as the column {groups!r}.")
    codes, _ = encode(_per_row(groups, "groups", X, n_rows))
    if (missing := codes < 0).any():
        raise ValueError(
            f"groups is missing (NaN or None) in row {missing.argmax()}. "
            "Give such rows a group, or drop them."
        )
    # In the order of their first rows, so that the numbers do not depend on the container.
    return _core.distinct(codes)[0].astype(np.int64)


def read_times(times: Any, X: Any, n_rows: int) -> Indices | None:
    """Number the moments in their order."""
    if times is None:
        return None
    values = _per_row(times, "times", X, n_rows)
    codes, levels = encode(values)
    if (missing := codes < 0).any():
        raise ValueError(f"times is missing in row {missing.argmax()}. Drop such rows.")
    if isinstance(values[0], str | bytes):
        raise TypeError("times holds text, which may not sort by time. Pass dates or numbers.")
    return np.asarray(levels).argsort().argsort()[codes]


def is_per_row(value: Any, n_rows: int) -> bool:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    return shape[:1] == (n_rows,) and not is_sparse(value)


def follow(params: dict[str, Any], n_rows: int, rows: Indices) -> dict[str, Any]:
    """The arguments for some of the rows. Those that are not by row stay as they are."""
    return {
        name: np.asarray(value)[rows] if is_per_row(value, n_rows) else value
        for name, value in params.items()
    }


def follow_sampler(params: dict[str, Any], n_rows: int, sampler: Any) -> dict[str, Any]:
    """The arguments for the rows that a sampler has just made out of `n_rows`."""
    names = [name for name, value in params.items() if is_per_row(value, n_rows)]
    if names and not hasattr(sampler, "sample_indices_"):
        raise TypeError(
            f"{', '.join(names)} cannot follow the rows of {type(sampler).__name__}, which "
            "has no sample_indices_. Use one of manifill's samplers."
        )
    return follow(params, n_rows, sampler.sample_indices_) if names else params


def _per_row(values: Any, name: str, X: Any, n_rows: int) -> Any:
    check_paired(X, values, name)
    values = np.asarray(values)
    if values.shape != (n_rows,):
        raise ValueError(f"{name} has shape {values.shape}, but X has {n_rows} rows.")
    return values

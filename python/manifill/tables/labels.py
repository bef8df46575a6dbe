"""Reads y into classes, and gives it back in its own container."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._types import Indices, Mask

_LARGEST_COUNTED_LABEL = 1 << 16


@dataclass
class Labels:
    """The class of each row. Classes are numbered in the sorted order of their labels."""

    data: Any  # in the user's own container
    classes: list[Any]  # the labels; for a one-hot or multi-label y, its column numbers
    counts: list[int]
    codes: NDArray[Any]  # a class number for each row; if multi-label, a flag for each class

    @property
    def multilabel(self) -> bool:
        return self.codes.ndim == 2

    def belongs(self, number: int, positions: Indices | slice = slice(None)) -> Mask:
        codes = self.codes[positions]
        return codes[:, number] if self.multilabel else codes == number

    def members(self, number: int) -> Indices:
        return self.belongs(number).nonzero()[0]

    def take(self, positions: Indices) -> "Labels":
        """A copy of some rows' labels. Classes and counts stay those of the whole."""
        return Labels(self._gather(positions), self.classes, self.counts, self.codes[positions])

    def grown(self, sources: Indices) -> Any:
        """The user's container for these rows and new ones; `sources` covers both."""
        return self._gather(sources)

    def new_rows(self, sources: Indices) -> Any:
        """The user's container for new rows alone, labelled like the rows `sources`."""
        return self._gather(sources)

    def _gather(self, positions: Indices) -> Any:
        if isinstance(self.data, list | tuple):
            return type(self.data)(self.data[position] for position in positions.tolist())
        return np.asarray(self.data).take(positions, axis=0)


def read_labels(y: Any, n_rows: int) -> Labels:
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    # Left to itself, NumPy would turn a list's NaN or 1 among strings into "nan" or "1".
    values = np.asarray(y)
    if values.dtype.kind in "US" and isinstance(y, list | tuple):
        values = np.array(y, dtype=object)
    if values.ndim not in (1, 2) or len(values) != n_rows or values.size == 0:
        raise ValueError(f"y has shape {values.shape}, but X has {n_rows} rows.")
    if values.ndim == 2 and values.shape[1] > 1:
        return _from_indicators(y, values)
    return Labels(y, *_encode(values.reshape(-1)))


def _from_indicators(y: Any, values: NDArray[Any]) -> Labels:
    flags = values == 1
    if not (flags | (values == 0)).all():
        raise ValueError(
            "A y of several columns must hold only 0 and 1: one column for each class."
        )
    if (flags.sum(axis=1) == 1).all():
        return Labels(y, *_encode(flags.argmax(axis=1)))
    return Labels(y, list(range(flags.shape[1])), flags.sum(axis=0).tolist(), flags)


def _encode(values: NDArray[Any]) -> tuple[list[Any], list[int], NDArray[Any]]:
    if values.dtype.kind == "O":
        return _encode_objects(values.tolist())
    if values.dtype.kind in "fcmM":
        _refuse_missing(values != values)
    if values.dtype.kind in "fc" and not (np.isfinite(values) & (values == values.round())).all():
        raise ValueError("Unknown label type: continuous. y must hold classes, not measurements.")
    if values.dtype.kind in "biuf":
        low, high = int(values.min()), int(values.max())
        if -_LARGEST_COUNTED_LABEL < low <= high < _LARGEST_COUNTED_LABEL:
            return _encode_small(values.astype(np.intp, copy=False), low, values.dtype.type)
    classes = np.unique(values)
    codes = classes.searchsorted(values)
    return classes.tolist(), np.bincount(codes).tolist(), codes


def _encode_small(
    values: Indices, low: int, as_label: Callable[[int], Any]
) -> tuple[list[Any], list[int], Indices]:
    """Counting is many times faster than sorting."""
    codes = values - low if low else values
    counts = np.bincount(codes)
    present = counts.nonzero()[0]
    if len(present) < len(counts):
        codes, counts = (np.cumsum(counts > 0) - 1)[codes], counts[present]
    return [as_label(low + offset).item() for offset in present.tolist()], counts.tolist(), codes


def _encode_objects(values: list[Any]) -> tuple[list[Any], list[int], Indices]:
    distinct = set(values)
    if any(map(_is_missing, distinct)):
        _refuse_missing(np.array([_is_missing(value) for value in values]))
    try:
        classes = sorted(distinct)
    except TypeError:
        classes = sorted(distinct, key=lambda label: (type(label).__name__, repr(label)))
    number_of = {label: number for number, label in enumerate(classes)}
    codes = np.fromiter(map(number_of.__getitem__, values), np.int64, len(values))
    return classes, np.bincount(codes).tolist(), codes


def _is_missing(value: Any) -> bool:
    same = value == value  # pandas' NA answers with itself
    return value is None or not isinstance(same, bool | np.bool_) or not same


def _refuse_missing(missing: Mask) -> None:
    if missing.any():
        raise ValueError(
            f"y is missing (NaN or None) in {missing.sum()} of its rows, first in row "
            f"{missing.argmax()}. Drop those rows or label them."
        )

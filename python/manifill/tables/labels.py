"""Reads y into classes, and gives it back in its own container."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Indices, Mask
from manifill.tables import containers
from manifill.tables.containers.frame import Frame, Run
from manifill.tables.encoding import Encoding
from manifill.tables.levels import Coded, encode
from manifill.tables.mixed import MixedTable
from manifill.tables.reading import open_table, read_table
from manifill.tables.roles import Roles
from manifill.tables.table import Table

_LARGEST_COUNTED_LABEL = 1 << 16
_PYTHON_TYPES = {"b": bool, "i": int, "u": int, "f": float}
_PLAIN = "biufSU"  # kinds of dtype whose equal labels are alike


@dataclass
class Labels:
    """The class of each row. Classes are numbered in the sorted order of their labels."""

    data: Any  # in the user's own container
    classes: list[Any]  # the labels; for a one-hot or multi-label y, its column numbers
    counts: list[int]
    codes: NDArray[Any]  # a class number for each row; if multi-label, a flag for each class
    index: Any = None  # of a pandas X that y shares
    # If y is a column that NumPy holds as it is: its values, and what makes such a y of others.
    values: NDArray[Any] | None = None
    wrap: Any = None

    @property
    def multilabel(self) -> bool:
        return self.codes.ndim == 2

    def belongs(self, number: int, positions: Indices | slice = slice(None)) -> Mask:
        return self.codes[positions, number] if self.multilabel else self.codes[positions] == number

    def members(self, number: int) -> Indices:
        return self.belongs(number).nonzero()[0]

    def take(self, positions: Indices) -> "Labels":
        """A copy of some rows' labels. Classes and counts stay those of the whole."""
        data = containers.take(self.data, positions)
        return Labels(data, self.classes, self.counts, self.codes[positions])

    def examples(self, positions: Indices) -> "Labels":
        """As `take`, but good only for `new_rows`."""
        if self.values is None:
            data = containers.repeat(self.data, positions)
            return Labels(data, self.classes, self.counts, self.codes[positions])
        codes, values = self.codes.take(positions), self.values.take(positions)
        return Labels(None, self.classes, self.counts, codes, None, values, self.wrap)

    def followed_by(self, runs: list[tuple[int, int]]) -> Any:
        """As `grown` with `values`, for runs of (the row to copy, how often)."""
        assert self.values is not None
        first = len(self.values)
        out = np.empty(first + sum([count for _, count in runs]), self.values.dtype)
        out[:first] = self.values
        for row, count in runs:
            out[first : first + count] = self.values[row]
            first += count
        return self._indexed(self.wrap(out))

    def grown(self, sources: Indices, flags: Mask | None = None) -> Any:
        """The user's container for these rows and new ones; `sources` covers both.

        `flags` gives the new rows of a multi-label y label sets of their own.
        """
        if flags is None:
            out = containers.repeat(self.data, sources)
        else:
            out = read_table(self.data).grown([_Flags(flags)])
        return self._indexed(out)

    def new_rows(self, sources: Indices, flags: Mask | None = None) -> Any:
        """The user's container for new rows alone, labelled like `sources` or by `flags`."""
        if self.values is not None:
            return self.wrap(self.values.take(sources))
        if flags is None:
            return containers.repeat(self.data, sources)
        return read_table(self.data).new_rows([_Flags(flags)])

    def _indexed(self, grown: Any) -> Any:
        return containers.indexed(grown, self.index or containers.index_of(self.data))


@dataclass
class _Flags:
    """Given label sets, as the new rows of a table."""

    flags: Mask

    def __len__(self) -> int:
        return len(self.flags)

    def write(self, offset: int, targets: list[NDArray[Any]]) -> None:
        flags = self.flags[offset : offset + len(targets[0])].astype(np.float32)
        _core.copy_rows([flags], targets, None, 0, None)

    def sparse(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array(self.flags, dtype=np.float32)

    def donors(self) -> Indices:
        return np.empty((len(self), 0), np.int64)


def read_labelled(
    X: Any,
    y: Any,
    roles: Roles | None = None,
    n_jobs: int | None = None,
    encoding: Encoding | None = None,
) -> tuple[Table, Labels]:
    table, labels = open_labelled(X, y, roles, n_jobs, encoding)
    table.check()
    return table, labels


def open_labelled(
    X: Any, y: Any, roles: Roles | None, n_jobs: int | None, encoding: Encoding | None = None
) -> tuple[Table, Labels]:
    """As `read_labelled`, but the table's `check` is left to the caller."""
    table = open_table(X, roles, n_jobs, encoding)
    labels = read_labels(y, table.n_rows)
    of_X, of_y = containers.index_of(X), containers.index_of(y)
    if of_X and of_y:
        of_X.check_same(of_y)
        table.index = labels.index = of_X
    return table, labels


def read_labels(y: Any, n_rows: int) -> Labels:
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    library = containers.library_of(y)
    values = library.column_of(y)
    if type(values) is np.ndarray and values.shape == (n_rows,) and values.dtype.kind in _PLAIN:
        wrap = library.wrapper_of(y) if n_rows else None
        if wrap is not None:
            return Labels(y, *_encode(values), None, values, wrap)
    shape = (values.n_rows, len(values.names)) if isinstance(values, Frame) else values.shape
    if len(shape) not in (1, 2) or shape[0] != n_rows or 0 in shape:
        raise ValueError(f"y has shape {getattr(y, 'shape', shape)}, but X has {n_rows} rows.")
    if len(shape) == 2 and shape[1] > 1:
        return _from_indicators(y, values)
    if isinstance(values, Frame):
        storage = values.storages()[0]
        if storage is None:
            return Labels(y, *_sorted_classes(values.levels(0)))
        [(values, nulls)] = values.numbers(Run(0, 1, np.dtype(storage)))
    else:
        nulls = None if type(values) is np.ndarray else np.ma.getmaskarray(values)
    if nulls is not None:
        _refuse_missing(nulls)
    return Labels(y, *_encode(np.asarray(values).reshape(-1)))


def _from_indicators(y: Any, values: Any) -> Labels:
    if isinstance(values, Frame):
        table = MixedTable(values, Roles(), None, None)
        values = np.full(1, np.nan) if table.columns.categorical else table.rows().numbers
    values = np.asarray(
        np.ma.filled(values.astype(float), np.nan) if np.ma.is_masked(values) else values
    )
    flags = values == 1
    if not (flags | (values == 0)).all():
        raise ValueError(
            "A y of several columns must hold only the numbers 0 and 1: one column for each class."
        )
    if (flags.sum(axis=1) == 1).all():
        return Labels(y, *_encode(flags.argmax(axis=1)))
    return Labels(y, list(range(flags.shape[1])), flags.sum(axis=0).tolist(), flags)


def _encode(values: NDArray[Any]) -> tuple[list[Any], list[int], NDArray[Any]]:
    if values.dtype.kind in "fc":
        _refuse_missing(values != values)
        if not (np.isfinite(values) & (values == values.round())).all():
            raise ValueError(
                "Unknown label type: continuous. y must hold classes, not measurements."
            )
    if values.dtype.kind in "biuf":
        low, high = int(values[values.argmin()]), int(values[values.argmax()])  # quicker than min
        if -_LARGEST_COUNTED_LABEL < low <= high < _LARGEST_COUNTED_LABEL:
            return _encode_small(
                values.astype(np.intp, copy=False), low, high, _PYTHON_TYPES[values.dtype.kind]
            )
    return _sorted_classes(encode(values))


def _encode_small(
    values: Indices, low: int, high: int, as_label: Callable[[int], Any]
) -> tuple[list[Any], list[int], Indices]:
    """Counting is many times faster than sorting."""
    codes = values - low if low else values
    if high == low + 1:
        ones = int(np.count_nonzero(codes))
        return [as_label(low), as_label(high)], [len(codes) - ones, ones], codes
    counts = np.bincount(codes)
    present = counts.nonzero()[0]
    if len(present) < len(counts):
        codes, counts = (np.cumsum(counts > 0) - 1)[codes], counts[present]
    return [as_label(low + offset) for offset in present.tolist()], counts.tolist(), codes


def _sorted_classes(coded: Coded) -> tuple[list[Any], list[int], Indices]:
    codes, levels = coded
    _refuse_missing(codes < 0)
    labels = levels.to_pylist() if hasattr(levels, "to_pylist") else np.asarray(levels).tolist()
    if labels == [None]:
        raise ValueError(
            "Unknown label type: y must hold one class for each row, such as a number or a string. "
            "For several labels a row, pass a 0/1 column for each label."
        )
    counts = np.bincount(codes, minlength=len(labels))
    present = counts.nonzero()[0].tolist()
    try:
        present = sorted(present, key=labels.__getitem__)
    except TypeError:
        present.sort(key=lambda code: (type(labels[code]).__name__, repr(labels[code])))
    numbers = np.empty(len(labels), np.int64)
    numbers[present] = np.arange(len(present))
    return [labels[code] for code in present], counts[present].tolist(), numbers.take(codes)


def _refuse_missing(missing: Mask) -> None:
    if missing.any():
        raise ValueError(
            f"y is missing (NaN or None) in {missing.sum()} of its rows, first in row "
            f"{missing.argmax()}. Drop those rows or label them."
        )

"""Reads y into classes, and gives it back in its own container."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._checks import copy_rows
from manifill._stored import record
from manifill._types import Indices, Mask
from manifill.tables import containers
from manifill.tables.columns import NO_ROWS
from manifill.tables.containers import Frame
from manifill.tables.levels import Coded, encode
from manifill.tables.roles import Roles
from manifill.tables.table import DenseTable, Table, read_table

_LARGEST_COUNTED_LABEL = 1 << 16
_PYTHON_TYPES = {"b": bool, "i": int, "u": int, "f": float}
_PLAIN = "biufSU"  # kinds of dtype whose equal labels are alike
# Whole numbers are measurements if they have more than so many values, with fewer than so many
# rows each on average, and at least this share of the values occur only once.
_FEW_CLASSES, _ROWS_OF_A_CLASS, _SHARE_OF_SINGLES = 30, 10, 0.2
_SPAN_OF_CODES = 1.5  # k classes that were numbered from 0 stay below this times k, even in a fold


@record("labels")
@dataclass
class Labels:
    """The class of each row. Classes are numbered in the sorted order of their labels."""

    data: Any  # in the user's own container
    classes: list[Any]  # the labels; for a one-hot or multi-label y, its column numbers
    counts: list[int]
    codes: NDArray[Any]  # a class number for each row; if multi-label, a flag for each class
    index: Any = None  # the RowIndex for the output of a pandas y

    @property
    def multilabel(self) -> bool:
        return self.codes.ndim == 2

    def check_several(self) -> None:
        if len(self.classes) < 2 or not any(self.counts):
            present = list(compress(self.classes, self.counts))
            raise ValueError(f"y needs more than 1 class, but has only {present}.")

    def belongs(self, number: int, positions: Indices | slice = slice(None)) -> Mask:
        return self.codes[positions, number] if self.multilabel else self.codes[positions] == number

    def members(self, number: int) -> Indices:
        return self.belongs(number).nonzero()[0]

    def classes_as(self, y: NDArray[Any]) -> NDArray[Any]:
        """The labels in the dtype of y, which has one for each row."""
        classes = np.empty(len(self.classes), y.dtype)
        classes[self.codes] = y
        return classes

    def keep(self, positions: Indices) -> "Labels":
        """What a fit needs to label new rows like these. Classes and counts stay the whole's."""
        data = containers.repeat(self.data, positions)
        return Labels(data, self.classes, self.counts, self.codes[positions])

    def output(
        self,
        kept: Indices | None,
        sources: Indices = NO_ROWS,
        flags: Mask | None = None,
        repeats: Sequence[int] | None = None,
    ) -> Any:
        """The user's container for the rows `kept`, or for all rows, and then for new ones.

        A new row has the label of its row in `sources`, each of which stands for `repeats` rows if
        that is given. Or else `flags` gives the new rows of a multi-label y labels of their own.
        """
        n_new = len(sources) if repeats is None else sum(repeats)
        if flags is not None:
            begun = read_table(self.data).allocate(kept, n_new := len(flags))
            begun.draw(_Flags(flags))
            out = begun.finish()
        elif repeats is None or (out := self._filled(kept, sources, repeats)) is None:
            old = np.arange(len(self.codes)) if kept is None else kept
            new = sources if repeats is None else sources.repeat(repeats)
            out = containers.repeat(self.data, np.concatenate([old, new]))
        return containers.labelled(out, self.index, kept, n_new)

    def _filled(self, kept: Indices | None, sources: Indices, repeats: Sequence[int]) -> Any:
        """The output by filling stretches, which is quicker; None unless NumPy holds y as it is."""
        values = containers.column_of(self.data)
        if not (type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in _PLAIN):
            return None
        old = values if kept is None else values[kept]
        new = map(np.broadcast_to, values[sources], repeats)
        return containers.column_like(self.data, np.concatenate([old, *new], dtype=values.dtype))


@dataclass
class _Flags:
    """Given label sets, as the new rows of a table."""

    flags: Mask

    def __len__(self) -> int:
        return len(self.flags)

    def write(self, offset: int, targets: list[NDArray[Any]]) -> None:
        flags = self.flags[offset : offset + len(targets[0])].astype(np.float32)
        copy_rows([flags], targets, None)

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
    *,
    lazily: bool = False,
) -> tuple[Table, Labels]:
    table = read_table(X, roles, n_jobs, lazily=lazily)
    labels = read_labels(y, table.n_rows)
    check_classes(labels.classes, labels.counts)
    if labels.index is not None and (of_X := containers.index_of(X)):
        of_X.check_paired(labels.index, "y")
        labels.index = of_X  # or joining the outputs would pair their rows wrongly
    return table, labels


def read_labels(y: Any, n_rows: int) -> Labels:
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    return Labels(y, *_classes(y, n_rows), containers.index_of(y))


def check_classes(classes: Sequence[Any], counts: Sequence[int]) -> None:
    """Refuse a target of whole-number measurements, such as prices. It needs the whole of y."""
    k = len(classes)
    if (
        _FEW_CLASSES < k > sum(counts) / _ROWS_OF_A_CLASS
        and list(counts).count(1) >= _SHARE_OF_SINGLES * k
        and all(isinstance(label, Number) for label in classes)
        and not -1 <= classes[0] <= classes[-1] < _SPAN_OF_CODES * k
    ):
        raise _regression_error(f"{k:,} different numbers in {sum(counts):,} rows")


def _regression_error(found: str) -> ValueError:
    # The first words are those that scikit-learn's estimator checks look for.
    return ValueError(
        f"Unknown label type: continuous. y has {found}, so it holds measurements, and regression "
        "is not supported. Cut the values into classes, or if they are classes, pass them as text."
    )


def _classes(y: Any, n_rows: int) -> tuple[list[Any], list[int], NDArray[Any]]:
    values = containers.column_of(y)
    shape = (values.n_rows, len(values.names)) if isinstance(values, Frame) else values.shape
    if len(shape) not in (1, 2) or shape[0] != n_rows or 0 in shape:
        raise ValueError(f"y has shape {getattr(y, 'shape', shape)}, but X has {n_rows} rows.")
    if len(shape) == 2 and shape[1] > 1:
        return _from_indicators(values)
    if isinstance(values, Frame):
        storage = values.storages()[0]
        if storage is None or np.dtype(storage).shape:
            return _sorted_classes(values.levels(0))
        [(values, nulls)] = values.numbers((0, 1, np.dtype(storage)))
    else:
        nulls = None if type(values) is np.ndarray else np.ma.getmaskarray(values)
    if nulls is not None:
        _refuse_missing(nulls)
    return _encode(np.asarray(values).reshape(-1))


def _from_indicators(values: Any) -> tuple[list[Any], list[int], NDArray[Any]]:
    if isinstance(values, Frame):
        table = DenseTable(values, Roles(), None, None, lazily=False)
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
        return _encode(flags.argmax(axis=1))
    return list(range(flags.shape[1])), flags.sum(axis=0).tolist(), flags


def _encode(values: NDArray[Any]) -> tuple[list[Any], list[int], NDArray[Any]]:
    if values.dtype.kind in "fc":
        _refuse_missing(values != values)
        if not (np.isfinite(values) & (values == values.round())).all():
            raise _regression_error("numbers that are not whole")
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

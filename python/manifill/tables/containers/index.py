"""The row labels of pandas output: the input's, then unique new ones of the same kind."""

from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from manifill._types import Indices


class RowIndex:
    def __init__(self, index: pd.Index) -> None:
        self.index = index

    def check_paired(self, other: "RowIndex", name: str) -> None:
        """Rows are paired by position, unless their labels speak against it."""
        own, theirs = self.index, other.index
        if own.equals(theirs) or len(own) != len(theirs):  # the latter has an error of its own
            return
        # 0 to n - 1 is what a frame has whose labels were lost, as in scaling it. But if the other
        # index has these very labels, one of the two has been shuffled or sorted on its own.
        counted = pd.RangeIndex(len(own))
        for plain, labelled in (own, theirs), (theirs, own):
            if plain.equals(counted) and not counted.isin(labelled.to_flat_index()).all():
                return
        raise ValueError(
            f"X and {name} have different indexes, so their rows may not belong together. To pair "
            f"them by label, pass {name}.loc[X.index]; to pair them by position, "
            f"{name}.set_axis(X.index)."
        )

    def of_output(self, kept: Indices | None, n_new: int) -> pd.Index:
        """The labels of the rows kept, or of all, and then of new ones."""
        index = _extended(self.index, n_new) if n_new else self.index.view()
        if kept is None:
            return index
        return index.take(np.concatenate([kept, np.arange(len(self.index), len(index))]))

    def landmarks(self) -> pd.Index:
        """The few labels that decide the new ones."""
        index = self.index
        if isinstance(index, pd.MultiIndex | pd.CategoricalIndex):
            raise ValueError(
                f"A {type(index).__name__} cannot be extended one partition at a time. "
                "Call reset_index() first."
            )
        index = index.dropna()
        if _is_counted(index):
            return index.take([index.argmax()])
        return index[index.astype(str).str.startswith("new_") | (np.arange(len(index)) == 0)]

    def new_labels(self, start: int, stop: int) -> pd.Index:
        """A stretch of the labels that `of_output` adds to an index with these landmarks."""
        labels = _new_labels(self.index, stop, start).rename(self.index.name)
        if _is_counted(self.index) and labels[0] <= self.index.max():
            raise ValueError(
                f"The index has no room for new labels after {self.index.max()}. "
                "Call reset_index(drop=True) first."
            )
        return labels


def _is_counted(index: pd.Index) -> bool:
    """Whether new labels come after the greatest."""
    is_ordinal = index.dtype.kind in "iufmM" or index.inferred_type in ("integer", "period")
    return is_ordinal and len(index) > 0


def _extended(index: pd.Index, n_new: int) -> pd.Index:
    if isinstance(index, pd.RangeIndex) and index.step == 1:
        return pd.RangeIndex(index.start, index.stop + n_new, name=index.name)
    if isinstance(index, pd.MultiIndex):
        # The new rows form one new group on each outer level, and are told apart on the last.
        sizes = [1] * (index.nlevels - 1) + [n_new]
        levels = [_extended(level, size) for level, size in zip(index.levels, sizes, strict=True)]
        codes = [
            np.concatenate([old, len(level) + np.arange(n_new) % size])
            for old, level, size in zip(index.codes, index.levels, sizes, strict=True)
        ]
        return pd.MultiIndex(levels, codes, names=index.names, verify_integrity=False)
    if isinstance(index, pd.CategoricalIndex):
        categories = _extended(index.categories, n_new)
        all_codes = np.concatenate([index.codes, len(index.categories) + np.arange(n_new)])
        values = pd.Categorical.from_codes(all_codes, categories, index.ordered)
        return pd.CategoricalIndex(values, name=index.name)
    new = _new_labels(index.dropna(), n_new)
    return index.astype(new.dtype).append(new).astype(new.dtype).rename(index.name)


def _new_labels(index: pd.Index, stop: int, start: int = 0) -> pd.Index:
    dtype = index.dtype
    if isinstance(index, pd.PeriodIndex):
        return pd.PeriodIndex.from_ordinals(_unused(index.asi8, stop, start), freq=index.freq)
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        # Steps of the index's own resolution cannot run out of dates, as days might.
        times = pd.Index(_unused(index.asi8, stop, start).view(f"{dtype.kind}8[{index.unit}]"))
        return (
            times.tz_localize("UTC").tz_convert(index.tz) if getattr(index, "tz", None) else times
        )
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind in "mM":
        import pyarrow as pa

        kind = dtype.pyarrow_dtype
        ticks = pa.int32() if kind.bit_width == 32 else pa.int64()
        step = 86_400_000 if pa.types.is_date64(kind) else 1
        used = index.array.__arrow_array__().cast(ticks).to_numpy() // step
        return pd.Index(pa.array(_unused(used, stop, start) * step, ticks).cast(kind), dtype)
    if dtype.kind in "iuf" or index.inferred_type == "integer":
        numbers = pd.Index(_unused(np.asarray(index), stop, start))
        storage = np.dtype(getattr(dtype, "numpy_dtype", dtype))
        with np.errstate(over="ignore"):
            fits = (numbers.to_numpy().astype(storage) == numbers.to_numpy()).all()
        if fits:
            return numbers.astype(dtype)
        wide = "float64" if dtype.kind == "f" else "int64"
        return numbers.astype(wide if isinstance(dtype, np.dtype) else wide.capitalize())
    taken = {label for label in index.tolist() if isinstance(label, str) and label[:4] == "new_"}
    names = (name for number in count() if (name := f"new_{number}") not in taken)
    is_text = pd.api.types.is_string_dtype(dtype) and index.inferred_type in ("string", "empty")
    return pd.Index(list(islice(names, start, stop)), dtype if is_text else object)


def _unused(used: NDArray[Any], stop: int, start: int) -> NDArray[np.int64]:
    """Whole numbers after the greatest in use, or where there is no room, the first free ones."""
    greatest = used.max() if len(used) else -1
    if abs(float(greatest)) + stop < (2**53 if used.dtype.kind == "f" else 2**63 - 2**11):
        return np.arange(start, stop) + (int(greatest) + 1)
    free: NDArray[np.int64] = np.setdiff1d(np.arange(len(used) + stop), used)
    return free[start:stop]

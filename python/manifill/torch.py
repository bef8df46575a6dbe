"""Balanced training batches for PyTorch, with fresh synthetic rows each epoch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from manifill import _core
from manifill._checks import check_integer, check_jobs, import_extra, is_sparse, resolve_key
from manifill._types import Indices
from manifill.samplers.machinery.fit import interleave
from manifill.samplers.random_under import RandomUnderSampler
from manifill.tables.columns import BLOCK_CELLS
from manifill.tables.labels import read_labels

if TYPE_CHECKING:
    import torch
else:
    torch = import_extra("torch", "torch", "manifill.torch")

_MOST_WORKERS, _MOST_RANKS_ON_A_MACHINE = 512, 64
_Batch = tuple["torch.Tensor", "torch.Tensor"]


@dataclass
class _ClassStream:
    """An endless stream of one class: its real rows, reshuffled each epoch, among new ones."""

    label: Any
    members: Indices
    n_real: int  # in an epoch, as is n_new
    n_new: int
    key: int


class BalancedBatches(torch.utils.data.IterableDataset[_Batch]):
    """Batches of real and synthetic rows, for ``DataLoader(dataset, batch_size=None)``.

    An epoch holds each real row once, and as many new rows as `fit_resample` would add, spread
    evenly over the batches. Each pass over the dataset is the next epoch, with other new rows.
    Under a `RandomUnderSampler`, each epoch holds other rows of the classes that it cuts.

    Parameters
    ----------
    sampler : a sampler with `sample`, or a `RandomUnderSampler`
        A copy is fitted once, on X's rows flattened.
    X : tensor or array of shape (rows, ...), or a dataset of (row, label) pairs
        Batches keep its trailing shape and dtype. It is read in place, so leave it unchanged.
    y : tensor or array of numbers, default=None
        Class numbers, one-hot rows or multi-label flags. None takes them from the dataset.
    batch_size : int, default=64
    drop_last : bool, default=False
        Leave out an epoch's last batch if it is short.
    seed : int, default=0
        For the order of the real rows, and for the sampler if it has no `random_state`.
    rank, world_size : int, default=None
        This process's share of each epoch. By default, as `torch.distributed` says at each pass.

    Examples
    --------
    >>> import torch
    >>> from manifill import SMOTE
    >>> from manifill.torch import BalancedBatches
    >>> images, y = torch.rand(100, 8, 8), (torch.arange(100) < 10).long()
    >>> dataset = BalancedBatches(SMOTE(), images, y, batch_size=20)
    >>> batch, labels = next(iter(torch.utils.data.DataLoader(dataset, batch_size=None)))
    >>> tuple(batch.shape), labels.bincount().tolist()
    ((20, 8, 8), [10, 10])
    """

    def __init__(
        self,
        sampler: Any,
        X: Any,
        y: Any = None,
        batch_size: int = 64,
        *,
        drop_last: bool = False,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        if not (hasattr(sampler, "sample") or isinstance(sampler, RandomUnderSampler)):
            raise TypeError(
                f"sampler must have `sample` or be a RandomUnderSampler, not {sampler!r}."
            )
        self.batch_size = check_integer(batch_size, "batch_size")
        self.drop_last, self._given_place = drop_last, _checked_place(rank, world_size)
        self._inherited_place = 0, 1
        if isinstance(X, torch.utils.data.Dataset):
            X, y = _tensors_of(X, y)
        key = resolve_key(check_integer(seed, "seed", 0))
        (values, self._X_dtype), (self._y, self._y_dtype) = _as_array(X, "X"), _as_array(y, "y")
        self._row_shape = values.shape[1:]
        self._X = values.reshape(len(values), int(np.prod(self._row_shape)))
        self.sampler = clone(sampler)
        if self.sampler.random_state is None:
            self.sampler.set_params(random_state=seed)
        plan = self.sampler.fit(self._X, self._y).sampling_strategy_
        self._classes = _classes_of(self._y, plan, key, hasattr(sampler, "sample"))
        self._shares = [each.n_real + each.n_new for each in self._classes]
        # Workers get copies of the dataset, so the count of epochs is in shared memory, which
        # ranks started from one process share too. Each advances its own entries, without a lock.
        self._epochs = torch.zeros(_MOST_RANKS_ON_A_MACHINE, _MOST_WORKERS, dtype=torch.int32)
        self._epochs.share_memory_()  # type: ignore[no-untyped-call]

    @property
    def rank(self) -> int:
        return self._place()[0]

    @property
    def world_size(self) -> int:
        return self._place()[1]

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass that epoch, to resume or repeat training."""
        own = self._epochs if self.world_size == 1 else self._own_epochs()
        own.fill_(check_integer(epoch, "epoch", 0))

    def __len__(self) -> int:
        return -(-self._rows_per_epoch() // self.batch_size)

    def __iter__(self) -> Iterator[_Batch]:
        info = torch.utils.data.get_worker_info()
        worker, n_workers = (0, 1) if info is None else (info.id, info.num_workers)
        epoch, n_rows = int(self._own_epochs()[worker]), self._rows_per_epoch()
        self._own_epochs()[worker::n_workers] = epoch + 1
        origin = epoch * sum(self._shares) + self.rank * n_rows
        start, stop = (
            origin + min(n_rows, len(self) * share // n_workers * self.batch_size)
            for share in (worker, worker + 1)
        )
        return self._batches(start, stop)

    def __getstate__(self) -> dict[str, Any]:
        # A spawned worker is in no process group, so it has to be told its rank's place.
        return vars(self) | {"_inherited_place": self._place()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._epochs.share_memory_()  # type: ignore[no-untyped-call]

    def _place(self) -> tuple[int, int]:
        if self._given_place:
            return self._given_place
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        return self._inherited_place

    def _own_epochs(self) -> "torch.Tensor":
        return self._epochs[self.rank % _MOST_RANKS_ON_A_MACHINE]

    def _rows_per_epoch(self) -> int:
        # Ranks get equal shares, since one that ran out of batches would leave the others waiting.
        n_rows = sum(self._shares) // self.world_size
        return n_rows - n_rows % self.batch_size if self.drop_last else n_rows

    def _batches(self, start: int, stop: int) -> Iterator[_Batch]:
        # Calling the sampler and waking threads have a fixed cost, which a block of batches shares.
        size = self.batch_size
        step = size * max(1, 4 * BLOCK_CELLS // (size * self._X.shape[1]))
        for first in range(start, stop, step):
            X, y = self._rows(first, min(stop, first + step))
            X = X.reshape(len(X), *self._row_shape)
            for at in range(0, len(X), size):
                yield (
                    _as_tensor(X[at : at + size], self._X_dtype),
                    _as_tensor(y[at : at + size], self._y_dtype),
                )

    def _rows(self, start: int, stop: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Rows `start` to `stop` of the endless series of epochs."""
        X, y = (np.empty((stop - start, *of.shape[1:]), of.dtype) for of in (self._X, self._y))
        by_class = interleave(self._shares, start, np.arange(len(X)))
        n_jobs = check_jobs(getattr(self.sampler, "n_jobs", None))
        for each, (rows, slots) in zip(self._classes, by_class, strict=True):
            size = len(each.members)
            (real, real_slots), (new, new_slots) = interleave(
                [each.n_real, each.n_new], rows.start, slots
            )
            shuffled = _core.shuffled_cycles(each.key, size, real.start, len(real), n_jobs)
            sources = each.members.take(shuffled)
            for of, out in (self._X, X), (self._y, y):
                _core.place_rows(of, sources, out, real_slots, n_jobs)
            if new:
                drawn = self.sampler.sample(len(new), each.label, new.start)
                for of, out in zip(drawn, (X, y), strict=True):
                    _core.place_rows(
                        np.ascontiguousarray(of, out.dtype), None, out, new_slots, n_jobs
                    )
        return X, y


def _classes_of(y: NDArray[Any], plan: dict[Any, int], key: int, adds: bool) -> list[_ClassStream]:
    """The plan has the rows to add, or else those to keep."""
    labels = read_labels(y, len(y))
    if labels.multilabel:  # Labels overlap, so all rows count as one class.
        return [_ClassStream(None, np.arange(len(y)), len(y), sum(plan.values()), key)]
    streams = []
    for number, (label, count) in enumerate(zip(labels.classes, labels.counts, strict=True)):
        sizes = (count, plan.get(label, 0)) if adds else (plan.get(label, count), 0)
        streams.append(
            _ClassStream(label, labels.members(number), *sizes, _core.derive(key, number))
        )
    return streams


def _tensors_of(dataset: Any, y: Any) -> tuple[Any, Any]:
    if isinstance(dataset, torch.utils.data.TensorDataset):
        parts = dataset.tensors
    else:
        parts = torch.utils.data.default_collate([dataset[at] for at in range(len(dataset))])
    if not isinstance(parts, list | tuple) or len(parts) not in (2, 1 + (y is None)):
        raise TypeError("As a dataset, X must give pairs of a row and its label.")
    return parts[0], parts[1] if y is None else y


def _checked_place(rank: int | None, world_size: int | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    rank, world_size = check_integer(rank, "rank", 0), check_integer(world_size, "world_size")
    if rank >= world_size:
        raise ValueError(f"rank must be below world_size, but is {rank} of {world_size}.")
    return rank, world_size


def _as_array(data: Any, name: str) -> tuple[NDArray[Any], "torch.dtype | None"]:
    """The values, and their dtype if NumPy lacks it."""
    if isinstance(data, torch.Tensor):
        if data.dtype == torch.bfloat16:
            return data.float().numpy(force=True), data.dtype
        data = data.numpy(force=True)
    values = np.asarray(data)
    if is_sparse(data) or values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be a dense array of numbers to become tensors.")
    return np.ascontiguousarray(values, values.dtype.newbyteorder("=")), None


def _as_tensor(values: NDArray[Any], dtype: "torch.dtype | None") -> "torch.Tensor":
    tensor = torch.from_numpy(values)
    return tensor if dtype is None else tensor.to(dtype)

from functools import partial

import numpy as np
import torch
from torch.utils.data import DataLoader

from inputs import imbalanced
from manifill import SMOTE
from manifill.torch import BalancedBatches
from races import Race, as_test


def prepared(rows, minority, columns, batch_size):
    X, y = imbalanced(rows, minority, columns, dtype=np.float32)
    stored = [torch.from_numpy(part) for part in SMOTE(random_state=0).fit_resample(X, y)]
    return BalancedBatches(SMOTE(), X, y, batch_size), *stored


def drawn_epoch(dataset, *_):
    return sum(X.shape[0] for X, _ in DataLoader(dataset, batch_size=None))


class StoredBatches(torch.utils.data.IterableDataset):
    def __init__(self, X, y, batch_size):
        self.X, self.y, self.batch_size = X, y, batch_size

    def __iter__(self):
        for rows in torch.randperm(len(self.X)).split(self.batch_size):
            yield self.X.index_select(0, rows), self.y.index_select(0, rows)


def stored_epoch(dataset, X, y):
    return drawn_epoch(StoredBatches(X, y, dataset.batch_size))


def same_rows(ours, theirs):
    assert ours == theirs


def race(rows, minority, columns, batch_size, **options):
    return Race(
        f"An epoch of SMOTE batches of {batch_size}, {rows:,} / {minority:,} / {columns}",
        partial(prepared, rows, minority, columns, batch_size),
        drawn_epoch,
        {"shuffled slices of a stored array": stored_epoch},
        same_rows,
        **options,
    )


test_batches = as_test(
    [
        race(200_000, 20_000, 32, 256),
        race(50_000, 5_000, 784, 64, survey=True),
        race(1_000, 100, 20, 32, survey=True),
        race(284_807, 492, 30, 4096, survey=True),
    ]
)

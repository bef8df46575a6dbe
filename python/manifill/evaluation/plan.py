"""The rows of a comparison, and its folds. A result keeps this in memory, and never in a pickle."""

from dataclasses import dataclass

import numpy as np

from manifill._estimators import SEED_LIMIT
from manifill.decisions.folds import Split
from manifill.evaluation.data import Data
from manifill.evaluation.fold import Fold
from manifill.evaluation.setup import Setup
from manifill.tables import Table

_TEST_ROWS_PER_TRAINING_ROW = 5


@dataclass
class Plan:
    data: Data
    setup: Setup
    splits: list[Split]
    key: int
    most_rows: int | None  # of a class, in training
    most_minority: int | None
    whole: Table  # all rows, even if `data` has only some

    def fold(self, number: int, split: Split | None = None) -> Fold:
        rng = np.random.default_rng([self.key, number])
        seed, (train, test) = int(rng.integers(SEED_LIMIT)), split or self.splits[number]
        most_tested = self.most_rows and self.most_rows * _TEST_ROWS_PER_TRAINING_ROW
        training = self.data.part(train, rng, self.most_rows, self.most_minority)
        return Fold(self.setup, training, self.data.part(test, rng, most_tested), seed)

"""Nearest neighbours among a table's rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifill._types import Floats, Indices
from manifill.neighbors import search
from manifill.tables.statistics import Statistics
from manifill.tables.table import Rows


@dataclass
class Metric:
    """Euclidean distance over the numbers present, plus a step for each category that differs."""

    standard: Statistics | None = None  # standardise the numbers by these
    mismatch: float = 1.0  # how far apart two levels of a categorical column are
    has_missing: bool = False  # whether any of the table's numbers may be NaN
    finder: Any = None  # a user's scikit-learn neighbours object, to search in our place
    n_jobs: int | None = None

    def nearest(self, rows: Rows, k: int, queries: Rows | None = None) -> tuple[Floats, Indices]:
        """As `knn`, for 1 <= k <= the rows available."""
        numbers = self.scaled(rows.numbers)
        asked = None if queries is None else self.scaled(queries.numbers)
        return search(numbers, k, asked, self.n_jobs)

    def scaled(self, numbers: Any) -> Any:
        if self.standard is None:
            return numbers
        centred = numbers - self.standard.mean.astype(numbers.dtype)
        return np.divide(centred, self.standard.scale.astype(numbers.dtype), out=centred)

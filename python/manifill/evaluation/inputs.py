"""What the samplers and the classifier are given in one fold."""

from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill._types import Indices
from manifill.samplers.machinery.base import Sampler
from manifill.tables import Table
from manifill.tables.features import Features


class Inputs:
    """Training and test rows. With `encode`, as a matrix whose encoding is fitted on the former."""

    def __init__(
        self, train: Table, codes: Indices, test: Table, classes: NDArray[Any], encode: bool
    ) -> None:
        self.classes, self.y, self.is_encoded = classes, classes[codes], encode
        self._train = train
        self._features = Features(train) if encode else None
        self.X, self.X_test = self._encoded(train), self._encoded(test)

    def rows(self, positions: Indices) -> Any:
        return self.X[positions] if self.is_encoded else self._train.take(positions).data

    def codes_of(self, labels: Any) -> Indices:
        return self.classes.searchsorted(np.ravel(labels))

    def resampled(self, sampler: Any) -> tuple[Any, Any]:
        """Run a copy of a sampler, and return what the classifier is to be fitted on."""
        sampler = deepcopy(sampler)
        reads_tables = isinstance(sampler, Sampler) or hasattr(sampler, "categorical_features")
        if self._features is not None and reads_tables:
            # These keep whole numbers whole and categories intact, so they get the table itself.
            X, y = sampler.fit_resample(self._train.data, self.y)
            return self._features.transform(X), y
        X, y = sampler.fit_resample(deepcopy(self.X), self.y.copy())  # It may write to its input.
        return X, y

    def _encoded(self, table: Table) -> Any:
        return table.data if self._features is None else self._features.transform(table)

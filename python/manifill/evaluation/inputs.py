"""What the samplers and the classifier are given in one fold."""

from copy import deepcopy
from typing import Any

from manifill._types import Indices
from manifill.evaluation.data import Part
from manifill.evaluation.setup import Setup
from manifill.samplers.machinery.base import Sampler
from manifill.tables import Table
from manifill.tables.features import Features


class Inputs:
    """Training rows, and their encoding if there is one. `rows` picks some; None means all."""

    def __init__(self, setup: Setup, train: Part) -> None:
        self._table, self._y = train.table, setup.classes[train.codes]
        self.features = None if setup.encoding is None else Features(train.table, **setup.encoding)
        self._X = self.encoded(train.table)

    def encoded(self, table: Table) -> Any:
        return table.data if self.features is None else self.features.transform(table)

    def real(self, rows: Indices | None = None) -> tuple[Any, Any]:
        if rows is None:
            return self._X, self._y
        X = self._table.take(rows).data if self.features is None else self._X[rows]
        return X, self._y[rows]

    def is_encoded_after(self, sampler: Any) -> bool:
        """Samplers that keep whole numbers whole and categories intact get the table itself."""
        reads_tables = isinstance(sampler, Sampler) or hasattr(sampler, "categorical_features")
        return self.features is not None and reads_tables

    def sampled(self, sampler: Any, rows: Indices | None = None) -> tuple[Any, Any]:
        """Run a copy of a sampler, and return its own output."""
        if not self.is_encoded_after(sampler):
            given = deepcopy(self.real(rows))  # It may write to its input.
        elif rows is None:
            given = self._table.data, self._y
        else:
            given = self._table.take(rows).data, self._y[rows]
        X, y = deepcopy(sampler).fit_resample(*given)
        return X, y

    def resampled(self, sampler: Any, rows: Indices | None = None) -> tuple[Any, Any]:
        """The same, as the classifier is to be fitted on it."""
        X, y = self.sampled(sampler, rows)
        if self.features is not None and self.is_encoded_after(sampler):
            X = self.features.transform(X)
        return X, y

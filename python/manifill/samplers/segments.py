"""The model of the SMOTE family: line segments from seeds to partners."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Floats, Indices
from manifill.samplers.model import Draw, Limits, Model, Rounding


@dataclass
class Segments(Model):
    """A new row lies a uniform fraction of the way from its seed to one of the seed's partners."""

    numbers: Any  # the class's rows, then any others that serve as partners
    partners: Indices  # the candidates of all seeds, as rows of `numbers`
    spans: Indices  # for each seed: its first candidate, and how many it has (at least one)
    reach: Floats | None = None  # for each candidate, the largest fraction; negative steps away
    weights: Floats | None = None
    neighbors: Indices | None = None

    @classmethod
    def to_neighbors(cls, numbers: Any, neighbors: Indices, weights: Floats | None = None) -> Self:
        count, k = neighbors.shape
        spans = np.empty((count, 2), np.int64)
        spans[:, 0], spans[:, 1] = np.arange(0, count * k, k), k
        return cls(numbers, neighbors.reshape(-1), spans, None, weights, neighbors)

    def draw(self, draw: Draw, out: Floats) -> None:
        self.write(draw, None, [out])

    def write(self, draw: Draw, limits: Limits | None, targets: list[NDArray[Any]]) -> None:
        _core.interpolate(self.numbers, *self._steps(draw), limits, targets, draw.n_jobs)

    def draw_sparse(self, draw: Draw, rounding: Rounding | None) -> Any:
        rows = self.numbers
        values, columns, starts = _core.interpolate_sparse(
            rows.data, rows.indices, rows.indptr, *self._steps(draw), rounding, draw.n_jobs
        )
        new = type(rows)((len(draw.seeds), rows.shape[1]), dtype=rows.dtype)
        # The constructor would copy these, to trim them and to unify their types.
        new.data, new.indices, new.indptr = values[: starts[-1]], columns[: starts[-1]], starts
        return new

    def _steps(self, draw: Draw) -> tuple[Indices, Indices, Indices, Floats | None, int, int]:
        return draw.seeds, self.partners, self.spans, self.reach, draw.key, draw.start

"""Keeps whole numbers in range, for the samplers that step beyond their rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifill._stored import record
from manifill._types import Floats, Indices
from manifill.samplers.machinery.models import Draw, Model
from manifill.samplers.machinery.population import Minority
from manifill.samplers.machinery.snapping import Snap, bounded_columns


def within_whole_ranges(model: Model, minority: Minority, snap: bool) -> Model:
    """Otherwise rounding would give a 0/1 flag the value 2, or a count the value -1."""
    columns = minority.population.columns
    is_whole = bounded_columns(minority) if snap else np.zeros(len(columns.numeric), bool)
    if columns.limits is not None:
        is_whole |= columns.limits[2] != 0
    if not is_whole.any():
        return model
    seen = minority.population.statistics
    low, high = np.where(is_whole, [seen.low, seen.high], [[-np.inf], [np.inf]]).astype(
        columns.dtype
    )
    return Clipped(model, low, high, model.weights, model.neighbors)


@record("clipped")
@dataclass
class Clipped(Model):
    model: Model
    low: Floats
    high: Floats
    weights: Floats | None
    neighbors: Indices | None

    def draw(self, draw: Draw, out: Floats) -> None:
        self.model.draw(draw, out)
        out.clip(self.low, self.high, out=out)

    def draw_sparse(self, draw: Draw, snap: Snap | None) -> Any:
        new = self.model.draw_sparse(draw, snap)
        new.data.clip(self.low[new.indices], self.high[new.indices], out=new.data)
        new.eliminate_zeros()
        return new

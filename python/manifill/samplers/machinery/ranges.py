"""Keeps whole numbers in range, for the samplers that step beyond their rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from manifill._stored import record
from manifill._types import Floats, Indices
from manifill.samplers.machinery.models import Draw, Model, Rounding
from manifill.samplers.machinery.population import Population


def within_whole_ranges(model: Model, population: Population) -> Model:
    """Otherwise rounding would give a 0/1 flag the value 2, or a count the value -1."""
    limits = population.columns.limits
    if limits is None or not limits[2].any():
        return model
    seen, is_whole = population.statistics, limits[2] != 0
    low, high = np.where(is_whole, [seen.low, seen.high], limits[:2]).astype(limits.dtype)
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

    def draw_sparse(self, draw: Draw, rounding: Rounding | None) -> Any:
        new = self.model.draw_sparse(draw, rounding)
        new.data.clip(self.low[new.indices], self.high[new.indices], out=new.data)
        new.eliminate_zeros()
        return new

"""Drawing one partition of new rows on a worker."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from manifill._types import Indices
from manifill.dask.parts import Part
from manifill.dask.tasks import Lazy
from manifill.samplers.machinery.fit import Batch, Stream
from manifill.tables import NO_ROWS, Table, containers

_COPIES_OF_ROWS = 2  # as they came, and in the model


@dataclass
class Kit:
    """All that is needed to draw from a class: the whole of it, or the rows for one stretch."""

    part: Part
    table: Table  # of part.X
    stream: Stream
    chosen: Indices | None = None  # that stretch's seeds, as rows of `part`

    def __sizeof__(self) -> int:
        return _COPIES_OF_ROWS * sys.getsizeof(self.part)

    def seeds(self, rows: range) -> Indices:
        if self.chosen is not None:
            return self.chosen
        return self.stream.seeds(rows.start, rows.stop, self.table.n_jobs)

    def new_X(self, rows: range) -> Any:
        own, n_jobs = np.arange(len(self.part)), self.table.n_jobs
        out = self.table.allocate(NO_ROWS, len(rows))
        out.draw(Batch(self.stream, rows.start, self.seeds(rows), own, n_jobs))
        return out.finish()

    def new_y(self, rows: range) -> Any:
        return containers.repeat(self.part.y, self.seeds(rows))


@dataclass
class Stretch:
    """A partition of new rows that is yet to be drawn."""

    kit: Lazy[Kit]
    rows: range  # their numbers in their class's stream

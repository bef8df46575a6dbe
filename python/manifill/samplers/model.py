"""What a sampler's fit of one class must offer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Floats, Indices, Mask
from manifill.tables.table import buffered_blocks

# For sparse values: the least, the greatest, whether they are whole, and the key to round with.
Rounding = tuple[float, float, bool, int]
# For dense ones: as Columns.limits, and the key.
Limits = tuple[Floats, int]


@dataclass
class Draw:
    """Consecutive new rows. What is drawn for one may depend only on its seed and its number."""

    seeds: Indices  # for each new row, the row of the class that it grows from
    key: int
    start: int  # the number of the first row in its stream
    n_jobs: int | None

    def __getitem__(self, rows: slice) -> "Draw":
        return Draw(self.seeds[rows], self.key, self.start + rows.start, self.n_jobs)

    def uniforms(self, columns: int, purpose: int = 0) -> Floats:
        """Numbers in (0, 1), a row for each new row; independent for each `purpose`."""
        key = _core.derive(self.key, purpose)
        return _core.uniforms(key, self.start, len(self.seeds), columns, self.n_jobs)

    def normals(self, columns: int) -> Floats:
        """Standard normal numbers, a row for each new row."""
        return _core.normals(self.key, self.start, len(self.seeds), columns, self.n_jobs)


class Model(ABC):
    """The fit of one class. It pickles, and holds every row that it needs."""

    # How often each of the class's rows is a seed; None for equally often.
    weights: Floats | None = None
    # Each row's neighbours in the class, which give categories; None has them searched for.
    neighbors: Indices | None = None
    # For a multi-label y, the labels of the rows that grow from each row; None for its own.
    flags: Mask | None = None

    @abstractmethod
    def draw(self, draw: Draw, out: Floats) -> None:
        """Write the new rows' numbers, missing where their seeds' are."""

    def write(self, draw: Draw, limits: Limits | None, targets: list[NDArray[Any]]) -> None:
        """As `NewRows.write`. Without limits, the targets have the dtype of the numbers."""
        first = targets[0]
        dtype = first.dtype if limits is None else limits[0].dtype
        if len(targets) == 1 and first.dtype == dtype and first.flags.c_contiguous:
            self._draw_rounded(draw, limits, first)
            return
        width = sum(target.shape[1] for target in targets)
        for block, numbers in buffered_blocks(len(first), width, dtype):
            self._draw_rounded(draw[block], limits, numbers)
            _core.copy_rows([numbers], [target[block] for target in targets], None, 0, draw.n_jobs)

    def _draw_rounded(self, draw: Draw, limits: Limits | None, out: Floats) -> None:
        self.draw(draw, out)
        if limits is not None:
            _core.round_and_limit(out, *limits, draw.start, draw.n_jobs)

    def draw_sparse(self, draw: Draw, rounding: Rounding | None) -> Any:
        """Return the new rows' numbers as a CSR array, if the sampler accepts sparse tables."""
        raise NotImplementedError

    def donors(self, draw: Draw, codes: NDArray[np.int32]) -> Indices:
        """For each new row and categorical group, the row of the class whose value it takes.

        One donor, the seed or a neighbour, gives all the groups, so that no row has a combination
        of levels that the class lacks, and rare levels keep their share.
        """
        assert self.neighbors is not None
        pool = np.column_stack([np.arange(len(codes)), self.neighbors])
        choices = (draw.uniforms(1)[:, 0] * pool.shape[1]).astype(np.intp)
        donors = pool[draw.seeds, choices]
        missing = codes < 0
        if missing.any():
            # Rows with gaps are near many others; as donors they would spread their gaps.
            donors = np.where((missing[donors] != missing[draw.seeds]).any(1), draw.seeds, donors)
        return np.broadcast_to(donors[:, None], (len(donors), codes.shape[1]))

"""What a sampler's fit of one class must offer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Floats, Indices, Mask

# For sparse values: the least, the greatest, whether they are whole, and the key to round with.
Rounding = tuple[float, float, bool, int]


@dataclass
class Draw:
    """Consecutive new rows. What is drawn for one may depend only on its seed and its number."""

    seeds: Indices  # for each new row, the row of the class that it grows from
    key: int
    start: int  # the number of the first row in its stream
    n_jobs: int | None

    def uniforms(self, columns: int, purpose: int = 0) -> Floats:
        """Numbers in (0, 1), a row for each new row; independent for each `purpose`."""
        key = _core.derive(self.key, purpose)
        return _core.uniforms(key, self.start, len(self.seeds), columns, self.n_jobs)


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

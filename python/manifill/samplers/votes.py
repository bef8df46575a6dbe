"""Segments whose categories are put to the vote."""

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._types import Indices
from manifill.samplers.model import Draw
from manifill.samplers.segments import Segments


class VotedSegments(Segments):
    """Each category is the commonest among the seed's neighbours. Ties fall at random."""

    def donors(self, draw: Draw, codes: NDArray[np.int32]) -> Indices:
        assert self.neighbors is not None
        return _core.vote(codes, self.neighbors, draw.seeds, draw.key, draw.start, draw.n_jobs)

"""New rows from a curved map: an autoencoder, or any embedding's inverse."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from manifill import _core
from manifill._types import Floats
from manifill.samplers.manifold import Space
from manifill.samplers.model import Draw, Model
from manifill.samplers.population import Group

# From a draw to its rows in standard units, each of which depends only on its seed and number.
Decoder: TypeAlias = Callable[[Draw], Floats]

_BLOCK_ROWS = 128
_TRIAL_ROWS, _TRIAL_CELLS = 2048, 1 << 22
_HARMLESS_SPILL = 0.02  # the share of a column's cells that may simply be clipped
_STRETCHING_ROUNDS = 2


def normals(draw: Draw, columns: int) -> Floats:
    return _core.normals(draw.key, draw.start, len(draw.seeds), columns, draw.n_jobs)


class Decoded(Model):
    """A decoder's rows, clipped to the bounds.

    A curved map's noise is lopsided, so the kernels' way of keeping the mean does not apply. The
    columns that spill in a trial draw are stretched and shifted instead, before they are clipped.
    """

    def __init__(self, decoder: Decoder, space: Space, group: Group) -> None:
        self.decoder, self.space = decoder, space
        columns = len(space.deviations)
        count = max(_BLOCK_ROWS, min(_TRIAL_ROWS, _TRIAL_CELLS // columns))
        seeds = _core.shuffled_cycles(group.key, len(group.rows), 0, count, group.n_jobs)
        trial = decoder(Draw(seeds, group.key, 0, group.n_jobs)).astype(np.float32)
        low, high = bounds = space.bounds.astype(np.float32)
        varies = space.deviations > 0
        spills = varies & (((trial < low) | (trial > high)).mean(axis=0) > _HARMLESS_SPILL)
        stretch, shift = varies.astype(np.float64), np.zeros(columns)
        # Unseen rows lie farther from a small class's mean than its own rows do.
        unseen = space.deviations * ((len(group.rows) + 1) / (len(group.rows) - 1)) ** 0.5
        stretch[spills], shift[spills] = _match_moments(
            trial[:, spills], bounds[:, spills], unseen[spills]
        )
        origin, scale = space.units[:2]
        self.factor, self.offset = scale * stretch, origin + scale * shift

    def draw(self, draw: Draw, out: Floats) -> None:
        # BLAS rounds a row according to its place in the matrix, so a new row always takes the
        # same place in a block of the same size, whatever else is drawn with it.
        low, high = self.space.units[2:4]
        for first in range(-(draw.start % _BLOCK_ROWS), len(out), _BLOCK_ROWS):
            seeds = draw.seeds.take(np.arange(first, first + _BLOCK_ROWS), mode="clip")
            block = self.decoder(Draw(seeds, draw.key, draw.start + first, draw.n_jobs))
            wanted = block[max(0, -first) : len(out) - first] * self.factor
            wanted += self.offset
            wanted.clip(low, high, out=out[max(0, first) : first + _BLOCK_ROWS])
        self.space.mark_missing(draw.seeds, out)


def _match_moments(trial: Floats, bounds: Floats, deviations: Floats) -> tuple[Floats, Floats]:
    """The stretch and shift after which clipped columns have mean 0 and about these deviations."""
    stretch = np.ones(trial.shape[1], trial.dtype)
    for _ in range(_STRETCHING_ROUNDS):
        stretched = trial * stretch
        clipped = (stretched + _centring_shift(stretched, bounds, 4)).clip(*bounds)
        stretch *= deviations / np.maximum(clipped.std(axis=0), deviations / 2)
        stretch = np.maximum(stretch, 1)
    return stretch, _centring_shift(trial * stretch, bounds, 10)


def _centring_shift(trial: Floats, bounds: Floats, steps: int) -> Floats:
    """Newton's method, kept within a bracket: only the cells in range follow a shift."""
    least, most = -trial.max(axis=0), -trial.min(axis=0)
    shift: Floats = -trial.mean(axis=0)
    for _ in range(steps):
        moved = trial + shift
        clipped = moved.clip(*bounds)
        excess = clipped.sum(axis=0)
        least, most = np.where(excess < 0, shift, least), np.where(excess > 0, shift, most)
        shift = shift - excess / np.maximum(np.count_nonzero(clipped == moved, axis=0), 1)
        shift = np.where((least <= shift) & (shift <= most), shift, (least + most) / 2)
    return shift

"""New rows from a curved map: an autoencoder, or any embedding's inverse."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from manifill import _core
from manifill._blas import one_blas_thread
from manifill._types import Floats
from manifill.samplers.manifold import Space
from manifill.samplers.model import Draw, Model
from manifill.samplers.population import Group

# From a draw to its rows in standard units, each of which depends only on its seed and number.
Decoder: TypeAlias = Callable[[Draw], Floats]

_BLOCK_ROWS = 128
_TRIAL_ROWS, _TRIAL_CELLS = 1024, 1 << 22
_HARMLESS_SPILL = 0.02  # the share of a column's cells that may simply be clipped
_STRETCHING_ROUNDS = 2


def normals(draw: Draw, columns: int) -> Floats:
    return _core.normals(draw.key, draw.start, len(draw.seeds), columns, draw.n_jobs)


class Decoded(Model):
    """A decoder's rows, clipped to the bounds.

    A curved map's noise is lopsided, so the kernels' way of keeping the mean does not apply. The
    columns that spill in a trial draw are stretched and shifted instead, before they are clipped.
    """

    @one_blas_thread()
    def __init__(self, decoder: Decoder, space: Space, group: Group) -> None:
        self.decoder, self.space = decoder, space
        columns = len(space.deviations)
        count = max(_BLOCK_ROWS, min(_TRIAL_ROWS, _TRIAL_CELLS // columns))
        seeds = _core.shuffled_cycles(group.key, len(group.rows), 0, count, group.n_jobs)
        trial = np.ascontiguousarray(decoder(Draw(seeds, group.key, 0, group.n_jobs)), np.float32)
        # Unseen rows lie farther from a small class's mean than its own rows do.
        unseen = space.deviations * ((len(group.rows) + 1) / (len(group.rows) - 1)) ** 0.5
        stretch, shift = _stretch_and_shift(trial, space.bounds, unseen)
        origin, scale = space.units[:2]
        self.factor, self.offset = scale * stretch, origin + scale * shift

    @one_blas_thread()
    def draw(self, draw: Draw, out: Floats) -> None:
        # BLAS rounds a row according to its place and thread, so a new row always takes the
        # same place in a block of the same size, whatever else is drawn with it.
        low, high = self.space.units[2:4]
        for first in range(-(draw.start % _BLOCK_ROWS), len(out), _BLOCK_ROWS):
            seeds = draw.seeds.take(np.arange(first, first + _BLOCK_ROWS), mode="clip")
            block = self.decoder(Draw(seeds, draw.key, draw.start + first, draw.n_jobs))
            wanted = block[max(0, -first) : len(out) - first] * self.factor
            wanted += self.offset
            wanted.clip(low, high, out=out[max(0, first) : first + _BLOCK_ROWS])
        self.space.mark_missing(draw.seeds, out)


def _stretch_and_shift(trial: Floats, bounds: Floats, deviations: Floats) -> Floats:
    """Those after which clipped columns have mean 0 and about these deviations, if they spill."""
    maps = np.array([deviations > 0, np.zeros_like(deviations), *bounds], np.float32)
    spills = _core.clipped_sums(trial, maps)[2] < (1 - _HARMLESS_SPILL) * len(trial)
    if spills.any():
        trial, spilling = trial.compress(spills, axis=1), maps.compress(spills, axis=1)
        for _ in range(_STRETCHING_ROUNDS):
            shortfall = _centre(trial, spilling, steps=4) / deviations[spills]
            spilling[0] = np.maximum(1, spilling[0] / np.maximum(shortfall, 0.5))
        _centre(trial, spilling, steps=10)
        maps[:, spills] = spilling
    return maps[:2]


def _centre(trial: Floats, maps: Floats, steps: int) -> Floats:
    """Set the shifts that give clipped columns a mean of 0, and return their deviations.

    This is Newton's method, kept within a bracket: only the cells in range follow a shift.
    """
    stretch, shift = maps[:2]
    least, most = -stretch * trial.max(axis=0), -stretch * trial.min(axis=0)
    for _ in range(steps):
        excess, squares, inside = _core.clipped_sums(trial, maps)
        least, most = np.where(excess < 0, shift, least), np.where(excess > 0, shift, most)
        guess = shift - excess / np.maximum(inside, 1)
        shift[:] = np.where((least <= guess) & (guess <= most), guess, (least + most) / 2)
    return np.asarray(np.sqrt(np.maximum(squares - excess**2 / len(trial), 0) / len(trial)))

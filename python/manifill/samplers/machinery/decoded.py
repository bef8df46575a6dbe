"""New rows from a curved map: an autoencoder, or any embedding's inverse."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from manifill import _core
from manifill._blas import one_blas_thread
from manifill._stored import record
from manifill._types import Floats
from manifill.samplers.machinery.manifold import ManifoldModel
from manifill.samplers.machinery.models import Draw
from manifill.samplers.machinery.population import Minority
from manifill.samplers.machinery.units import StandardUnits

# From a draw to its rows in standard units, each of which depends only on its seed and number.
Decoder: TypeAlias = Callable[[Draw], Floats]

_BLOCK_ROWS = 128
_TRIAL_ROWS, _TRIAL_CELLS = 1024, 1 << 22
_HARMLESS_CLIPPING = 0.02  # the share of a column's cells that may simply be clipped
_STRETCHING_ROUNDS = 2


@record("decoded")
@dataclass
class Decoded(ManifoldModel):
    """A decoder's rows, clipped to the bounds.

    A curved map's noise is lopsided, so the native loops' way of keeping the mean does not apply.
    Columns that cross a bound in a trial draw are stretched and shifted before they are clipped.
    """

    decoder: Decoder
    factor: Floats  # by column: a new value is offset + factor * the decoder's
    offset: Floats

    @classmethod
    @one_blas_thread()
    def of(cls, decoder: Decoder, units: StandardUnits, minority: Minority) -> Self:
        columns = len(units.scale)
        count = max(_BLOCK_ROWS, min(_TRIAL_ROWS, _TRIAL_CELLS // columns))
        seeds = _core.shuffled_cycles(minority.key, len(minority), 0, count, minority.n_jobs)
        trial = np.ascontiguousarray(
            decoder(Draw(seeds, minority.key, 0, minority.n_jobs)), np.float32
        )
        # Unseen rows lie farther from a small class's mean than its own rows do.
        unseen = units.deviations * ((len(minority) + 1) / (len(minority) - 1)) ** 0.5
        stretch, shift = _stretch_and_shift(trial, units, unseen)
        return cls(units, decoder, units.scale * stretch, units.origin + units.scale * shift)

    @one_blas_thread()
    def draw_complete(self, draw: Draw, out: Floats) -> None:
        # BLAS rounds a row according to its place and thread, so a new row always takes the
        # same place in a block of the same size, whatever else is drawn with it.
        low, high = self.units.low, self.units.high
        for first in range(-(draw.start % _BLOCK_ROWS), len(out), _BLOCK_ROWS):
            seeds = draw.seeds.take(np.arange(first, first + _BLOCK_ROWS), mode="clip")
            block = self.decoder(Draw(seeds, draw.key, draw.start + first, draw.n_jobs))
            wanted = block[max(0, -first) : len(out) - first] * self.factor
            wanted += self.offset
            wanted.clip(low, high, out=out[max(0, first) : first + _BLOCK_ROWS])


def _stretch_and_shift(trial: Floats, units: StandardUnits, deviations: Floats) -> Floats:
    """Those after which clipped columns have mean 0 and about these deviations, where many clip."""
    bounds = units.standard_low, units.standard_high
    maps = np.array([deviations > 0, np.zeros_like(deviations), *bounds], np.float32)
    clips = _core.clipped_sums(trial, maps)[2] < (1 - _HARMLESS_CLIPPING) * len(trial)
    if clips.any():
        trial, clipping = trial.compress(clips, axis=1), maps.compress(clips, axis=1)
        for _ in range(_STRETCHING_ROUNDS):
            shortfall = _centre(trial, clipping, steps=4) / deviations[clips]
            clipping[0] = np.maximum(1, clipping[0] / np.maximum(shortfall, 0.5))
        _centre(trial, clipping, steps=10)
        maps[:, clips] = clipping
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

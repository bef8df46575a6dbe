"""A variance-stabilising transform for skewed and heavy-tailed columns.

    u = (x - centre) / width
    t = gain * sign(u) * ((1 + |u|) ** (1 / 8) - 1)

This is John and Draper's modulus transform (1980). Noise of one size in t is small where a column's
values are dense and large in its tail. The power makes it nearly a logarithm, and yet the native
loops can undo it by squaring three times.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from manifill._stored import record
from manifill._types import Floats

_QUANTILES = 64  # they stand for a column, which needs as many values
_CENTRES = np.array([0, 0.2, 0.5, 1])  # the quantiles that are tried
_WIDTHS = 2.0 ** np.array([-3, -1, 0, 1])  # and the multiples of the median absolute deviation
_FEWEST_STEPS = 4
_EVIDENCE = 0.03  # the least gain in log-likelihood for each value


@record("power transform")
@dataclass
class PowerTransform:
    """By column. One whose width is 0 is left as it is."""

    centre: Floats
    width: Floats
    gain: Floats

    @classmethod
    def of(cls, sample: Floats) -> Self | None:
        """That under which each column is likeliest to be normal, with its deviation kept."""
        if len(sample) < _QUANTILES:
            return None
        ordered = np.sort(sample, axis=0)
        values = ordered[(2 * np.arange(_QUANTILES) + 1) * len(sample) // (2 * _QUANTILES)]
        distances = np.sort(abs(values - values[_QUANTILES // 2]), axis=0)
        typical = distances[_QUANTILES // 2]  # 0 for flags and sparse counts, which are left
        # In a normal column the farthest is 3.6 times as far, so most need no search.
        (tried,) = np.nonzero((typical > 0) & (distances[-1] > 4 * typical))
        values = values[:, tried]
        centres = ordered[(_CENTRES * (len(sample) - 1)).astype(int)][:, tried]
        centres = centres.repeat(len(_WIDTHS), axis=0)[:, None]
        widths = np.tile(_WIDTHS, len(_CENTRES))[:, None, None] * typical[tried]
        # In counts, a width under a few steps would blow the step from 0 to 1 up.
        steps = np.diff(values, axis=0)
        widths = np.maximum(
            widths, _FEWEST_STEPS * steps.min(axis=0, where=steps > 0, initial=np.inf)
        )
        roots = _roots((values - centres) / widths)
        gains = values.std(axis=0) / roots.std(axis=1)
        slopes = gains[:, None] / (8 * widths * (1 + abs(roots)) ** 7)
        evidence = np.log(slopes).mean(axis=1)
        (found,) = np.nonzero(evidence.max(axis=0) > _EVIDENCE)
        fields, best = np.zeros((3, sample.shape[1])), evidence.argmax(axis=0)[found]
        fields[:, tried[found]] = np.array([centres[:, 0], widths[:, 0], gains])[:, best, found]
        return cls(*fields) if found.size else None

    def __call__(self, values: Floats) -> Floats:
        (at,), values = self.width.nonzero(), values.copy()
        values[..., at] = self.gain[at] * _roots(
            (values[..., at] - self.centre[at]) / self.width[at]
        )
        return values


def _roots(values: Floats) -> Floats:
    return np.asarray(np.copysign(np.sqrt(np.sqrt(np.sqrt(1 + abs(values)))) - 1, values))

"""Sampling with a denoising autoencoder (Bellinger, Drummond and Japkowicz, 2016).

    start   = (seed - mean) / hypot(1, spread / 1.6) + uniform on (0, 2) * spread * z
    new row = mean + network(start)

The network is trained to map the class's rows plus noise back to those rows; z is standard normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manifill._checks import check_choice, check_integer, check_number, import_extra
from manifill._stored import record
from manifill._types import Floats, Indices
from manifill.neighbors.index import Index
from manifill.samplers.machinery.base import parameters
from manifill.samplers.machinery.components import Scatter, blas_threads_for
from manifill.samplers.machinery.decoded import Decoded
from manifill.samplers.machinery.manifold import ManifoldSampler, check_spread, given_or
from manifill.samplers.machinery.models import Draw
from manifill.samplers.machinery.network import ACTIVATIONS, Network, Training
from manifill.samplers.machinery.population import Minority
from manifill.samplers.machinery.units import StandardUnits

_STARTS = ("noise", "between")
_START_NEIGHBORS = 5
_PULL = 1.6  # the spread at which start points keep half of their rows' variance
_MOST_COLUMNS_AS_GIVEN = 192
_FEWEST_STEPS, _MOST_STEPS = 100, 2000


@parameters
class DAESampler(ManifoldSampler):
    """Train a denoising autoencoder on a class, and pass start points through it.

    The network has learnt to move noisy rows back to the class's manifold, and does the same to
    the start points. Fitting needs torch; a fitted sampler does not.

    Parameters
    ----------
    hidden_layers : sequence of int, default=(64,)
        The widths of the hidden layers.
    activation : {"tanh", "sigmoid", "relu"}, default="tanh"
    training_noise : float, default=0.2
        The deviation of the noise that the network learns to remove, as a multiple of the class's
        root-mean-square deviation.
    jitter : float or "auto", default="auto"
        Regularises: the rows to learn are blurred by this multiple of each column's deviation, or
        a few rows would teach only the flat space through them. "auto" is 0.5 up to 10 rows, and
        less for more.
    start : {"noise", "between"}, default="noise"
        Start points grow from the class's rows, or from points on the lines to their five nearest
        neighbours, as SMOTE's rows do.
    spread : float or "auto", default="auto"
        The typical deviation of the Gaussian noise on start points, in the units of
        `training_noise`. The larger it is, the more they are first drawn toward the class's mean.
        "auto" falls from 2.2 at 10 rows to `training_noise`, and is 0 for start="between".
    steps : int or None, default=None
        Adam steps, on up to 128 rows each. None stops early for a small class: it takes 4 for each
        row, but from 100 to 2,000.
    learning_rate : float, default=0.01
    device : str or torch.device, default="cpu"
        Where to train, such as "cuda".
    bounded : bool, default=True
        Keep values within each column's observed range, without moving the column's mean.
    sampling_strategy, random_state, snap, one_hot_groups, n_jobs
        As for `SMOTE`. Training uses torch's own thread setting.

    Examples
    --------
    >>> from manifill import DAESampler
    >>> X, y = np.arange(20.0).reshape(10, 2), np.array([0] * 7 + [1] * 3)
    >>> DAESampler(random_state=0).fit_resample(X, y)[0].shape
    (14, 2)
    """

    hidden_layers: Sequence[int] = (64,)
    activation: str = "tanh"
    training_noise: float = 0.2
    jitter: float | str = "auto"
    start: str = "noise"
    spread: float | str = "auto"
    steps: int | None = None
    learning_rate: float = 0.01
    device: Any = "cpu"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not np.iterable(self.hidden_layers) or not len(self.hidden_layers):
            raise TypeError(
                f"hidden_layers must list widths, as (64,), not {self.hidden_layers!r}."
            )
        for width in self.hidden_layers:
            check_integer(width, "Each of hidden_layers")
        check_choice(self.activation, "activation", ACTIVATIONS)
        check_number(self.training_noise, "training_noise", high=1e6)
        check_spread(self.jitter, "jitter")
        check_choice(self.start, "start", _STARTS)
        check_spread(self.spread, "spread")
        if self.steps is not None:
            check_integer(self.steps, "steps")
        check_number(self.learning_rate, "learning_rate", high=1e6, above_low=True)
        torch = import_extra("torch", "torch", "DAESampler")
        try:
            torch.zeros(1, device=self.device).cpu()
        except (AssertionError, RuntimeError, TypeError) as error:
            raise ValueError(f"device={self.device!r} cannot be used: {error}") from error

    def _fit_rows(self, rows: Floats, units: StandardUnits, minority: Minority) -> Decoded:
        # A wide class is learnt within the span of its rows, where the best outputs lie anyway.
        is_wide = rows.shape[1] > max(len(rows), _MOST_COLUMNS_AS_GIVEN)
        with blas_threads_for(rows):
            axes = Scatter.of(rows).components()[1] if is_wide else None
            points = rows if axes is None else rows @ axes.T
        deviations = points.std(axis=0)
        unit = float(np.sqrt(np.mean(deviations[deviations > 0] ** 2)))
        points /= unit
        scarcity = min(1, 10 / len(rows)) ** 0.5
        network = Training(
            hidden=self.hidden_layers,
            activation=self.activation,
            noise=self.training_noise,
            jitter=given_or(self.jitter, 0.5 * scarcity) * deviations / unit,
            steps=self.steps or min(max(4 * len(rows), _FEWEST_STEPS), _MOST_STEPS),
            learning_rate=self.learning_rate,
            device=self.device,
            key=minority.key,
        ).run(points)
        if self.start == "between":
            index = Index(points.astype(np.float32), n_jobs=minority.n_jobs)
            partners = index.query_own(min(_START_NEIGHBORS, len(rows) - 1))[1]
            spread = given_or(self.spread, 0.0)
        else:
            partners = None
            spread = given_or(self.spread, max(2.2 * scarcity, self.training_noise))
        return Decoded.of(Denoiser(network, points, partners, spread, axes, unit), units, minority)


@record("denoiser")
@dataclass
class Denoiser:
    network: Network
    points: Floats  # the class's rows, as the network takes them
    partners: Indices | None  # for start="between", each row's neighbours
    spread: float
    axes: Floats | None  # from points to rows, for a wide class
    unit: float  # the class's root-mean-square deviation

    def __call__(self, draw: Draw) -> Floats:
        starts = self.points[draw.seeds]
        sizes, choices, fractions = draw.uniforms(3).T
        if self.partners is not None:
            chosen = self.partners[draw.seeds, (choices * self.partners.shape[1]).astype(np.intp)]
            starts += fractions[:, None] * (self.points[chosen] - starts)
        starts /= np.hypot(1, self.spread / _PULL)
        # Noise of one size would leave the middle of the class empty where columns are many.
        starts += 2 * self.spread * sizes[:, None] * draw.normals(starts.shape[1])
        outputs = self.network(starts) * np.float64(self.unit)
        return outputs if self.axes is None else outputs @ self.axes

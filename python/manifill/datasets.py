"""Generated data whose true structure is known, and imbalance made to order."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from manifill._checks import (
    as_float_matrix,
    check_choice,
    check_integer,
    check_memory,
    check_number,
)
from manifill._types import Floats, Indices, Seed
from manifill.neighbors import knn

__all__ = [
    "distance_to_helix",
    "distance_to_swiss_roll",
    "make_gamma_spectra",
    "make_helix",
    "make_imbalance",
    "make_swiss_roll",
    "pad_with_noise",
]

_HELIX_ANGLES = (0.0, 4 * np.pi)
_ROLL_ANGLES = (1.5 * np.pi, 4.5 * np.pi)
_ROLL_WIDTH = 21.0
_FARTHEST = 1e150


def _helix(angles: Floats) -> Floats:
    return np.column_stack([np.cos(angles), np.sin(angles), angles / np.pi])


def _spiral(angles: Floats) -> Floats:
    return np.column_stack([angles * np.cos(angles), angles * np.sin(angles)])


def _generator(n_rows: int, n_columns: int, random_state: Seed) -> np.random.Generator:
    check_memory(16 * n_rows * n_columns, f"Generating {n_rows:,} x {n_columns:,} values")
    return np.random.default_rng(random_state)


def make_helix(n_samples: int = 200, noise: float = 0.05, random_state: Seed = None) -> Floats:
    """Draw noisy points from two turns of a helix: (cos t, sin t, t / pi) for t from 0 to 4 pi.

    Parameters
    ----------
    n_samples : int
    noise : float
        The deviation of the Gaussian noise added to each coordinate.
    random_state : int, Generator or None

    Returns
    -------
    ndarray of shape (n_samples, 3)

    Examples
    --------
    >>> make_helix(50, random_state=0).shape
    (50, 3)
    """
    rng = _generator(check_integer(n_samples, "n_samples"), 3, random_state)
    points = _helix(rng.uniform(*_HELIX_ANGLES, n_samples))
    return points + rng.normal(0, check_number(noise, "noise"), points.shape)


def make_swiss_roll(n_samples: int = 500, noise: float = 0.2, random_state: Seed = None) -> Floats:
    """Draw noisy points from a rolled sheet: (t cos t, h, t sin t).

    t runs from 1.5 pi to 4.5 pi and h from 0 to 21, as in scikit-learn.

    Parameters
    ----------
    n_samples : int
    noise : float
        The deviation of the Gaussian noise added to each coordinate.
    random_state : int, Generator or None

    Returns
    -------
    ndarray of shape (n_samples, 3)

    Examples
    --------
    >>> make_swiss_roll(50, random_state=0).shape
    (50, 3)
    """
    rng = _generator(check_integer(n_samples, "n_samples"), 3, random_state)
    section = _spiral(rng.uniform(*_ROLL_ANGLES, n_samples))
    points = np.insert(section, 1, rng.uniform(0, _ROLL_WIDTH, n_samples), axis=1)
    return points + rng.normal(0, check_number(noise, "noise"), points.shape)


def _as_points(X: Any) -> Floats:
    points = as_float_matrix(X, dtype=np.float64)
    if points.shape[1] != 3:
        raise ValueError(f"X must have 3 columns, not {points.shape[1]}.")
    if np.abs(points).max() > _FARTHEST:
        raise ValueError(f"X has values beyond {_FARTHEST:g}, whose squares would overflow.")
    return points


def _distance_to_curve(
    points: Floats, curve: Callable[[Floats], Floats], ends: tuple[float, float]
) -> Floats:
    """Find each point's nearest knot of the curve, then close in by ever narrower parabolas."""

    def squares_at(angles: Floats) -> Floats:
        gaps = curve(angles) - points
        return np.asarray(np.einsum("ij,ij->i", gaps, gaps))

    knots, step = np.linspace(*ends, 2048, retstep=True)
    angles = knots[knn(curve(knots), 1, points)[1][:, 0]]
    squares = squares_at(angles)
    for width in step, step / 1024:
        before, after = squares_at(angles - width), squares_at(angles + width)
        bend = np.maximum(before + after - 2 * squares, np.finfo(float).tiny ** 0.5)
        moves = (width * (before - after) / (2 * bend)).clip(-step, step)
        trials = (angles + moves).clip(*ends)
        trial_squares = squares_at(trials)
        angles = np.where(trial_squares < squares, trials, angles)
        squares = np.minimum(trial_squares, squares)
    return np.sqrt(squares)


def distance_to_helix(X: Any) -> Floats:
    """Return each row's Euclidean distance to the noiseless helix of `make_helix`.

    Examples
    --------
    >>> distance_to_helix([[1.0, 0.0, 2.0], [0.0, 0.0, 2.0]]).round(6)
    array([0., 1.])
    """
    return _distance_to_curve(_as_points(X), _helix, _HELIX_ANGLES)


def distance_to_swiss_roll(X: Any) -> Floats:
    """Return each row's Euclidean distance to the noiseless sheet of `make_swiss_roll`.

    Examples
    --------
    >>> bool(distance_to_swiss_roll(make_swiss_roll(noise=0)).max() < 1e-6)
    True
    """
    points = _as_points(X)
    overhang = points[:, 1] - np.clip(points[:, 1], 0, _ROLL_WIDTH)
    return np.asarray(np.hypot(_distance_to_curve(points[:, ::2], _spiral, _ROLL_ANGLES), overhang))


# Gamma lines as {energy in keV: photons per decay}.
_NATURAL_LINES = (
    {1461: 0.11},  # potassium-40
    {295: 0.18, 352: 0.36, 609: 0.45, 1120: 0.15, 1764: 0.15, 2204: 0.05},  # uranium series
    {239: 0.44, 338: 0.11, 583: 0.31, 911: 0.26, 969: 0.16, 2615: 0.36},  # thorium series
)
_NATURAL_SHARES = (0.4, 0.3, 0.3)
_SOURCE_LINES = {
    "Cs-137": {662: 0.85},
    "Co-60": {1173: 1.0, 1332: 1.0},
    "I-131": {284: 0.06, 364: 0.82, 637: 0.07},
}
_ELECTRON_KEV = 511.0
_HIGHEST_KEV = 3000.0
_ENERGIES = np.arange(2.0, 3400.0, 4.0)  # The middles of the bins in which spectra are modelled.


def _compton_continuum(energy: float) -> Floats:
    """The Klein-Nishina distribution of the energy left by a photon that scatters once."""
    ratio = energy / _ELECTRON_KEV
    edge = 2 * ratio / (1 + 2 * ratio)
    share = np.minimum(_ENERGIES / energy, edge)
    odds = share / (1 - share)
    density = np.where(share < edge, 2 + (odds / ratio) ** 2 + odds * (share - 2 / ratio), 0)
    return density / float(density.sum())


def _detected(lines: dict[int, float], scattered: float, blur: Floats) -> Floats:
    """The running share of an emitter's counts below each bin's top, in a sodium iodide crystal.

    `scattered` is how many photons arrive degraded by soil and air for each that arrives whole.
    """
    deposited = np.zeros_like(_ENERGIES)
    for energy, photons in lines.items():
        absorbed_whole = min(1.0, (energy / 250) ** -0.65)
        response = (1 - absorbed_whole) * _compton_continuum(energy)
        response[np.abs(_ENERGIES - energy).argmin()] += absorbed_whole
        degraded = (energy > _ENERGIES) / (1 + (_ENERGIES / 180) ** 2.5)
        deposited += photons * (response + scattered * degraded / degraded.sum())
    deposited *= -np.expm1(-((_ENERGIES / 60) ** 3))  # The housing stops the softest photons.
    return np.cumsum(blur @ (deposited / deposited.sum() / blur.sum(axis=0)))


@cache
def _emitters(source: str) -> list[Floats]:
    """What is detected of each natural emitter, and then of the source."""
    deviation = 0.07 / 2.355 * np.sqrt(662 * _ENERGIES)  # 7% full width at 662 keV
    blur = np.exp(-0.5 * ((_ENERGIES[:, None] - _ENERGIES) / deviation) ** 2)
    natural = [_detected(lines, 5, blur) for lines in _NATURAL_LINES]
    return [*natural, _detected(_SOURCE_LINES[source], 0.5, blur)]


def make_gamma_spectra(
    n_background: int = 1000,
    n_source: int = 25,
    *,
    n_channels: int = 256,
    counts: float = 20_000,
    source: str = "Cs-137",
    strength: float = 0.015,
    random_state: Seed = None,
) -> tuple[Indices, Indices]:
    """Simulate a sodium iodide detector's spectra, a few of them with a weak source.

    The background mixes potassium-40 and the uranium and thorium series, whose amounts vary from
    row to row, as does the detector's gain. Each line gives a photopeak and a Compton continuum.

    Parameters
    ----------
    n_background, n_source : int
        The numbers of spectra without and with the source.
    n_channels : int
        Channels of equal width from 0 to 3 MeV.
    counts : float
        The typical number of background counts in a spectrum.
    source : {"Cs-137", "Co-60", "I-131"}
    strength : float
        The source's typical counts, as a share of `counts`.
    random_state : int, Generator or None

    Returns
    -------
    X : ndarray of shape (n_background + n_source, n_channels)
        Poisson counts.
    y : ndarray
        0 for background, then 1 for spectra with the source.

    Examples
    --------
    >>> X, y = make_gamma_spectra(100, 10, random_state=0)
    >>> X.shape, int(y.sum())
    ((110, 256), 10)
    """
    sizes = [check_integer(n_background, "n_background", 0), check_integer(n_source, "n_source", 0)]
    rng = _generator(sum(sizes), check_integer(n_channels, "n_channels"), random_state)
    check_number(counts, "counts", high=1e12, above_low=True)
    emitters = _emitters(check_choice(source, "source", _SOURCE_LINES))

    y = np.repeat([0, 1], sizes)
    shares = [*_NATURAL_SHARES, check_number(strength, "strength", high=1e3)]
    amounts = counts * rng.lognormal(0, 0.2, (len(y), len(shares))) * shares
    amounts[:, -1] *= y
    edges = np.linspace(0, _HIGHEST_KEV, n_channels + 1) / rng.normal(1, 0.01, (len(y), 1))
    expected = np.zeros((len(y), n_channels))
    for amount, running_share in zip(amounts.T, emitters, strict=True):
        expected += amount[:, None] * np.diff(np.interp(edges, _ENERGIES + 2, running_share))
    return rng.poisson(np.maximum(expected, 0)), y


def pad_with_noise(X: Any, n_columns: int | None = None, random_state: Seed = None) -> Floats:
    """Append columns of uniform noise from 0 to 1, which take the data off its manifold.

    Parameters
    ----------
    X : array-like of shape (rows, columns)
    n_columns : int or None
        How many to append. None means half as many as X has, and at least one.
    random_state : int, Generator or None

    Returns
    -------
    ndarray
        X's columns as floats, then the new ones.

    Examples
    --------
    >>> pad_with_noise(np.zeros((5, 8)), random_state=0).shape
    (5, 12)
    """
    values = as_float_matrix(X)
    if n_columns is None:
        n_columns = max(1, values.shape[1] // 2)
    shape = len(values), check_integer(n_columns, "n_columns", 0)
    return np.hstack([values, _generator(*shape, random_state).random(shape)], dtype=values.dtype)


def make_imbalance(
    X: Any,
    y: Any,
    *,
    sampling_strategy: Any = None,
    random_state: Seed = None,
    verbose: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Cut classes down to given sizes, by keeping random rows.

    Parameters
    ----------
    X, y
        As for a sampler.
    sampling_strategy : dict or callable
        The rows to keep by class, or a function of y and `kwargs` that returns such a dict.
    random_state : int, RandomState, Generator or None, default=None
        An int fixes the rows.
    verbose : bool, default=False
        Print the sizes that were asked for.

    Examples
    --------
    >>> make_imbalance([[1], [2], [7], [7]], [0, 0, 1, 1], sampling_strategy={1: 1})
    ([[1], [2], [7]], [0, 0, 1])
    """
    from manifill.samplers.random_under import RandomUnderSampler  # it loads scikit-learn

    sizes = sampling_strategy(y, **kwargs) if callable(sampling_strategy) else sampling_strategy
    if not isinstance(sizes, Mapping):
        raise ValueError(f"sampling_strategy must give a dict of rows by class, not {sizes!r}.")
    sampler = RandomUnderSampler(sampling_strategy=sizes, random_state=random_state)
    cut = sampler.fit_resample(X, y)
    if verbose:
        print(f"Kept {len(sampler.sample_indices_):,} rows, with the classes cut to {dict(sizes)}.")
    return cut

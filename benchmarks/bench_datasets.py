"""The generators and their distances, against the nearest thing in scikit-learn, scipy or NumPy."""

from functools import partial

import numpy as np
from scipy.spatial import KDTree
from sklearn.datasets import make_s_curve, make_swiss_roll

from inputs import matrix
from manifill import datasets
from races import Race, as_test


def same_shape(ours, theirs):
    assert ours.shape == theirs.shape


def race(name, rows, data, peers, check=same_shape, ours=None):
    ours = ours or getattr(datasets, name)
    return Race(f"datasets.{name}, {rows:,} rows", data, ours, peers, check, survey=True)


def curve_race(name, rows, peer):
    peers = {f"scikit-learn's {peer.__name__}": lambda count: peer(count, noise=0.1)[0]}
    return race(name, rows, lambda: (rows,), peers)


def to_knots(knots, X):
    """Good to about 1e-3, where ours is good to 1e-9."""
    return KDTree(knots).query(X, workers=-1)[0]


def helix_knots(X):
    angles = np.linspace(0, 4 * np.pi, 20_000)
    return to_knots(np.c_[np.cos(angles), np.sin(angles), angles / np.pi], X)


def roll_knots(X):
    angles = np.linspace(1.5 * np.pi, 4.5 * np.pi, 100_000)
    across = to_knots(np.c_[angles * np.cos(angles), angles * np.sin(angles)], X[:, ::2])
    return np.hypot(across, X[:, 1] - X[:, 1].clip(0, 21))


def distance_race(shape, rows, peer):
    return race(
        f"distance_to_{shape}",
        rows,
        lambda: (getattr(datasets, f"make_{shape}")(rows, random_state=0),),
        {"scipy's tree of points on it": peer},
        partial(np.testing.assert_allclose, atol=1e-3),
    )


def padded(X):
    return np.hstack([X, np.random.default_rng().random((len(X), X.shape[1] // 2))])


def spectra_race(rows):
    """No library simulates spectra. The peer only draws counts, around means that it is given."""
    return race(
        "make_gamma_spectra",
        rows,
        lambda: (datasets.make_gamma_spectra(rows, 0)[0].astype(float),),
        {"NumPy's Poisson draws alone": np.random.default_rng(0).poisson},
        ours=lambda means: datasets.make_gamma_spectra(len(means), 0)[0],
    )


def races(rows):
    return [
        curve_race("make_helix", rows, make_s_curve),
        curve_race("make_swiss_roll", rows, make_swiss_roll),
        distance_race("helix", rows, helix_knots),
        distance_race("swiss_roll", rows, roll_knots),
        race("pad_with_noise", rows, lambda: (matrix(rows, 32),), {"NumPy": padded}),
        spectra_race(rows),
    ]


test_datasets = as_test([*races(500), *races(50_000)])

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import datasets as peer

from manifill.datasets import (
    distance_to_helix,
    distance_to_swiss_roll,
    make_gamma_spectra,
    make_helix,
    make_swiss_roll,
    pad_with_noise,
)

SHAPES = [(make_helix, distance_to_helix, 2), (make_swiss_roll, distance_to_swiss_roll, 1)]


@pytest.mark.parametrize(("make", "distance", "normal_directions"), SHAPES)
def test_points_lie_as_far_from_the_manifold_as_the_noise_says(make, distance, normal_directions):
    assert distance(make(noise=0, random_state=0)).max() < 1e-8
    squares = distance(make(3000, noise=0.03, random_state=0)) ** 2
    assert squares.mean() == pytest.approx(normal_directions * 0.03**2, rel=0.1)


def test_distance_to_the_helix_is_that_of_a_dense_search():
    points = np.random.default_rng(0).uniform(-3, 6, (100, 3))
    angles = np.linspace(0, 4 * np.pi, 20_000)
    curve = np.column_stack([np.cos(angles), np.sin(angles), angles / np.pi])
    assert distance_to_helix(points) == pytest.approx(cdist(points, curve).min(axis=1), abs=1e-6)


def test_the_roll_is_scikit_learns_and_has_edges():
    points, _ = peer.make_swiss_roll(200, random_state=0)
    assert distance_to_swiss_roll(points).max() < 1e-8
    points[:, 1] = np.repeat([-2, 24], 100)
    assert distance_to_swiss_roll(points) == pytest.approx(np.repeat([2, 3], 100))


@pytest.mark.parametrize("make", [make_helix, make_swiss_roll, make_gamma_spectra])
def test_a_seed_fixes_the_data(make):
    first, again, other = (make(20, random_state=seed)[0] for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_source_adds_its_photopeak_and_compton_continuum():
    X, y = make_gamma_spectra(300, 300, n_channels=1000, strength=20, random_state=0)
    added = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    energies = np.arange(1000) * 3 + 1.5
    peak = energies[(added > added.max() / 2) & (energies > 500)]
    assert peak.mean() == pytest.approx(662, abs=4)
    assert np.ptp(peak) / 662 == pytest.approx(0.07, abs=0.01)
    below_edge, above_edge = added[np.searchsorted(energies, [440, 550])]
    assert below_edge > 3 * above_edge


def test_the_background_shows_potassium_and_thallium():
    X, _ = make_gamma_spectra(500, 0, n_channels=300, random_state=0)
    mean = X.mean(axis=0)
    assert X.sum(axis=1).mean() == pytest.approx(20_000, rel=0.05)
    for channel in (146, 261):
        assert mean[channel] > 1.5 * max(mean[channel - 12], mean[channel + 12])


def test_padding_keeps_the_columns_and_adds_uniform_ones():
    X = np.random.default_rng(0).standard_normal((2000, 7)).astype(np.float32)
    padded = pad_with_noise(X, random_state=0)
    assert (padded.shape, padded.dtype) == ((2000, 10), np.float32)
    assert np.array_equal(padded[:, :7], X)
    assert np.quantile(padded[:, 7:], [0, 0.25, 1]) == pytest.approx([0, 0.25, 1], abs=0.02)
    assert pad_with_noise(X, 20).shape == (2000, 27)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_helix(0), "n_samples"),
        (lambda: make_helix(10**12), "memory"),
        (lambda: make_swiss_roll(noise=-1), "noise"),
        (lambda: make_gamma_spectra(source="lead"), "source"),
        (lambda: distance_to_helix(np.ones((4, 2))), "3 columns"),
        (lambda: distance_to_helix(np.full((4, 3), 1e200)), "overflow"),
        (lambda: pad_with_noise(np.ones((4, 2)), -1), "n_columns"),
    ],
)
def test_bad_parameters_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()

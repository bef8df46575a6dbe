"""Data and geometry for the tests of SMOTE's variants."""

import numpy as np

from support.inputs import imbalanced


def overlapping(*sizes, columns=3, shift=1.2, seed=0):
    """Shuffled, tie-free classes of these sizes, each shifted along a column of its own."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.standard_normal((len(y), columns))
    X[np.arange(len(y)), y % columns] += shift
    return X, y


def far_apart():
    X, y = imbalanced()
    return X + 50 * y[:, None], y


def lost():
    """Each minority row is alone in a tight knot of twelve majority rows."""
    rng = np.random.default_rng(0)
    X = np.repeat(100 * rng.standard_normal((20, 4)), 13, axis=0) + rng.standard_normal((260, 4))
    return X, (np.arange(260) % 13 == 0).astype(int)


def grow(sampler, X, y):
    """The new rows, and the input row that each grew from."""
    new = sampler.fit_resample(X, y)[0][len(X) :]
    return new, sampler.sample_indices_[len(X) :]


def steps(new, seeds, X):
    """For each new row, the row of X in line with it and its seed, and the fraction of the way."""
    directions, moved = X[None] - X[seeds, None], (new - X[seeds])[:, None]
    lengths = (directions**2).sum(axis=2)
    fractions = (directions * moved).sum(axis=2) / np.where(lengths > 0, lengths, 1)
    misses = np.abs(moved - fractions[..., None] * directions).max(axis=2)
    assert misses.min(axis=1).max() < 1e-9
    partners = misses.argmin(axis=1)
    return partners, fractions[np.arange(len(new)), partners]

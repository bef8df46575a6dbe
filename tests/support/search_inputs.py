"""Tables that are hard for a search, each in its own way."""

import numpy as np


def make(kind, rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    mixing = np.random.default_rng(99).standard_normal((3, columns))
    match kind:
        case "manifold":
            X = np.tanh(rng.standard_normal((rows, 3)) @ mixing / 2) + 0.01 * X
        case "lattice":  # Flat, so a projection keeps every distance, and full of ties.
            X = rng.integers(24, size=(rows, 3)) @ np.round(2 * mixing)
        case "manifold and strays":
            X[rows // 20 :] = 30 * rng.standard_normal((rows - rows // 20, 3)) @ mixing
            X[: rows // 20] *= 300
        case "binary":
            X = X > 0.8
        case "decimals":  # Ties but for the last bit.
            X = np.round(X, 0) / 10 + 0.3
        case "few values":
            X = X[rng.integers(min(rows, 7), size=rows)]
        case "halves":
            X = X * 1e-3 + np.where(rng.random((rows, 1)) < 0.5, 1e6, -1e6)
        case "outliers":
            X[::17] *= 10 ** rng.uniform(0, 12, (len(X[::17]), 1))
        case "heavy tails":
            X = np.exp(3 * X)
        case "huge column":
            X[:, 0] *= 1e6
        case "many scales":
            X *= 1e4 ** rng.integers(-3, 1, (rows, 1))
        case "far clusters":
            X += 1e5 * np.random.default_rng(98).random((12, columns))[rng.integers(12, size=rows)]
        case "walk":
            X = X.cumsum(axis=0)
        case "one-hot":
            X = 0.3 * (np.arange(columns) == rng.integers(columns, size=(rows, 3, 1))).any(axis=1)
        case "standardised one-hot":
            X = make("one-hot", rows, columns, seed) * mixing[0] + mixing[1]
        case "short texts":  # Rows of one length, so those without a common word tie but for bits.
            X *= make("one-hot", rows, columns, seed)
            X /= np.linalg.norm(X, axis=1, keepdims=True)
    return X.astype(np.float64)


KINDS = [
    "noise",
    "manifold",
    "lattice",
    "manifold and strays",
    "binary",
    "decimals",
    "few values",
    "halves",
    "outliers",
    "heavy tails",
    "huge column",
    "many scales",
    "far clusters",
    "walk",
    "one-hot",
    "standardised one-hot",
    "short texts",
]


def with_gaps(X, share, seed=0):
    return np.where(np.random.default_rng(seed + 7).random(X.shape) < share, np.nan, X)


def with_codes(X, levels, seed=0):
    """X, and a column of codes for each number of levels. -1 is a level too."""
    highs, shape = np.array(levels, int), (len(X), len(levels))
    return X, np.random.default_rng(seed + 8).integers(-1, highs, shape, np.int32)

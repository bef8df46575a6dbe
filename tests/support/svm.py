"""Checks an SVM's solution from scratch, with NumPy and SciPy alone."""

import numpy as np
from scipy.spatial.distance import cdist


def overlapping(rows=300, columns=5, classes=2, seed=0):
    """Gaussian classes of unequal size that overlap."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % (classes + 1) % classes)
    centres = 1.5 * rng.standard_normal((classes, columns)) / np.sqrt(columns)
    X = rng.standard_normal((rows, columns)) + centres[y]
    return X - X.mean(axis=0), y


def direct_rbf(X, Y, gamma):
    return np.exp(-gamma * cdist(X, Y, "sqeuclidean"))


def signed_weights(svc, n_rows):
    weights = np.zeros(n_rows)
    weights[svc.support_] = svc.dual_coef_[0]
    return weights


def objective(svc, K):
    weights = signed_weights(svc, len(K))
    return np.abs(weights).sum() - weights @ K @ weights / 2


def gap(svc, K, y, penalties):
    """Assert that a two-class solution is feasible, and return what LIBSVM compares with tol."""
    weights, positive = signed_weights(svc, len(y)), y == svc.classes_[1]
    upper, lower = np.where(positive, penalties, 0), np.where(positive, 0, -penalties)
    assert ((lower <= weights) & (weights <= upper)).all()
    assert abs(weights.sum()) <= 1e-11 * np.abs(weights).sum()
    gradient = np.where(positive, 1, -1) - K @ weights
    return gradient[weights < upper].max() - gradient[weights > lower].min()

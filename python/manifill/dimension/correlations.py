"""A correlation matrix, held so that wide data never needs its columns-by-columns form."""

import numpy as np

from manifill._arrays import descending_eigh, squared_norms
from manifill._types import Floats

# Eigenvalues that differ by less than this share are equal but for rounding.
ROUNDING = 1e-10
_ZERO_EIGENVALUE = 1e-12
_ALWAYS_DENSE_COLUMNS = 64


def small_gram(root: Floats) -> Floats:
    """The smaller of the two products of a matrix and its transpose, which share eigenvalues."""
    return root @ root.T if len(root) < root.shape[1] else root.T @ root


class Correlations:
    """R = root.T @ root, where row i of root is eigenvector i times the root of its eigenvalue.

    The root has min(n_rows - 1, n_columns) rows, the highest rank that R can have.
    """

    def __init__(self, root: Floats, n_rows: int) -> None:
        self.root, self.n_rows, self.n_columns = root, n_rows, int(root.shape[1])
        values = np.zeros(self.n_columns)
        values[: len(root)] = np.sort(squared_norms(root.T))[::-1]
        values[values < max(_ZERO_EIGENVALUE, 8 * np.finfo(float).eps * values[0])] = 0
        values.flags.writeable = False  # Several results share it.
        self.eigenvalues, self.rank = values, int(np.count_nonzero(values))

    @classmethod
    def from_matrix(cls, matrix: Floats, n_rows: int) -> "Correlations":
        values, vectors = descending_eigh(matrix)
        return cls((vectors * np.sqrt(np.maximum(values, 0))).T[: n_rows - 1].copy(), n_rows)

    @classmethod
    def from_root(cls, root: Floats, n_rows: int) -> "Correlations":
        """Take any matrix whose columns' inner products are the correlations."""
        return cls(descending_eigh(root @ root.T)[1].T[: n_rows - 1] @ root, n_rows)


def _weighted_gram(root: Floats, weights: Floats, gram: Floats) -> Floats:
    """(root * weights) @ root.T, as a matrix times its own transpose, which takes half as long."""
    lowest = min(0.0, weights.min())
    scaled = root * np.sqrt(weights - lowest)
    return np.asarray(scaled @ scaled.T + lowest * gram)


def eigenvalues_with_diagonal(root: Floats, diagonal: Floats | float, depth: int) -> Floats:
    """The len(root) largest eigenvalues of root.T @ root with its diagonal overwritten.

    That matrix is D + root.T @ root for a diagonal D. With many more columns than rows, its
    leading eigenvectors lie close to the span of root, root D, root D², ..., and Ritz values
    from `depth` such blocks stand in for the eigenvalues.
    """
    size, n_columns = root.shape
    if n_columns <= max(_ALWAYS_DENSE_COLUMNS, (depth + 1) * size):
        matrix = root.T @ root
        np.fill_diagonal(matrix, diagonal)
        return np.linalg.eigvalsh(matrix)[::-1][:size]

    change = diagonal - squared_norms(root)
    shift = change.mean()  # Taking it out keeps the blocks from being nearly parallel.
    gram = root @ root.T
    powers = range(1, 2 * depth)
    moments = [gram, *(_weighted_gram(root, (change - shift) ** power, gram) for power in powers)]
    overlap = np.block([moments[block : block + depth] for block in range(depth)])
    projected = np.block([moments[block + 1 : block + depth + 1] for block in range(depth)])
    projected += overlap[:, :size] @ overlap[:size]
    lengths, directions = np.linalg.eigh(overlap)
    usable = lengths > ROUNDING * lengths[-1]
    basis = directions[:, usable] / np.sqrt(lengths[usable])
    values = np.linalg.eigvalsh(basis.T @ projected @ basis)[::-1][:size]
    return np.asarray(np.pad(values, (0, size - len(values))) + shift)

"""Small steps on arrays that several layers take."""

import numpy as np

from manifill._types import Floats, Indices


def evenly_spaced(n_rows: int, most: int) -> Indices:
    count = min(n_rows, most)
    return np.arange(count) * n_rows // max(1, count)


def even_sample(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[evenly_spaced(len(rows), most)]


def squared_norms(matrix: Floats) -> Floats:
    """Each column's sum of squares."""
    return np.asarray(np.einsum("ij,ij->j", matrix, matrix))


def descending_eigh(matrix: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]

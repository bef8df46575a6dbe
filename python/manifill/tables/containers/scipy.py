"""scipy's sparse matrices and arrays."""

from typing import Any

from scipy import sparse

from manifill._checks import canonical_rows as sparse_rows
from manifill._types import Indices


def column_of(y: Any) -> Any:
    matrix = sparse_rows(y)
    are_flags = matrix.ndim == 2 and matrix.shape[1] > 1 and (matrix.data == 1).all()
    return (matrix.astype(bool) if are_flags else matrix).toarray()


def take(data: Any, positions: Indices) -> Any:
    return sparse_like(data, sparse_rows(sparse.csr_array(data)[positions]))


def sparse_like(data: Any, matrix: Any) -> Any:
    """A CSR array in the class and format of `data`."""
    if data.format == "bsr":
        matrix = matrix.tobsr(blocksize=(1, 1))  # larger blocks would store zeros
    return type(data)(matrix)

"""Reads the SVM's rows and classes, and hands rows to the native code."""

from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import column_or_1d

from manifill._checks import as_float_matrix, check_number, native_csr
from manifill._types import Floats, Indices
from manifill.tables import read_table
from manifill.tables.containers import check_paired
from manifill.tables.labels import check_classes, read_labels

Rows: TypeAlias = Any  # a float64 array or a canonical CSR array


def read_rows(X: Any, n_jobs: int | None) -> Rows:
    if sparse.issparse(X):
        numbers: Rows = read_table(X, n_jobs=n_jobs).rows().numbers
        return numbers.astype(np.float64, copy=False)
    return as_float_matrix(X, dtype=np.float64, n_jobs=n_jobs)


def check_kernel_matrix(values: Floats) -> None:
    """The solver may never end on an asymmetric matrix. A sample of it shows any mix-up."""
    if values.shape[0] != values.shape[1]:
        raise ValueError(f"The kernel matrix must be square, but has shape {values.shape}.")
    step = 1 + len(values) // 32
    sample = values[::step, ::step]
    if np.abs(sample - sample.T).max() > 1e-3 * np.abs(sample).max():
        raise ValueError("The kernel matrix must be symmetric.")


def read_classes(X: Any, y: Any, n_rows: int) -> tuple[Any, Indices]:
    """Return the sorted labels, in y's dtype, and each row's position among them."""
    labels = read_labels(y, n_rows)
    check_classes(labels.classes, labels.counts)
    check_paired(X, y, "y")
    values = np.asarray(y)
    if values.ndim != 1:
        values = column_or_1d(values, warn=True)
    labels.check_several()
    return labels.classes_as(values), np.require(labels.codes, np.int64, ["C", "A"])


def class_weights(class_weight: Any, classes: Any, codes: Indices) -> Floats:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, dict):
        for label, weight in class_weight.items():
            check_number(weight, f"class_weight[{label!r}]")
        return np.asarray(compute_class_weight(class_weight, classes=classes, y=classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return len(codes) / (len(classes) * np.bincount(codes))
    raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")


def native_rows(*tables: Rows) -> list[Any]:
    """The tables as the native code takes them: all dense, or else all sparse."""
    if not any(map(sparse.issparse, tables)):
        return list(tables)
    return list(map(native_csr, without_empty_columns(list(map(sparse.csr_array, tables)))))


def without_empty_columns(tables: list[Any]) -> list[Any]:
    """Each column costs memory, and hashed features leave most of them empty."""
    if tables[0].shape[1] <= sum(table.nnz for table in tables):
        return tables
    used = np.unique(np.concatenate([table.indices for table in tables]))
    return [
        sparse.csr_array(
            (of.data, used.searchsorted(of.indices), of.indptr), (of.shape[0], max(1, len(used)))
        )
        for of in tables
    ]

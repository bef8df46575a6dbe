"""Checks and converts parameters and plain matrices, with errors that name the culprit."""

import importlib
import math
import sys
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from manifill import _core
from manifill._limits import cpu_limit, memory_limit
from manifill._types import Floats, Indices, Seed

_BYTES_ALWAYS_AVAILABLE = 1 << 28
_KEY_LIMIT = 2**63
# The dtypes that the native code reads and writes.
NATIVE = frozenset(map(np.dtype, "?bBhHiIlLqQfd"))

# Here, because every threaded call has its n_jobs checked by this module.
_core.limit_default_threads(cpu_limit())


def check_integer(value: Any, name: str, minimum: int = 1) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if value < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}.")
    return int(value)


def check_number(
    value: Any, name: str, low: float = 0.0, high: float = math.inf, *, above_low: bool = False
) -> float:
    """Return a finite number from low to high; `above_low` leaves out low itself."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not (math.isfinite(number) and low <= number <= high) or (above_low and number == low):
        lower = f"above {low:g}" if above_low else f"at least {low:g}"
        upper = "finite" if math.isinf(high) else f"at most {high:g}"
        raise ValueError(f"{name} must be {lower} and {upper}, not {value}.")
    return number


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_number_or(
    value: Any, name: str, words: Collection[str], low: float = 0.0, high: float = math.inf
) -> str | float:
    if not isinstance(value, str):
        return check_number(value, name, low, high)
    if value not in words:
        raise ValueError(
            f"{name} must be {', '.join(map(repr, words))} or a number, not {value!r}."
        )
    return value


def check_offers(value: Any, name: str, *methods: str) -> Any:
    """An object that a user passes for us to call."""
    if isinstance(value, type) or not all(hasattr(value, method) for method in methods):
        raise TypeError(f"{name} must be an object with {' and '.join(methods)}, not {value!r}.")
    return value


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_jobs(n_jobs: Any) -> int | None:
    if n_jobs is None:
        return None
    if check_integer(n_jobs, "n_jobs", -(2**31)) == 0:
        raise ValueError("n_jobs must be None, a number of threads, or -1 for all; not 0.")
    return min(int(n_jobs), 2**31 - 1)


def resolve_key(random_state: Seed) -> int:
    """Turn a random_state into the key of a counter-based stream.

    As in scikit-learn, None draws from NumPy's global state, and a generator is advanced.
    """
    if random_state is None:
        return int(np.random.randint(_KEY_LIMIT, dtype=np.int64))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_KEY_LIMIT, dtype=np.int64))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_KEY_LIMIT))
    return _core.derive(0, check_integer(random_state, "random_state", 0) % _KEY_LIMIT)


def check_memory(n_bytes: int, job: str) -> None:
    """Refuse a job that cannot fit, before it allocates."""
    if n_bytes < _BYTES_ALWAYS_AVAILABLE:
        return
    if n_bytes > (limit := memory_limit()):
        raise ValueError(
            f"{job} would need {n_bytes / 1e9:,.1f} GB of memory; "
            f"this machine or container has {limit / 1e9:,.1f} GB."
        )


def check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{name} must be 2-D, rows by columns, but has shape {shape}. Reshape your data: "
            "reshape(-1, 1) makes one column, and reshape(1, -1) one row."
        )
    if shape[0] == 0:
        raise ValueError(f"{name} has no rows (shape={shape}).")
    if shape[1] == 0:
        # The second half is the wording that scikit-learn's estimator checks look for.
        raise ValueError(
            f"{name} has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )


def check_finite(
    values: Floats,
    name: str,
    columns: Sequence[Any] | None = None,
    *,
    allow_missing: bool = False,
    n_jobs: int | None = None,
) -> bool:
    """Check a float32 or float64 matrix, and say whether it has missing values."""
    missing, infinite = _core.scan_blocks([values], n_jobs)
    if infinite or (missing and not allow_missing):
        what, is_bad = ("infinity", np.isinf) if infinite else ("NaN", np.isnan)
        row, column = np.unravel_index(is_bad(values).argmax(), values.shape)
        label = int(column) if columns is None else columns[int(column)]
        raise ValueError(f"{name} contains {what} in column {label!r}, row {row}.")
    return missing


def check_stored_cells(matrix: Any, name: str, columns: Sequence[Any]) -> None:
    """Check a CSR matrix, which can hold no gaps."""
    if matrix.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {matrix.dtype}.")
    if matrix.dtype.kind == "f" and not (is_finite := np.isfinite(matrix.data)).all():
        at = is_finite.argmin()
        what = "NaN" if np.isnan(matrix.data[at]) else "infinity"
        raise ValueError(
            f"{name} contains {what} in column {columns[matrix.indices[at]]!r}, row "
            f"{matrix.indptr.searchsorted(at, 'right') - 1}. Sparse {name} must be finite."
        )


def canonical_rows(matrix: Any) -> Any:
    """A CSR array with sorted indices, no duplicates and no stored zeros. It may share memory."""
    from scipy import sparse

    rows = sparse.csr_array(matrix)
    rows.check_format()  # The native code trusts the indices.
    if not (rows.has_canonical_format and rows.data.all()):
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return rows


def native_csr(rows: Any) -> tuple[Floats, Indices, Indices, int]:
    """Canonical rows, as the native code takes them."""
    columns, starts = (part.astype(np.int64, copy=False) for part in (rows.indices, rows.indptr))
    return np.ascontiguousarray(rows.data), columns, starts, rows.shape[1]


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))


def dense(X: Any) -> Any:
    return X.toarray() if is_sparse(X) else X


def stack_rows(matrices: Sequence[Any]) -> Any:
    """Arrays, masked arrays or sparse matrices, one below another."""
    if is_sparse(matrices[0]):
        return sys.modules["scipy.sparse"].vstack(matrices, matrices[0].format)
    return (np.ma if hasattr(matrices[0], "mask") else np).concatenate(matrices)


def as_float_matrix(
    X: Any,
    name: str = "X",
    dtype: DTypeLike | None = None,
    n_jobs: int | None = None,
    *,
    allow_missing: bool = False,
) -> Floats:
    """Return X as a finite, aligned, row-major matrix: float32 if it is so, else float64."""
    floats = _as_floats(X, name, dtype, n_jobs)
    check_finite(floats, name, column_names(X), allow_missing=allow_missing, n_jobs=n_jobs)
    return floats


def _as_floats(X: Any, name: str, dtype: DTypeLike | None, n_jobs: int | None) -> Floats:
    values = X if type(X) is np.ndarray else _as_array(X, name)
    check_shape(values.shape, name)
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {values.dtype}.")
    if dtype is None:
        dtype = np.float32 if values.dtype.char == "f" else np.float64
    flags = values.flags
    if values.dtype == dtype and flags.c_contiguous and flags.aligned:
        return values
    floats = np.empty(values.shape, dtype)
    try:
        copy_rows([values], [floats], n_jobs)
    except (TypeError, ValueError):
        names = column_names(X)
        for position, column in enumerate(values.T):
            try:
                column.astype(dtype)
            except (TypeError, ValueError) as error:
                label = position if names is None else names[position]
                raise type(error)(f"Column {label!r} of {name} is not numeric: {error}") from None
        raise
    return floats


def copy_rows(
    sources: Sequence[NDArray[Any]],
    targets: Sequence[NDArray[Any]],
    n_jobs: int | None,
    positions: Indices | None = None,
    scan: bool = False,
) -> bool:
    """Fill the targets with all of the sources' rows, or those at `positions`.

    Each side is columns and matrices that lie side by side; the two may be cut differently.
    With `scan`, returns whether the copy is known to hold no infinity.
    """
    if all(array.dtype in NATIVE for array in (*sources, *targets)):
        _, infinite = _core.copy_rows(sources, targets, positions, n_jobs, scan)
        return scan and not infinite
    if [source.shape[1:] for source in sources] != [target.shape[1:] for target in targets]:
        sources, targets = _columns_of(sources), _columns_of(targets)
    with np.errstate(invalid="ignore"):  # NaN may be cast to an integer that a null will hide
        for source, target in zip(sources, targets, strict=True):
            target[...] = source if positions is None else source[positions]
    return False


def _columns_of(arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    return [column for array in arrays for column in np.atleast_2d(array.T)]


def _as_array(X: Any, name: str) -> Any:
    if is_sparse(X):
        raise TypeError(f"{name} is sparse, but a dense matrix is needed; use {name}.toarray().")
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    return np.asarray(X)


def column_names(X: Any) -> Any:
    # Arrow's attribute is sought in the type, as a pandas frame answers to its columns' names too.
    return X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", None)


def import_extra(module: str, extra: str, needed_by: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{needed_by} needs {module}. Install it with: pip install {module.split('.')[0]} "
            f'(or, in manifill\'s folder: pip install ".[{extra}]").'
        ) from error

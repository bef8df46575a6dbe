"""A sampler made of a user's function."""

import sys
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, validate_data

from manifill._checks import is_sparse
from manifill.samplers.machinery.base import parameters
from manifill.samplers.machinery.tags import sampler_tags
from manifill.tables import Roles, read_labelled
from manifill.tables.numbers import EXACT_IN_FLOAT64


@parameters
class FunctionSampler(OneToOneFeatureMixin, BaseEstimator):  # type: ignore[misc]
    """Resample by any function, for example to drop outliers from a pipeline's training rows.

    Parameters
    ----------
    func : callable or None, default=None
        It takes X and y, and returns the new X and y. If it also returns, for each new row, the
        input row that it is or grew from, weights and groups can follow. None changes nothing.
    accept_sparse : bool, default=True
        Whether `func` takes sparse X.
    kw_args : dict or None, default=None
        Further arguments of `func`.
    validate : bool, default=True
        Check X and y as other samplers do. pandas objects and lists then reach `func` as arrays,
        and are rebuilt from what it returns. False passes on anything, such as a measured y.

    Attributes
    ----------
    sample_indices_ : ndarray
        The third value that `func` returned, if any.
    sampling_strategy_ : str
        Always "auto", as `func` decides.

    Examples
    --------
    >>> from manifill import FunctionSampler
    >>> def within(X, y, limit):
    ...     return X[X[:, 0] < limit], y[X[:, 0] < limit]
    >>> FunctionSampler(func=within, kw_args={"limit": 9}).fit_resample([[1], [2], [99]], [0, 1, 1])
    ([[1], [2]], [0, 1])
    """

    func: Callable[..., Any] | None = None
    accept_sparse: bool = True
    kw_args: dict[str, Any] | None = None
    validate: bool = True

    _sampling_type: ClassVar[str] = "bypass"

    def fit(self, X: Any, y: Any) -> Self:
        """Check the input. `func` is not called."""
        if self.func is not None and not callable(self.func):
            raise TypeError(f"func must be a function or None, not {self.func!r}.")
        if self.validate:
            if is_sparse(X) and not self.accept_sparse:
                raise TypeError("X is sparse, but accept_sparse is False; use X.toarray().")
            labels = read_labelled(X, y, Roles(whole_rows=True))[1]
            if labels.multilabel:
                raise ValueError(
                    "Multilabel and multioutput targets are not supported "
                    "by FunctionSampler, unless validate is False."
                )
            labels.check_several()
            validate_data(self, X, skip_check_array=True)
        self.__dict__.pop("sample_indices_", None)
        self.sampling_strategy_ = "auto"
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return what `func` makes of X and y."""
        self.fit(X, y)
        if self.func is None:
            self.sample_indices_ = np.arange(np.shape(X)[0])
            return X, y
        given = (_as_array(X), _as_array(y)) if self.validate else (X, y)
        X_new, y_new, *sources = self.func(*given, **(self.kw_args or {}))
        if sources:
            self.sample_indices_ = np.arange(np.shape(X)[0])[sources[0]]
        return (_like(X, X_new), _like(y, y_new)) if self.validate else (X_new, y_new)

    def __sklearn_tags__(self) -> Tags:
        tags = sampler_tags(self.accept_sparse)
        tags.sampler_tags.sample_indices = self.func is None
        return tags


def _is_pandas(data: Any) -> bool:
    pd = sys.modules.get("pandas")
    return pd is not None and isinstance(data, pd.DataFrame | pd.Series)


def _as_array(data: Any) -> Any:
    if is_sparse(data):
        return check_array(data, ["csr", "csc"], dtype=None, ensure_all_finite=False)
    if not (_is_pandas(data) or isinstance(data, list | tuple)):
        return data
    values = np.asarray(data)
    if _is_pandas(data) and values.ndim == 2 and values.dtype.kind == "f":
        whole = np.array([dtype.kind in "iu" for dtype in data.dtypes])
        if (np.abs(values[:, whole]) >= EXACT_IN_FLOAT64).any():
            return data.to_numpy(object)
    return values


def _like(original: Any, values: Any) -> Any:
    if not isinstance(values, np.ndarray):
        return values
    if isinstance(original, list):
        return values.tolist()
    if not _is_pandas(original) or values.shape[1:] != original.shape[1:]:
        return values
    pd = sys.modules["pandas"]
    if values.ndim == 1:
        return _column_like(original, pd.Series(values, name=original.name))
    columns = [
        _column_like(column, pd.Series(values[:, at]))
        for at, (_, column) in enumerate(original.items())
    ]
    return pd.concat(columns, axis=1).set_axis(original.columns, axis=1)


def _column_like(original: Any, column: Any) -> Any:
    """In the original's dtype, unless that would change a value."""
    try:
        cast = column.astype(original.dtype)
    except (TypeError, ValueError):
        return column
    present = column.notna()
    return cast if (cast[present].astype(object) == column[present]).all() else column

"""What we ask of any scikit-learn classifier."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.utils.validation import validate_data

from manifill._types import Floats

SEED_LIMIT = 2**31  # of the seeds that we draw for other libraries; LightGBM takes no larger one


def has_scores(estimator: Any) -> bool:
    return hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")


def scores_of(estimator: Any, X: Any) -> Floats:
    """A column for each class: margins if the estimator has them, else probabilities."""
    if not hasattr(estimator, "decision_function"):
        return np.asarray(estimator.predict_proba(X), np.float64)
    return by_class(estimator.decision_function(X))


def by_class(margins: Any) -> Floats:
    """One margin for two classes becomes a column for each."""
    margins = np.asarray(margins, np.float64).reshape(len(margins), -1)
    return np.asarray(margins * [-0.5, 0.5] if margins.shape[1] == 1 else margins)


def check_scores_are_by_class(estimator: Any) -> None:
    """Refuse scores for pairs of classes. Three classes have three pairs, so no shape shows it."""
    fitted = getattr(estimator, "best_estimator_", estimator)
    shapes = nested_parameters(fitted, "decision_function_shape").values()
    if len(estimator.classes_) > 2 and "ovo" in shapes:
        raise ValueError("Scoring several classes needs decision_function_shape='ovr'.")


def check_single_output(y: Any) -> None:
    if np.asarray(y).shape[1:] > (1,):
        raise ValueError("Multilabel and multioutput targets are not supported.")


def check_columns(estimator: Any, X: Any, n_columns: int, reset: bool = False) -> None:
    """Sets or checks their number and names. scikit-learn's own way outlasts a small prediction."""
    is_plain = type(X) is np.ndarray and "feature_names_in_" not in vars(estimator)
    if is_plain and (reset or n_columns == estimator.n_features_in_):
        estimator.n_features_in_ = n_columns
    else:
        validate_data(estimator, X, reset=reset, skip_check_array=True)


def nested_parameters(estimator: Any, name: str) -> dict[str, Any]:
    """The parameters of this name, of an estimator and of those that it holds."""
    everything = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return {key: value for key, value in everything.items() if key.rpartition("__")[2] == name}


def check_classifier(estimator: Any, name: str = "estimator") -> Any:
    if not hasattr(estimator, "predict") or isinstance(estimator, type) or is_regressor(estimator):
        raise TypeError(f"{name} must be a classifier, not {estimator!r}.")
    return estimator


def sklearn_seed(key: int, random_state: Any = None) -> int:
    """An int `random_state` is passed on as it is, which gives imbalanced-learn's results."""
    return int(random_state if isinstance(random_state, Integral) else key) % 2**32


def seeded_where_unset(estimator: Any, key: int) -> Any:
    """An unfitted copy."""
    copy = clone(estimator, safe=False)
    states = nested_parameters(copy, "random_state")
    unset = {name: sklearn_seed(key) for name, state in states.items() if state is None}
    return copy.set_params(**unset) if unset else copy


def final_step(estimator: Any) -> tuple[str, Any]:
    """The prefix that sends an argument of `fit` to a pipeline's last step, and that step."""
    from sklearn.pipeline import Pipeline  # slow to load

    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


@contextmanager
def keeping_fit_on_error(estimator: Any) -> Iterator[None]:
    """If a fit is refused or interrupted, the estimator stays as it was before."""
    earlier = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = earlier
        raise

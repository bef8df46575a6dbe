"""The picture of a support vector classifier."""

from copy import copy
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from manifill._checks import as_float_matrix, dense
from manifill._types import Floats
from manifill.plot.canvas import COLOURS, PLAIN_TEXT, axes_or_new, legend_beside

_GRID_POINTS = 250
_CLASS_MARKERS = "os^Dv"


def decision_boundary(svc: Any, X: Any, y: Any, ax: Any = None) -> Any:
    """Draw a fitted SVC's regions, boundary and support vectors, and with two classes its margins.

    Parameters
    ----------
    svc : SVC or SVCSearch
        Fitted on two columns. scikit-learn's SVC works too.
    X : array-like of shape (rows, 2)
        The rows to show: the training rows, or any others.
    y : array-like of shape (rows,)
        Their classes.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from manifill import SVC
    >>> X, y = make_moons(100, noise=0.2, random_state=0)
    >>> ax = decision_boundary(SVC().fit(X, y), X, y)
    """
    check_is_fitted(svc)
    svc = getattr(svc, "best_estimator_", svc)
    if callable(svc.kernel) or svc.kernel == "precomputed":
        raise ValueError("A precomputed or callable kernel cannot be drawn.")
    rows, labels = as_float_matrix(dense(X)), np.asarray(y)
    if rows.shape[1] != 2 or svc.n_features_in_ != 2:
        raise ValueError(
            f"The picture needs 2 columns, but X has {rows.shape[1]} and svc was fitted on "
            f"{svc.n_features_in_}. Fit on two columns, or on two principal components."
        )
    if labels.shape != (len(rows),) or not np.isin(labels, svc.classes_).all():
        raise ValueError("y must hold one of svc's classes for each row of X.")

    ax = axes_or_new(ax)
    vectors = dense(svc.support_vectors_)
    _draw_regions(ax, svc, np.concatenate([rows, vectors]))
    handles = [
        ax.scatter(*rows[labels == label].T, s=14, lw=0, **_class_style(number))
        for number, label in enumerate(svc.classes_)
    ]
    handles.append(ax.scatter(*vectors.T, s=55, lw=0.6, facecolors="none", edgecolors="black"))
    handles += ax.plot([], [], "k-", lw=1.2)
    names = [*map(str, svc.classes_), "support vectors", "boundary"]
    if len(svc.classes_) == 2:
        handles += ax.plot([], [], "k--", lw=0.8)
        names.append("margins")
    legend_beside(ax, handles, names)
    across, up = getattr(svc, "feature_names_in_", ["column 0", "column 1"])
    ax.set_xlabel(across, **PLAIN_TEXT)
    ax.set_ylabel(up, **PLAIN_TEXT)
    return ax


def _class_style(number: int) -> dict[str, str]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "marker": _CLASS_MARKERS[number % len(_CLASS_MARKERS)],
    }


def _draw_regions(ax: Any, svc: Any, shown: Floats) -> None:
    low, high = shown.min(axis=0), shown.max(axis=0)
    border = np.where(high > low, 0.08 * (high - low), 1)
    grid = np.meshgrid(*np.linspace(low - border, high + border, _GRID_POINTS).T)
    # The grid has no column names, so the copy that scores it must not expect any.
    unnamed = copy(svc)
    vars(unnamed).pop("feature_names_in_", None)
    points = np.reshape(grid, (2, -1)).T
    if len(svc.classes_) == 2:
        decisions = unnamed.decision_function(points).reshape(grid[0].shape)
        ax.contour(*grid, decisions, [-1, 1], colors="black", linestyles="--", linewidths=0.8)
        fields = [-decisions, decisions]
    else:
        predicted = unnamed.predict(points).reshape(grid[0].shape)
        fields = [(predicted == label) - 0.5 for label in svc.classes_]
    for number, field in enumerate(fields):
        ax.contourf(*grid, field, [0, np.inf], colors=_class_style(number)["color"], alpha=0.12)
        ax.contour(*grid, field, [0], colors="black", linewidths=1.2)

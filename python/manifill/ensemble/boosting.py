"""Boosting by SAMME (Zhu, Zou, Rosset and Hastie, 2009), where a round may see only some rows.

Each round fits a member to the weighted rows, and finds its weighted error e on all of them. For K
classes, its say is learning_rate * log((K - 1) * (1 - e) / e), and the weight of each row that it
got wrong is multiplied by exp(say).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter

from manifill._checks import as_float_matrix, check_integer, check_number, is_sparse, resolve_key
from manifill._estimators import check_classifier
from manifill._progress import tracked
from manifill._types import Floats, Indices
from manifill.ensemble import members


def weak_learner(booster: Any) -> Any:
    return DecisionTreeClassifier(max_depth=1) if booster.estimator is None else booster.estimator


def check_booster(booster: Any, X: Any) -> None:
    check_integer(booster.n_estimators, "n_estimators")
    check_number(booster.learning_rate, "learning_rate", above_low=True)
    if not has_fit_parameter(check_classifier(weak_learner(booster)), "sample_weight"):
        raise TypeError(f"estimator must take sample_weight in fit, unlike {booster.estimator!r}.")
    if not is_sparse(X):
        as_float_matrix(X)  # refuses gaps, as AdaBoost's predictions do


def boost(
    booster: Any,
    X: Any,
    y: Any,
    weights: Floats | None,
    draw: Callable[[int], Indices | slice] = lambda seed: slice(None),
) -> list[int]:
    """Fit an `AdaBoostClassifier` to checked rows, and return the seeds of its members' draws.

    Its own `fit` cannot draw, and spends more time on checking a small table than on the stumps.
    """
    template, key = clone(weak_learner(booster)), resolve_key(booster.random_state)
    classes, codes = np.unique(y, return_inverse=True)
    weights, chance = np.ones(len(y)) if weights is None else weights.copy(), 1 - 1 / len(classes)
    is_plain = type(template) is DecisionTreeClassifier and not is_sparse(X)
    unchecked = {"check_input": False} if is_plain else {}
    fitted: list[Any] = []
    seeds = []
    says, errors = np.zeros(booster.n_estimators), np.ones(booster.n_estimators)
    for number in tracked(range(booster.n_estimators), "Boosting", booster.n_estimators):
        weights /= weights.sum()
        seed = members.seed_of(key, number)
        member, rows = members.seeded(template, seed), draw(seed)
        with config_context(skip_parameter_validation=number > 0):
            member.fit(X[rows], y[rows], sample_weight=weights[rows], **unchecked)
        is_wrong = member.predict(X, **unchecked) != y
        if not fitted and weights[is_wrong].sum() >= chance:
            # It may have learnt from classes of equal size, so judge it by classes of equal weight.
            weights = members.balanced(weights, codes)
        error = weights[is_wrong].sum()
        if error >= chance:
            if fitted:
                break
            continue
        odds = (len(classes) - 1) * (1 - error) / error if error else None
        say = 1.0 if odds is None else booster.learning_rate * np.log(odds)
        says[len(fitted)], errors[len(fitted)] = say, error
        fitted.append(member)
        seeds.append(seed)
        if not error:
            break
        # Lowering the others comes to the same, and cannot overflow.
        weights *= np.where(is_wrong, 1, max(np.exp(-say), np.finfo(float).eps))
    if not fitted:
        raise ValueError("estimator was never better than chance, so it cannot be boosted.")
    booster.estimator_, booster.estimators_ = template, fitted
    booster.estimator_weights_, booster.estimator_errors_ = says, errors
    booster.classes_, booster.n_classes_, booster.n_features_in_ = classes, len(classes), X.shape[1]
    return seeds

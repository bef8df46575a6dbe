"""SVC and SVCSearch against scikit-learn's LIBSVM and its Intel extension."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearnex import svm as intel_svm

from inputs import imbalanced
from manifill import SVC, SVCSearch
from races import Race, as_test

PEERS = {"scikit-learn": svm.SVC, "intelex": intel_svm.SVC}
SIZES = [(500, 30), (5000, 64), (20_000, 32)]
GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.003, 0.01, 0.03]}


def problem(rows, columns, kind="manifold"):
    """A fifth of the rows are positive. On centred columns all agree on gamma="scale"."""
    X, y = imbalanced(rows, rows // 5, columns, kind)
    return X - X.mean(axis=0), y


def digits():
    X, y = load_digits(return_X_y=True)
    return (X - X.mean(axis=0)) / 16, y


def word_counts():
    rng = np.random.default_rng(0)
    X = sparse.random_array((3000, 20_000), density=0.003, format="csr", rng=rng)
    return X, X @ rng.standard_normal(X.shape[1]) > 2


def same_model(ours, theirs):
    (our_model, X), (their_model, _) = ours, theirs
    np.testing.assert_allclose(
        our_model.decision_function(X[:200]), their_model.decision_function(X[:200]), atol=0.05
    )


def fit_race(title, data, survey=True, **options):
    def runner(model):
        return lambda X, y: (model(decision_function_shape="ovo", **options).fit(X, y), X)

    peers = {name: runner(model) for name, model in PEERS.items()}
    return Race(f"SVC.fit, {title}", data, runner(SVC), peers, same_model, survey)


def decision_race(rows, columns):
    def fitted():
        X, y = problem(rows, columns)
        models = {model: model().fit(X, y) for model in (SVC, *PEERS.values())}
        return X, models

    def runner(model):
        return lambda X, models: models[model].decision_function(X)

    return Race(
        f"SVC.decision_function, rbf, {rows:,} x {columns}",
        fitted,
        runner(SVC),
        {name: runner(model) for name, model in PEERS.items()},
        partial(np.testing.assert_allclose, atol=0.05),
        survey=rows != SIZES[1][0],
    )


def search_race(rows, columns):
    def grid_search(model, n_jobs):
        return lambda X, y: GridSearchCV(model(), GRID, n_jobs=n_jobs).fit(X, y).best_score_

    return Race(
        f"SVCSearch, 16 candidates, {rows:,} x {columns}",
        partial(problem, rows, columns),
        lambda X, y: SVCSearch(**GRID).fit(X, y).best_score_,
        {"scikit-learn": grid_search(svm.SVC, -1), "intelex": grid_search(intel_svm.SVC, None)},
        partial(np.testing.assert_allclose, atol=0.005),
        survey=True,
    )


def kernel_races(kernel):
    def race(rows, columns, kind="manifold", survey=True, C=1):
        title = f"{kernel}, {rows:,} x {columns}, {kind}, C={C}"
        return fit_race(title, partial(problem, rows, columns, kind), survey, kernel=kernel, C=C)

    return [
        *(race(*size, survey=size != SIZES[-1]) for size in SIZES),
        race(2000, 784),
        race(1000, 10, C=100),
        fit_race(f"{kernel}, ten digits", digits, kernel=kernel),
        fit_race(f"{kernel}, sparse 3,000 x 20,000", word_counts, kernel=kernel, gamma=0.05),
    ]


test_svm = as_test(
    [
        *kernel_races("rbf"),
        *kernel_races("linear"),
        *(decision_race(*size) for size in SIZES),
        search_race(1000, 200),
    ]
)

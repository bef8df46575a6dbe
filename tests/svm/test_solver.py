import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.datasets import make_circles

from manifill import SVC
from support.svm import direct_rbf, gap, overlapping


def gram(svc, X):
    return X @ X.T if svc.kernel == "linear" else direct_rbf(X, X, svc.gamma_)


@given(
    rows=st.integers(3, 400),
    columns=st.sampled_from([1, 2, 7, 33, 300]),
    kernel=st.sampled_from(["rbf", "linear"]),
    cost=st.sampled_from([1e-3, 1, 100]),
    gamma=st.sampled_from(["scale", 1e-3, 30.0]),
    tol=st.sampled_from([1e-1, 1e-3, 1e-8]),
    duplicates=st.booleans(),
)
def test_meets_the_stopping_rule(
    instruction_set, rows, columns, kernel, cost, gamma, tol, duplicates
):
    X, y = overlapping(rows, columns)
    X = X[np.arange(rows) // 3] if duplicates else X
    weights = np.random.default_rng(rows).uniform(0.1, 2, rows)
    svc = SVC(kernel=kernel, C=cost, gamma=gamma, tol=tol).fit(X, y, weights)
    assert gap(svc, gram(svc, X), y, cost * weights) <= tol


@pytest.mark.parametrize(
    "options", [{}, {"shrinking": False}, {"cache_size": 0.5}, {"cache_size": 1e-6}], ids=str
)
@pytest.mark.parametrize(("kernel", "cost"), [("rbf", 30), ("linear", 1)])
def test_shrinking_and_a_small_cache_keep_the_stopping_rule(kernel, cost, options):
    X, y = overlapping(3000, 8)
    svc = SVC(kernel=kernel, C=cost, **options).fit(X, y)
    assert gap(svc, gram(svc, X), y, cost) <= svc.tol


def test_a_rare_class_keeps_the_stopping_rule_for_all_rows():
    X, _ = overlapping(4000, 4)
    y = (X[:, 0] + np.random.default_rng(0).normal(size=4000) > 3.5).astype(int)
    svc = SVC(C=5).fit(X, y)
    assert 10 < y.sum() <= len(svc.support_) < 500
    assert gap(svc, gram(svc, X), y, 5) <= svc.tol


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("classes", [2, 5])
def test_threads_do_not_change_a_bit(kernel, classes):
    X, y = overlapping(3000, 40, classes)
    one, many = (SVC(kernel=kernel, C=0.3, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert_array_equal(one.dual_coef_, many.dual_coef_)
    assert_array_equal(one.decision_function(X), many.decision_function(X))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_hard_margin_solves_the_primal_problem(scale):
    X, _ = overlapping(80, 3)
    signs = np.sign(X @ [1, 2, -1] + 0.3)
    constraint = {"type": "ineq", "fun": lambda plane: signs * (X @ plane[:3] + plane[3]) - 1}
    plane = minimize(lambda plane: plane[:3] @ plane[:3], np.ones(4), constraints=constraint).x
    svc = SVC(kernel="linear", C=np.inf, tol=1e-6).fit(X * scale, signs)
    assert_allclose([*svc.coef_[0] * scale, *svc.intercept_], plane, rtol=1e-3)
    assert svc.slack_.max() < 1e-5


def test_hard_margin_depends_on_the_kernel():
    X, y = make_circles(400, noise=0.05, factor=0.5, random_state=0)
    svc = SVC(C=np.inf).fit(X, y)
    assert gap(svc, gram(svc, X), y, np.inf) <= svc.tol
    with pytest.raises(ValueError, match="classes 0 and 1 cannot be separated"):
        SVC(C=np.inf, kernel="linear").fit(X, y)


def test_hard_margin_names_the_classes_that_share_a_row():
    X, y = [[0, 0], [5, 5], [5, 5], [6, 5]], ["a", "b", "c", "c"]
    with pytest.raises(ValueError, match="classes 'b' and 'c' cannot be separated"):
        SVC(C=np.inf).fit(X, y)


def test_hard_margin_gives_up_on_a_margin_too_thin_to_find():
    with pytest.raises(ValueError, match="cannot be separated"):
        SVC(C=np.inf).fit(*overlapping(500, 2))


def test_columns_of_unlike_scales_do_not_stall_the_linear_kernel(instruction_set):
    X, y = overlapping(500, 8)
    X *= np.logspace(-1, 3, 8)
    # Pairwise steps alone need many millions.
    svc = SVC(kernel="linear", max_iter=300_000).fit(X, y)
    assert gap(svc, gram(svc, X), y, 1) <= svc.tol


def test_hard_margin_finds_a_thin_one():
    X, _ = overlapping(2000, 10)
    signs = np.sign(X[:, 0])
    X[:, 0] *= 0.1
    svc = SVC(kernel="linear", C=np.inf).fit(X, signs)
    assert svc.margin_width_[0] < 0.003
    assert (signs * svc.decision_function(X)).min() == pytest.approx(1, abs=svc.tol)

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from manifill import SVC, gaussian_kernel
from support.inputs import extreme_scales, far_from_origin, gaussian, layouts
from support.svm import direct_rbf, objective, overlapping

KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "linear"},
    {"kernel": "poly", "coef0": 1.0},
    {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.3},
]
# scikit-learn's own SVC is excused from these two.
WEIGHT_CHECKS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "solved only to tol"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [SVC(), SVC(kernel="linear"), SVC(kernel="precomputed")],
    expected_failed_checks=lambda _: WEIGHT_CHECKS,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_has_scikit_learns_parameters_and_defaults():
    theirs = svm.SVC(probability=False).get_params()
    assert theirs.items() <= SVC().get_params().items()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("options", KERNELS, ids=lambda options: options["kernel"])
def test_matches_libsvm(instruction_set, options, classes):
    X, y = overlapping(classes=classes)
    queries, _ = overlapping(131, seed=1)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    options = options | {"tol": 1e-7, "class_weight": "balanced"}
    ours, theirs = SVC(**options).fit(X, y, weights), svm.SVC(**options).fit(X, y, weights)
    for name in ("classes_", "support_", "n_support_", "support_vectors_", "class_weight_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=5e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    if options["kernel"] == "linear":
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    for setting in ({"decision_function_shape": "ovo"}, {"decision_function_shape": "ovr"}):
        ours.set_params(**setting), theirs.set_params(**setting)
        assert_allclose(
            ours.decision_function(queries), theirs.decision_function(queries), atol=1e-3
        )
        assert_array_equal(ours.predict(queries), theirs.predict(queries))


def test_reaches_libsvms_objective_at_the_default_tolerance():
    X, y = overlapping(1000)
    K = direct_rbf(X, X, 0.2)
    ours, theirs = (model(gamma=0.2, C=5).fit(X, y) for model in (SVC, svm.SVC))
    assert objective(ours, K) == pytest.approx(objective(theirs, K), rel=1e-6)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=5e-3)


def test_break_ties():
    X, y = overlapping(classes=6)
    queries, _ = overlapping(1000, seed=1)
    ours, theirs = (model(break_ties=True, tol=1e-7).fit(X, y) for model in (SVC, svm.SVC))
    broken = ours.predict(queries)
    assert_array_equal(broken, theirs.predict(queries))
    assert (broken != ours.set_params(break_ties=False).predict(queries)).any()


@pytest.mark.parametrize("classes", [2, 3])
def test_precomputed_callable_and_gaussian_kernels_agree(classes):
    X, y = overlapping(classes=classes)
    X = X @ np.triu(np.ones((5, 5)))
    queries = X[:50] + 0.5

    def kernel(left, right):
        return gaussian_kernel(left, right, np.cov(X.T))

    K, rectangle = kernel(X, X), kernel(queries, X)
    expected = svm.SVC(kernel="precomputed", tol=1e-7).fit(K, y).decision_function(rectangle)
    for options, train, test in [
        ({"kernel": "precomputed"}, K, rectangle),
        ({"kernel": "precomputed"}, K.astype(np.float32), rectangle.astype(np.float32)),
        ({"kernel": kernel}, X, queries),
        ({"kernel": "gaussian"}, X, queries),
        ({"kernel": "gaussian", "covariance": np.cov(X.T)}, X, queries),
    ]:
        svc = SVC(tol=1e-7, **options).fit(train, y)
        assert_allclose(svc.decision_function(test), expected, atol=1e-5)


@pytest.mark.parametrize("options", KERNELS, ids=lambda options: options["kernel"])
def test_sparse_rows_give_the_dense_model(instruction_set, options):
    X, y = overlapping(600, 12, classes=3)
    X[np.abs(X) < 1] = 0
    compressed = sparse.csc_matrix(X)
    dense, model = (SVC(tol=1e-8, **options).fit(rows, y) for rows in (X, compressed))
    assert sparse.issparse(model.support_vectors_)
    for svc, rows in [(model, compressed), (model, X), (dense, compressed)]:
        assert_allclose(svc.decision_function(rows), dense.decision_function(X), atol=1e-6)


def test_sparse_rows_may_have_billions_of_columns_and_a_large_offset():
    X, y = overlapping()
    rows = sparse.coo_array(X + np.eye(5)[0] * 1e9)
    wide = sparse.csr_array((rows.data, (rows.row, rows.col * np.int64(10**10))), (len(y), 10**11))
    expected = SVC(tol=1e-7).fit(X, y).decision_function(X)
    assert_allclose(SVC(tol=1e-7).fit(wide, y).decision_function(wide), expected, atol=1e-5)


def test_margin_width_and_slack():
    X, y = overlapping(classes=3)
    svc = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    assert_allclose(svc.margin_width_, 2 / np.linalg.norm(svc.coef_, axis=1), rtol=1e-4)
    margins = svc.decision_function(X[y == 1])[:, [0, 2]] * [-1, 1]
    assert_allclose(svc.slack_[y == 1], np.maximum(0, 1 - margins), atol=1e-4)

    svc = SVC().fit(X, y == 0)
    margins = np.where(y == 0, 1, -1) * svc.decision_function(X)
    assert_allclose(svc.slack_, np.maximum(0, 1 - margins), atol=1e-4)


def test_a_weight_counts_as_that_many_rows():
    X, y = overlapping()
    counts = np.arange(len(y)) % 3
    weighted = SVC(gamma=0.3, tol=1e-8).fit(X, y, counts)
    repeated = SVC(gamma=0.3, tol=1e-8).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-6)
    assert counts[weighted.support_].all()


def test_a_class_without_weight_is_never_predicted():
    X, y = overlapping(classes=3)
    svc = SVC(gamma=0.3, class_weight={0: 0}, tol=1e-8).fit(X, y)
    without = SVC(gamma=0.3, tol=1e-8).fit(X[y > 0], y[y > 0])
    assert_array_equal(svc.predict(X), without.predict(X))


def test_scale_is_the_inverse_of_the_summed_variances():
    X = gaussian() * np.arange(1, 21)
    svc = SVC().fit(X + np.arange(20) * 1e6, X[:, 0] > 0)
    assert svc.gamma_ == pytest.approx(1 / X.var(axis=0).sum())
    assert SVC().fit(np.full((4, 2), 0.1), [0, 0, 1, 1]).gamma_ == 1


@pytest.mark.parametrize("kernel", ["rbf", "linear", "gaussian"])
@pytest.mark.parametrize("name", ["offset column", "unix times", "float32 offset"])
def test_far_from_the_origin_is_the_same_as_centred(name, kernel):
    X, y = far_from_origin()[name], gaussian()[:, :3].sum(axis=1) > 0.5
    centred = X - X.mean(axis=0, dtype=np.float64)
    options = {"kernel": kernel, "tol": 1e-6, "C": 0.01 if kernel == "linear" else 1}
    far, near = SVC(**options).fit(X, y), SVC(**options).fit(centred, y)
    assert_allclose(far.decision_function(X), near.decision_function(centred), atol=1e-4)


def test_distant_halves():
    X, y = far_from_origin()["distant halves"], gaussian()[:, 0] > 0.5
    K = direct_rbf(X, X, 5e4)
    expected = svm.SVC(kernel="precomputed", tol=1e-6).fit(K, y).decision_function(K)
    assert_allclose(SVC(gamma=5e4).fit(X, y).decision_function(X), expected, atol=3e-3)
    with pytest.warns(ConvergenceWarning, match="Rounding"):
        SVC(kernel="linear").fit(X, y)


def test_extreme_scales_are_right_or_refused():
    scales, y = extreme_scales(), gaussian()[:, 0] > 0.5
    for name, kernel in [("1e160", "rbf"), ("1e-170", "rbf"), ("1e160", "linear")]:
        with pytest.raises(ValueError, match="Rescale X"):
            SVC(kernel=kernel).fit(scales[name], y)
    X, expected = scales["float32 1e19"], SVC().fit(gaussian(), y).decision_function(gaussian())
    assert_allclose(SVC().fit(X, y).decision_function(X), expected, atol=3e-3)


def test_memory_layouts(tmp_path):
    X, y = overlapping()
    expected = SVC().fit(X, y).decision_function(X)
    (tmp_path / "y").mkdir()
    columns = layouts(np.c_[y, np.ones_like(y)], tmp_path / "y")
    for name, rows in layouts(X, tmp_path).items():
        svc = SVC().fit(rows, *columns[name].T)
        assert_array_equal(svc.decision_function(rows), expected)


def test_frames_keep_their_names_and_labels():
    X, y = overlapping()
    frame, labels = pd.DataFrame(X, columns=list("abcde")), pd.Series(y).map({0: "no", 1: "yes"})
    svc = pickle.loads(pickle.dumps(SVC().fit(frame, labels)))
    assert_array_equal(svc.predict(frame) == "yes", SVC().fit(X, y).predict(X))
    with pytest.raises(ValueError, match="feature names"):
        svc.predict(frame[list("edcba")])
    assert not hasattr(svc.fit(X, y), "feature_names_in_")


def test_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=7"):
        svc = SVC(max_iter=7).fit(*overlapping())
    assert (svc.fit_status_, svc.n_iter_.tolist()) == (1, [7])


@pytest.mark.parametrize(
    "options",
    [
        {"C": 0},
        {"C": np.nan},
        {"kernel": "cubic"},
        {"gamma": -1},
        {"gamma": "wide"},
        {"degree": 1.5},
        {"tol": 0},
        {"cache_size": "big"},
        {"shrinking": "no"},
        {"probability": "yes"},
        {"class_weight": {0: -1}},
        {"class_weight": "equal"},
        {"covariance": np.eye(5)},
        {"break_ties": True, "decision_function_shape": "ovo"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_bad_parameters_are_named(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        SVC(**options).fit(*overlapping())


def test_bad_data_is_named():
    X, y = overlapping()
    spoilt = X.copy()
    spoilt[7, 3] = np.nan
    for arguments, message in [
        ((spoilt, y), "NaN in column 3, row 7"),
        ((sparse.csr_array(spoilt), y), "NaN in column 3, row 7"),
        ((X, [None, *y[1:]]), "y is missing"),
        ((X, y * 0), "more than 1 class"),
        ((pd.DataFrame(X), pd.Series(y)[::-1]), "index"),
        ((X, y, -np.ones(len(y))), "sample_weight"),
        ((X, y, y), "fewer than two classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            SVC().fit(*arguments)
    with pytest.raises(ValueError, match="square"):
        SVC(kernel="precomputed").fit(X, y)
    with pytest.raises(ValueError, match="symmetric"):
        SVC(kernel="precomputed").fit(X @ X[::-1].T, y)

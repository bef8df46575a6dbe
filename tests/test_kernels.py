import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from manifill import gaussian_kernel, linear_kernel, rbf_kernel
from support.inputs import extreme_scales, far_from_origin, gaussian, layouts
from support.svm import direct_rbf

KERNELS = [rbf_kernel, linear_kernel, gaussian_kernel]
TOLERANCE = {np.float32: 1e-5, np.float64: 1e-10}
# On each side of a tile, a block and a band.
SIZES = st.sampled_from([1, 2, 5, 7, 17, 47, 49, 65, 127, 129, 257, 300])


def assert_close(values, expected):
    assert np.abs(values - expected).max() <= TOLERANCE[values.dtype.type]


@given(
    rows=SIZES,
    other_rows=st.none() | SIZES,
    columns=st.sampled_from([1, 2, 3, 15, 33, 256, 257, 600]),
    dtype=st.sampled_from(list(TOLERANCE)),
    spread=st.sampled_from([0, 1, 30, 1e4]),
)
def test_against_the_direct_formulas(instruction_set, rows, other_rows, columns, dtype, spread):
    rng = np.random.default_rng(rows)
    centres = spread * rng.standard_normal((3, columns))

    def clusters(count):
        return (rng.standard_normal((count, columns)) + rng.choice(centres, count)).astype(dtype)

    X, Y = clusters(rows), other_rows and clusters(other_rows)
    left, right = X.astype(float), (X if Y is None else Y).astype(float)
    values, products = rbf_kernel(X, Y), linear_kernel(X, Y, n_jobs=2)
    assert values.dtype == products.dtype == dtype
    assert_close(values, direct_rbf(left, right, 1 / columns))
    bound = (columns + 1) * np.finfo(dtype).eps * (np.abs(left) @ np.abs(right).T)
    assert (np.abs(products - left @ right.T) <= bound).all()
    if Y is None:
        assert_array_equal(values, values.T)
        assert (values.diagonal() == 1).all()


@pytest.mark.parametrize("dtype", list(TOLERANCE))
def test_small_values_keep_their_relative_accuracy(instruction_set, dtype):
    tiny, eps = np.finfo(dtype).tiny, np.finfo(dtype).eps
    Y = np.linspace(0, 30, 5000, dtype=dtype)[:, None]
    exponents = Y.T.astype(float) ** 2
    errors = np.abs(rbf_kernel(np.zeros((1, 1), dtype), Y) - np.exp(-exponents))
    assert (errors <= 4 * eps * (1 + exponents) * np.exp(-exponents) + tiny).all()


@pytest.mark.parametrize("gamma", [0.05, 5e4])
@pytest.mark.parametrize("name", [*far_from_origin(), *extreme_scales()])
def test_hard_numbers(instruction_set, name, gamma):
    X = (far_from_origin() | extreme_scales())[name]
    expected = direct_rbf(X, X, gamma)
    assert_close(rbf_kernel(X, gamma=gamma), expected)
    assert_close(rbf_kernel(X[:70], X, gamma), expected[:70])


def test_an_outlier_and_a_gamma_at_the_limits():
    X = gaussian()
    assert_close(rbf_kernel(X * 1e150, gamma=1e-301), direct_rbf(X, X, 0.1))
    assert_close(rbf_kernel(X * 1e-150, gamma=1e299), direct_rbf(X, X, 0.1))
    assert (rbf_kernel(X, gamma=0) == 1).all()
    X[0], X[1] = 1e308, -1e308
    assert_close(rbf_kernel(X, X.copy()), direct_rbf(X, X, 0.05))


@pytest.mark.parametrize("dtype", list(TOLERANCE))
def test_ordinary_rows_against_rows_whose_products_overflow(instruction_set, dtype):
    X = gaussian().astype(dtype)
    Y = X[:40].copy()
    Y[::2] = np.sign(Y[::2]) * np.finfo(dtype).max
    values = rbf_kernel(X, Y, gamma=0.05)
    assert (values[:, ::2] == 0).all()
    assert_close(values[:, 1::2], direct_rbf(X, Y[1::2], 0.05))
    assert (rbf_kernel(Y, Y.copy(), gamma=0) == 1).all()


@pytest.mark.parametrize("dtype", list(TOLERANCE))
def test_gaussian_kernel_uses_mahalanobis_distances(dtype):
    X = (
        gaussian()[:200, :4] @ np.triu(np.ones((4, 4))) * [1, 1e3, 1, 1e-3] + [1e4, 0, 0, 0]
    ).astype(dtype)
    Y, covariance = X[:30] * dtype(1.00001), np.cov(X.T)

    def direct(covariance):
        return np.exp(-(cdist(X, Y, "mahalanobis", VI=np.linalg.inv(covariance)) ** 2) / 2)

    assert gaussian_kernel(X).dtype == dtype
    assert_close(gaussian_kernel(X, Y), direct(covariance))
    assert_close(gaussian_kernel(X, Y, 3 * covariance), direct(3 * covariance))


def test_the_default_covariance_ignores_scale_and_redundant_columns():
    X = gaussian()[:, :3]
    expected = gaussian_kernel(X)
    assert_close(gaussian_kernel(np.c_[X, X[:, 0] - X[:, 1], np.full(500, 0.1)]), expected)
    assert_close(gaussian_kernel(X * [1e160, 1e-170, 1]), expected)
    # Rows that span their own space are the corners of a regular simplex.
    assert_allclose(gaussian_kernel(gaussian()[:5])[0, 1:], np.exp(-4))


def test_a_given_covariance_survives_distant_halves():
    X = far_from_origin()["distant halves"]
    assert_close(gaussian_kernel(X, covariance=1e-5 * np.eye(20)), direct_rbf(X, X, 5e4))


@pytest.mark.parametrize("kernel", KERNELS)
def test_layouts_and_threads_change_nothing(kernel, tmp_path):
    X = gaussian()
    expected = kernel(X, X[:99], n_jobs=1)
    for rows in layouts(X, tmp_path).values():
        assert_array_equal(kernel(rows, rows[:99], n_jobs=3), expected)
    assert_array_equal(kernel(X, n_jobs=1), kernel(X, n_jobs=3))


def test_mixed_and_integer_inputs_give_float64():
    pixels = np.array([[0, 255], [255, 0]], np.uint8)
    assert_array_equal(linear_kernel(pixels), 255**2 * np.eye(2))
    assert rbf_kernel(pixels.astype(np.float32), pixels).dtype == np.float64


@pytest.mark.parametrize("kernel", KERNELS)
def test_bad_input_is_named(kernel):
    X, spoilt = gaussian(), gaussian()
    spoilt[3, 2] = np.inf
    for arguments, message in [
        ((X, spoilt), "Y contains infinity in column 2"),
        ((X, X[:, :3]), "X has 20 columns, but Y has 3"),
        ((X[:0],), "no rows"),
        ((X[:, :0],), "no columns"),
        ((sparse.csr_array(X),), "sparse"),
        ((np.arange(2e6)[:, None],), "would need 32,000.0 GB"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            kernel(*arguments)


@pytest.mark.parametrize("other_rows", [1, 4, 5, 20])
def test_many_rows_against_few(instruction_set, other_rows):
    X = np.random.default_rng(0).standard_normal((9001, 70)) + 1e6
    values = rbf_kernel(X, X[:other_rows], n_jobs=3)
    assert_close(values, np.exp(-cdist(X, X[:other_rows], "sqeuclidean") / 70))
    assert_array_equal(values, rbf_kernel(X, X[:other_rows], n_jobs=1))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_s_bad_column_is_named(frame):
    with pytest.raises(ValueError, match="NaN in column 'age', row 1"):
        rbf_kernel(frame({"column_names": [1.0, 2.0], "age": [3.0, np.nan]}))


def test_bad_parameters_are_named():
    with pytest.raises(ValueError, match="gamma"):
        rbf_kernel([[1.0]], gamma=-1)
    for covariance, message in [
        (np.eye(3), "shape"),
        ([[1, 0.5], [0, 1]], "symmetric"),
        ([[1, 2], [2, 1]], "positive definite"),
    ]:
        with pytest.raises(ValueError, match=f"covariance must .*{message}"):
            gaussian_kernel(np.eye(2), covariance=covariance)


def test_scikit_learn_is_not_imported():
    code = "import sys, manifill.kernels; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

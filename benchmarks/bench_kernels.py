"""Kernel matrices against scikit-learn, its Intel extension, NumPy and torch."""

from functools import partial

import numpy as np
import torch
from onedal.primitives import rbf_kernel as intel_rbf_kernel
from sklearn.metrics import pairwise

from inputs import matrix
from manifill import gaussian_kernel, linear_kernel, rbf_kernel
from races import Race, as_test


def torch_rbf(X, Y):
    left, right = torch.from_numpy(X), torch.from_numpy(Y)
    gamma = 1 / X.shape[1]
    exponents = torch.addmm(right.square().sum(1), left, right.T, beta=-gamma, alpha=2 * gamma)
    return exponents.sub_(gamma * left.square().sum(1, keepdim=True)).exp_().numpy()


def whitened_torch_rbf(X, Y):
    factor = np.linalg.cholesky(np.cov(X.T), upper=True)
    whitening = (np.linalg.inv(factor) * np.sqrt(X.shape[1] / 2)).astype(X.dtype)
    return torch_rbf(X @ whitening, Y @ whitening)


PEERS = {
    rbf_kernel: {
        "scikit-learn": pairwise.rbf_kernel,
        "intelex": lambda X, Y: intel_rbf_kernel(X, Y, gamma=1 / X.shape[1]),
        "torch": torch_rbf,
    },
    linear_kernel: {
        "NumPy": lambda X, Y: X @ Y.T,
        "torch": lambda X, Y: (torch.from_numpy(X) @ torch.from_numpy(Y).T).numpy(),
    },
    gaussian_kernel: {"NumPy and torch": whitened_torch_rbf},
}


def operands(rows, other_rows, columns, dtype):
    return matrix(rows, columns, dtype=dtype), matrix(other_rows, columns, dtype=dtype, seed=1)


def agree(ours, theirs):
    np.testing.assert_allclose(ours[::37], theirs[::37], rtol=1e-3, atol=1e-3)


def race(kernel, rows, other_rows, columns, dtype=np.float64, survey=True):
    sizes = f"{rows:,} x {columns} against {other_rows:,}"
    return Race(
        f"{kernel.__name__}, {sizes}, manifold, {dtype.__name__}",
        partial(operands, rows, other_rows, columns, dtype),
        kernel,
        PEERS[kernel],
        agree,
        survey,
    )


test_kernels = as_test(
    [
        race(rbf_kernel, 8000, 8000, 32, np.float32),
        race(rbf_kernel, 8000, 8000, 256, np.float32),
        race(rbf_kernel, 8000, 8000, 32, survey=False),
        race(rbf_kernel, 8000, 8000, 256),
        race(linear_kernel, 8000, 8000, 32, np.float32),
        race(linear_kernel, 8000, 8000, 256, np.float32),
        race(gaussian_kernel, 4000, 4000, 32),
    ]
)

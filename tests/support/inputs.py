"""Inputs that trip up other libraries."""

import numpy as np


def gaussian():
    return np.random.default_rng(0).standard_normal((500, 20))


def imbalanced():
    """250 x 4 standard normal rows, the last 50 of them the minority."""
    return np.random.default_rng(1).standard_normal((250, 4)), np.repeat([0, 1], [200, 50])


def far_from_origin():
    """Named matrices whose distances are lost when expanded as |x|² + |y|² - 2xy."""
    offset, times, halves = gaussian(), gaussian(), gaussian() * 1e-3
    offset[:, 0] += 1e9
    times[:, 3] = 1.7e9 + np.arange(500)
    halves[:250] += 1e6
    halves[250:] -= 1e6
    return {
        "offset column": offset,
        "unix times": times,
        "float32 offset": (gaussian() + 1e3).astype(np.float32),
        "distant halves": halves,
    }


def extreme_scales():
    """Named matrices whose squares overflow or underflow."""
    return {
        "1e160": gaussian() * 1e160,
        "1e-170": gaussian() * 1e-170,
        "float32 1e19": (gaussian() * 1e19).astype(np.float32),
    }


def layouts(X, folder):
    """X's values in each unusual memory layout."""
    read_only = X.copy()
    read_only.flags.writeable = False
    np.save(folder / "mapped.npy", X)
    return {
        "fortran": np.asfortranarray(X),
        "strided": np.repeat(np.repeat(X, 2, axis=0), 2, axis=1)[::2, ::2],
        "read-only": read_only,
        "big-endian": X.astype(X.dtype.newbyteorder(">")),
        "unaligned": np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
        "memory-mapped": np.load(folder / "mapped.npy", mmap_mode="r"),
    }

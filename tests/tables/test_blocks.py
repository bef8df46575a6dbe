"""Copies and scans, in every layout, against NumPy."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from manifill import SMOTE, _core
from manifill.kernels import linear_kernel

LAYOUTS = {
    "by row": np.array,
    "by column": lambda values: np.array(values, order="F"),
    "strided": lambda values: values.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "padded rows": lambda values: np.hstack([values, values])[:, : values.shape[1]],
}
ODD_CELLS = [
    ("f", np.nan, (True, False)),
    ("d", np.nan, (True, False)),
    ("f", np.inf, (False, True)),
    ("d", -np.inf, (False, True)),
    ("d", np.finfo(float).max, (False, False)),
    ("i", 2**31 - 1, (False, False)),
]


@pytest.mark.parametrize(("dtype", "cell", "expected"), ODD_CELLS)
@given(
    shape=st.sampled_from([(1, 1), (3, 2), (1, 40), (131, 7), (300, 19), (70_001, 2)]),
    place=st.sampled_from([0, 1, 64, 1000, -2, -1]),
    source=st.sampled_from(list(LAYOUTS)),
    target=st.sampled_from(list(LAYOUTS)),
)
def test_one_odd_cell_is_found_and_copied(
    instruction_set, dtype, cell, expected, shape, place, source, target
):
    values = np.arange(np.prod(shape), dtype=dtype).reshape(shape)
    values.flat[place % values.size] = cell
    given, out = LAYOUTS[source](values), LAYOUTS[target](np.zeros_like(values))
    assert _core.scan_blocks([given], None) == expected
    assert _core.copy_rows([given[:, :1], given[:, 1:]], [out], None, None, True) == expected
    assert_array_equal(out, values)


def nullable(values):
    return pd.DataFrame(values).astype({8: "Float64"})


@pytest.mark.parametrize(
    "container",
    [np.array, np.asfortranarray, np.ndarray.tolist, pd.DataFrame, nullable, pl.DataFrame],
)
@pytest.mark.parametrize("row", [3, 299])
@pytest.mark.parametrize("method", ["fit", "fit_resample"])
def test_every_row_is_checked(container, row, method):
    X, y = np.random.default_rng(0).random((300, 9)), np.arange(300) < 10
    X[2, 4] = np.nan
    sampler = SMOTE(random_state=0)
    grown = np.asarray(sampler.fit_resample(container(X), y)[0], float)
    assert_array_equal(np.isnan(grown), np.isnan(X[sampler.sample_indices_]))
    X[row, 8] = np.inf
    with pytest.raises(ValueError, match=rf"infinity in column .*8'?, row {row}"):
        getattr(sampler, method)(container(X), y)


@pytest.mark.parametrize("n_rows", [300, 70_000])
def test_columns_of_any_dtype_get_the_rows_of_a_matrix(instruction_set, n_rows):
    X = np.random.default_rng(0).integers(0, 100, (n_rows, 11))
    y = np.arange(n_rows) < 40
    dtypes = dict(enumerate("qBhqqiHQbIq"))
    grown = SMOTE(random_state=0).fit_resample(pd.DataFrame(X).astype(dtypes), y)[0]
    assert_array_equal(grown, SMOTE(random_state=0).fit_resample(X, y)[0])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_true_bool_counts_as_one_whatever_its_byte(layout):
    rng = np.random.default_rng(0)
    flags, y = rng.random((200, 9)) < 0.5, np.arange(200) < 20
    odd = layout(flags * rng.integers(1, 256, flags.shape, np.uint8)).view(bool)
    assert_array_equal(linear_kernel(odd), flags.astype(int) @ flags.T)
    grow = SMOTE(random_state=0).fit_resample
    assert_array_equal(grow(odd, y)[0], grow(flags, y)[0])


@pytest.mark.parametrize("dtype", ["?", "e", "q", "g"])
@pytest.mark.parametrize("shape", [(), (1,), (37,)])
def test_rows_are_placed_as_by_indexing(dtype, shape):
    random = np.random.default_rng(0)
    source = random.integers(2, size=(9000, *shape)).astype(dtype)
    slots, positions = random.permutation(20_000)[:9000], random.integers(9000, size=9000)
    for chosen in None, positions:
        found, expected = np.zeros((2, 20_000, *shape), dtype)
        _core.place_rows(source, chosen, found, slots, 2)
        expected[slots] = source if chosen is None else source[chosen]
        np.testing.assert_array_equal(found, expected)
    for arguments in (positions + 9000, found, slots), (None, found, slots + 20_000):
        with pytest.raises(ValueError, match="out of range"):
            _core.place_rows(source, *arguments, 2)

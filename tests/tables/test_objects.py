"""Arrays and lists of Python objects: reading them, and making the output's objects."""

import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manifill import SMOTE
from manifill.tables import read_table
from support.inputs import imbalanced

X, Y = imbalanced()
WHOLE = st.integers(-(2**53), 2**53)
FRACTIONS = st.floats(width=32, allow_infinity=False)
NUMBERS = st.none() | WHOLE | FRACTIONS | WHOLE.map(np.int64) | FRACTIONS.map(np.float32)


def smote(data, y=Y):
    return SMOTE(random_state=0).fit_resample(data, y)[0]


@given(st.lists(st.tuples(NUMBERS, NUMBERS), max_size=20))
def test_any_mix_of_numbers_and_gaps_is_read_as_python_would(rows):
    rows = [(1, 0.5), *rows]
    expected = [[np.nan if cell is None else float(cell) for cell in row] for row in rows]
    np.testing.assert_array_equal(read_table(np.array(rows, object)).rows().numbers, expected)


def test_each_column_keeps_its_type_in_any_layout():
    whole, words = (X[:, 1] * 9).astype(int) + 2**60, np.array(["a", "b"])[np.arange(250) % 2]
    values = np.empty((250, 5), object)
    values[:] = [*zip(X[:, 0], whole, words, X[:, 2] > 0, X[:, 3], strict=True)]
    values[::3, 4] = None
    expected = smote(values)
    kinds = [set(map(type, column)) for column in expected[250:].T]
    assert kinds == [{float}, {int}, {np.str_}, {bool}, {float, type(None)}]
    assert whole.min() <= expected[:, 1].min() <= expected[:, 1].max() <= whole.max()
    for other in np.asfortranarray(values), values[::-1].copy()[::-1], values.repeat(2, 1)[:, ::2]:
        assert smote(other).tolist() == expected.tolist()


def test_masked_objects_do_not_decide_a_type():
    values = (X * 9).astype(int).astype(object)
    values[3, 0] = "hidden"
    grown = smote(np.ma.masked_equal(values, "hidden"))
    assert set(map(type, grown[250:].compressed())) == {int}
    assert grown.data[3, 0] == "hidden"


def test_rows_that_do_not_fit_an_encoding_are_read_as_floats_or_refused():
    encoding = read_table([[1, True]]).encoding()
    assert read_table([[2.5, 1]], encoding=encoding).rows().numbers.tolist() == [[2.5, 1]]
    with pytest.raises(ValueError, match="two"):
        read_table([["two", True]], encoding=encoding)


@pytest.mark.parametrize("row_type", [None, list, tuple])
def test_a_large_output_has_the_floats_of_an_array_and_leaks_nothing(row_type):
    floats, y = np.tile(X, (40, 8)) + np.arange(10_000)[:, None], np.tile(Y, 40)
    data = floats.astype(object) if row_type is None else list(map(row_type, floats.tolist()))
    kept = data[0][0]
    references, grown = sys.getrefcount(kept), smote(data, y)
    np.testing.assert_array_equal(np.array(grown, float), smote(floats, y))
    assert type(grown[-1]) is type(data[0])
    new, unshared = grown[-1][0], object()
    del grown
    assert sys.getrefcount(kept) == references
    assert sys.getrefcount(new) == sys.getrefcount(unshared)


def test_array_rows_among_lists_are_copied_too():
    rows = [*X[:-1].tolist(), X[-1].copy()]
    smote(rows)[249][0] = 99
    assert rows[-1][0] == X[-1, 0]


def test_a_pickled_table_holds_its_objects_only_once():
    values = np.tile(X, (8, 4)).astype(object)
    assert len(pickle.dumps(read_table(values))) < 1.1 * len(pickle.dumps(values))

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

from manifill import _core
from manifill.samplers.machinery.fit import apportion, interleave
from manifill.samplers.machinery.snapping import Snapping

keys = st.integers(0, 2**64 - 1)


@given(key=keys, size=st.integers(1, 3000), cycle=st.integers(0, 10**9))
def test_each_cycle_is_a_permutation(key, size, cycle):
    values = _core.shuffled_cycles(key, size, cycle * size, size, None)
    assert_array_equal(np.sort(values), np.arange(size))


@pytest.mark.parametrize("size", [2, 3, 10, 37])
def test_no_position_favours_a_row(size):
    cycles = _core.shuffled_cycles(1, size, 0, size * 4000, None).reshape(-1, size)
    for position in (0, size - 1):
        assert stats.chisquare(np.bincount(cycles[:, position])).pvalue > 0.001


@given(
    weights=st.lists(st.floats(0, 100), min_size=1, max_size=30).filter(lambda w: sum(w) > 1e-3),
    total=st.integers(0, 5000),
    key=keys,
)
def test_allocation_is_by_largest_remainder(weights, total, key):
    weights = np.array(weights)
    counts = apportion(weights, total, key)
    excess = counts - weights / weights.sum() * total
    assert counts.sum() == total
    assert excess.max() - excess.min() <= 1 + 1e-9
    assert not counts[weights == 0].any()


@given(
    shares=st.lists(st.integers(0, 20), min_size=2, max_size=5).filter(any),
    start=st.integers(0, 200),
    count=st.integers(0, 100),
)
def test_merged_streams_keep_their_shares_and_their_rows(shares, start, count):
    def merged(start, stop):
        rows = {
            slot: (stream, row)
            for stream, dealt in enumerate(interleave(shares, start, np.arange(stop - start)))
            for row, slot in zip(*dealt, strict=True)
        }
        return [rows[slot] for slot in range(stop - start)]

    assert merged(start, start + count) == merged(0, start + count)[start:]
    cycle = {(stream, row) for stream, share in enumerate(shares) for row in range(share)}
    assert set(merged(0, sum(shares))) == cycle


def round_to_whole(values, start):
    limits = np.repeat(np.array([[-9], [9], [1]], values.dtype), values.shape[1], axis=1)
    snapping = Snapping.of_limits(limits, is_sparse=False)
    _core.snap_rows(values, (snapping, None, 5), start, None)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_unbiased_and_independent_between_columns(instruction_set, dtype):
    means = np.linspace(-2.9, 2.9, 21, dtype=dtype)
    values = np.tile(means, (20_000, 1))
    round_to_whole(values, 0)
    assert ((values == np.floor(means)) | (values == np.ceil(means))).all()
    assert np.abs(values.mean(axis=0, dtype=float) - means).max() < 0.015
    varied = values[:, values.std(axis=0) > 0.1]
    assert np.abs(np.corrcoef(varied.T) - np.eye(varied.shape[1])).max() < 0.04


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_cell_is_rounded_alike_in_rows_of_any_width(instruction_set, dtype):
    def rounded(width, start=0):
        values = np.full((50 - start, width), 0.5, dtype)
        round_to_whole(values, start)
        return values

    widest = rounded(50)
    for width in range(1, 50):
        np.testing.assert_array_equal(rounded(width, 3), widest[3:, :width])

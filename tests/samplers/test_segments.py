import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from manifill.samplers.machinery.models import Draw, Segments


def drawn(seed, partner, reach, count=200):
    """Rows on one segment; the sparse kernel must agree."""
    rows, spans = np.array([seed, partner]), np.array([[0, 1]] * 2)
    draw, out = (
        Draw(np.zeros(count, np.int64), 7, 0, None),
        np.empty((count, len(seed)), seed.dtype),
    )
    steps = np.array([1]), spans, np.array([float(reach)])
    Segments(rows, *steps).draw(draw, out)
    stored = Segments(sparse.csr_array(rows), *steps).draw_sparse(draw, None)
    assert_array_equal(stored.toarray(), out)
    return out


@pytest.mark.parametrize("columns", [1, 19])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("partner", [-0.9, 0.1])
def test_a_step_away_stops_at_the_largest_number(instruction_set, partner, dtype, columns):
    largest = np.finfo(dtype).max
    seed, other = np.full((2, columns), [[0.8], [partner]], dtype)
    in_small_units = drawn(seed, other, -0.5)
    assert in_small_units.min() < 1 < in_small_units.max()
    new = drawn(seed * largest, other * largest, -0.5)
    assert_allclose(new / largest, in_small_units.clip(max=1), rtol=1e-6)


def test_a_whole_step_does_not_pass_the_partner(instruction_set):
    seed, partner = np.random.default_rng(0).standard_normal((2, 500)).astype(np.float32)
    assert ((seed + (partner - seed) - partner) * (partner - seed) > 0).any()
    fraction = drawn(np.zeros(1), np.ones(1), 1, count=1).item()
    new = drawn(seed, partner, 1 / fraction, count=1)[0]
    assert ((new - partner) * (partner - seed) <= 0).all()
    assert_allclose(new, partner, atol=1e-6)

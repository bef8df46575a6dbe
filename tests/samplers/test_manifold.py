"""What all manifold samplers promise: ranges, means, units and awkward classes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from manifill import _core
from manifill.samplers.kde import DiagonalGaussians
from manifill.samplers.machinery.models import Draw
from manifill.samplers.machinery.units import StandardUnits
from support.manifold import cell_uniforms, plain_units, rows_of, scramble
from support.samplers import MANIFOLD, classes, each, make

BOUNDABLE = each(MANIFOLD, but=["AutoSampler"])


def drawn(name, X, y, count, **parameters):
    return make(name, **parameters).fit(X, y).sample(count)[0]


def sparse_counts(rows, columns=40):
    """Float counts that are nearly nine tenths zeros, and busier in class 0."""
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [400, rows])
    present = rng.random((len(y), columns)) < np.where(y, 0.12, 0.2)[:, None]
    return present * (1.0 + rng.poisson(5, present.shape)), y


@each(MANIFOLD)
@pytest.mark.parametrize("rows", [12, 60, 350])
@pytest.mark.parametrize("sign", [1, -1])
def test_mostly_zero_columns_keep_their_range_mean_and_zeros(name, rows, sign):
    X, y = sparse_counts(rows)
    new, real = sign * drawn(name, sign * X, y, 8000), X[y == 1]
    assert new.min() == 0
    assert (new <= X.max(axis=0)).all()
    assert new.mean() == pytest.approx(real.mean(), rel=0.06)
    assert np.abs(new.mean(axis=0) - real.mean(axis=0)).mean() < 0.15 * real.mean()
    assert new.std(axis=0).mean() > 0.5 * real.std(axis=0).mean()
    assert (new == 0).mean() > 0.15


@each(["KDESampler", "PCASampler"])
def test_plain_clipping_would_have_moved_the_mean(name):
    X, y = sparse_counts(12)
    free = drawn(name, X, y, 8000, bounded=False, snap=False)
    assert free.clip(0).mean() > 1.1 * X[y == 1].mean()
    assert free.mean() == pytest.approx(X[y == 1].mean(), rel=0.03)


@BOUNDABLE
def test_the_range_is_that_of_all_classes_and_can_be_left(name):
    X, y = classes(200, 12, columns=6)
    new, real = drawn(name, X, y, 3000), X[y == 1]
    assert (X.min(axis=0) <= new).all()
    assert (new <= X.max(axis=0)).all()
    assert (new < real.min(axis=0)).any()
    assert (drawn(name, X, y, 3000, bounded=False) > X.max(axis=0)).any()


@each(MANIFOLD)
@pytest.mark.parametrize(("rows", "columns"), [(15, 5), (8, 200), (320, 3)])
@pytest.mark.parametrize("tied", [False, True])
def test_a_column_in_other_units_gives_the_same_rows_in_those_units(name, rows, columns, tied):
    X, y = classes(330, rows, columns=columns)
    X = X.round() if tied else X
    units = np.ones(columns)
    units[:2] = 1e6, 3e-5
    assert_allclose(drawn(name, X * units, y, 100) / units, drawn(name, X, y, 100), atol=1e-6)


@each(MANIFOLD)
def test_constant_and_empty_columns_stay_so(name):
    X, y = classes(50, 9, columns=5)
    X[:, 0], X[:, 1] = 0.1, np.nan
    X[y == 1, 2] = np.nan
    new = drawn(name, X, y, 50)
    assert (new[:, 0] == 0.1).all()
    assert np.isnan(new[:, 1:3]).all()
    assert (new[:, 3:].std(axis=0) > 0.1).all()


@each(MANIFOLD)
def test_rows_that_differ_only_in_their_gaps_are_copied(name):
    X, y = classes(20, 4, columns=2)
    X[y == 1] = [[1, 2], [1, np.nan], [np.nan, 2], [1, 2]]
    sampler = make(name)
    assert_array_equal(sampler.fit_resample(X, y)[0], X[sampler.sample_indices_])


@each(MANIFOLD)
def test_a_distant_tight_class_stays_where_it_is(name):
    X, y = classes(200, 12)
    X[y == 1] = 50 + 1e-3 * X[y == 1]
    new = drawn(name, X, y, 500)
    assert np.abs(new - X[y == 1].mean(axis=0)).max() < 0.02
    assert new.std(axis=0).min() > 3e-4


@each(MANIFOLD)
def test_a_class_of_fifty_thousand_keeps_its_covariance(name):
    X, y = classes(50_001, 50_000, columns=3)
    X = X @ [[1, 0.8, 0], [0, 0.6, 0], [0, 0, 5]]
    new, real = drawn(name, X, y, 20_000), X[y == 1]
    assert_allclose(np.corrcoef(new.T), np.corrcoef(real.T), atol=0.05)
    assert_allclose(new.std(axis=0), real.std(axis=0), rtol=0.06)


@BOUNDABLE
def test_bounded_must_be_a_flag(name):
    with pytest.raises(TypeError, match="bounded"):
        make(name, bounded="no").fit(*classes(9, 4))


def test_the_noise_is_standard_normal_and_independent():
    noise = _core.normals(7, 0, 50_000, 21, None)
    assert stats.kstest(noise.ravel(), "norm").statistic < 0.002
    assert (np.abs(noise) > 3).mean() == pytest.approx(2 * stats.norm.sf(3), rel=0.07)
    with_next_row = np.hstack([noise[:-1], noise[1:]])
    assert_allclose(np.cov(with_next_row.T), np.eye(42), atol=0.025)


@given(st.integers(1, 35), st.sampled_from(["KDESampler", "PCASampler", "LocalManifoldSampler"]))
def test_every_width_gives_the_same_bits_on_every_instruction_set(columns, name):
    X, y = classes(60, 40, columns=columns)
    sampler, before = make(name).fit(np.tanh(X), y), _core.active_instruction_set()
    expected = sampler.sample(50)[0]
    try:
        for instruction_set in _core.supported_instruction_sets():
            _core.use_instruction_set(instruction_set)
            # PCA's product fuses its multiplies and adds where the processor can.
            is_unfused = name == "PCASampler" and instruction_set == "baseline"
            assert_allclose(sampler.sample(50)[0], expected, rtol=0, atol=1e-13 * is_unfused)
    finally:
        _core.use_instruction_set(before)


@BOUNDABLE
def test_a_column_whose_range_overflows_is_named(name):
    X, y = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) < 10
    X[:, 1] = np.finfo(float).max * np.where(np.arange(40) % 4, 1, -1)
    with pytest.raises(ValueError, match="Column 1 spans more than the largest float"):
        make(name).fit_resample(X, y)
    X[:, 1] /= 100
    assert np.isfinite(make(name).fit_resample(X, y)[0]).all()


@pytest.mark.parametrize("width", [1, 3, 8, 21])
def test_noise_that_could_cross_a_bound_lands_on_it_or_leaps(instruction_set, width):
    rng = np.random.default_rng(0)
    centres, draw = rng.uniform(-1, 2, (300, width)), Draw(np.arange(300), 7, 0, 2)
    noise = draw.normals(width)
    uniforms = np.array([cell_uniforms(scramble(_core.derive(7, at)), width) for at in range(300)])
    room, far = np.sort([centres + 1, 2 - centres], axis=0)
    inward = np.where(centres < 0.5, 1, -1)
    leap = np.minimum(np.minimum(noise**2 / room, 3 * abs(noise)), far)
    leaps = (noise * inward > 0) & (uniforms < 2 * room / (room + leap))
    moves = np.where(abs(noise) > room, inward * np.where(leaps, leap, -room), noise)
    model = DiagonalGaussians(plain_units(width, -1, 2), centres, np.ones(width))
    assert_allclose(rows_of(model, draw), centres + moves, atol=1e-12)
    model.units = plain_units(width, -1, 2, approach=0.8)  # a bound that real values do not sit on
    assert_allclose(rows_of(model, draw), centres + noise.clip(-0.8 * room, 0.8 * room), atol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_standardising_gives_gaps_the_mean(instruction_set, dtype):
    numbers, origin, scale = np.split(np.random.default_rng(0).random((12, 21)), [10, 11])
    numbers = np.where(numbers < 0.1, np.nan, numbers).astype(dtype)
    found = StandardUnits(origin[0], scale[0], *[None] * 4).standardise(numbers, 1)
    assert_array_equal(found, np.nan_to_num((numbers - origin) / scale))


def test_sums_of_clipped_columns(instruction_set):
    rng = np.random.default_rng(0)
    rows, maps = rng.normal(size=(50, 21)), rng.random((4, 21)) * [[2], [1], [-1], [2]]
    moved = maps[0] * rows + maps[1]
    clipped = moved.clip(maps[2], maps[3])
    found = _core.clipped_sums(rows.astype(np.float32), maps.astype(np.float32))
    assert_allclose(found, np.sum([clipped, clipped**2, clipped == moved], axis=1), atol=1e-4)

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imblearn.utils import check_sampling_strategy
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist

from manifill import SMOTE
from support.samplers import classes


def steps_taken(X, y, k, **parameters):
    """For each new row: which of its seed's k neighbours it heads for, how far, and its miss."""
    sampler = SMOTE(k_neighbors=k, random_state=0, **parameters)
    new = sampler.fit_resample(X, y)[0][len(X) :]
    seeds = X[sampler.sample_indices_[len(X) :]].astype(float)
    neighbors = X[y == 1][np.argsort(cdist(seeds, X[y == 1]))[:, 1 : k + 1]]
    directions, moved = neighbors - seeds[:, None], (new - seeds)[:, None]
    fractions = (directions * moved).sum(axis=2) / (directions**2).sum(axis=2)
    misses = np.abs(moved - fractions.clip(0, 1)[..., None] * directions).max(axis=2)
    chosen = misses.argmin(axis=1)
    return chosen, fractions[np.arange(len(new)), chosen], misses.min(axis=1)


@given(
    minority=st.integers(2, 40),
    columns=st.integers(1, 70),
    k=st.integers(1, 8),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_new_rows_lie_between_a_seed_and_a_neighbour(instruction_set, minority, columns, k, dtype):
    X, y = classes(75, minority, columns=columns)
    misses = steps_taken(X.astype(dtype), y, k)[2]
    assert misses.max() < 100 * np.finfo(dtype).eps


def test_neighbours_and_fractions_are_uniform_and_independent():
    chosen, fractions, _ = steps_taken(*classes(60, 30), 5, sampling_strategy={1: 20_000})
    assert stats.chisquare(np.bincount(chosen)).pvalue > 0.001
    assert stats.kstest(fractions, "uniform").pvalue > 0.001
    assert abs(np.corrcoef([chosen[1:], fractions[1:], fractions[:-1]]) - np.eye(3)).max() < 0.03


def test_standardize_searches_scaled_columns_and_keeps_the_units():
    X, y = classes(100, 30)
    units = np.array([1e6, 1, 1e-3, 1])
    scaled = SMOTE(random_state=0).fit_resample(X / X.std(axis=0), y)[0] * X.std(axis=0)
    result = SMOTE(random_state=0, standardize=True).fit_resample(X * units, y)[0]
    assert_allclose(result / units, scaled, atol=1e-12)


def test_values_near_the_largest_float_do_not_overflow():
    X = np.array([[0, 0], [1, 1], [2, 2], [-3e38, 1], [3e38, 2]], np.float32)
    new = SMOTE(random_state=0).fit(X, [0, 0, 0, 1, 1]).sample(100)[0]
    assert (np.abs(new[:, 0]) <= np.float32(3e38)).all()


@pytest.mark.parametrize("strategy", ["auto", "minority", "not minority", "not majority", "all"])
@pytest.mark.parametrize("sizes", [(50, 20, 30), (20, 50, 50), (30, 10, 10)])
def test_named_strategies_equal_imbalanced_learns(strategy, sizes):
    X, y = classes(*sizes)
    sampler = SMOTE(sampling_strategy=strategy).fit(X, y)
    assert sampler.sampling_strategy_ == check_sampling_strategy(strategy, y, "over-sampling")


@pytest.mark.parametrize("ratio", [0.29, 0.333, 0.57, 1.0])
def test_ratios_equal_imbalanced_learns(ratio):
    X, y = classes(100, 11)
    sampler = SMOTE(sampling_strategy=ratio).fit(X, y)
    assert sampler.sampling_strategy_ == check_sampling_strategy(ratio, y, "over-sampling")


@pytest.mark.parametrize(
    "labels",
    [[True, False], [-1, 1], [10**15, 3], [2.0, 5.0], ["a", "b"], [b"a", b"b"]],
    ids=str,
)
def test_any_label_type(labels):
    X, y = classes(30, 10)
    y = np.array(labels)[y]
    y_new = SMOTE(sampling_strategy={labels[1]: 12}).fit_resample(X, y)[1]
    assert y_new.dtype == y.dtype
    assert_array_equal(y_new, [*y, labels[1], labels[1]])


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("k_neighbors", 0),
        ("k_neighbors", 2.5),
        ("n_jobs", 0),
        ("random_state", -1),
        ("random_state", "seed"),
        ("sampling_strategy", "most"),
        ("sampling_strategy", 1.5),
        ("sampling_strategy", [1]),
        ("sampling_strategy", {"absent": 50}),
        ("one_hot_groups", [[0, 9]]),
        ("one_hot_groups", [[0, 1]]),
    ],
)
def test_a_bad_parameter_is_named(parameter, value):
    with pytest.raises((TypeError, ValueError), match=parameter):
        SMOTE(**{parameter: value}).fit_resample(*classes(30, 10))


@pytest.mark.skipif(psutil.virtual_memory().available < 6e9, reason="needs 6 GB of memory")
def test_more_than_two_to_the_31_output_cells():
    X = np.random.default_rng(0).integers(256, size=(30, 4096), dtype=np.uint8)
    y, n_new = np.arange(30) < 10, 2**19 + 100
    sampler = SMOTE(sampling_strategy={True: 10 + n_new}, random_state=0)
    X_new, _ = sampler.fit_resample(X, y)
    assert X_new.size > 2**31
    assert_array_equal(X_new[-50:], sampler.sample(50, start=n_new - 50)[0])


def test_sample_indices_belong_to_the_last_resampling():
    X, y = classes(75, 20)
    expected = SMOTE(random_state=0)
    expected.fit_resample(X, y)
    sampler, changed = SMOTE(random_state=0), y.copy()
    sampler.fit_resample(X[::-1], y[::-1])
    assert not np.array_equal(sampler.sample_indices_, expected.sample_indices_)
    sampler.fit_resample(X, changed)
    changed[:] = 0
    assert_array_equal(sampler.set_params(random_state=1).sample_indices_, expected.sample_indices_)
    assert not hasattr(sampler.fit(X, y), "sample_indices_")


def test_refused_input_leaves_the_earlier_fit():
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) < 10
    sampler = SMOTE(random_state=0)
    sampler.fit_resample(X, y)
    expected = sampler.sample(5)[0]
    with pytest.raises(ValueError, match="infinity"):
        sampler.fit_resample(np.c_[X, np.full(200, np.inf)], ~y)
    assert sampler.n_features_in_ == 3
    assert sampler.sampling_strategy_ == {True: 180}
    assert len(sampler.sample_indices_) == 380
    assert (sampler.sample(5)[0] == expected).all()

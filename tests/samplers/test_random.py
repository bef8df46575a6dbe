import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn import over_sampling
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from manifill import RandomOverSampler
from support.family import grow, overlapping

Y = np.array([0, 0, 0, 0, 0, 0, 1, 1])
AWKWARD = np.array([[1.5, 2]] * 6 + [[-0.0, np.inf], [np.nan, 5e-324]])


@pytest.mark.parametrize(
    "X",
    [AWKWARD, np.arange(8)[:, None] * (2**60 + 1), np.arange(8).astype("M8[D]").reshape(8, 1)],
    ids=["floats", "integers", "dates"],
)
def test_copies_are_bit_for_bit_and_even(X):
    sampler = RandomOverSampler(random_state=0)
    X_new = sampler.fit_resample(X, Y)[0]
    assert X_new.tobytes() == X[sampler.sample_indices_].tobytes()
    assert sorted(sampler.sample_indices_[8:]) == [6, 6, 7, 7]
    assert sampler.sample(4)[0].tobytes() == X_new[8:].tobytes()


def test_frames_and_sparse_matrices_are_copied():
    columns = {"text": list("abcdefgh"), "big": np.arange(8) * (2**60 + 1), "x": AWKWARD[:, 1]}
    sampler = RandomOverSampler(random_state=0)
    rows = sampler.fit_resample(AWKWARD, Y) and sampler.sample_indices_
    frame = pd.DataFrame(columns)
    assert sampler.fit_resample(frame, Y)[0].equals(frame.iloc[rows].reset_index(drop=True))
    assert sampler.fit_resample(pl.DataFrame(columns), Y)[0].equals(pl.DataFrame(columns)[rows])
    assert_array_equal(sampler.fit_resample(sparse.eye_array(8), Y)[0].toarray(), np.eye(8)[rows])


@pytest.mark.parametrize("shrinkage", [0.5, {1: 2.0}], ids=str)
def test_noise_is_normal_and_as_large_as_imbalanced_learns(shrinkage):
    X, y = overlapping(100, 30)
    X *= [1, 100, 0.01]
    options = {"shrinkage": shrinkage, "sampling_strategy": {1: 20_000}, "random_state": 0}
    samplers = RandomOverSampler(**options), over_sampling.RandomOverSampler(**options)
    ours, theirs = (new - X[seeds] for new, seeds in (grow(each, X, y) for each in samplers))
    assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.03)
    assert stats.kstest((ours / ours.std(axis=0)).ravel(), "norm").pvalue > 0.001
    assert samplers[0].shrinkage_ == samplers[1].shrinkage_


def test_noise_on_sparse_input_is_refused():
    with pytest.raises(TypeError, match="dense"):
        RandomOverSampler(shrinkage=1).fit_resample(sparse.eye_array(8), Y)
    with pytest.raises(TypeError, match="dense"):
        RandomOverSampler(shrinkage=1).fit(
            pd.DataFrame(np.eye(8), dtype=pd.SparseDtype(float, 0)), Y
        )


def test_a_frame_that_is_sparse_in_name_only_takes_noise():
    X, y = overlapping(30, 10)
    frame = pd.DataFrame(X, np.arange(40) + 100, dtype=pd.SparseDtype(float, 0))
    sampler = RandomOverSampler(shrinkage=1, random_state=0)
    X_new, y_new = sampler.fit_resample(frame, pd.Series(y, frame.index))
    assert X_new.dtypes.equals(frame.dtypes)
    assert X_new.index.equals(y_new.index)
    assert_array_equal(X_new.to_numpy(), sampler.fit_resample(X, y)[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_blurred_copies_stay_finite(dtype):
    X = np.random.default_rng(0).uniform(-1, 1, (300, 3)).astype(dtype) * np.finfo(dtype).max
    sampler = RandomOverSampler(shrinkage=1, random_state=0)
    assert np.isfinite(sampler.fit_resample(X, np.arange(300) < 30)[0]).all()

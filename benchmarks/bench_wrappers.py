"""The wrappers of samplers and transformers, against the nearest thing in imbalanced-learn."""

from functools import partial

import dask.array as da
import dask.dataframe as dd
import imblearn.over_sampling
import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.naive_bayes import GaussianNB

import manifill.dask
from inputs import imbalanced
from manifill import SMOTE, AutoSampler, EmbeddingSampler, ResampledClassifier
from races import Race, as_test, same_counts

THEIR_SMOTE = imblearn.over_sampling.SMOTE(random_state=0)


def race(name, size, ours, peers, check=same_counts, data=imbalanced):
    title = "{}, {:,} / {:,} / {:,}".format(name, *size)
    return Race(title, partial(data, *size), ours, peers, check, survey=True)


def classifier_race(size):
    def probabilities(model):
        return lambda X, y: model.fit(X, y).predict_proba(X)[:, 1].mean()

    theirs = CalibratedClassifierCV(make_pipeline(THEIR_SMOTE, GaussianNB()), ensemble=False)
    return race(
        "ResampledClassifier, naive Bayes",
        size,
        probabilities(ResampledClassifier(GaussianNB(), SMOTE(random_state=0))),
        {"a calibrated imbalanced-learn pipeline": probabilities(theirs)},
        partial(np.testing.assert_allclose, atol=0.01),
    )


def dask_arrays(*size):
    return tuple(da.from_array(part, {0: size[0] // 8}) for part in imbalanced(*size))


def dask_frames(*size):
    X, y = imbalanced(*size)
    return tuple(
        dd.from_pandas(part, 8) for part in (pd.DataFrame(X).add_prefix("x"), pd.Series(y))
    )


def dask_race(size, data):
    return race(
        f"SMOTE on {data.__name__.replace('dask_', 'Dask ')}",
        size,
        lambda X, y: da.compute(*manifill.dask.fit_resample(SMOTE(random_state=0), X, y)),
        {
            "computed, then imbalanced-learn": lambda *lazy: THEIR_SMOTE.fit_resample(
                *da.compute(*lazy)
            )
        },
        data=data,
    )


def sampler_race(sampler, size):
    peers = {"imbalanced-learn's SMOTE": THEIR_SMOTE.fit_resample}
    return race(type(sampler).__name__, size, sampler.fit_resample, peers)


SIZES = [(1_000, 100, 20), (200_000, 20_000, 32)]

test_wrappers = as_test(
    [
        *(classifier_race(size) for size in [(1_000, 100, 20), (20_000, 2_000, 32)]),
        *(dask_race(size, data) for size in SIZES for data in (dask_arrays, dask_frames)),
        *(sampler_race(AutoSampler(random_state=0), size) for size in SIZES),
        *(sampler_race(EmbeddingSampler(PCA(8), random_state=0), size) for size in SIZES),
    ]
)

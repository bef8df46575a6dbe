"""Real tables, standardised: plain, with gaps, and with categories."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer

import bench_family
import bench_knn
import manifill
from inputs import standardised
from races import Race, as_test, similar_counts


def with_gaps(name):
    X, y = standardised(name)
    return np.where(np.random.default_rng(0).random(X.shape) < 0.02, np.nan, X), y


def imputed(run, X, y):
    return run(SimpleImputer().fit_transform(X), y)


def one_hot(run, X, y):
    """Of this height, two flags are as far apart as two levels of ours."""
    flags = pd.get_dummies(X.select_dtypes("category"), dummy_na=True) * 0.5**0.5
    return run(np.hstack([X.select_dtypes("number"), flags]), y)


def race(sampler, name, kind="", **options):
    """imbalanced-learn takes neither gaps nor categories, so its users impute and encode."""
    data, peers = partial(standardised, name), bench_family.peers_of(sampler)
    if kind:
        prepare = imputed if kind == "2% gaps" else one_hot
        data = partial(with_gaps, name) if kind == "2% gaps" else data
        peers = {title: partial(prepare, run) for title, run in peers.items()}
    ours = getattr(manifill, sampler)()
    ours.set_params(**{"random_state": 0} if "random_state" in ours.get_params() else {})
    title = ", ".join(filter(None, [sampler, name, kind]))
    return Race(title, data, ours.fit_resample, peers, similar_counts, **options)


def search_race(name, columns):
    return Race(
        f"knn, {name}",
        lambda: (standardised(name)[0] / columns**0.5, 5, None),  # within the peers' float32 error
        lambda X, k, _: manifill.knn(X, k)[0],
        {
            title: bench_knn.peer_runner(bench_knn.TREES[title])
            for title in ("pykdtree", "quitefastmst")
        },
        bench_knn.same_distances,
    )


PLAIN = ("cover", "celeba_bald", "aloi")

test_real = as_test(
    [
        *(
            race(sampler, name)
            for sampler in ("SMOTE", "ADASYN", "BorderlineSMOTE")
            for name in PLAIN
        ),
        race("SMOTEENN", "cover"),
        race("SMOTEENN", "cover", "2% gaps"),
        race("SMOTEENN", "celeba_bald", survey=True),
        *(race("SMOTEENN", name, "mixed frame") for name in ("adult", "bank_marketing")),
        race("TomekLinks", "cover"),
        race("TomekLinks", "cover", "2% gaps"),
        search_race("cover", 10),
        search_race("letter_img", 16),
    ]
)

"""`compare` against `cross_validate` over imbalanced-learn pipelines.

The peers run only the three samplers. `compare` also runs its four controls.
"""

from functools import partial

import imblearn.over_sampling
import numpy as np
from imblearn.metrics import geometric_mean_score
from imblearn.pipeline import make_pipeline
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.preprocessing import StandardScaler

import inputs
import manifill
from races import Race, as_test

SAMPLERS = ("SMOTE", "BorderlineSMOTE", "ADASYN")
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
SCORERS = {
    **{
        name: name for name in ("roc_auc", "average_precision", "balanced_accuracy", "f1", "recall")
    },
    "g_mean": make_scorer(geometric_mean_score),
}


def ours(X, y, kernel):
    scores = manifill.compare(X, y, SAMPLERS, kernel, FOLDS, random_state=0, progress=False).scores
    methods, areas = (scores[column].to_numpy() for column in ("method", "roc_auc"))
    return [areas[methods == name].mean() for name in SAMPLERS]


def pipelines(X, y, kernel, intel):
    if intel:
        from sklearnex.svm import SVC
    else:
        from sklearn.svm import SVC

    def mean_auc(name):
        sampler = getattr(imblearn.over_sampling, name)(random_state=0)
        steps = make_pipeline(StandardScaler(), sampler, SVC(kernel=kernel, gamma="auto"))
        scores = cross_validate(steps, np.asarray(X), y, cv=FOLDS, scoring=SCORERS, n_jobs=-1)
        return scores["test_roc_auc"].mean()

    return [mean_auc(name) for name in SAMPLERS]


def race(rows, columns, kernel="rbf", kind="manifold", survey=False):
    peers = {"imbalanced-learn": partial(pipelines, intel=False)}
    if survey:  # Intel's SVM is the slower one on small tables.
        peers["imbalanced-learn with intelex"] = partial(pipelines, intel=True)
    return Race(
        f"compare, {kernel} SVM, {rows:,} / {rows // 10:,} / {columns}, {kind}",
        lambda: (*inputs.imbalanced(rows, rows // 10, columns, kind), kernel),
        ours,
        peers,
        partial(np.testing.assert_allclose, atol=0.02),
        survey=survey,
    )


test_compare = as_test(
    [
        race(500, 30),
        race(2_000, 32),
        race(5_000, 64, survey=True),
        race(2_000, 32, "linear", survey=True),
    ]
)

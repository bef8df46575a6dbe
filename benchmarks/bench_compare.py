"""`compare` against `cross_validate` over imbalanced-learn pipelines.

The peers run only the three samplers. `compare` also runs its three controls.
"""

from functools import partial

import imblearn.over_sampling
import numpy as np
from imblearn.metrics import geometric_mean_score
from imblearn.pipeline import make_pipeline
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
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
    return [scores[scores["method"] == name]["roc_auc"].mean() for name in SAMPLERS]


def pipelines(X, y, kernel, intel):
    if intel:
        from sklearnex.svm import SVC
    else:
        from sklearn.svm import SVC

    def mean_auc(name):
        sampler = getattr(imblearn.over_sampling, name)(random_state=0)
        steps = make_pipeline(StandardScaler(), sampler, SVC(kernel=kernel, gamma="auto"))
        scores = cross_validate(steps, X, y, cv=FOLDS, scoring=SCORERS, n_jobs=-1)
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
        goal=8,
        survey=survey,
    )


def calibration_race(rows):
    """`ResampledClassifier`, against scikit-learn's calibration of a pipeline."""
    pipeline = make_pipeline(imblearn.over_sampling.SMOTE(random_state=0), GaussianNB())
    peer = CalibratedClassifierCV(pipeline, ensemble=False)
    model = manifill.ResampledClassifier(GaussianNB(), manifill.SMOTE(random_state=0))

    def mean_risk(classifier, X, y):
        return classifier.fit(X, y).predict_proba(X)[:, 1].mean()

    return Race(
        f"ResampledClassifier, naive Bayes, {rows:,} / {rows // 10:,} / 20",
        partial(inputs.imbalanced, rows, rows // 10, 20),
        partial(mean_risk, model),
        {"imbalanced-learn": partial(mean_risk, peer)},
        partial(np.testing.assert_allclose, atol=0.02),
        survey=True,
    )


test_compare = as_test(
    [
        race(500, 30),
        race(2_000, 32),
        race(200, 10, survey=True),
        race(1_000, 30, survey=True),
        race(5_000, 64, survey=True),
        race(2_000, 256, survey=True),
        race(2_000, 32, "linear", survey=True),
        *(race(2_000, 32, kind=kind, survey=True) for kind in ("noise", "clusters", "binary")),
        *map(calibration_race, (500, 50_000)),
    ]
)

"""A user's script, which .ci/run gives to mypy. Under --strict, a needless `ignore` is an error."""

from typing import assert_type

import numpy as np

import manifill
from manifill import SMOTE, SVC, AutoSampler, ResampledClassifier, compare, conformance, knn
from manifill.torch import BalancedBatches

X, y = np.zeros((10, 2)), np.arange(10) % 2

sampler = SMOTE(k_neighbors=3, metric="cosine", random_state=0)
assert_type(sampler.fit(X, y), SMOTE)
X_new, y_new = AutoSampler(rule="size").fit_resample(X, y)
model = ResampledClassifier(SVC(C=2.0), manifill.SMOTENC([0], standardize=True)).fit(X, y)
distances, positions = knn(X, 3)
assert_type(conformance(X).method, str)
compare(X, y, samplers=[sampler]).summary()
assert_type(len(BalancedBatches(sampler, X, y, batch_size=5)), int)

SMOTE(n_jobs="all")  # type: ignore[arg-type]
SVC(C="large")  # type: ignore[arg-type]
knn(X)  # type: ignore[call-arg]
manifill.SMOTEE()  # type: ignore[attr-defined]

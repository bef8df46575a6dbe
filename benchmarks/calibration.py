"""Prints the table of docs/classifier.md: how well ResampledClassifier's probabilities hold."""

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss

from manifill import SMOTE, ResampledClassifier

PREVALENCE, TRAINING_ROWS, TEST_ROWS, DRAWS = 0.05, 2000, 10_000, 5


def risks(estimator, X, y, X_test):
    """Each way's probability of the rare class on the test rows."""
    model = ResampledClassifier(estimator, SMOTE(random_state=0)).fit(X, y)
    plain, prior = model.estimator_.predict_proba(X_test)[:, 1], y.mean()
    return {
        "no resampling": estimator.fit(X, y).predict_proba(X_test)[:, 1],
        "SMOTE": plain,
        "SMOTE, prior corrected": plain * prior / (plain * prior + (1 - plain) * (1 - prior)),
        "`ResampledClassifier`": model.predict_proba(X_test)[:, 1],
    }


def errors(risk, y):
    tenths = np.array_split(np.argsort(risk), 10)
    gap = np.mean([abs(risk[tenth].mean() - y[tenth].mean()) for tenth in tenths])
    return risk.mean(), gap, brier_score_loss(y, risk)


def draw(estimator, seed):
    rows = TRAINING_ROWS + TEST_ROWS
    X, y = make_classification(
        rows, 10, n_informative=5, weights=[1 - PREVALENCE], flip_y=0, random_state=seed
    )
    found = risks(estimator, X[:TRAINING_ROWS], y[:TRAINING_ROWS], X[TRAINING_ROWS:])
    return {way: errors(risk, y[TRAINING_ROWS:]) for way, risk in found.items()}


if __name__ == "__main__":
    print("| estimator | probabilities | mean | calibration error | Brier score |")
    print("|---|---|--:|--:|--:|")
    for name, estimator in {
        "logistic regression": LogisticRegression(),
        "random forest": RandomForestClassifier(50, random_state=0),
    }.items():
        draws = [draw(estimator, seed) for seed in range(DRAWS)]
        for way in draws[0]:
            mean, gap, brier = np.mean([each[way] for each in draws], axis=0)
            print(f"| {name} | {way} | {mean:.3f} | {gap:.3f} | {brier:.4f} |")

"""`manifill demo`: make one handwritten digit rare, balance it, and score an SVM."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import balanced_accuracy_score, f1_score, recall_score, roc_auc_score
from sklearn.model_selection import train_test_split

from manifill.cli import console
from manifill.samplers.auto import AutoSampler
from manifill.samplers.smote import SMOTE
from manifill.svm import SVC

_DIGIT, _EXAMPLES = 8, 10


def demo(seed: int | None) -> None:
    samplers = [SMOTE(random_state=seed), AutoSampler(random_state=seed)]
    images, digits = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(
        images, digits == _DIGIT, test_size=0.5, stratify=digits, random_state=seed
    )
    dropped = np.flatnonzero(y)[_EXAMPLES:]
    X, y = np.delete(X, dropped, axis=0), np.delete(y, dropped)
    training = {"as it is": (X, y)}
    training |= {type(sampler).__name__: sampler.fit_resample(X, y) for sampler in samplers}

    rows = []
    for name, (features, labels) in training.items():
        margins = SVC().fit(features, labels).decision_function(X_test)
        scores = [
            score(y_test, margins > 0)
            for score in (recall_score, f1_score, balanced_accuracy_score)
        ] + [roc_auc_score(y_test, margins)]
        rows.append([name, f"{labels.sum():,}", *(f"{score:.3f}" for score in scores)])

    console.show(
        f"An RBF SVM learns the handwritten {_DIGIT} from {y.sum()} examples among "
        f"{len(y):,} digits.\nIts scores on {len(y_test):,} held-out digits:\n"
    )
    header = ["training set", f"{_DIGIT}s", "recall", "F1", "balanced accuracy", "ROC AUC"]
    console.show_table(header, rows)
    console.show("\nTry it on your data: manifill compare FILE --target COLUMN")

"""The samplers are judged by where their rows lie, and by the classifiers that those train."""

from argparse import Namespace

import numpy as np
import pytest
from sklearn.datasets import load_digits

import protocol
from manifill import SMOTE
from quality_curves import CURVED, SHAPES, measure
from quality_manifold import scores_of_set

GAINS = {
    "PCASampler": 0.02,
    "DAESampler": 0.035,
    "LocalManifoldSampler": 0.06,
    "AutoSampler": 0.06,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sampler", CURVED, ids=lambda sampler: type(sampler).__name__)
def test_curved_settings_land_closer_than_smote_without_copying(sampler, shape):
    distance, novelty = measure(sampler, shape, range(2))
    smote_distance, smote_novelty = measure(SMOTE(), shape, range(2))
    assert distance < 0.92 * smote_distance
    assert novelty > 0.7 * smote_novelty


def gains_over_smote(sets, draws):
    options = Namespace(minority=10, majority=250, test_rows=300, classifier="rbf")
    options.first_draw, options.draws, options.samplers = 100, draws, list(GAINS)
    scores = np.mean([scores_of_set(name, *sets[name], options) for name in sets], axis=(0, 1))
    return (scores[1:] - scores[0]).T


def test_ten_handwritten_eights_train_a_better_classifier_than_with_smote():
    X, digits = load_digits(return_X_y=True)
    accuracy, _ = gains_over_smote({"digits": (X, (digits == 8).astype(int))}, draws=4)
    assert (accuracy > list(GAINS.values())).all()


def test_the_gains_on_the_uci_sets(shared):
    accuracy, ranking = gains_over_smote(protocol.load_folder(shared / "data" / "uci"), draws=4)
    assert (accuracy > list(GAINS.values())).all()
    assert (ranking > 0).all()

"""A script moves from imbalanced-learn by changing one word in its imports."""

import inspect
from collections import Counter
from importlib import import_module

import imblearn.model_selection
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

import manifill
from manifill.datasets import make_imbalance
from manifill.model_selection import InstanceHardnessCV
from support.samplers import classes

MODULES = ["over_sampling", "under_sampling", "combine", "ensemble", "pipeline", "metrics"]
NAMES = [
    *((f".{at}", name) for at in MODULES for name in import_module(f"imblearn.{at}").__all__),
    (".model_selection", "InstanceHardnessCV"),
    (".datasets", "make_imbalance"),
    ("", "FunctionSampler"),
]


@pytest.mark.parametrize(("module", "name"), NAMES)
def test_paths_parameters_and_defaults_are_imbalanced_learns(module, name):
    found = [getattr(import_module(of + module), name) for of in ("manifill", "imblearn")]
    ours, theirs = (inspect.signature(each).parameters for each in found)
    for parameter in theirs.values():
        own = ours[parameter.name]
        assert (own.kind, own.default) == (parameter.kind, parameter.default)
        if own.kind == own.POSITIONAL_OR_KEYWORD:
            assert list(ours).index(own.name) == list(theirs).index(own.name)
    assert not inspect.isclass(found[0]) or getattr(manifill, name) is found[0]


@pytest.mark.parametrize("positive", [None, "a"])
def test_folds_by_hardness_equal_imbalanced_learns(positive):
    X, y = classes(61, 17)
    y = np.array(["a", "b"])[y]
    ours, theirs = (
        kind(LogisticRegression(), n_splits=3, pos_label=positive).split(X, y)
        for kind in (InstanceHardnessCV, imblearn.model_selection.InstanceHardnessCV)
    )
    for fold, expected in zip(ours, theirs, strict=True):
        assert_array_equal(np.concatenate(fold), np.concatenate(expected))


def test_folds_by_hardness_need_two_classes():
    with pytest.raises(ValueError, match="two classes, not 3"):
        next(InstanceHardnessCV(LogisticRegression()).split(*classes(9, 9, 9)))


def test_make_imbalance_cuts_classes_to_size():
    X, y = classes(30, 30, 30)
    _, cut = make_imbalance(X, y, sampling_strategy=lambda y, size: {1: size}, size=4)
    assert Counter(cut.tolist()) == {0: 30, 1: 4, 2: 30}
    with pytest.raises(ValueError, match="sampling_strategy"):
        make_imbalance(X, y)

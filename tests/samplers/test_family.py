"""What holds for the whole family, against imbalanced-learn and on awkward classes."""

import inspect
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from imblearn import combine, over_sampling, under_sampling
from imblearn.utils.estimator_checks import estimator_checks_generator
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

import manifill
from support.family import far_apart, grow, lost, overlapping
from support.samplers import CLEANING, COMBINED, FAMILY, each, make

PEERS = [
    *(getattr(module, name) for module in (over_sampling, combine) for name in module.__all__),
    under_sampling.EditedNearestNeighbours,
    under_sampling.TomekLinks,
]


@pytest.mark.parametrize("peer", PEERS)
def test_parameters_equal_imbalanced_learns(peer):
    ours = inspect.signature(getattr(manifill, peer.__name__)).parameters
    for name, theirs in inspect.signature(peer).parameters.items():
        assert (ours[name].default, ours[name].kind) == (theirs.default, theirs.kind)


@each([*FAMILY, *CLEANING, *COMBINED, "MLSMOTE"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_imbalanced_learns_checks(name):
    for sampler, check in estimator_checks_generator(make(name)):
        if (name, check.func.__name__) != ("MLSMOTE", "check_target_type"):  # refuses multi-label
            check(sampler)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("BorderlineSMOTE", far_apart, "no borderline rows"),
        ("BorderlineSMOTE", lost, "only noise"),
        ("ADASYN", far_apart, "no row with a neighbour of another class"),
        ("ADASYN", lost, "only noise"),
        ("SVMSMOTE", lost, "only noise"),
        ("KMeansSMOTE", lost, "no usable k-means cluster"),
    ],
)
def test_a_rule_that_favours_no_row_gives_even_seeds_and_a_warning(name, data, cause):
    X, y = data()
    with pytest.warns(UserWarning, match=f"Class 1 has {cause}"):
        seeds = grow(getattr(manifill, name)(random_state=0), X, y)[1]
    assert_array_equal(np.bincount(seeds, minlength=len(y)), y * ((y == 0).sum() // y.sum() - 1))


@pytest.mark.parametrize(
    ("name", "parameter", "attribute"),
    [
        ("SMOTE", "k_neighbors", "nn_k_"),
        ("ADASYN", "n_neighbors", "nn_"),
        ("BorderlineSMOTE", "m_neighbors", "nn_m_"),
        ("SVMSMOTE", "m_neighbors", "nn_m_"),
        ("KMeansSMOTE", "k_neighbors", "nn_k_"),
        ("EditedNearestNeighbours", "n_neighbors", "nn_"),
    ],
)
def test_a_neighbours_object_counts_the_row_itself(name, parameter, attribute):
    X, y = overlapping(150, 70, shift=2)
    results = []
    for value in (4, NearestNeighbors(n_neighbors=5)):
        sampler = getattr(manifill, name)(**{parameter: value})
        sampler.random_state = 0
        assert not hasattr(sampler, attribute)
        results.append(sampler.fit_resample(X, y)[0])
        assert getattr(sampler, attribute).n_neighbors == 5
    assert_array_equal(*results)


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("ADASYN", "n_neighbors", 0),
        ("BorderlineSMOTE", "m_neighbors", 1.5),
        ("BorderlineSMOTE", "kind", "borderline-3"),
        ("SVMSMOTE", "out_step", 2),
        ("SVMSMOTE", "svm_estimator", "rbf"),
        ("KMeansSMOTE", "kmeans_estimator", 0),
        ("KMeansSMOTE", "density_exponent", "high"),
        ("KMeansSMOTE", "cluster_balance_threshold", None),
        ("ProWSyn", "n_levels", 0),
        ("ProWSyn", "theta", -1),
        ("MLSMOTE", "label_rule", "vote"),
        ("RandomOverSampler", "shrinkage", -1),
        ("RandomOverSampler", "shrinkage", {0: 1}),
        ("EditedNearestNeighbours", "kind_sel", "any"),
        ("TomekLinks", "sampling_strategy", 0.5),
        ("SMOTEENN", "enn", "enn"),
        ("SMOTETomek", "smote", 5),
    ],
)
def test_a_bad_parameter_is_named(name, parameter, value):
    with pytest.raises((TypeError, ValueError), match=parameter):
        getattr(manifill, name)(**{parameter: value}).fit_resample(*overlapping(30, 10))


@pytest.mark.parametrize(
    ("sampler", "container"),
    [
        (manifill.SVMSMOTE(random_state=0), np.asarray),
        (manifill.SVMSMOTE(random_state=0), sparse.csr_array),
        (manifill.RandomOverSampler(shrinkage=2, random_state=0), np.asarray),
    ],
)
def test_steps_outwards_leave_flags_as_flags_and_counts_as_counts(sampler, container):
    rng, y = np.random.default_rng(0), np.arange(400) % 5 == 0
    X = np.column_stack([rng.integers(2, size=(400, 12)), rng.poisson(1 + 3 * y)])
    grown = sampler.fit_resample(container(X), y)[0]
    new = sparse.csr_array(grown)[400:]
    assert new.data.all()
    assert set(new.toarray()[:, :12].flat) == {0, 1}
    assert 0 <= new.toarray()[:, 12].min() < new.toarray()[:, 12].max() <= X.max()


@pytest.mark.parametrize("spell", [str, Decimal, lambda value: "?" if value > 2 else value])
def test_measurements_that_are_not_stored_as_numbers_get_a_warning(spell):
    X, y = overlapping(80, 20)
    frame = pd.DataFrame({"size": X[:, 1], "charge": [spell(value) for value in X[:, 0].tolist()]})
    with pytest.warns(UserWarning, match="Column 'charge' looks numeric"):
        manifill.SMOTE().fit_resample(frame, y)
    with warnings.catch_warnings(action="error"):
        manifill.SMOTENC(["charge"]).fit_resample(frame, y)
        manifill.SMOTE().fit_resample(frame.assign(charge=[f"{n:05}" for n in range(100)]), y)


@each(["SMOTE", "TomekLinks", "SMOTEENN"])
def test_a_word_is_not_taken_for_true(name):
    with pytest.raises(TypeError, match="standardize must be True or False, not 'no'"):
        make(name, standardize="no").fit_resample(*overlapping(30, 10))

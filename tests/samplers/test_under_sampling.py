"""Which rows the samplers that remove rows keep, against imbalanced-learn and brute force."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn import under_sampling
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import manifill
from manifill import ClassWarning
from support.family import lost, overlapping
from support.samplers import CLEANING, UNDER, each, make

pytestmark = pytest.mark.filterwarnings("ignore:(Class|The number of the samples)")
MANHATTAN = NearestNeighbors(n_neighbors=4, p=1)
CLEANERS = [
    ("TomekLinks", {}),
    *(
        (name, options)
        for name in ("EditedNearestNeighbours", "RepeatedEditedNearestNeighbours", "AllKNN")
        for options in ({}, {"kind_sel": "mode", "n_neighbors": 4})
    ),
    ("EditedNearestNeighbours", {"n_neighbors": MANHATTAN}),
    ("RepeatedEditedNearestNeighbours", {"n_neighbors": MANHATTAN, "max_iter": 2}),
    ("AllKNN", {"allow_minority": True, "n_neighbors": 5}),
    ("NeighbourhoodCleaningRule", {}),
    ("NeighbourhoodCleaningRule", {"n_neighbors": 4, "threshold_cleaning": 2}),
    ("NeighbourhoodCleaningRule", {"n_neighbors": NearestNeighbors(n_neighbors=4)}),
    (
        "NeighbourhoodCleaningRule",
        {
            "edited_nearest_neighbours": under_sampling.EditedNearestNeighbours(),
            "n_neighbors": KNeighborsClassifier(4, p=1),
        },
    ),
]
SIZERS = [
    *(("NearMiss", {"version": version}) for version in (1, 2, 3)),
    ("NearMiss", {"version": 3, "n_neighbors": MANHATTAN, "n_neighbors_ver3": MANHATTAN}),
    ("InstanceHardnessThreshold", {"estimator": GaussianNB(), "random_state": 3}),
]
TABLES = st.builds(
    lambda first, rare, last, seed: overlapping(first, rare, last, shift=2.0, seed=seed),
    st.integers(100, 160),
    st.integers(8, 30),
    st.integers(40, 90),
    st.integers(0, 1000),
)


def assert_same_rows(name, options, X, y):
    ours, theirs = (getattr(of, name)(**options) for of in (manifill, under_sampling))
    X_new, y_new = ours.fit_resample(X, y)
    theirs.fit_resample(X, y)
    kept = np.sort(theirs.sample_indices_)
    assert_array_equal(ours.sample_indices_, kept)
    assert_array_equal(X_new, X[kept])
    assert_array_equal(y_new, y[kept])
    assert getattr(ours, "n_iter_", None) == getattr(theirs, "n_iter_", None)
    return ours, theirs


@pytest.mark.parametrize(("name", "options"), CLEANERS, ids=str)
@settings(max_examples=8)
@given(TABLES, st.sampled_from(["auto", "all", "majority", "not majority", [2]]))
def test_cleaners_keep_imbalanced_learns_rows(name, options, table, strategy):
    ours, _ = assert_same_rows(name, options | {"sampling_strategy": strategy}, *table)
    assert sum(ours.sampling_strategy_.values()) == len(table[1]) - len(ours.sample_indices_)


@pytest.mark.parametrize(("name", "options"), SIZERS, ids=str)
@settings(max_examples=8)
@given(TABLES, st.sampled_from(["auto", "all", "majority", {0: 50, 1: 7}]))
def test_under_samplers_keep_imbalanced_learns_rows(name, options, table, strategy):
    ours, theirs = assert_same_rows(name, options | {"sampling_strategy": strategy}, *table)
    assert ours.sampling_strategy_ == theirs.sampling_strategy_


@pytest.mark.parametrize(("name", "options"), CLEANERS[:7], ids=str)
def test_so_do_cleaners_that_pass_over_most_pairs_of_a_large_class(name, options):
    assert_same_rows(name, options, *overlapping(6000, 40, 90, shift=1.0))


def test_stand_ins_respect_the_order_of_equally_near_rows():
    X, y = overlapping(2900, 100)
    X = (2 * X).round()
    distances = cdist(X, X) + np.diag(np.full(len(y), np.inf))
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :3]
    kept = manifill.EditedNearestNeighbours().fit(X, y).sample_indices_
    assert_array_equal(kept, np.flatnonzero((y == 1) | (y[nearest] == 0).all(axis=1)))


def test_a_forest_that_is_certain_of_many_rows_keeps_them_all():
    sampler = make("InstanceHardnessThreshold", estimator=RandomForestClassifier(3))
    assert len(sampler.fit(*overlapping(200, 20)).sample_indices_) > 100


def test_the_default_forest_keeps_imbalanced_learns_rows():
    options = {"random_state": 0, "cv": 2}
    assert_same_rows("InstanceHardnessThreshold", options, *overlapping(40, 20, shift=0))


def test_a_row_is_not_its_own_neighbour_among_duplicates():
    X, y = np.array([[0.0], [0], [5], [6], [9], [11]]), np.array([0, 1, 0, 0, 1, 1])
    for cleaner in (manifill.TomekLinks(), manifill.EditedNearestNeighbours(n_neighbors=1)):
        assert_array_equal(
            cleaner.set_params(sampling_strategy=[1]).fit(X, y).sample_indices_, [0, 2, 3, 4, 5]
        )


@pytest.mark.parametrize(
    ("name", "strategy"),
    [
        *((name, "all") for name in CLEANING if "Edited" in name or name == "AllKNN"),
        *((name, {1: 0}) for name in UNDER),
    ],
)
def test_losing_a_whole_class_is_not_silent(name, strategy):
    with pytest.warns(ClassWarning, match="Class 1 lost all its rows"):
        assert 1 not in make(name, sampling_strategy=strategy).fit_resample(*lost())[1]


def test_a_short_list_of_near_misses_is_not_silent():
    with pytest.warns(ClassWarning, match="Class 0 keeps .* not 100"):
        manifill.NearMiss(version=3, sampling_strategy={0: 100}).fit(*overlapping(200, 10))


@pytest.mark.parametrize("k", [1, 2, 3, 4])
@pytest.mark.parametrize("sizes", [(900, 60), (60, 900)])
def test_a_condensed_class_is_classified_as_before(k, sizes):
    X, y = overlapping(*sizes)
    kept = make("CondensedNearestNeighbour", n_neighbors=k).fit(X, y).sample_indices_
    dropped = np.setdiff1d(np.arange(len(y)), kept)
    assert (y[dropped] == np.argmax(sizes)).all()
    assert (KNeighborsClassifier(k).fit(X[kept], y[kept]).predict(X[dropped]) == y[dropped]).all()
    assert len(kept) < 400


@pytest.mark.parametrize("k", [1, 2, 3])
def test_condensing_equals_harts_rule_taken_row_by_row(k):
    X, y = overlapping(400, 40)
    key = manifill._core.derive(manifill._checks.resolve_key(0), 0)
    order = np.flatnonzero(y == 0)[manifill._core.shuffled_cycles(key, 400, 0, 400, 1)]
    distances, store = cdist(X, X), [*np.flatnonzero(y), *order[:2]]
    is_wrong = lambda row, store: y[store][distances[row, store].argsort()[:k]].mean() > 0.5  # noqa: E731
    once = sorted(store + [row for row in order[2:] if is_wrong(row, store)])
    for row in order[2:]:
        store += [row] if is_wrong(row, store) else []
    hart, one_sided = (
        make(name, n_neighbors=k, n_seeds_S=2).fit(X, y).sample_indices_
        for name in ("CondensedNearestNeighbour", "OneSidedSelection")
    )
    assert_array_equal(hart, sorted(store))
    links = under_sampling.TomekLinks(sampling_strategy=[0])
    links.fit_resample(X[once], y[once])
    assert_array_equal(one_sided, np.array(once)[links.sample_indices_])


@each(UNDER, but=["InstanceHardnessThreshold"])
@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("auto", [20, 20, 20]),
        ("majority", [20, 60, 20]),
        (0.25, [80, 60, 20]),
        ({0: 100, 2: 3}, [100, 60, 3]),
        (lambda y: {1: len(y) // 10}, [100, 18, 20]),
    ],
)
def test_strategies_give_exact_counts(name, strategy, expected):
    _, y_new = make(name, sampling_strategy=strategy).fit_resample(*overlapping(100, 60, 20))
    assert np.bincount(y_new).tolist() == expected


@pytest.mark.parametrize(
    ("strategy", "message"),
    [({1: 21}, "has 20"), ({1: -1}, "-1 rows"), ({1: 2.5}, "whole"), (2.0, "at most 1")],
)
def test_impossible_sizes_are_refused(strategy, message):
    with pytest.raises(ValueError, match=message):
        make("RandomUnderSampler", sampling_strategy=strategy).fit(*overlapping(50, 20))


@pytest.mark.parametrize("replacement", [False, True])
def test_every_row_has_the_same_chance(replacement):
    X, y = np.zeros((40, 1)), np.arange(40) >= 30
    sampler = manifill.RandomUnderSampler(replacement=replacement)
    draws = [sampler.set_params(random_state=at).fit(X, y).sample_indices_ for at in range(600)]
    assert_allclose(np.bincount(np.concatenate(draws))[:30], 200, atol=50)
    assert any(len(set(draw)) < 20 for draw in draws) == replacement


def test_centres_are_about_as_near_the_rows_as_scikit_learns():
    X, y = overlapping(2000, 100)
    X_new, y_new = make("ClusterCentroids").fit_resample(X, y)
    inertia = (cdist(X[y == 0], X_new[y_new == 0]).min(axis=1) ** 2).sum()
    assert inertia < 1.1 * KMeans(100, random_state=0).fit(X[y == 0]).inertia_


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_a_given_clusterer_gives_imbalanced_learns_centres(voting):
    X, y = overlapping(200, 15, 60)
    ours, theirs = (
        of.ClusterCentroids(estimator=KMeans(random_state=0), voting=voting).fit_resample(X, y)[0]
        for of in (manifill, under_sampling)
    )
    assert_allclose(np.sort(ours, axis=0), np.sort(theirs, axis=0))


def test_centres_of_a_mixed_table_are_means_with_a_real_rows_categories():
    amounts = [1.0, 2.5, np.nan, 2.5, 1000, 1001.5, 1001.5, 50, 60]
    X = pd.DataFrame({"amount": amounts, "age": [1.0] * 4 + [900.0] * 5, "shop": [*"aaaabbbcc"]})
    X_new, y_new = make("ClusterCentroids", standardize=True).fit_resample(X, [0] * 7 + [1] * 2)
    assert sorted(X_new[np.equal(y_new, 0)].to_numpy().tolist()) == [[2, 1, "a"], [1001, 900, "b"]]


def test_soft_centres_of_sparse_rows_stay_sparse():
    X, y = overlapping(200, 15)
    dense, stored = (
        make("ClusterCentroids", voting="soft").fit_resample(rows, y)[0]
        for rows in (X.clip(0), sparse.csr_array(X.clip(0)))
    )
    assert_allclose(stored.toarray(), dense)

"""`LocalManifoldSampler(vet=True)`, and the forest that it asks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesClassifier

from manifill import LocalManifoldSampler, _core
from support.samplers import classes


def drawn(X, y, count=4000, **parameters):
    return LocalManifoldSampler(random_state=0, **parameters).fit(X, y).sample(count)[0]


def leaf_shares(own, others, candidates, trees=50, n_jobs=None):
    padding = (0, 0), (0, -own.shape[1] % _core.FOREST_COLUMN_STEP)
    rows = (np.pad(np.float32(part), padding) for part in (own, others, candidates))
    return _core.leaf_shares(*rows, trees, 7, n_jobs)


@pytest.mark.parametrize("columns", [10, 20])
def test_the_forest_agrees_with_scikit_learn_s(columns):
    X, y = classes(600, 100, columns=columns)
    unseen = classes(200, 200, columns=columns, seed=1)[0]
    peer = ExtraTreesClassifier(300, min_samples_leaf=2, max_features=0.4, random_state=0)
    expected = peer.fit(X, y).predict_proba(unseen)[:, 1]
    found = leaf_shares(X[y == 1], X[y == 0], unseen, 300).mean(axis=0)
    assert np.corrcoef(found, expected)[0, 1] > 0.98
    assert abs(found - expected).mean() < 0.04


@given(st.integers(1, 40), st.integers(0, 40), st.integers(1, 35), st.integers(1, 5))
def test_a_tree_s_shares_add_up_to_its_own_rows(n_own, n_others, columns, n_values):
    rows = np.random.default_rng(0).integers(n_values, size=(n_own + n_others, columns))
    assert_allclose(leaf_shares(rows[:n_own], rows[n_own:], rows, 3).sum(axis=1), n_own, 1e-5)


def test_the_forest_is_the_same_on_any_threads_and_instruction_set(instruction_set):
    X, y = classes(300, 50, columns=21)
    found = leaf_shares(X[y == 1], X[y == 0], X + 0.1, n_jobs=2)
    _core.use_instruction_set("baseline")
    assert_array_equal(found, leaf_shares(X[y == 1], X[y == 0], X + 0.1, n_jobs=1))


def test_vetting_passes_over_rows_that_stray_among_the_others():
    X, y = classes(500, 60)
    X[np.flatnonzero(y)[10:]] += 4
    strays = np.flatnonzero(y)[:10]

    def share(vet):
        sampler = LocalManifoldSampler(vet=vet, random_state=0)
        sampler.fit_resample(X, y)
        return np.isin(sampler.sample_indices_[len(y) :], strays).mean()

    assert share(False) == pytest.approx(1 / 6, abs=0.01)
    assert share(True) < 0.07
    with pytest.raises(TypeError, match="vet"):
        share("yes")


def test_vetting_keeps_new_rows_on_their_side_of_a_sharp_boundary():
    X = np.random.default_rng(0).random((2000, 3))
    y = (abs(X[:, 0] - X[:, 1] ** 2) < 0.02).astype(int)

    def crossed(vet):
        new = drawn(X, y, vet=vet)
        assert len(np.unique(new, axis=0)) == len(new)
        return (abs(new[:, 0] - new[:, 1] ** 2) > 0.02).mean()

    assert crossed(True) < 0.4 * crossed(False)


def test_vetting_sets_in_gradually():
    def change(n_rare):
        X, y = classes(300, n_rare)
        safe, plain = (drawn(X, y, vet=flag).mean(axis=0) for flag in (True, False))
        return np.linalg.norm(safe - plain) * np.sqrt(n_rare)  # in standard errors of the mean

    assert change(10) == 0
    assert change(11) < 0.5 * change(100)


def test_vetted_rows_keep_their_seeds_categories():
    X, y = classes(300, 40)
    frame = pd.DataFrame(X).add_prefix("x").assign(name=np.arange(len(y)).astype(str))
    sampler = LocalManifoldSampler(vet=True, random_state=0)
    names = sampler.fit_resample(frame, y)[0].name
    assert names.astype(int).tolist() == sampler.sample_indices_.tolist()


def test_the_forest_sees_categories():
    """Each kind of row is rare on its own side of 0, so the numbers alone say nothing."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(-1, 1, 2000), "kind": rng.choice(["a", "b"], 2000)})

    def is_on_its_side(rows):
        return (rows.x > 0) == (rows.kind == "a")

    y = rng.random(2000) < np.where(is_on_its_side(frame), 0.1, 0.025)
    assert is_on_its_side(drawn(frame, y, vet=True)).mean() > is_on_its_side(frame[y]).mean() + 0.04


@pytest.mark.parametrize("n_rare", [40, 400])
def test_flags_counts_and_levels_that_mark_the_class_keep_their_means(n_rare):
    rng, (X, y) = np.random.default_rng(1), classes(2000, n_rare)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(
        flag=(rng.random(len(y)) < 0.2 + 0.4 * y).astype(float),
        visits=rng.negative_binomial(3, 3 / (18 + 20 * y)),
        count=0.37 * rng.poisson(2 + 2 * y),
        kind=np.where(rng.random(len(y)) < 0.2 + 0.4 * y, "web", "shop"),
    )
    real, new = (
        rows.assign(kind=rows.kind == "web")[["flag", "visits", "count", "kind"]].astype(float)
        for rows in (frame[y == 1], drawn(frame, y, vet=True))
    )
    assert (abs(new.mean() - real.mean()) < 1.5 * real.sem()).all()


def test_a_level_and_a_gap_keep_their_share_where_the_class_is_plainest():
    rng, y = np.random.default_rng(0), np.arange(20_000) < 200
    kind = rng.choice(list("ABCDEF"), len(y))
    frame = pd.DataFrame({"a": rng.normal(4 * y * (kind == "C")), "kind": kind})
    frame["b"] = np.where(rng.random(len(y)) < 0.3, np.nan, rng.normal(2 * y))
    real, new = frame[y], drawn(frame, y, vet=True)
    assert (new.kind == "C").mean() == pytest.approx((real.kind == "C").mean(), abs=0.05)
    assert new.b.isna().mean() == pytest.approx(real.b.isna().mean(), abs=0.05)


def test_a_column_of_names_does_not_blind_the_forest():
    X, y = classes(3000, 200)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(name=np.arange(len(y)).astype(str))

    def on_the_wrong_side(vet):
        return (drawn(frame, y, vet=vet)[list("abcd")].sum(axis=1) < 1.6).mean()

    assert on_the_wrong_side(True) < 0.6 * on_the_wrong_side(False)


def test_an_amount_that_is_often_zero_keeps_its_zeros():
    rng, (X, y) = np.random.default_rng(1), classes(3000, 300)
    X[:, 0] = (rng.random(len(y)) < 0.4) * rng.lognormal(3, 1, len(y)).round(2)
    real, new = X[y == 1, 0], drawn(X, y, vet=True)[:, 0]
    assert (new == 0).mean() == pytest.approx((real == 0).mean(), abs=0.05)
    assert new.mean() == pytest.approx(real.mean(), rel=0.2)


def test_vetted_rows_have_their_seeds_gaps():
    X, y = classes(300, 40)
    X[::3, 1] = np.nan
    sampler = LocalManifoldSampler(vet=True, random_state=0)
    grown = sampler.fit_resample(X, y)[0]
    assert_array_equal(np.isnan(grown), np.isnan(X)[sampler.sample_indices_])


def test_a_vetted_fit_is_stored_whole_and_without_other_classes_rows():
    X, y = classes(300, 40)
    sampler = LocalManifoldSampler(vet=True, random_state=0).fit(X, y)
    restored = pickle.loads(pickle.dumps(sampler))
    assert_array_equal(restored.sample(50)[0], sampler.sample(50)[0])
    assert not np.isin(restored._fitted.streams[1].model.numbers, X[y == 0]).any()


@pytest.mark.parametrize(("n_rare", "columns"), [(2100, 3), (30, 20_000)])
def test_a_class_too_large_to_vet_stays_within_its_margins(n_rare, columns):
    X, y = classes(2 * n_rare, n_rare, columns=columns)

    def moves(vet):
        sampler = LocalManifoldSampler(vet=vet, random_state=0)
        grown = sampler.fit_resample(X, y)[0]
        assert len(set(sampler.sample_indices_[len(y) :])) == n_rare
        return np.linalg.norm((grown - X[sampler.sample_indices_])[len(y) :], axis=1).mean()

    assert 0 < moves(True) < 0.7 * moves(False)

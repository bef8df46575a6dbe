"""Skewed amounts, balances and spectra: new values keep the shape of the real ones."""

import numpy as np
import pandas as pd
import pytest

from manifill import AutoSampler, KDESampler, LocalManifoldSampler, PCASampler, knn


def drawn(real, others, sampler=AutoSampler):
    y = np.repeat([1, 0], [len(real), len(others)])
    return sampler(random_state=0).fit(np.vstack([real, others]), y).sample(2000)[0]


def beside_noise(column, n_rare):
    X = np.c_[column, np.random.default_rng(1).normal(size=(len(column), 5))]
    X[:n_rare, 1:] += 0.7
    return X[:n_rare], X[n_rare:]


def real_table(shared, name):
    table = pd.read_csv(shared / "data" / f"{name}.csv.gz", dtype={"class": str})
    return table, table.pop("class")


def spectra(shared, name, label, seed=0):
    """16 rows of a class, its other rows, and 500 rows of the other classes."""
    table, labels = real_table(shared, f"highdim/{name}")
    shuffle = np.random.default_rng(seed).permutation
    own, others = (
        shuffle(table[rows].to_numpy(float)) for rows in (labels == label, labels != label)
    )
    return own[:16], own[16:], others[:500]


def roughness(rows):
    return np.median(abs(np.diff(rows, 2)).mean(axis=1))


def highest_spike(rows):
    """How far a channel stands above those around it, in deviations of a Poisson count."""
    around = np.median(np.lib.stride_tricks.sliding_window_view(rows, 7, axis=1), axis=2)
    return ((rows[:, 3:-3] - around) / np.sqrt(around + 1)).max(axis=1)


@pytest.mark.parametrize("sampler", [AutoSampler, LocalManifoldSampler, PCASampler, KDESampler])
@pytest.mark.parametrize("n_rare", [10, 60, 700])
def test_skewed_amounts_do_not_pile_up_on_the_minimum(sampler, n_rare):
    amounts = np.random.default_rng(0).lognormal(3, 1.5, 2000)
    real, others = beside_noise(amounts, n_rare)
    new = drawn(real, others, sampler)[:, 0]
    assert (new <= amounts.min()).mean() < 0.01
    assert (new >= amounts.max()).mean() < 0.01


@pytest.mark.parametrize("n_rare", [60, 700])
def test_noise_is_small_at_a_small_amount(n_rare):
    real, others = beside_noise(np.random.default_rng(0).lognormal(3, 1.5, 2000), n_rare)
    quartiles = [np.quantile(rows[:, 0], [0.25, 0.5, 0.75]) for rows in (drawn(real, others), real)]
    np.testing.assert_allclose(*quartiles, rtol=0.4)


def test_few_balances_turn_negative():
    rng = np.random.default_rng(0)
    balances = rng.lognormal(6.5, 1.5, 4000) * np.where(rng.random(4000) < 0.04, -0.5, 1)
    real, others = beside_noise(balances, 400)
    assert 0.01 < (drawn(real, others)[:, 0] < 0).mean() < 0.08


def test_real_balances_are_negative_about_as_often_as_the_class_s(shared):
    table, labels = real_table(shared, "imbalanced/bank_marketing")
    new = AutoSampler(random_state=0).fit(table, labels).sample(5000)[0]
    share = (table.balance[labels == "yes"] < 0).mean()
    assert (new.balance < 0).mean() == pytest.approx(share, abs=0.025)


def test_years_of_education_agree_with_the_real_census_s_levels(shared):
    table, labels = real_table(shared, "imbalanced/adult")
    new = AutoSampler(random_state=0).fit(table, labels).sample(5000)[0]
    years = table.groupby("education").education_num.first()
    assert (new.education.map(years) == new.education_num).all()


def test_counts_in_peaks_get_no_holes_and_no_spikes():
    rng, channels = np.random.default_rng(0), np.arange(120)
    peaks = [200 * np.exp(-(((channels - at) / 4) ** 2)) for at in (30, 60, 90)]
    background = 20 + 300 * np.exp(-channels / 20)

    def measured(count, shape):
        return rng.poisson(rng.lognormal(0, 0.3, (count, 1)) * (background + shape)).astype(float)

    real, unseen = measured(16, peaks[0]), measured(2000, peaks[0])
    new = drawn(real, np.vstack([measured(200, shape) for shape in (0, *peaks[1:])]))
    assert new.min() > 0
    assert highest_spike(new).max() < highest_spike(unseen).max()
    assert roughness(new) == pytest.approx(roughness(unseen), rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_gamma_ray_spectra_get_no_holes_and_no_false_peaks(shared, seed):
    real, unseen, others = spectra(shared, "gamma_left", "Eu152", seed)
    new, measured = drawn(real, others), np.vstack([real, unseen])
    assert new[:, 50:130].min() > 0
    assert highest_spike(new[:, 50:130]).max() < highest_spike(measured[:, 50:130]).max()
    for channels in slice(50, 130), slice(150, None):  # The second are those of few counts.
        assert roughness(new[:, channels]) == pytest.approx(
            roughness(measured[:, channels]), rel=0.15
        )


def test_infrared_spectra_are_as_rough_as_real_ones(shared):
    real, unseen, others = spectra(shared, "fruit_purees_ftir", "Strawberry")
    assert roughness(drawn(real, others)) == pytest.approx(roughness(unseen), rel=0.1)


def test_columns_that_are_alike_in_any_order_are_not_taken_for_a_spectrum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1010, 1)) + 0.4 * rng.normal(size=(1010, 32))

    def novelty(rows):
        return knn(rows[:10], 1, drawn(rows[:10], rows[10:]))[0].mean()

    assert novelty(X) == pytest.approx(novelty(X[:, :31]), rel=0.2)

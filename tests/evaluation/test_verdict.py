import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from manifill import compare
from manifill.evaluation.intervals import Results, corrected_interval
from manifill.evaluation.verdict import judge
from support.comparing import NOTHING, THRESHOLD, WEIGHTS, Broken, blobs, column


def results(**means):
    """Fifteen folds in which each method scores its mean on every metric, give or take 0.02."""
    rng = np.random.default_rng(0)
    by_method = {}
    for name, mean in means.items():
        noise = 0.02 * stats.zscore(rng.standard_normal(15))
        by_method[{"weights": WEIGHTS}.get(name, name)] = np.tile(mean + noise, (6, 1)).T
    return Results(by_method, 0.25)


def test_the_interval_is_the_t_interval_widened_for_overlap():
    values = np.random.default_rng(0).normal(size=15)
    plain = stats.ttest_1samp(values, 0).confidence_interval()
    assert corrected_interval(values, 0)[1:] == pytest.approx(plain)
    _, low, high = corrected_interval(values, 0.25)
    assert high - low == pytest.approx((plain.high - plain.low) * np.sqrt(1 + 15 * 0.25))


def test_differences_are_paired_by_fold_and_allow_for_the_number_of_samplers():
    comparison = compare(*blobs(), ["SMOTE", "ADASYN"], cv=4, random_state=0)
    gains = column(comparison, "ADASYN", "f1") - column(comparison, "SMOTE", "f1")
    reach = stats.t.ppf(1 - 0.05 / 4, 3) * np.sqrt((1 / 4 + 1 / 3) * gains.var(ddof=1))
    rows = comparison.differences.query("method == 'ADASYN' and metric == 'f1'")
    best = max([NOTHING, WEIGHTS, THRESHOLD], key=lambda name: column(comparison, name, "f1").sum())
    assert rows["reference"].tolist() == [best, "SMOTE"]
    assert rows.iloc[1, 3:].tolist() == pytest.approx(gains.mean() + np.array([0, -reach, reach]))


def test_beating_nothing_is_not_enough():
    verdict = judge(results(nothing=0.6, weights=0.8, SMOTE=0.81), "f1")
    assert (verdict.helps, verdict.best) == (False, WEIGHTS)
    assert "beats doing nothing" in verdict.reasons[-1]


def test_a_lead_that_would_count_alone_does_not_count_as_the_best_of_many():
    alone = {"weights": 0.8, "SMOTE": 0.84}
    assert judge(results(**alone), "f1").helps
    assert not judge(results(**alone, **{f"other {n}": 0.7 for n in range(30)}), "f1").helps


def test_a_lead_among_methods_that_guess_does_not_count():
    assert not judge(results(weights=0.4, SMOTE=0.5), "recall").helps


@pytest.mark.parametrize("counts", [(240, 40), (160, 50, 30)])
def test_on_pure_noise_every_method_scores_at_chance(counts):
    tables = (blobs(counts, 10, 0, seed) for seed in range(20))
    comparisons = [compare(X, y, cv=3, random_state=0) for X, y in tables]
    assert not any(each.helps or each.failures for each in comparisons)
    assert sum(each.verdict.startswith("Oversampling does not help") for each in comparisons) >= 19
    means = sum(each.scores.groupby("method").mean() for each in comparisons) / len(comparisons)
    assert len(means) == 9
    np.testing.assert_allclose(means["roc_auc"], 0.5, atol=0.04)
    np.testing.assert_allclose(means["balanced_accuracy"], 1 / len(counts), atol=0.03)


def test_a_classifier_that_memorises_copies_gains_nothing_on_noise():
    forest = RandomForestClassifier(5)
    comparison = compare(*blobs((500, 100), gap=0), ["random"], forest, cv=3, random_state=0)
    assert column(comparison, "RandomOverSampler", "roc_auc").mean() < 0.58


def test_a_real_gain_is_found():
    # One neighbour has no weights and no threshold, so only new rows can move its boundary.
    X, y = blobs((1200, 80), columns=20, gap=2)
    comparison = compare(X, y, ["SMOTE"], KNeighborsClassifier(1), random_state=0)
    assert (comparison.helps, comparison.best) == (True, "SMOTE")
    assert comparison.verdict.startswith("Oversampling helps here: use SMOTE.")


def test_one_fold_gives_scores_but_no_verdict():
    comparison = compare(*blobs(), [], cv=[(np.arange(150), np.arange(150, 200))])
    assert comparison.summary().startswith("No verdict: one fold")
    assert len(comparison.scores) == 4


def test_there_is_no_verdict_if_every_sampler_fails():
    smote = type("SMOTE", (Broken,), {})
    assert compare(*blobs(), [smote()], cv=2).summary().startswith("No verdict: every sampler")


def test_a_large_but_uncertain_gain_is_not_denied():
    verdict = judge(results(weights=0.8, SMOTE=0.825), "f1")
    assert (verdict.helps, verdict.best) == (False, WEIGHTS)
    assert verdict.headline.startswith("Oversampling may help here")


@pytest.mark.parametrize("cv", [2, 3])
def test_few_folds_do_not_make_a_plain_signal_look_like_chance(cv):
    for seed in range(5):
        comparison = compare(*blobs((200, 36), gap=1.2, seed=seed), cv=cv, random_state=seed)
        assert "chance" not in comparison.verdict


def test_few_folds_of_noise_look_like_chance():
    verdicts = [
        compare(*blobs(gap=0, seed=seed), ["SMOTE"], cv=3, random_state=seed).verdict
        for seed in range(20)
    ]
    assert sum("chance" in verdict for verdict in verdicts) >= 19


def test_a_fold_given_again_is_no_new_evidence():
    rows = np.arange(200)
    comparison = compare(*blobs(), ["SMOTE"], cv=[(rows[:150], rows[150:])] * 5)
    assert comparison.verdict.startswith("No verdict")

import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from manifill import SMOTE, compare
from manifill.evaluation.details import Details
from manifill.evaluation.intervals import Results
from manifill.evaluation.verdict import judge as judge_with
from support.comparing import ALONE, CONTROLS, NOTHING, WEIGHTS, Broken, blobs, column


def judge(results, metric):
    return judge_with(results, metric, Details())


def results(**means):
    """Fifteen folds in which each method scores its mean on every metric, give or take 0.02."""
    rng = np.random.default_rng(0)
    by_method = {}
    for name, mean in means.items():
        noise = 0.02 * stats.zscore(rng.standard_normal(15))
        by_method[{"weights": WEIGHTS}.get(name, name)] = np.tile(mean + noise, (6, 1)).T
    return Results(by_method, 0.25)


def test_the_interval_is_the_t_interval_widened_for_overlap():
    found = results(nothing=0.5, SMOTE=0.6)
    gains = found.values("SMOTE", "f1") - found.values(NOTHING, "f1")
    plain = stats.ttest_1samp(gains, 0).confidence_interval()
    _, low, high = found.difference("SMOTE", NOTHING, "f1")
    assert high - low == pytest.approx((plain.high - plain.low) * np.sqrt(1 + 15 * 0.25))


def test_differences_are_paired_by_fold_and_allow_for_the_number_of_samplers():
    comparison = compare(*blobs(), ["SMOTE", "ADASYN"], cv=4, random_state=0)
    gains = column(comparison, "ADASYN", "f1") - column(comparison, "SMOTE", "f1")
    reach = stats.t.ppf(1 - 0.05 / 4, 3) * np.sqrt((1 / 4 + 1 / 3) * gains.var(ddof=1))
    rows = comparison.differences.query("method == 'ADASYN' and metric == 'f1'")
    best = max(CONTROLS, key=lambda name: column(comparison, name, "f1").sum())
    assert rows["reference"].tolist() == [best, "SMOTE"]
    assert rows.iloc[1, 3:].tolist() == pytest.approx(gains.mean() + np.array([0, -reach, reach]))


def test_beating_nothing_is_not_enough():
    verdict = judge(results(nothing=0.6, weights=0.8, SMOTE=0.81), "f1")
    assert (verdict.helps, verdict.best) == (False, WEIGHTS)
    assert "beats doing nothing" in verdict.reasons[-2]


def test_a_lead_that_would_count_alone_does_not_count_as_the_best_of_many():
    alone = {"weights": 0.8, "SMOTE": 0.84}
    assert judge(results(**alone), "f1").helps
    assert not judge(results(**alone, **{f"other {n}": 0.7 for n in range(30)}), "f1").helps


def test_a_lead_among_methods_that_guess_does_not_count():
    assert not judge(results(weights=0.4, SMOTE=0.5), "recall").helps


@pytest.mark.parametrize("counts", [(240, 40), (160, 50, 30)])
def test_on_pure_noise_every_method_scores_at_chance(counts):
    tables = (blobs(counts, 10, 0, seed) for seed in range(20))
    comparisons = [compare(X, y, ["SMOTE", "local"], cv=3, random_state=0) for X, y in tables]
    assert not any(each.helps or each.failures for each in comparisons)
    assert sum("does not help" in each.verdict for each in comparisons) >= 19
    means = sum(each.scores.groupby("method").mean() for each in comparisons) / len(comparisons)
    assert len(means) == 6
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


def test_a_threshold_alone_is_a_control_and_can_win():
    X, y = blobs((5820, 180), gap=1.3)
    comparison = compare(X, y, ["SMOTE"], "logistic", 5, metric="f1", random_state=0)
    alone, plain = map(comparison.scores.groupby("method").get_group, (ALONE, NOTHING))
    assert alone["average_precision"].tolist() == plain["average_precision"].tolist()
    assert alone["f1"].mean() > plain["f1"].mean() + 0.05
    assert comparison.verdict.startswith("Oversampling hurts here. Under logistic regression")
    assert f"Use {comparison.best}" in comparison.verdict


@pytest.mark.parametrize(("alone", "best"), [(0.79, ALONE), (0.7, WEIGHTS)])
def test_of_level_methods_the_better_ranking_wins_and_else_its_cost_is_told(alone, best):
    found = results(**{ALONE: alone, "weights": 0.8, "SMOTE": 0.8})
    for method, precision in {ALONE: 0.51, WEIGHTS: 0.22, "SMOTE": 0.2}.items():
        found.values(method, "average_precision")[:] = precision
    verdict = judge(found, "balanced_accuracy")
    assert verdict.best == best
    assert ("costs nothing" if best == ALONE else "costs 0.290 in average") in verdict.reasons[-1]


def test_a_sampler_that_is_level_but_clearly_ranks_better_helps():
    found = results(weights=0.8, SMOTE=0.795)
    found.values("SMOTE", "average_precision")[:] += 0.1
    assert judge(found, "balanced_accuracy")[:2] == (True, "SMOTE")


@pytest.mark.parametrize(("smote", "words"), [(0.39, "hurts"), (0.59, "does not help")])
def test_a_clear_loss_is_called_one(smote, words):
    assert words in judge(results(nothing=0.6, SMOTE=smote), "f1").headline


def test_one_holdout_gets_its_intervals_from_the_test_rows():
    (X, y), rows = blobs((2700, 300), gap=1.2), np.arange(3000)
    split, model = (rows[:1500], rows[1500:]), KNeighborsClassifier(9)
    comparison = compare(X, y, [], model, [split], preprocess=False, random_state=0)
    assert "No verdict" not in comparison.verdict
    found = comparison._results.difference(ALONE, NOTHING, "recall")
    # A lower threshold only adds alerts, so the gain in recall is a binomial share.
    error = np.sqrt(found.mean * (1 - found.mean) / y[1500:].sum())
    assert found.high - found.low == pytest.approx(4 * error, rel=0.3)


@pytest.mark.parametrize("cv", [2, 3])
def test_few_folds_give_intervals_within_the_metrics_range(cv):
    comparison = compare(*blobs((100, 12), gap=1), cv=cv, random_state=0)
    means, found = comparison.scores.groupby("method").mean(), comparison.differences
    bases = [means.loc[pair] for pair in zip(found["reference"], found["metric"], strict=True)]
    assert (found[["low", "high"]].add(bases, axis=0) - 0.5).abs().max().max() <= 0.5 + 1e-9


def test_two_folds_of_many_rows_can_show_a_gain():
    X, y = blobs((2400, 160), columns=20, gap=2)
    assert compare(X, y, ["SMOTE"], KNeighborsClassifier(1), 2, random_state=0).helps


def test_under_samplers_compete_and_are_not_called_oversampling():
    X, y = blobs((2400, 160), columns=20, gap=1.5)
    samplers = ["RandomUnderSampler", SMOTE(sampling_strategy=0.1)]
    comparison = compare(X, y, samplers, KNeighborsClassifier(1), 5, random_state=0)
    assert comparison.verdict.startswith("Resampling helps here: use RandomUnderSampler.")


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
        comparison = compare(*blobs((200, 36), gap=1.2, seed=seed), [], cv=cv, random_state=seed)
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
    assert comparison.scores["fold"].max() == 0

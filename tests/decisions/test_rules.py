import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from manifill.decisions.rules import parse_rule, read_rule
from manifill.decisions.thresholds import Scored

CASES = given(st.integers(0, 999), st.sampled_from([4, 1000]), st.integers(0, 1))


def rows(seed, levels=1000, rarest=1, n_rows=80):
    rng = np.random.default_rng(seed)
    is_rare = np.r_[True, False, rng.random(n_rows) < 0.2]
    risk = rng.integers(levels, size=len(is_rare)) + is_rare * (levels // 2)
    scores = np.zeros((len(risk), 2))
    scores[:, rarest] = risk
    codes = np.where(is_rare, rarest, 1 - rarest)
    return Scored(scores, codes, rng.integers(1, 4, len(risk)) * 1.0, np.array(["a", "b"]), rarest)


def decided(form, scored):
    return (scored.scores + read_rule(form, "decide").offsets(scored)).argmax(axis=1)


def outcome(scored, is_alert):
    weights, is_rare = scored.weights, scored.codes == scored.rarest
    hits, alerts, rare = (weights[mask].sum() for mask in (is_alert & is_rare, is_alert, is_rare))
    return {
        "recall": hits / rare,
        "precision": hits / max(alerts, 1),
        "alerts": alerts / weights.sum(),
        "cost": (7 * (rare - hits) + 2 * (alerts - hits)) / weights.sum(),
    }


def every_outcome(scored):
    risk = scored.scores[:, scored.rarest]
    return [outcome(scored, risk >= least) for least in [np.inf, *np.unique(risk)[::-1]]]


@CASES
def test_costs_are_the_least_of_any_threshold(seed, levels, rarest):
    scored, form = rows(seed, levels, rarest), {"miss": 7, "false_alarm": 2}
    least = min(each["cost"] for each in every_outcome(scored))
    assert read_rule(form, "").value(scored, decided(form, scored)) == pytest.approx(-least)


@CASES
def test_a_budget_is_used_and_not_passed(seed, levels, rarest):
    scored, form = rows(seed, levels, rarest), {"alerts": 0.15}
    best = [each for each in every_outcome(scored) if each["alerts"] <= 0.15][-1]
    assert outcome(scored, decided(form, scored) == rarest) == best
    assert read_rule(form, "").value(scored, scored.codes) == pytest.approx(best["recall"])


@CASES
def test_a_least_precision_gives_the_most_recall_that_keeps_it(seed, levels, rarest):
    scored, form = rows(seed, levels, rarest), {"precision": 0.6}
    kept = [each["recall"] for each in every_outcome(scored) if each["precision"] >= 0.6]
    found = outcome(scored, decided(form, scored) == rarest)
    assert read_rule(form, "").is_within_reach(scored) == bool(kept)
    assert not kept or (found["precision"] >= 0.6 and found["recall"] == max(kept))


def test_a_precision_out_of_reach_gives_the_best_there_is():
    scored = rows(0)
    scored.scores *= -1
    best = max(each["precision"] for each in every_outcome(scored))
    assert outcome(scored, decided({"precision": 0.9}, scored) == 1)["precision"] == best
    assert read_rule({"precision": 0.9}, "").value(scored, scored.codes) == 0


def test_a_least_recall_holds_on_new_rows_on_average():
    rng, recalls = np.random.default_rng(0), []
    codes = (np.arange(300) < 10).astype(int)
    for _ in range(300):
        scores = np.column_stack([np.zeros(300), rng.random(300)])
        scored = Scored(scores, codes, np.ones(300), np.arange(2), 1)
        recalls.append(1 + read_rule({"recall": 0.8}, "").offsets(scored)[1])
    assert 0.8 < np.mean(recalls) < 0.85


def test_a_scorer_finds_what_the_same_metric_finds():
    scored = rows(3, n_rows=25)
    scorer = metrics.make_scorer(metrics.f1_score, pos_label="b")
    ours, theirs = read_rule("f1", ""), read_rule(scorer, "")
    best = ours.value(scored, decided("f1", scored))
    assert theirs.value(scored, decided(scorer, scored)) == pytest.approx(best)


def test_a_scorer_of_rankings_leaves_the_threshold_to_balanced_accuracy():
    scored = rows(1)
    np.testing.assert_array_equal(
        decided(metrics.get_scorer("roc_auc"), scored), decided("balanced_accuracy", scored)
    )


@pytest.mark.parametrize(
    "form",
    ["f2", 0.5, {}, {"recall": 80}, {"alerts": 0}, {"miss": 1}, {"recall": 1, "alerts": 1}],
)
def test_a_bad_form_is_refused_by_name(form):
    with pytest.raises((TypeError, ValueError), match="decide"):
        read_rule(form, "decide")


def test_a_metric_is_not_taken_for_a_scorer():
    with pytest.raises(TypeError, match=r"make_scorer\(f1_score\)"):
        read_rule(metrics.f1_score, "decide")


def test_the_command_lines_spellings():
    assert parse_rule("f1") == "f1"
    assert parse_rule("alerts=2%") == {"alerts": 0.02}
    assert parse_rule("miss=50, false_alarm=1") == {"miss": 50, "false_alarm": 1}
    with pytest.raises(ValueError, match="Write it as"):
        parse_rule("recall=high")

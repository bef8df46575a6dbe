"""The clock is turned by hand, and the bar drawn on demand."""

import sys
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from manifill import ADASYN, SVC, _progress, compare, ensemble, knn, under_sampling
from manifill._progress import follow_native, progress, tracked
from manifill.cli import console


@pytest.fixture
def after(monkeypatch, capsys):
    """Returns a function that lets seconds pass in a terminal, and gives the line then drawn."""
    now = [100.0]

    def line(seconds):
        now[0] += seconds
        if display := _progress._display():
            display.draw()
        out, err = capsys.readouterr()
        assert not out
        return " ".join(err.split())

    monkeypatch.setattr(_progress, "monotonic", lambda: now[0])
    monkeypatch.setattr(_progress, "_SECONDS_BETWEEN_DRAWINGS", 1000)
    monkeypatch.setattr(_progress, "_displays", {})
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    monkeypatch.setenv("COLUMNS", "90")
    return line


def test_the_time_left_counts_down_between_slow_steps(after):
    with progress("Counting", 4) as advance:
        assert after(1) == ""
        assert after(59) == "Counting 0:01:00 so far"
        advance()
        assert after(0) == "Counting [##--------] 25%, 0:01:00 so far, 0:03:00 left"
        assert after(50).endswith("0:02:10 left")
        assert after(200) == "Counting 0:05:10 so far"


@pytest.mark.parametrize("silenced_by", ["a log", "the caller", "the environment"])
def test_the_bar_and_those_of_its_parts_can_be_absent(after, monkeypatch, silenced_by):
    if silenced_by == "a log":
        monkeypatch.delitem(sys.modules, "ipykernel")
    if silenced_by == "the environment":
        monkeypatch.setenv("MANIFILL_PROGRESS", "0")
    with progress("Whole", shown=silenced_by != "the caller"), progress("Part"):
        assert after(60) == ""


def test_a_part_tells_the_time_left_until_the_whole_can(after):
    with progress("Whole", 2) as advance:
        after(10)
        follow_native(0.8, 8.0)
        assert after(0) == "Whole: Computing [########--] 80%, 0:00:10 so far, 0:00:02 left"
        advance()
        assert after(0).startswith("Whole [#####-----] 50%")
        follow_native(None, 0.0)
        assert len(_progress._display().under_way) == 1


def test_a_long_title_gives_way_and_the_line_is_cleared_for_messages(after, capsys):
    with progress("表" * 80):
        assert after(5) == "表" * 37 + " 0:00:05 so far"
        console.tell("Note")
        assert capsys.readouterr().err == f"\r{' ' * 89}\rNote\n"
        after(1)
    assert capsys.readouterr().err == f"\r{' ' * 89}\r"


def test_the_bar_ends_even_if_a_loop_is_left_suspended(after):
    with progress("Whole"):
        next(steps := tracked(range(4), "Part", 4))
    assert after(60) == ""
    steps.close()


def test_a_thread_draws_while_the_work_is_busy(monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(_progress._Display, "draw", lambda _: drawn.set())
    drawn = threading.Event()
    with progress("Busy"):
        assert drawn.wait(60)


@pytest.mark.parametrize(
    ("title", "job"),
    [
        ("Comparing", lambda X, y: compare(X, y, [], "logistic", cv=2, n_jobs=1)),
        ("Calibrating", lambda X, y: SVC(probability=True).fit(X, y)),
        ("Fitting folds", lambda X, y: under_sampling.InstanceHardnessThreshold(cv=2).fit(X, y)),
        ("Boosting", lambda X, y: ensemble.EasyEnsembleClassifier(1).fit(X, y)),
        ("Predicting", lambda X, y: ensemble.BalancedBaggingClassifier().fit(X, y).predict(X)),
    ],
)
def test_long_calls_count_their_steps(shares, title, job):
    job(np.random.default_rng(0).random((60, 3)), np.arange(60) < 20)
    assert 0 < shares[title][0] < 1
    assert shares[title][-1] == pytest.approx(1)


@pytest.mark.parametrize("container", [pd.DataFrame, sparse.coo_array])
@pytest.mark.parametrize("name", ["BalancedRandomForestClassifier", "RUSBoostClassifier"])
def test_predicting_in_steps_changes_nothing(shares, monkeypatch, name, container):
    X = container(np.random.default_rng(0).random((60, 3)))
    model = getattr(ensemble, name)(n_estimators=3, random_state=0).fit(X, np.arange(60) < 20)
    expected = model.predict_proba(X)
    monkeypatch.setattr("manifill.ensemble.members._ROWS_A_STEP", 25)
    np.testing.assert_array_equal(model.predict_proba(X), expected)
    assert shares["Predicting"] == pytest.approx([1 / 3, 2 / 3, 1])


def test_a_search_of_partitions_counts_them(shares):
    da, (X, y) = pytest.importorskip("dask.array"), np.divmod(np.arange(200.0), 5)
    from manifill.dask import fit_resample

    fit_resample(ADASYN(), da.from_array(X[:, None], 50), da.from_array(y == 0, 50))
    assert sorted({round(share, 6) for share in shares["Searching"]} - {0}) == [
        0.2,
        0.4,
        0.6,
        0.8,
        1,
    ]


class Enough(Exception):
    pass


@pytest.mark.parametrize(
    "job",
    [
        lambda X: knn(X, 5, queries=X),
        lambda X: knn(X, 5),
        lambda X: SVC(C=100).fit(X[:, :8], X[:, 9] > 0),
    ],
)
def test_long_native_loops_report_their_share(monkeypatch, job):
    shares = []

    def follow(share, seconds):
        shares.append(share)
        if share is not None and seconds > 1.1:
            raise Enough

    monkeypatch.setattr(_progress, "follow_native", follow)
    with pytest.raises(Enough):
        job(np.random.default_rng(0).random((400_000, 64), np.float32) - 0.5)
    assert 0 <= shares[-3] <= shares[-2] < 1
    assert shares[-1] is None

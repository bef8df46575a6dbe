import sys
import time

import numpy as np
import pytest

from manifill import SVC, _progress, knn


@pytest.fixture
def terminal(monkeypatch, capsys):
    """Returns a function that makes standard error one."""
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(_progress, "_displays", {})
    monkeypatch.setattr(_progress, "_SECONDS_OF_SILENCE", 0)
    return lambda: monkeypatch.setattr(sys.stderr, "isatty", lambda: True)


@pytest.mark.parametrize("silenced_by", [None, "a log", "the caller", "the environment", "haste"])
def test_the_bar_is_for_long_work_in_a_terminal(terminal, monkeypatch, capsys, silenced_by):
    if silenced_by != "a log":
        terminal()
    if silenced_by == "the environment":
        monkeypatch.setenv("MANIFILL_PROGRESS", "0")
    if silenced_by == "haste":
        monkeypatch.setattr(_progress, "_SECONDS_OF_SILENCE", 60)
    with _progress.progress("[b]Counting", 4, silenced_by != "the caller") as advance:
        advance()
        advance(2)
        time.sleep(0.3)
    out, err = capsys.readouterr()
    assert not out
    assert not err if silenced_by else ("[b]Counting" in err and "75%" in err)


def test_native_work_gets_a_bar_that_ends_with_it(terminal, capsys):
    terminal()
    _progress.follow_native(0.25, 3.0)
    time.sleep(0.3)
    _progress.follow_native(None, 0.0)
    assert "25%" in capsys.readouterr().err
    assert not _progress._display().bars.live.is_started


def test_a_loops_bar_ends_even_if_the_loop_fails(terminal, capsys):
    def loop():
        for step in _progress.tracked(range(4), "Looping", 4):
            time.sleep(0.3 * step)
            assert step < 1

    terminal()
    with pytest.raises(AssertionError) as failure:  # whose traceback keeps the loop's frame
        loop()
    assert "25%" in capsys.readouterr().err
    assert failure.tb
    assert not _progress._display().bars.live.is_started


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

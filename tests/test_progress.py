import time

import pytest

from manifill import _progress


@pytest.mark.parametrize(
    ("terminal", "shown", "delay", "appears"),
    [("1", True, 0, True), ("0", True, 0, False), ("1", False, 0, False), ("1", True, 60, False)],
)
def test_the_bar_is_for_long_work_in_a_terminal(
    monkeypatch, capsys, terminal, shown, delay, appears
):
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(_progress, "_SECONDS_OF_SILENCE", delay)
    with _progress.progress("Counting", 4, shown) as advance:
        advance()
        advance(2)
        time.sleep(0.1)
    out, err = capsys.readouterr()
    assert not out
    assert ("Counting" in err and "75%" in err) if appears else not err

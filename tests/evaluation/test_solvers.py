import subprocess
import sys
import threading
from contextlib import closing

import pytest

from manifill.evaluation.solvers import Solvers


class Slow:
    """A job that lasts until it is released."""

    def __init__(self):
        self.begun, self.released = threading.Event(), threading.Event()

    def __call__(self):
        self.thread = threading.current_thread()
        self.begun.set()
        return self.released.wait(30)


def test_a_waiting_caller_takes_on_jobs_and_each_keeps_its_own_outcome():
    slow = Slow()

    def releasing():
        slow.released.set()
        return threading.get_ident()

    with closing(Solvers(1, list)) as solvers:
        first, second, third = map(solvers.begin, [slow, lambda: 1 / 0, releasing])
        slow.begun.wait(30)
        assert first() is True
        assert third() == threading.get_ident()
        with pytest.raises(ZeroDivisionError):
            second()


def test_closing_waits_for_nothing_and_drops_the_waiting_jobs():
    slow, later = Slow(), Slow()
    with closing(Solvers(1, list)) as solvers:
        solvers.begin(slow)
        solvers.begin(later)
        slow.begun.wait(30)
    assert slow.thread.is_alive()
    slow.released.set()
    slow.thread.join(30)
    assert not slow.thread.is_alive()
    assert not later.begun.is_set()


def test_compare_works_after_the_main_thread_has_ended():
    program = """
import threading
import numpy as np
from manifill import compare

X, y = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) < 30
compare(X, y, [], cv=2)

def late():
    threading.main_thread().join()
    print(compare(X, y, [], cv=2).failures)

threading.Thread(target=late).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "{}\n"

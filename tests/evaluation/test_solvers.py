import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from manifill.evaluation.solvers import Solvers


def test_a_waiting_caller_takes_back_jobs_and_each_keeps_its_own_outcome():
    begun, released, runners = threading.Event(), threading.Event(), []

    def slow():
        begun.set()
        return released.wait(30)

    def releasing():
        runners.append(threading.get_ident())
        released.set()
        return "second"

    with ThreadPoolExecutor(1) as pool:
        solvers = Solvers(pool)
        first, second, third = map(solvers.begin, [slow, releasing, lambda: 1 / 0])
        begun.wait(30)
        assert first() is True
        assert second() == "second"
        with pytest.raises(ZeroDivisionError):
            third()
    assert runners == [threading.get_ident()]

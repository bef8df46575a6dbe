"""A race times one job for manifill and its peers, and checks that their answers agree."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import pytest

from hardware import shortest_time

OURS = "manifill"
SECONDS_EACH = 0.6
# Other libraries' idle threads spin for a while, and would slow the next runner.
SECONDS_TO_SETTLE = 0.15


@dataclass(frozen=True, eq=False)
class Race:
    title: str
    data: Callable  # () -> the arguments that every runner gets
    ours: Callable
    peers: dict[str, Callable]
    check: Callable  # (our result, a peer's result) -> asserts that they agree
    goal: float = 1.0  # the ratio aimed for
    survey: bool = False  # left out unless --survey is given
    # (*arguments) -> (count, dtype) of the multiply-adds that no exact method can skip
    multiply_adds: Callable | None = None


@lru_cache(maxsize=1)
def _arguments_and_answer(race):
    arguments = race.data()
    return arguments, race.ours(*arguments)


def as_test(races):
    """Return a test function that times each runner of each race."""
    entries = [
        pytest.param(race, name, id=f"{race.title}: {name}")
        for race in races
        for name in (OURS, *race.peers)
    ]

    @pytest.mark.parametrize(("race", "name"), entries)
    def test(benchmark, race, name):
        arguments, answer = _arguments_and_answer(race)
        runner = race.ours if name == OURS else race.peers[name]
        time.sleep(SECONDS_TO_SETTLE)
        started = time.perf_counter()
        result = runner(*arguments)
        seconds = time.perf_counter() - started
        race.check(answer, result)
        del result
        if name == OURS:
            work = race.multiply_adds(*arguments) if race.multiply_adds else ()
            benchmark.extra_info["limit"] = shortest_time(answer, *work)
            time.sleep(SECONDS_TO_SETTLE)
            runner(*arguments)
        benchmark.group = race.title
        benchmark.extra_info.update(runner=name, goal=race.goal)
        fewest = 3 if seconds < SECONDS_EACH else 1
        rounds = min(300, max(fewest, int(SECONDS_EACH / seconds)))
        benchmark.pedantic(runner, arguments, rounds=rounds)

    return test

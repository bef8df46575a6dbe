"""A race times one job for manifill and its peers, and checks that their answers agree."""

import time
import timeit
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

OURS = "manifill"
SECONDS_EACH, SECONDS_FOR_ONE_RUN = 0.6, 2
# Other libraries' idle threads spin for a while, and would slow the next runner.
SECONDS_TO_SETTLE = 0.15

TIMES = defaultdict(dict)  # the best, in seconds, by race and runner


@dataclass(frozen=True, eq=False)
class Race:
    title: str
    data: Callable  # () -> the arguments that every runner gets
    ours: Callable
    peers: dict[str, Callable]
    check: Callable  # (our result, a peer's result) -> asserts that they agree
    survey: bool = False  # left out unless --survey is given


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
    def test(race, name):
        arguments, answer = _arguments_and_answer(race)
        runner = race.ours if name == OURS else race.peers[name]
        time.sleep(SECONDS_TO_SETTLE)
        started = time.perf_counter()
        result = runner(*arguments)
        seconds = time.perf_counter() - started
        race.check(answer, result)
        del result
        # Beyond a few seconds, warming up makes no difference.
        rounds = 0 if seconds > SECONDS_FOR_ONE_RUN else min(300, 1 + int(SECONDS_EACH / seconds))
        again = timeit.repeat(lambda: runner(*arguments), repeat=rounds, number=1)
        TIMES[race.title][name] = min([seconds, *again])

    return test


def through_numpy(resample, X, y):
    """imbalanced-learn fails on polars and Arrow, so their users convert there and back."""
    if not isinstance(X, pl.DataFrame | pa.Table):
        return resample(X, y)
    frame = pl.DataFrame(X)
    values, labels = resample(frame.to_numpy(order="c"), np.asarray(y))
    if values.dtype == object:
        return pl.DataFrame(values.T.tolist(), frame.schema), pl.Series("y", labels)
    return pl.from_numpy(values, frame.columns, orient="row"), pl.Series("y", labels)


def similar_counts(ours, theirs, tolerance=0.15):
    """imbalanced-learn misses some counts, and cleaning depends on random rows and on ties."""
    np.testing.assert_allclose(np.bincount(ours[1]), np.bincount(theirs[1]), rtol=tolerance)


def same_counts(ours, theirs):
    assert np.shape(ours[0]) == np.shape(theirs[0])
    np.testing.assert_equal(*(np.unique(out[1], return_counts=True) for out in (ours, theirs)))

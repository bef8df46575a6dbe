import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

from manifill import SVC
from support.interrupts import assert_ctrl_c_stops
from support.platforms import needs_fork
from support.svm import overlapping


def work(seed):
    X, y = overlapping(1500, 20, seed=seed)
    return SVC(n_jobs=2).fit(X, y).decision_function(X)


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(work, range(4))), list(map(work, range(4))))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@needs_fork
def test_use_after_fork():
    expected = work(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(work, [0]).get(timeout=60), expected)


def long_fit(rows, classes, **options):
    X, y = overlapping(rows, 8, classes)
    return lambda: SVC(**options).fit(X, y)


def long_prediction():
    X, y = overlapping(200, 8)
    svc, queries = SVC().fit(X, y), X.repeat(2000, axis=0)
    svc.support_vectors_ = svc.support_vectors_.repeat(1000, axis=0)
    svc.dual_coef_, svc.n_support_ = svc.dual_coef_.repeat(1000, axis=1), svc.n_support_ * 1000
    return lambda: svc.predict(queries)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda: long_fit(200_000, 2),
        lambda: long_fit(3000, 4, C=1e9, gamma=0.002),
        long_prediction,
    ],
    ids=["many rows", "many steps in several pairs", "prediction"],
)
def test_ctrl_c_stops_a_long_call(prepare):
    assert_ctrl_c_stops(prepare())

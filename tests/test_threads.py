"""Thread limits, fork, concurrent callers and Ctrl-C."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pkgutil import resolve_name
from threading import Event

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

from manifill import ADASYN, SMOTE, _core, conformance, rbf_kernel
from support.interrupts import assert_ctrl_c_stops
from support.platforms import needs_fork
from support.samplers import classes


def job(_=None):
    X, y = classes(4000, 1500, columns=24)
    rows = SMOTE(random_state=0, n_jobs=2).fit_resample(X, y)[0]
    return np.concatenate([rows.ravel(), rbf_kernel(X[:600], n_jobs=2).ravel()])


def printed_by(code, **environment):
    command = [sys.executable, "-c", f"from manifill import _core; print({code})"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return (done.stdout + done.stderr).strip()


def test_threads_follow_n_jobs_then_threadpoolctl_then_the_environment():
    with threadpool_limits(3, "openmp"):
        assert [_core.thread_count(n_jobs) for n_jobs in (None, 2, -1, -2, -9)] == [3, 2, 3, 2, 1]
    assert printed_by("_core.thread_count(None)", OMP_NUM_THREADS="5") == "5"


@pytest.mark.parametrize(("setting", "expected"), [(None, "1 2"), ("2", "2 2")])
def test_a_cpu_quota_lowers_only_the_default(setting, expected, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    if setting:
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
    script = """
from manifill import _core, _limits
_limits.cpu_limit = lambda: 1
from manifill import knn
print(_core.thread_count(None), _core.thread_count(2))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == expected


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("step", ["sample.Correlations.from_matrix", "score.fit_minres"])
@needs_fork
def test_a_child_forked_while_a_thread_is_in_conformance_can_use_it(step, monkeypatch):
    X, target = classes(60, 20, columns=8)[0], f"manifill.dimension.{step}"
    original, entered, released = resolve_name(target), Event(), Event()

    def pausing(*arguments):
        if not entered.is_set():
            entered.set()
            released.wait(120)
        return original(*arguments)

    monkeypatch.setattr(target, pausing)
    with ThreadPoolExecutor(1) as threads, ExitStack() as at_the_end:
        at_the_end.callback(released.set)
        in_parent = threads.submit(conformance, X, "vss")
        assert entered.wait(120)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            in_child = pool.apply_async(conformance, (X, "vss")).get(timeout=120)
    assert str(in_child) == str(in_parent.result())


@pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or os.cpu_count() < 2, reason="needs cores"
)
def test_workers_are_not_tied_to_the_core_that_openmp_binds_the_caller_to():
    script = """
import os, time
cores = os.sched_getaffinity(0)
import numpy as np
from manifill import rbf_kernel
before = set(os.listdir("/proc/self/task"))
rbf_kernel(np.ones((2000, 50)), n_jobs=2)
[worker] = set(os.listdir("/proc/self/task")) - before
while os.sched_getaffinity(int(worker)) != cores:
    time.sleep(0.01)
"""
    environment = os.environ | {"OMP_PROC_BIND": "true"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=120)


def test_workers_that_come_late_or_not_at_all_change_no_result():
    X = np.random.default_rng(0).normal(size=(300, 40))
    expected = rbf_kernel(X, X[::-1], n_jobs=1)
    for n_jobs in [8, 2, 5] * 100:
        assert_array_equal(rbf_kernel(X, X[::-1], n_jobs=n_jobs), expected)


def test_the_environment_can_choose_the_instruction_set():
    assert printed_by("_core.active_instruction_set()", MANIFILL_SIMD="baseline") == "baseline"
    assert "MANIFILL_SIMD is 'mmx'" in printed_by("1", MANIFILL_SIMD="mmx")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@needs_fork
def test_a_forked_child_can_use_threads_after_its_parent():
    expected = job()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(job).get(timeout=120), expected)
    assert_array_equal(job(), expected)


def test_a_spawned_child_gets_the_same_rows():
    sampler, data = SMOTE(random_state=0, n_jobs=2), classes(4000, 1500, columns=24)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        in_child = pool.apply_async(sampler.fit_resample, data).get(timeout=120)
    assert_array_equal(in_child[0], sampler.fit_resample(*data)[0])


def test_concurrent_callers_get_the_same_answer():
    expected = job()
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(job, range(8)):
            assert_array_equal(result, expected)


@pytest.mark.parametrize("sampler", [SMOTE, ADASYN])
def test_ctrl_c_stops_a_sampler(sampler):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((600_000, 48), np.float32), rng.uniform(size=600_000) < 0.45
    assert_ctrl_c_stops(lambda: sampler().fit_resample(X, y))


# As compare's threads are, after Ctrl-C. Short calls end during the exit, and long ones poll.
@pytest.mark.parametrize("n_rows", [2000, 200_000])
def test_python_can_exit_while_a_daemon_thread_is_in_a_call(n_rows):
    script = f"""
import itertools, threading, time
import numpy as np
from manifill import SMOTE
X = np.random.default_rng(0).random(({n_rows}, 32))
calls = map(SMOTE(n_jobs=1).fit, itertools.repeat(X), itertools.repeat(X[:, 0] < 0.45))
threading.Thread(target=all, args=[calls], daemon=True).start()
time.sleep(0.3)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr

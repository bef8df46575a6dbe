import os
import subprocess
import sys
import threading
import time

import scipy.linalg  # noqa: F401 (loads its BLAS before the limits are set)
from threadpoolctl import threadpool_info, threadpool_limits

from manifill import _blas
from manifill._blas import one_blas_thread
from support.manifold import holds_in_forked_child
from support.platforms import needs_fork


def thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["internal_api"] == "openblas"}


def test_the_limit_lasts_until_the_last_holder_leaves_in_any_order():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, "blas"):
        before = thread_counts()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert thread_counts() <= {1}
        second.__exit__(None, None, None)
        assert thread_counts() == before


def test_scipy_is_not_loaded_for_the_limit_but_obeys_it_if_it_comes_later():
    code = """
import sys, numpy, threadpoolctl
from manifill._blas import one_blas_thread
def counts():
    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info()
            if pool["internal_api"] == "openblas"}
before = counts()
with one_blas_thread():
    assert "scipy" not in sys.modules
    import scipy.linalg
    with one_blas_thread():
        assert counts() <= {1}
assert counts() == before
"""
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    )


@needs_fork
def test_a_child_forked_while_another_thread_sets_the_limit_is_free_of_it(monkeypatch):
    entering, forked, libraries = threading.Event(), threading.Event(), _blas._libraries

    def slow_libraries():
        entering.set()
        time.sleep(0.1)
        return libraries()

    def hold():
        with one_blas_thread():
            forked.wait()

    def limits_come_and_go():
        inherited = thread_counts()
        with one_blas_thread():
            held = thread_counts()
        return held <= {1} and inherited == thread_counts() == before

    monkeypatch.setattr(_blas, "_libraries", slow_libraries)
    with threadpool_limits(2, "blas"):
        before, holder = thread_counts(), threading.Thread(target=hold)
        holder.start()
        entering.wait()
        try:
            assert holds_in_forked_child(limits_come_and_go)
        finally:
            forked.set()
            holder.join()


@needs_fork
def test_a_thread_that_forks_while_it_holds_the_limit_keeps_it():
    with threadpool_limits(2, "blas"), one_blas_thread():
        assert holds_in_forked_child(lambda: thread_counts() <= {1})

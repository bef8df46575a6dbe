import os
import subprocess
import sys

import scipy.linalg  # noqa: F401 (loads its BLAS before the limits are set)
from threadpoolctl import threadpool_info, threadpool_limits

from manifill._blas import one_blas_thread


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

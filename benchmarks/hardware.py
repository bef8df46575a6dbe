"""The shortest time in which this machine could do a job, from its measured rates."""

import mmap
import time
import timeit
from functools import cache, partial

import numpy as np
import torch
from scipy import sparse

from manifill import linear_kernel


def shortest_time(result, multiply_adds=0, dtype=np.float64):
    """Seconds to fill as much fresh memory as the result takes; or, if that is longer, to have
    its pages mapped and do the multiply-adds at the peak rate."""
    size = bytes_in(result)
    computing = multiply_adds and multiply_adds / peak_rate(np.dtype(dtype))
    return max(writing_time(size, 1), writing_time(size, mmap.PAGESIZE) + computing)


def exponential_terms(dtype):
    """The multiplications in an exponential that is good to about the last bit."""
    return 6 if dtype == np.float32 else 11


def bytes_in(result):
    if isinstance(result, tuple):
        return sum(map(bytes_in, result))
    if sparse.issparse(result):
        return result.data.nbytes + result.indices.nbytes
    if hasattr(result, "estimated_size"):
        return result.estimated_size()
    if hasattr(result, "memory_usage"):
        return int(np.sum(result.memory_usage(index=False)))
    return getattr(result, "nbytes", 0)


@cache
def writing_time(size, step):
    if size < mmap.PAGESIZE:
        return 0
    # NumPy asks for huge pages, and torch fills them on every thread.
    return fastest(lambda: torch.from_numpy(np.empty(size, np.uint8))[::step].fill_(1))


@cache
def peak_rate(dtype, side=2304):
    """Multiply-adds a second in a large product, by whichever library is fastest."""
    left, right, out = np.ones((3, side, side), dtype)
    times = []
    for product in (partial(np.matmul, out=out), linear_kernel):
        times.append(fastest(partial(product, left, right)))
        time.sleep(0.2)  # Idle threads spin for a while.
    return side**3 / min(times)


def fastest(job):
    return min(timeit.repeat(job, number=1, repeat=7))

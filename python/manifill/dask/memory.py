"""How much of a worker's memory each kind of data may take."""

from dataclasses import dataclass

from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed import get_client
from distributed.system import MEMORY_LIMIT

from manifill._checks import check_number

# A worker has several copies of each at times: as received, as floats, and being spilled.
_HELD_SHARE, _BLOCK_SHARE = 1 / 8, 1 / 32
_LARGEST_BLOCK = 1 << 27
_SPILLING_SHARE = 0.6  # Dask's default
_LIBRARY_BYTES, _MOST_WEIGHT = 300_000_000, 3


@dataclass(frozen=True)
class Budget:
    limit: int  # bytes, of one worker
    threads: int

    @classmethod
    def of_workers(cls, memory_limit: float | str | None = None) -> "Budget":
        """That of the smallest worker, or of this machine if there is no cluster."""
        try:
            workers = list(get_client().scheduler_info(n_workers=-1)["workers"].values())
        except ValueError:
            workers = []
        if memory_limit is None:
            limits = (worker["memory_limit"] or MEMORY_LIMIT for worker in workers)
            memory_limit = min(limits, default=MEMORY_LIMIT)
        elif isinstance(memory_limit, str):
            memory_limit = parse_bytes(memory_limit)
        threads = max((worker["nthreads"] for worker in workers), default=CPU_COUNT)
        return cls(int(check_number(memory_limit, "memory_limit", 1)), threads)

    @property
    def held(self) -> int:
        """Bytes for all the classes that are fitted whole."""
        return int(self.limit * _HELD_SHARE)

    @property
    def block(self) -> int:
        """Bytes for the rows that one task works on."""
        return min(_LARGEST_BLOCK, int(self.limit * _BLOCK_SHARE / self.threads))

    @property
    def weight(self) -> float:
        """By how much blocks overstate their size, so that a small worker spills them in time.

        Dask counts only data toward its threshold, and not the libraries that the worker loads.
        """
        threshold = _SPILLING_SHARE * self.limit
        return threshold / max(threshold - _LIBRARY_BYTES, threshold / _MOST_WEIGHT)

"""The memory and cores that this process may use, which a container can set below the host's.

Linux keeps the limits in control groups, of version 1 or 2. psutil does not read them. joblib reads
a CPU quota, but only the top group's, and importing it takes longer than most of our calls.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """In bytes."""
    import psutil

    found = [*_settings("", "memory.max"), *_settings("memory", "memory.limit_in_bytes")]
    return min([int(psutil.virtual_memory().total), *(limit for [limit] in found)])


def cpu_limit() -> int:
    """In cores, rounded up."""
    found = [*_settings("", "cpu.max"), *_settings("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    quotas = [math.ceil(quota / period) for quota, period in found if quota > 0]
    return min([os.cpu_count() or 1, *quotas])


def _settings(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in some files of our group, and of each above it. Version 2 has controller ""."""
    for line in _MEMBERSHIPS.read_text().splitlines() if os.access(_MEMBERSHIPS, os.R_OK) else []:
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                # A container may see only the top of its path, and "max" means no limit.
                with suppress(OSError, ValueError):
                    texts = [(_GROUPS / controller / group / file).read_text() for file in files]
                    yield [int(word) for text in texts for word in text.split()]

"""How much memory a command may plan for."""

from manifill._checks import import_extra
from manifill._limits import memory_limit


def memory_bytes(limit: str | None) -> int:
    """What --memory-limit says, or else what this process may still take."""
    if limit is None:
        import psutil

        return min(int(psutil.virtual_memory().available), memory_limit())
    parse = import_extra("dask.utils", "dask", "--memory-limit").parse_bytes
    try:
        size: int = parse(limit)
    except ValueError:
        size = 0
    if size < 1000:
        raise ValueError(f"--memory-limit takes a size such as 500MB or 4GB, not {limit!r}.")
    return size

"""What the user has asked of `manifill resample`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

Counts: TypeAlias = Mapping[Any, int]


@dataclass(frozen=True)
class Request:
    """Which new rows the user wants."""

    sampler: str
    seed: int | None = None
    settings: Sequence[str] = ()
    strategy: str | None = None
    counts: Sequence[str] = ()
    mark: str | None = None
    scheduler: str | None = None
    memory_limit: str | None = None

    def marked(self, rows: Any, is_new: bool) -> Any:
        """An Arrow table with the column of --mark."""
        import pyarrow as pa

        return rows.append_column(self.mark, pa.repeat(is_new, len(rows))) if self.mark else rows

    def check_mark(self, columns: Sequence[str]) -> None:
        if self.mark in columns:
            raise ValueError(f"There is a column {self.mark!r} already. Give --mark a new name.")

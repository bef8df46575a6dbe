"""Resampling of Dask arrays and data frames."""

from typing import TYPE_CHECKING, Any

from manifill._checks import import_extra

import_extra("dask.distributed", "dask", "manifill.dask")

__all__ = ["fit_resample"]

if TYPE_CHECKING:
    from manifill.dask.collections import fit_resample
else:
    # Workers import this package too, and scikit-learn would take 100 MB of each one's memory.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'manifill.dask' has no attribute {name!r}")
        from manifill.dask.collections import fit_resample

        return fit_resample

    def __dir__() -> list[str]:
        return __all__

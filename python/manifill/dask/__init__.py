"""Resampling of Dask arrays and data frames."""

from typing import TYPE_CHECKING

import lazy_loader

from manifill._checks import import_extra

import_extra("dask.distributed", "dask", "manifill.dask")

if TYPE_CHECKING:
    from manifill.dask.collections import fit_resample as fit_resample

# Workers import this package too, and scikit-learn would take 100 MB of each one's memory.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, (), {"collections": ["fit_resample"]})

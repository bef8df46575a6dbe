"""Oversampling of Dask arrays and data frames."""

from manifill._checks import import_extra

import_extra("dask.distributed", "dask", "manifill.dask")

from manifill.dask.collections import fit_resample  # noqa: E402

__all__ = ["fit_resample"]

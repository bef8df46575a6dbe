"""Learn the rare class of an imbalanced data set."""

import lazy_loader

import manifill._stored.retired  # noqa: F401 (before pickle asks for any of format 1's names)

__version__ = "0.3.0"

# Names load on first use, because importing scikit-learn takes longer than most jobs.
__getattr__, __dir__, _public = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _public if name not in ("dask", "plot", "torch")]  # these need extras

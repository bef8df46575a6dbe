"""Lets `pickle.load` find the private classes that format 1 names, wherever they have gone.

A name that no longer exists, in a module that may not either, loads as a `Retired`: a bare holder
of the stored attributes, for a migration to read. A public class that has moved loads as itself.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Self

TAG = "manifill.record"

_NAMES = {
    "manifill._calibration": "Calibration",
    "manifill.evaluation.data": "Part",
    "manifill.evaluation.fold": "Fold Setup",
    "manifill.evaluation.intervals": "Results",
    "manifill.evaluation.verdict": "Verdict",
    "manifill.kernels": "Whitening",
    "manifill.samplers.autoencoder": "_Denoiser",
    "manifill.samplers.cleaning": "EditedNearestNeighbours TomekLinks",
    "manifill.samplers.decoded": "Decoded",
    "manifill.samplers.embedding": "_Inverse",
    "manifill.samplers.manifold": "Scattered Space",
    "manifill.samplers.network": "Network",
    "manifill.samplers.random": "BlurredCopies Copies",
    "manifill.samplers.ranges": "Clipped",
    "manifill.samplers.segments": "Segments",
    "manifill.samplers.stream": "Stream",
    "manifill.samplers.votes": "VotedSegments",
    "manifill.tables.arrays": "ArrayTable",
    "manifill.tables.containers": "",
    "manifill.tables.containers.arrow": "ArrowFrame _array _chunked",
    "manifill.tables.containers.frame": "Run",
    "manifill.tables.containers.numpy": "ListFrame MatrixFrame RecordFrame",
    "manifill.tables.containers.pandas": "PandasFrame",
    "manifill.tables.containers.polars": "PolarsFrame",
    "manifill.tables.labels": "Labels",
    "manifill.tables.mixed": "MixedTable",
    "manifill.tables.numbers": "NumberFormat",
    "manifill.tables.roles": "Roles",
    "manifill.tables.sparse": "SparseTable",
    "manifill.tables.statistics": "Statistics",
    "manifill.tables.table": "Columns",
    "manifill.tables.whole": "WholeRowTable",
}


class Retired:
    arguments: tuple[Any, ...]  # for a class that was pickled as a call

    def __new__(cls, *arguments: Any) -> Self:
        self = super().__new__(cls)
        self.arguments = arguments
        return self


def as_record(tag: str, **fields: Any) -> dict[str, Any]:
    """The plain data from which the class marked `@record(tag)` is restored."""
    return {TAG: tag, **fields}


class _Finder:
    """Imports a listed module as usual, or as an empty one, and then adds its retired names."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _NAMES:
            return None
        specs = (
            other.find_spec(name, path, target) for other in sys.meta_path if other is not self
        )
        spec = next(filter(None, specs), None) or ModuleSpec(name, None, is_package=True)
        spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = module.__spec__.loader = self._loader  # type: ignore[union-attr]
        if self._loader is not None:
            self._loader.exec_module(module)
        for name in _NAMES[module.__name__].split():
            moved = getattr(sys.modules["manifill"], name, None)
            vars(module).setdefault(name, moved or type(name, (Retired,), {}))


sys.meta_path.insert(0, _Finder())

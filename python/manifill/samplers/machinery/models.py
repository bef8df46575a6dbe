"""What the fit of one class offers, and the SMOTE family's form of it: line segments."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import copy_rows, native_csr
from manifill._stored import record
from manifill._types import Floats, Indices, Mask
from manifill.samplers.machinery.snapping import Snap
from manifill.tables.columns import buffered_blocks


@dataclass
class Draw:
    """Consecutive new rows. What is drawn for one may depend only on its seed and its number."""

    seeds: Indices  # for each new row, the row of the class that it grows from
    key: int
    start: int  # the number of the first row in its stream
    n_jobs: int | None

    def __getitem__(self, rows: slice) -> "Draw":
        return Draw(self.seeds[rows], self.key, self.start + rows.start, self.n_jobs)

    def uniforms(self, columns: int, purpose: int = 0) -> Floats:
        """Numbers in (0, 1), a row for each new row; independent for each `purpose`."""
        key = _core.derive(self.key, purpose)
        return _core.uniforms(key, self.start, len(self.seeds), columns, self.n_jobs)

    def choices(self, count: int) -> Indices:
        """For each new row, one of `count` things."""
        return (self.uniforms(1)[:, 0] * count).astype(np.intp)

    def normals(self, columns: int) -> Floats:
        """Standard normal numbers, a row for each new row."""
        return _core.normals(self.key, self.start, len(self.seeds), columns, self.n_jobs)


class Model(ABC):
    """The fit of one class. It holds every row that it needs, and is a `record`."""

    # How often each of the class's rows is a seed; None for equally often.
    weights: Floats | None = None
    # Each row's neighbours in the class, which give categories; None has them searched for.
    neighbors: Indices | None = None
    # For a multi-label y, the labels of the rows that grow from each row; None for its own.
    flags: Mask | None = None

    @abstractmethod
    def draw(self, draw: Draw, out: Floats) -> None:
        """Write the new rows' numbers, missing where their seeds' are."""

    @property
    def leaves_class(self) -> bool:
        """Whether new values may lie outside the range of the class's own."""
        return True

    @property
    def overshoots(self) -> bool:
        """Whether they may pass the range of all rows, without the user having asked for that."""
        return False

    def write(self, draw: Draw, snap: Snap | None, targets: list[NDArray[Any]]) -> None:
        """As `NewRows.write`. Without `snap`, the targets have the dtype of the numbers."""
        first = targets[0]
        dtype = first.dtype if snap is None else snap.snapping.limits.dtype
        if len(targets) == 1 and first.dtype == dtype and first.flags.c_contiguous:
            self.draw_snapped(draw, snap, first)
            return
        width = sum(target.shape[1] for target in targets)
        for block, numbers in buffered_blocks(len(first), width, dtype):
            self.draw_snapped(draw[block], snap and snap.part(block), numbers)
            copy_rows([numbers], [target[block] for target in targets], draw.n_jobs)

    def draw_snapped(self, draw: Draw, snap: Snap | None, out: Floats) -> None:
        self.draw(draw, out)
        if snap is not None:
            _core.snap_rows(out, snap, draw.start, draw.n_jobs)

    def draw_sparse(self, draw: Draw, snap: Snap | None) -> Any:
        """Return the new rows' numbers as a CSR array, if the sampler accepts sparse tables."""
        raise NotImplementedError

    def donors(self, draw: Draw, codes: NDArray[np.int32]) -> Indices:
        """For each new row and categorical group, the row of the class whose value it takes.

        One donor, the seed or a neighbour, gives all the groups, so that no row has a combination
        of levels that the class lacks, and rare levels keep their share.
        """
        assert self.neighbors is not None
        pool = np.column_stack([np.arange(len(codes)), self.neighbors])
        donors = pool[draw.seeds, draw.choices(pool.shape[1])]
        missing = codes < 0
        if missing.any():
            # Rows with gaps are near many others; as donors they would spread their gaps.
            donors = np.where((missing[donors] != missing[draw.seeds]).any(1), draw.seeds, donors)
        return np.broadcast_to(donors[:, None], (len(donors), codes.shape[1]))


@record("segments")
@dataclass
class Segments(Model):
    """A new row lies a uniform fraction of the way from its seed to one of the seed's partners."""

    numbers: Any  # the class's rows, then any others that serve as partners
    partners: Indices  # the candidates of all seeds, as rows of `numbers`
    spans: Indices  # for each seed: its first candidate, and how many it has (at least one)
    reach: Floats | None = None  # for each candidate, the largest fraction; negative steps away
    weights: Floats | None = None
    neighbors: Indices | None = None

    @classmethod
    def to_neighbors(cls, numbers: Any, neighbors: Indices, weights: Floats | None = None) -> Self:
        count, k = neighbors.shape
        spans = np.empty((count, 2), np.int64)
        spans[:, 0], spans[:, 1] = np.arange(0, count * k, k), k
        return cls(numbers, neighbors.reshape(-1), spans, None, weights, neighbors)

    @classmethod
    def copies(cls, numbers: Any) -> Self:
        """Each row's only neighbour is itself."""
        return cls.to_neighbors(numbers, np.arange(numbers.shape[0])[:, None])

    @property
    def leaves_class(self) -> bool:
        return self.reach is not None or self.numbers.shape[0] > len(self.spans)

    @property
    def overshoots(self) -> bool:
        return self.reach is not None and bool((self.reach < 0).any())

    def draw(self, draw: Draw, out: Floats) -> None:
        self.write(draw, None, [out])

    def write(self, draw: Draw, snap: Snap | None, targets: list[NDArray[Any]]) -> None:
        _core.interpolate(self.numbers, *self._steps(draw), snap, targets, draw.n_jobs)

    def draw_sparse(self, draw: Draw, snap: Snap | None) -> Any:
        rows = self.numbers
        values, columns, starts = _core.interpolate_sparse(
            native_csr(rows), *self._steps(draw), snap, draw.n_jobs
        )
        new = type(rows)((len(draw.seeds), rows.shape[1]), dtype=rows.dtype)
        # The constructor would copy these, to trim them and to unify their types.
        new.data, new.indices, new.indptr = values[: starts[-1]], columns[: starts[-1]], starts
        return new

    def _steps(self, draw: Draw) -> tuple[Indices, Indices, Indices, Floats | None, int, int]:
        return self._starts(draw), self.partners, self.spans, self.reach, draw.key, draw.start

    def _starts(self, draw: Draw) -> Indices:
        return draw.seeds


@record("voted segments")
class VotedSegments(Segments):
    """Each category is the commonest among the seed's neighbours. Ties fall at random."""

    def donors(self, draw: Draw, codes: NDArray[np.int32]) -> Indices:
        assert self.neighbors is not None
        return _core.vote(codes, self.neighbors, draw.seeds, draw.key, draw.start, draw.n_jobs)

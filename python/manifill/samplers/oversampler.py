"""The way from a table to its grown copy, shared by every sampler that adds rows."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from manifill import _core
from manifill._checks import check_integer, check_memory, is_sparse
from manifill._random import resolve_key
from manifill._types import Indices, Mask, Seed
from manifill.samplers.base import Sampler, parameters
from manifill.samplers.model import Model
from manifill.samplers.population import Group, LocalPopulation, Population
from manifill.samplers.segments import Segments
from manifill.samplers.strategy import rows_to_add
from manifill.samplers.stream import FITTING, Batch, Stream, interleave
from manifill.tables import Labels, Rows, Table

_DONOR_NEIGHBORS = 5
_BOOKKEEPING_BYTES_PER_ROW = 24  # its label, its seed and its entry in sample_indices_
_NEW_ROWS_THAT_DWARF_A_FIT = 8  # for each row that is fitted
_LAST_ROW_NUMBER = 2**62


@parameters
class OverSampler(Sampler):
    """A subclass adds its parameters and `_fit_class`, and nothing else."""

    random_state: Seed = None

    _sampling_type: ClassVar[str] = "over-sampling"
    _searches_all_rows: ClassVar[bool] = False

    @abstractmethod
    def _fit_class(self, group: Group) -> Model:
        """Fit a class that has at least two different rows."""

    def _prepare(self, population: Population, labels: Labels, key: int) -> None:
        """Do the work that the classes share, if there is any class to fit."""

    def fit(self, X: Any, y: Any) -> Self:
        """Fit each class that `sampling_strategy` covers, ready for `sample`."""
        table, labels = self._read(X, y)
        self._fit_table(table, labels, self._plan(labels))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return X and y in their own containers: the input rows, then each class's new rows."""
        earlier = vars(self).copy()
        try:
            table, labels = self._read(X, y, check=False)
            plan = {number: n_new for number, n_new in self._plan(labels).items() if n_new}
            n_new = sum(plan.values())
            _check_room(table, table.n_rows + n_new, "sampling_strategy")
            table.check(n_new if self._fits_in_little_memory(labels, plan) else None)
        except (TypeError, ValueError):
            self.__dict__ = earlier  # Refused input must not cost the earlier fit.
            raise
        members = self._fit_table(table, labels, plan)
        self._origins = table.n_rows, members
        X_new = table.grown(self._batches(members))
        if labels.values is not None:
            return X_new, labels.followed_by([(members[at][0], plan[at]) for at in plan])
        flags = _flags(self._batches(members)) if labels.multilabel else None
        return X_new, labels.grown(self.sample_indices_, flags)

    @cached_property
    def sample_indices_(self) -> Indices:
        """For each row from `fit_resample`, the input row that it is or grew from."""
        if "_origins" not in vars(self):
            raise AttributeError("sample_indices_ is set by fit_resample.")
        n_rows, members = self._origins
        batches = self._batches(members)
        sources = np.arange(n_rows + sum(map(len, batches)))
        _write_sources(batches, sources[n_rows:])
        return sources

    def sample(self, n: int, label: Any = None, start: int = 0) -> tuple[Any, Any]:
        """Return rows `start` to `start + n` of an endless stream of new rows, and their labels.

        The stream is that of class `label`, or else shared among the classes in the proportions
        of `sampling_strategy`. A class's stream begins with the rows that `fit_resample` adds.
        """
        if not hasattr(self, "_streams"):
            check_is_fitted(self, "_streams")
        start = check_integer(start, "start", 0)
        stop = start + check_integer(n, "n", 0)
        _check_room(self._table, n, "n")
        if stop > _LAST_ROW_NUMBER:
            raise ValueError(f"start + n must be at most 2**62, not {stop}.")
        numbers = self._stream_numbers(label)
        shares = [self._streams[number].n_new for number in numbers]
        stretches, order = _merged(shares if any(shares) else [1] * len(shares), start, stop)
        batches = [
            Batch.of(
                self._streams[at], rows.start, rows.stop, self._members[at], self._table.n_jobs
            )
            for at, rows in zip(numbers, stretches, strict=True)
            if rows
        ]
        sources = np.empty(n, np.int64)
        _write_sources(batches, sources)
        flags = _flags(batches)
        if order is not None:
            sources, flags = sources[order], None if flags is None else flags[order]
        y_new = self._labels.new_rows(sources, flags)
        return self._table.new_rows(batches, order), y_new

    def _forget(self) -> None:
        super()._forget()
        self.__dict__.pop("_origins", None)

    def _fits_in_little_memory(self, labels: Labels, plan: dict[int, int]) -> bool:
        """If so, the output can be begun first, which saves reading the input twice."""
        if self._needs_whole_table or self._searches_all_rows:
            return False
        n_fitted = sum([labels.counts[number] for number in plan])
        return _NEW_ROWS_THAT_DWARF_A_FIT * n_fitted <= sum(plan.values())

    def _batches(self, members: dict[int, Indices]) -> list[Batch]:
        """The new rows of `fit_resample`."""
        return [
            Batch.of(stream, 0, stream.n_new, members[number], self._table.n_jobs)
            for number, stream in self._streams.items()
        ]

    def _plan(self, labels: Labels) -> dict[int, int]:
        plan = rows_to_add(self.sampling_strategy, labels)
        self.sampling_strategy_ = {labels.classes[number]: plan[number] for number in plan}
        return plan

    def _fit_table(self, table: Table, labels: Labels, plan: dict[int, int]) -> dict[int, Indices]:
        """Fit the planned classes, keep what `sample` needs, and return their rows' positions."""
        members = self._fit_streams(LocalPopulation(table, labels), labels, plan, table.n_jobs)
        kept = np.concatenate([_NO_ROWS, *members.values()])
        self._labels = labels.examples(kept)
        self._table = table.take(kept if table.columns.categorical else _NO_ROWS)
        self._members, first = {}, 0
        for number, positions in members.items():
            self._members[number] = np.arange(first, first + len(positions))
            first += len(positions)
        return members

    def _fit_streams(
        self, population: Population, labels: Labels, plan: dict[int, int], n_jobs: int | None
    ) -> dict[int, Indices]:
        key = resolve_key(self.random_state)
        if plan:
            self._prepare(population, labels, key)
        streams, members = {}, {}
        for number, n_new in plan.items():
            streams[number], members[number] = self._fit_stream(
                population, labels.classes[number], number, n_new, key, n_jobs
            )
        self._streams = streams
        return members

    def _fit_stream(
        self,
        population: Population,
        label: Any,
        number: int,
        n_new: int,
        key: int,
        n_jobs: int | None,
    ) -> tuple[Stream, Indices]:
        class_key, positions = _core.derive(key, number), population.members(number)
        rows, fitting_key = population.rows(positions), _core.derive(class_key, FITTING)
        group = Group(label, number, positions, rows, n_new, fitting_key, population, n_jobs)
        limits = population.columns.limits
        return Stream(self._model(group), rows.codes, limits, n_new, class_key), positions

    def _model(self, group: Group) -> Model:
        if _all_alike(group.rows):
            cause = "one row" if len(group.rows) == 1 else "only identical rows"
            group.warn(f"has {cause}, so its new rows are copies.")
            return Segments.to_neighbors(group.rows.numbers, np.arange(len(group.rows))[:, None])
        model = self._fit_class(group)
        if model.neighbors is None and group.population.columns.categorical:
            model.neighbors = group.neighbors(_DONOR_NEIGHBORS, group.metric(standardize=True))
        return model

    def _stream_numbers(self, label: Any) -> list[int]:
        fitted = {self._labels.classes[number]: number for number in self._streams}
        if not fitted:
            raise ValueError("sampling_strategy grew no class, so there is nothing to sample.")
        if label is None:
            return list(fitted.values())
        if label not in fitted:
            raise ValueError(
                f"label {label!r} is not among the classes that sampling_strategy had fitted: "
                f"{list(fitted)}."
            )
        return [fitted[label]]


_NO_ROWS = np.empty(0, np.int64)


def _check_room(table: Table, n_rows: int, parameter: str) -> None:
    n_bytes = n_rows * int(table.bytes_per_row() + _BOOKKEEPING_BYTES_PER_ROW)
    check_memory(n_bytes, f"{parameter} asks for {n_rows:,} rows, which")


def _merged(shares: list[int], start: int, stop: int) -> tuple[Sequence[range], Indices | None]:
    """Each stream's stretch, and the order in which their rows, laid end to end, appear."""
    if len(shares) == 1:
        return [range(start, stop)], None
    places = np.arange(stop - start)
    stretches, slots = zip(*interleave(shares, start, places), strict=True)
    order = np.empty_like(places)
    order[np.concatenate(slots)] = places
    return stretches, order


def _write_sources(batches: list[Batch], out: Indices) -> None:
    for batch in batches:
        # Any mode but "raise" writes without a buffer.
        batch.positions.take(batch.seeds, out=out[: len(batch)], mode="clip")
        out = out[len(batch) :]


def _flags(batches: list[Batch]) -> Mask | None:
    parts = [
        flags[batch.seeds] for batch in batches if (flags := batch.stream.model.flags) is not None
    ]
    return np.concatenate(parts) if parts else None


def _all_alike(rows: Rows) -> bool:
    numbers = rows.numbers
    if is_sparse(numbers):
        sizes = np.diff(numbers.indptr)
        if (sizes != sizes[0]).any():
            return False
        parts = [part.reshape(len(rows), sizes[0]) for part in (numbers.data, numbers.indices)]
    elif numbers.size and abs(numbers.item(0) - numbers.item(-1, 0)) > 0:
        return False  # the usual case, settled by one cell
    else:
        parts = [numbers]
    return all(
        np.array_equal(part, np.broadcast_to(part[0], part.shape), equal_nan=True)
        for part in (*parts, rows.codes)
    )

"""Learns from real rows what new ones must keep to, so that they could be real too.

The evidence is a class's own rows and a sample of the others, both limited in number and chosen by
position alone. So learning costs the same at any size, and gives the same rules however the table
is stored. Ranges come from all rows, so a value that the sample missed is never cut off.

cpp/synthesis/snap finds the rules and applies them. Columns are numbered among the numeric ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from manifill import _core
from manifill._checks import dense
from manifill._stored import record
from manifill._types import Floats, Indices, Mask
from manifill.tables import NO_ROWS, Rows, Statistics

_FEWEST_ROWS = 30  # of the table; fewer are evidence of nothing
_MOST_COLUMNS = 1 << 21  # rules take memory for each, even where a sparse table stores nothing
_FEWEST_ALIKE = 5  # rows of the class, to call a column constant
# The fewest rows, the most, and the cells that decide between them.
_OWN_ROWS, _OTHER_ROWS = (512, 4096, 1 << 17), (128, 1024, 1 << 15)

# Lists of any length: where each starts, with one more for the end, and all their items.
Lists: TypeAlias = tuple[Indices, NDArray[Any]]
_NO_LISTS: Lists = np.zeros(1, np.int64), np.empty(0, bool)  # which casts to any type

# As Kind in learn.hpp. From 0 up, a kind is a number of decimals.
_ANYTHING, _CONSTANT, _FEW, _STEPS = -1, -2, -3, -4
_KINDS = {_FEW: "Only values that recur", 0: "Whole numbers", 1: "1 decimal"}
_KINDS |= {decimals: f"{decimals} decimals" for decimals in range(2, 7)}
_KINDS |= {_STEPS: "Even steps", _CONSTANT: "Constant in the class"}
_MOST_NAMED = 8  # columns in a line


@record("snapping")
@dataclass
class Snapping:
    """The rules for one class, as apply.hpp describes them."""

    limits: Floats
    listed: Indices
    values: Lists
    one_hot: Lists
    defaults: Indices
    unit_runs: Indices
    tied: Indices
    parent_of: Indices  # the categorical group whose donor is the parent, if there are any
    sums: Lists
    coefficients: Lists
    tied_values: Floats | None = None

    @classmethod
    def of_limits(cls, limits: Floats | None, is_sparse: bool) -> Self | None:
        """Only the rules that the columns' dtypes demand, from limits as in `Columns`."""
        if limits is None or not limits.size:
            return None
        if is_sparse and not limits.strides[1]:  # one dtype's, repeated for what may be millions
            limits = limits[:, :1]
        rules: dict[str, Any] = dict.fromkeys(
            ("values", "one_hot", "sums", "coefficients"), _NO_LISTS
        )
        rules |= dict.fromkeys(("listed", "defaults", "unit_runs", "tied", "parent_of"), NO_ROWS)
        return cls(np.concatenate([limits, np.zeros_like(limits[:2])]), **rules)

    def for_rows(self, numbers: Any) -> Self:
        """Ready to draw from these rows of the class."""
        if not self.tied.size:
            return self
        return replace(self, tied_values=np.ascontiguousarray(dense(numbers[:, self.tied])))


class Snap(NamedTuple):
    """The rules for some new rows."""

    snapping: Snapping
    parents: Indices | None  # for each, the rows of the class that its tied columns come from
    key: int

    def part(self, rows: slice) -> Self:
        return self if self.parents is None else self._replace(parents=self.parents[rows])


@record("findings")
@dataclass
class Findings:
    """What was learnt, to tell the user. Categorical groups are numbered after numeric columns."""

    kinds: NDArray[np.int8]
    relations: list[tuple[str, list[int]]]
    numeric: Sequence[int]  # as in Columns
    categorical: Sequence[Sequence[int]]

    def lines(self, names: Sequence[Any]) -> Iterator[str]:
        """`names` are those of all the table's columns."""
        positions = [*self.numeric, *(group[0] for group in self.categorical)]

        def named(columns: Sequence[int]) -> str:
            return _first_of(
                [str(names[at]) for at in dict.fromkeys(positions[at] for at in columns)]
            )

        groups = [columns for relation, columns in self.relations if relation == "one-hot"]
        kinds = self.kinds.copy()
        kinds[[column for group in groups for column in group]] = _ANYTHING
        for kind, title in _KINDS.items():
            if columns := np.flatnonzero(kinds == kind).tolist():
                yield f"{title}: {named(columns)}"
        if groups:
            ends = [f"{named(group[:1])} to {named(group[-1:])}" for group in groups]
            yield f"One-hot groups: {_first_of(ends)}"
        for relation, (first, *others) in self.relations:
            if relation == "unit length":
                yield f"Unit length: {named(range(first, others[0] + 1))}"
            elif relation == "sum" and len(others) > 1:
                yield f"Computed from {named(others)}: {named([first])}"
            elif relation != "one-hot":
                key, fixed = ([first], others) if relation == "fixed" else (others, [first])
                yield f"Fixed by {named(key)}: {named(fixed)}"


def _first_of(words: list[str]) -> str:
    rest = len(words) - _MOST_NAMED
    return ", ".join(words[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


class Witness(Protocol):
    """A class, wherever its rows are stored."""

    label: Any

    @property
    def population(self) -> Any: ...

    @property
    def statistics(self) -> Statistics: ...

    def __len__(self) -> int: ...

    def numbers(self, ranks: Indices) -> Any:
        """Of some of its rows."""

    def evidence(self, ranks: Indices) -> tuple[Rows, Rows]:
        """Its own rows, all or just those of these ranks; and a sample of the others."""


def limits_of(population: Any, overshoots: bool) -> Floats | None:
    """Those of the dtypes. If a model `overshoots`, integers keep to the range that they have.

    Otherwise rounding would give a 0/1 flag the value 2, or a count the value -1.
    """
    limits: Floats | None = population.columns.limits
    if limits is None or not overshoots:
        return limits
    seen, narrowed = population.statistics, limits.copy()
    np.copyto(narrowed[:2], [seen.low, seen.high], where=(limits[2] != 0) & (seen.count > 0))
    return narrowed


def learn(
    minority: Witness, leaves_class: bool, limits: Floats | None = None
) -> tuple[Snapping | None, Findings | None]:
    """The rules, if there are any beyond these `limits` of the dtypes.

    `leaves_class` says that new values may lie outside the range of the class's own.
    """
    population, columns = minority.population, minority.population.columns
    width = len(columns.numeric)
    if population.n_rows < _FEWEST_ROWS or not 0 < width <= _MOST_COLUMNS:
        return None, None
    ranks = _sample(len(minority), width, *_OWN_ROWS)
    own, others = minority.evidence(ranks)
    ranks = ranks if len(own) > len(ranks) else np.arange(len(own))
    seen = minority.statistics
    is_constant = (seen.low == seen.high) & (seen.count >= _FEWEST_ALIKE)
    reach = population.statistics if leaves_class else seen
    fields, kinds, relations = _core.learn_snapping(
        None if columns.sparse else (own.numbers, ranks, others.numbers),
        _by_column(own.numbers[ranks], others.numbers) if columns.sparse else None,
        np.concatenate([own.codes.take(ranks, axis=0), others.codes]),
        len(ranks),
        np.where(is_constant, seen.low, [reach.low, reach.high]).astype(columns.dtype),
        is_constant,
        leaves_class,
        limits,
        population.n_jobs,
    )
    findings = Findings(kinds, relations, columns.numeric, columns.categorical)
    return None if fields is None else Snapping(**fields), findings


def bounded_columns(minority: Witness) -> Mask:
    """Those that hold few values, whole numbers or terms of a sum, and so must keep their range.

    Snapping would cut off what lies beyond it. A sampler can do so without moving the mean.
    """
    if (findings := learn(minority, leaves_class=True)[1]) is None:
        return np.zeros(len(minority.population.columns.numeric), bool)
    is_bounded = np.isin(findings.kinds, (_FEW, _STEPS, 0))
    for relation, columns in findings.relations:
        is_bounded[columns if relation == "sum" else []] = True
    return is_bounded


def sampled_positions(population: Any) -> Indices:
    """Of the rows that speak for the whole table."""
    return _sample(population.n_rows, max(1, len(population.columns.numeric)), *_OTHER_ROWS)


@lru_cache(maxsize=16)
def _sample(n_rows: int, width: int, fewest: int, most: int, cells: int) -> Indices:
    count = min(max(fewest, cells // width), most)
    if count >= n_rows:
        return np.arange(n_rows)
    return np.sort(_core.shuffled_cycles(0, n_rows, 0, count, 1))


def _by_column(own: Any, others: Any) -> tuple[Floats, Indices, Indices]:
    from scipy import sparse

    cells = sparse.vstack([own, others], "csr").tocsc()
    return cells.data, cells.indices, cells.indptr

"""What is learnt from each partition at first sight. None of it grows with the rows."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from manifill._types import Mask
from manifill.dask.parts import Part
from manifill.tables import Encoding, Labels, Roles, Statistics, Table, containers, read_table
from manifill.tables.labels import check_classes, read_labels


@dataclass
class Reader:
    """Reads any rows of one table alike. It knows only the levels of the rows that it is shown.

    Searches ask only whether a level is the query's, and a table's levels, such as those of a
    column of names, can be as many as its rows.
    """

    roles: Roles
    encoding: Encoding
    n_jobs: int

    def __call__(self, part: Part) -> Table:
        return read_table(part.X, self.roles, self.n_jobs, self.encoding)

    def knowing(self, table: Table) -> "Reader":
        return replace(self, encoding=replace(self.encoding, levels=table.levels))


@dataclass
class Summary:
    """Of one partition's X."""

    n_rows: int
    n_bytes: int
    encoding: Encoding
    statistics: Statistics
    example: Part
    landmarks: Any  # of a pandas index


@dataclass
class Tally:
    """Of one partition's y."""

    n_rows: int
    counts: dict[Any, int]
    multilabel: bool
    landmarks: Any


def tally_of_y(y: Any, number: int) -> Tally | None:
    if not (n_rows := y.shape[0] if hasattr(y, "shape") else len(y)):
        return None
    with _naming_partition(number):
        labels = read_labels(y, n_rows)
    counts = dict(zip(labels.classes, labels.counts, strict=True))
    return Tally(n_rows, counts, labels.multilabel, landmarks_of(y))


def survey(part: Part, roles: Roles, number: int) -> tuple[Summary | None, Tally | None]:
    return summary_of(part, number, roles), tally_of_y(part.y, number)


def merged_labels(tallies: Sequence[Tally], data: Any = None) -> Labels:
    """The classes and their sizes, with no codes."""
    counts: Counter[Any] = Counter()
    for part in tallies:
        counts.update(part.counts)
    classes = read_labels(np.fromiter(counts, object), len(counts)).classes
    check_classes(classes, [counts[label] for label in classes])
    shape = (0, len(classes)) if any(part.multilabel for part in tallies) else (0,)
    return Labels(data, classes, [counts[label] for label in classes], np.empty(shape, bool))


def rows_of(part: Part, wanted: set[Any]) -> Mask:
    """Whether each row has any of some labels."""
    labels = read_labels(part.y, len(part))
    numbers = [number for number, label in enumerate(labels.classes) if label in wanted]
    if labels.multilabel:
        return np.asarray(labels.codes[:, numbers].any(axis=1))
    return np.isin(labels.codes, numbers)


def landmarks_of(data: Any) -> Any:
    index = containers.index_of(data)
    return index and index.landmarks()


def summary_of(part: Part, number: int, roles: Roles) -> Summary | None:
    if not len(part):
        return None
    with _naming_partition(number):
        table = read_table(part.X, roles, 1)
    encoding = replace(table.encoding(), levels=[np.array(of[:0]) for of in table.levels])
    example = part.take(np.zeros(1, np.int64))
    size, landmarks = sys.getsizeof(part), landmarks_of(part.X)
    return Summary(len(part), size, encoding, table.statistics, example, landmarks)


@contextmanager
def _naming_partition(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from error

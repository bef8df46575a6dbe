"""Signs that test rows are not independent of training rows, or that a column is the label."""

from collections.abc import Iterator

import numpy as np

from manifill._arrays import even_sample
from manifill._types import Floats, Indices
from manifill.decisions.folds import thinned
from manifill.evaluation.data import Data
from manifill.neighbors import knn
from manifill.neighbors.index import Index
from manifill.tables import Rows
from manifill.tables.features import MOST_LEVELS

_SUSPECT_SHARE = 0.2  # of a class's rows
_BY_CHANCE = 0.75  # of the repeats
_BALANCE_OF_OVERSAMPLED = 0.2  # the least ratio of classes that anyone resamples to
_ROWS_TESTED, _NEIGHBORS, _MOST_COLUMNS = 100, 8, 64
_STRAIGHT = 1 - 1e-4  # the cosine of 0.8 degrees, which leaves room for rounded values
_ROWS_SORTED = 500  # of each class
# Against the changes of class that a random order has, which must be enough to rule out luck.
_FEW_CHANGES, _ENOUGH_EXPECTED = 0.15, 15
_MOST_COLUMNS_NAMED = 3


def find_leaks(data: Data, rng: np.random.Generator) -> Iterator[str]:
    is_balanced = data.counts.min() >= _BALANCE_OF_OVERSAMPLED * data.counts.max()
    # With groups, the user has said which rows belong together.
    if data.groups is None:
        suspects = range(len(data.counts)) if is_balanced else [data.rarest]
        signs = [_copies(data, suspects, rng), is_balanced and _interpolation(data, rng)]
        yield from filter(None, signs)
        if not any(signs) and data.counts.min() == data.counts.max():
            yield (
                "The classes have equal sizes, so samplers have nothing to add. If the table is "
                "already oversampled, every score is too high: compare on the original rows."
            )
    yield from _telling_columns(data, rng)


def _copies(data: Data, suspects: range | list[int], rng: np.random.Generator) -> str | None:
    def rows_of(number: int) -> Rows:
        return data.table.rows(np.flatnonzero(data.codes == number))

    repeats = {number: _count_repeats(rows_of(number)) for number in suspects}
    number = max(repeats, key=lambda number: repeats[number] / data.counts[number])
    if repeats[number] <= _SUSPECT_SHARE * data.counts[number]:
        return None
    if not data.table.columns.sparse:
        # Rows of few possible values repeat by chance, also once each column is shuffled.
        rows = rows_of(number)
        shuffled = Rows(rng.permuted(rows.numbers, axis=0), rng.permuted(rows.codes, axis=0))
        if _count_repeats(shuffled) > _BY_CHANCE * repeats[number]:
            return None
    return (
        f"{repeats[number]:,} of the {data.counts[number]:,} rows of class {data.name(number)} "
        "repeat another. If they are copies, as in a table that is already oversampled, every "
        "score is too high: drop them, or give them one group."
    )


def _count_repeats(rows: Rows) -> int:
    return Index(rows.numbers, rows.codes).count_repeats()


def _interpolation(data: Data, rng: np.random.Generator) -> str | None:
    """SMOTE's rows lie on lines with their neighbours. Real ones do in all classes, or in none."""
    table = data.table
    if table.columns.sparse or not table.columns.numeric:
        return None
    varying = np.flatnonzero(table.statistics.deviation)
    columns = even_sample(varying, _MOST_COLUMNS)
    mean, scale = table.statistics.mean[columns], table.statistics.scale[columns]
    shares = np.zeros(len(data.counts))
    for number in np.flatnonzero(data.counts > _NEIGHBORS) if len(columns) else []:
        numbers = table.rows(np.flatnonzero(data.codes == number)).numbers[:, columns]
        shares[number] = _share_on_lines(np.nan_to_num((numbers - mean) / scale), rng)
    if shares.max() <= _SUSPECT_SHARE + 4 * shares.min():
        return None
    return (
        f"About {shares.max():.0%} of the rows of class {data.name(int(shares.argmax()))} lie on "
        "a straight line with two others, as SMOTE's do. If the table is already oversampled, "
        "every score is too high: compare on the original rows."
    )


def _share_on_lines(points: Floats, rng: np.random.Generator) -> float:
    tested = points[rng.choice(len(points), min(len(points), _ROWS_TESTED), replace=False)]
    steps = points[knn(points, _NEIGHBORS + 1, tested)[1]] - tested[:, None]
    lengths = np.linalg.norm(steps, axis=2, keepdims=True)
    steps /= np.where(lengths > 0, lengths, 1)
    cosines = np.abs(steps @ steps.transpose(0, 2, 1))
    are_distinct = (steps[:, :, None] != steps[:, None]).any(axis=3)  # Copies are no such sign.
    return float(((cosines > _STRAIGHT) & are_distinct).any(axis=(1, 2)).mean())


def _telling_columns(data: Data, rng: np.random.Generator) -> Iterator[str]:
    """Sorted by a column that gives the label away, the rows seldom change class."""
    table, columns = data.table, data.table.columns
    sample = rng.permutation(thinned(data.codes, _ROWS_SORTED, rng)[0])  # so that ties are mixed
    codes = data.codes[sample]
    expected = len(codes) - np.square(np.bincount(codes)).sum() / len(codes)
    if columns.sparse or expected < _ENOUGH_EXPECTED:
        return
    rows = table.rows(sample)
    groups = [group for group, levels in enumerate(table.levels) if len(levels) <= MOST_LEVELS]
    values = np.hstack([rows.numbers, rows.codes[:, groups]])
    positions = [*columns.numeric, *(columns.categorical[group][0] for group in groups)]
    changes = np.count_nonzero(np.diff(codes[values.T.argsort()]), axis=1)
    for place in changes.argsort()[:_MOST_COLUMNS_NAMED]:
        if changes[place] <= _FEW_CHANGES * expected:
            is_id = _is_numbering(values[:, place], sample)
            yield (
                f"Column {columns.names[positions[place]]!r} alone gives the class away"
                f"{', and looks like a row number' * is_id}. If it would not do so for new rows, "
                "every score is too high: drop it."
            )


def _is_numbering(values: Floats, rows: Indices) -> bool:
    rises_with_rows = (np.diff(values[rows.argsort()]) > 0).all()
    is_distinct = len(np.unique(values)) == len(values)
    return bool(rises_with_rows or (is_distinct and (values % 1 == 0).all()))

"""The classes of each row's k nearest rows, found with far less work than the rows themselves.

Any k rows of its own class that are nearer than every row of another class can stand in for a row's
true neighbours, which must then be of that class too. So a large class is indexed apart from the
others. A rough search finds k of its own for each row, and only within their radius are the others
searched. Rows that meet one look for any k of their own that are nearer still, and only those that
find none need an exact search.

If the others are rare, rows look among a sample first, and then among twice as many. With m
others, even pure noise then costs a row about k * m * log(n / m) distances, in place of n.
"""

from collections.abc import Iterator

import numpy as np

from manifill._checks import is_sparse
from manifill._types import Floats, Indices
from manifill.neighbors.index import Index, Request

# A class is large if so many of its rows are asked about, and such a share of all rows.
_FEWEST_LARGE, _LARGE_SHARE = 2000, 1 / 3
# It does not pay if, in a trial, more than this share of rows have mixed neighbours. Nor does it in
# a small table, unless the other classes are rare.
_TRIAL_ROWS, _MOST_MIXED = 128, 0.2
_SMALL_TABLE, _RARE_SHARE = 100_000, 1 / 4
# Samples are worth drawing while so many times as many rows remain, and such a share is pending.
_SAMPLE_FACTOR, _PENDING_SHARE = 4, 0.01


def voting_lists(
    index: Index, classes: Indices, k: int, rows: Indices, among: Indices | None = None
) -> Indices:
    """For each of some ascending rows, k others whose classes are those of its k nearest, in order.

    `among` includes `rows`. Removing other rows from it leaves a list valid.
    """
    left = np.arange(len(index)) if among is None else among
    asked_classes, left_classes = classes[rows], classes[left]
    is_large = np.bincount(asked_classes) > max(_FEWEST_LARGE, _LARGE_SHARE * len(left), k)
    if not is_large.any() or not _pays(index, classes, k, rows[is_large[asked_classes]], left):
        return index.query_own(k, rows, among=among)[1]
    lists = np.empty((len(index), k), np.int64)
    parts: list[Index] = []
    for number in np.flatnonzero(is_large):
        inside, outside = left[left_classes == number], left[left_classes != number]
        if among is None and len(outside) < _RARE_SHARE * len(left):
            # It needs no copy of its own: a row that is nearer than all the others is of its class.
            lists = _lists_of_class(index, left, index.take(outside), outside, k)
            continue
        if parts and len(inside) == len(parts[1]):  # the second of two classes
            parts.reverse()
        else:
            parts = [index.take(inside), index.take(outside)]
        lists[inside] = _lists_of_class(parts[0], inside, parts[1], outside, k)
    rest = rows[~is_large[asked_classes]]
    lists[rest] = index.query_own(k, rest, among=among)[1]
    return lists.take(rows, axis=0)


def _pays(index: Index, classes: Indices, k: int, rows: Indices, left: Indices) -> bool:
    if len(left) < _SMALL_TABLE and np.bincount(classes[left]).max() < (1 - _RARE_SHARE) * len(
        left
    ):
        return False
    tried = rows[:: max(1, len(rows) // _TRIAL_ROWS)]
    found = index.query_own(k, tried, among=None if len(left) == len(index) else left)[1]
    return bool((classes[found] != classes[tried, None]).any(axis=1).mean() <= _MOST_MIXED)


def _lists_of_class(
    own: Index, inside: Indices, others: Index, outside: Indices, k: int
) -> Indices:
    """`inside` and `outside` are the positions of the rows of `own` and of `others`.

    If `own` has the others too, their lists mean nothing.
    """
    has_others = len(outside) > 0 and outside[0] in inside
    if is_sparse(own.numbers):  # which have no rough search
        distances, lists = np.full((len(own), k), np.inf), np.zeros((len(own), k), np.int64)
    else:
        distances, lists = own.search(Request(k, is_rough=True))
    if not len(others):
        return inside.take(own.search(Request(k))[1] if is_sparse(own.numbers) else lists)
    radii = distances[:, -1].copy()
    to_other, nearest_other = others.search(Request(1, own, radii=radii))
    if has_others:
        nearest_other[outside] = -1
    pending = np.flatnonzero(nearest_other[:, 0] >= 0)
    samples = _samples(radii, len(others))
    while True:
        sample = next(samples, None) if len(pending) > _PENDING_SHARE * len(own) else None
        request = Request(k, own.take(pending), pending, to_other[pending, 0], is_rough=True)
        distances, lists[pending] = own.search(request, sample)
        pending = pending[distances[:, -1] >= to_other[pending, 0]]
        if sample is None:
            break
    lists, asked = inside.take(lists), own.take(pending)
    if has_others:
        lists[pending] = own.search(Request(k, asked, pending, radii[pending]))[1]
        return lists
    to_others, theirs = others.search(Request(k, asked, radii=radii[pending]))
    within = np.minimum(radii[pending], to_others[:, -1])
    to_own, ours = own.search(Request(k, asked, pending, within))
    # A list's empty places get a position that comes after all others.
    last = max(inside[-1], outside[-1]) + 1
    both = np.hstack([np.append(inside, last)[ours], np.append(outside, last)[theirs]])
    best = np.lexsort([both, np.hstack([to_own, to_others])])[:, :k]
    lists[pending] = np.take_along_axis(both, best, axis=1)
    return lists


def _samples(radii: Floats, n_others: int) -> Iterator[Indices]:
    """Ever more rows of a class."""
    if _SAMPLE_FACTOR * n_others < len(radii):
        likely = radii.argsort()  # Rows in dense places are the likeliest to be neighbours.
        while _SAMPLE_FACTOR * n_others < len(radii):
            n_others *= 2
            yield np.sort(likely[:n_others])

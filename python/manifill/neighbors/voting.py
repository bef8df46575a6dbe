"""The classes of each row's k nearest rows, found with far less work than the rows themselves.

Any k rows of its own class that are nearer than every row of another class can stand in for a row's
true neighbours, which must then be of that class too. So a large class is indexed apart from the
others. Most of its rows are far from those, which is shown for whole groups at once. A rough search
finds k of its own for each of the rest, and only within their radius are the others searched. Rows
that meet one look for any k of their own that are nearer still, and only those that find none need
an exact search.

If the others are rare, rows look among a sample first, and then among twice as many. With m
others, even pure noise then costs a row about k * m * log(n / m) distances, in place of n.
"""

from collections.abc import Iterator

import numpy as np

from manifill._arrays import even_sample
from manifill._checks import is_sparse
from manifill._types import Floats, Indices, Mask
from manifill.neighbors.index import Index, Request, merged, renumbered

# A class is large if so many of its rows are asked about, and such a share of all rows.
_FEWEST_LARGE, _LARGE_SHARE = 2000, 1 / 3
# It does not pay if, in a trial, more than this share of rows have mixed neighbours. Nor does it in
# a small table, unless the other classes are rare.
_TRIAL_ROWS, _TRIAL_STEP, _MOST_MIXED = 128, 31, 0.2
_SMALL_TABLE, _RARE_SHARE = 100_000, 1 / 4
# Samples are worth drawing while so many times as many rows remain, and such a share is pending.
_SAMPLE_FACTOR, _PENDING_SHARE = 4, 0.01


def voting_lists(
    index: Index, classes: Indices, k: int, is_asked: Mask, among: Indices | None = None
) -> tuple[Indices, Indices]:
    """Some of the asked rows, and for each, k others whose classes are those of its k nearest.

    `among` includes the asked rows. Removing other rows from it leaves a list valid. A row without
    a list has only its own class around it, for as long as no row of which that holds is removed.
    """
    left_classes = classes if among is None else classes[among]
    fewest = max(_FEWEST_LARGE, _LARGE_SHARE * len(left_classes), k)
    large = np.flatnonzero(np.bincount(classes[is_asked]) > fewest)
    is_rest = is_asked & np.logical_and.reduce([classes != number for number in large])
    if not len(large) or not _pays(index, classes, k, np.flatnonzero(is_asked ^ is_rest), among):
        large, is_rest = large[:0], is_asked
    listed, lists = [np.flatnonzero(is_rest)], []
    parts: list[Index] = []
    for number in large:
        is_inside = left_classes == number
        inside, outside = np.flatnonzero(is_inside), np.flatnonzero(~is_inside)
        if among is not None:
            inside, outside = among[inside], among[outside]
        if not len(outside):
            continue
        is_wanted = is_asked[inside]
        if among is None and len(outside) < _RARE_SHARE * len(index):
            # It needs no copy of its own: a row that is nearer than all the others is of its class.
            inside, is_wanted = np.arange(len(index)), is_asked & is_inside
            parts = [index, index.take(outside)]
        elif parts and len(inside) == len(parts[1]):  # the second of two classes
            parts.reverse()
        else:
            parts = [index.take(inside), index.take(outside)]
        clearances, is_sheltered = parts[0].clearances(k, parts[1])
        asked = np.flatnonzero(is_wanted & ~is_sheltered)
        listed.append(inside[asked])
        lists.append(_lists_of_class(parts, inside, outside, k, asked, clearances[asked]))
    lists.insert(0, index.query_own(k, listed[0], among=among)[1])
    return np.concatenate(listed), np.vstack(lists)


def _pays(index: Index, classes: Indices, k: int, rows: Indices, among: Indices | None) -> bool:
    left = classes if among is None else classes[among]
    if len(left) < _SMALL_TABLE and np.bincount(left).max() < (1 - _RARE_SHARE) * len(left):
        return False
    tried = even_sample(rows, _TRIAL_ROWS)
    sample = np.arange(0, len(left), _TRIAL_STEP)
    # Classes that are apart in a sample are so among all rows too.
    for some in (sample if among is None else among[sample], among):
        found = index.query_own(k, tried, among=some)[1]
        if (classes[found] != classes[tried, None]).any(axis=1).mean() <= _MOST_MIXED:
            return True
    return False


def _lists_of_class(
    parts: list[Index],
    inside: Indices,
    outside: Indices,
    k: int,
    asked: Indices,
    clearances: Floats,
) -> Indices:
    """The parts hold the rows `inside` the class, if not all rows, and those `outside` it.

    `asked` are places in the first.
    """
    own, others = parts
    if is_sparse(own.numbers):  # which have no rough search
        radii, lists = np.full(len(asked), np.inf), np.zeros((len(asked), k), np.int64)
    else:
        distances, lists = own.search_own(Request(k, is_rough=True), asked)
        radii = distances[:, -1].copy()
    pending = np.flatnonzero(radii >= clearances)
    found = others.search(Request(1, own.take(asked[pending]), radii=radii[pending]))
    to_other = np.empty(len(asked))
    to_other[pending] = found[0][:, 0]
    pending = pending[found[1][:, 0] >= 0]
    samples = _samples(asked, radii, len(others))
    while True:
        sample = next(samples, None) if len(pending) > _PENDING_SHARE * len(own) else None
        places = asked[pending]
        request = Request(k, own.take(places), places, to_other[pending], is_rough=True)
        distances, lists[pending] = own.search(request, sample)
        pending = pending[distances[:, -1] >= to_other[pending]]
        if sample is None:
            break
    lists, places, radii = inside.take(lists), asked[pending], radii[pending]
    queries = own.take(places)
    if outside[0] in inside:
        lists[pending] = own.search(Request(k, queries, places, radii))[1]
        return lists
    theirs = others.search(Request(k, queries, radii=radii))
    ours = own.search(Request(k, queries, places, np.minimum(radii, theirs[0][:, -1])))
    lists[pending] = merged(renumbered(ours, inside), renumbered(theirs, outside), k=k)[1]
    return lists


def _samples(rows: Indices, radii: Floats, n_others: int) -> Iterator[Indices]:
    """Ever more of some rows of a class."""
    if _SAMPLE_FACTOR * n_others < len(radii):
        likely = rows[radii.argsort()]  # Rows in dense places are the likeliest to be neighbours.
        while _SAMPLE_FACTOR * n_others < len(radii):
            n_others *= 2
            yield np.sort(likely[:n_others])

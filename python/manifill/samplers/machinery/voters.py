"""The classes of each row's k nearest rows, found without searching all pairs.

An editing rule asks which classes a row's neighbours have, and not which rows they are. So a row
of the largest class is first searched for among all the rows of the other classes, and only a few
of its own. If its k nearest there are all its own, then they come before every other class's row,
and the true k nearest are its own too. They can stand in for them as its voters. Rows that are left
are searched again among four times as many of their own, and in the end among all.

With m rows outside the largest class, even pure noise then costs a few times k * m * log(n / m)
distances a row, in place of n. Removing rows cannot bring another class nearer, so a row needs new
voters only when one of its own is removed.
"""

import numpy as np

from manifill import _core
from manifill._types import Indices, Mask
from manifill.neighbors.index import Index

_GROWTH = 4
_FEWEST_ROWS = 256  # a search for or among fewer is mostly its fixed cost


class Voters:
    def __init__(self, index: Index, classes: Indices, k: int) -> None:
        self._index, self._classes, self._k = index, classes, k
        self.is_left: Mask = np.ones(len(classes), bool)
        self._is_known: Mask = np.zeros(len(classes), bool)
        self._lists = np.zeros((len(classes), min(k, len(classes) - 1)), np.int64)

    def votes(self, rows: Indices) -> Indices:
        """The classes of each row's k nearest among those left, nearest first."""
        left = np.flatnonzero(self.is_left)
        k = min(self._k, len(left) - 1)
        unknown = self._find_stand_ins(rows[~self._is_known[rows]], left, k)
        if len(unknown):
            among = None if len(left) == len(self.is_left) else left
            asked = None if len(unknown) == len(self.is_left) else unknown
            self._lists[unknown, :k] = self._index.query_own(k, asked, among=among)[1]
        self._is_known[rows] = True
        return self._classes.take(self._lists.take(rows, axis=0)[:, :k])

    def remove(self, rows: Indices) -> None:
        self.is_left[rows] = False
        for voters in self._lists.T:
            self._is_known &= self.is_left[voters]

    def _find_stand_ins(self, rows: Indices, left: Indices, k: int) -> Indices:
        """Return the rows that have none."""
        classes = self._classes
        if len(rows) < _FEWEST_ROWS:
            return rows
        largest = np.bincount(classes[left]).argmax()
        own, others = left[classes[left] == largest], left[classes[left] != largest]
        is_inside = classes[rows] == largest
        pending, size = rows[is_inside], max(len(others), _FEWEST_ROWS, k + 1)
        while _GROWTH * (size + len(others)) < len(left) and len(pending) >= _FEWEST_ROWS:
            # Which rows are taken affects only the time, so no seed is needed.
            some = own[_core.shuffled_cycles(0, len(own), 0, size, 1)]
            among = np.sort(np.concatenate([others, some]))
            self._lists[pending, :k] = found = self._index.query_own(k, pending, among=among)[1]
            pending, size = pending[(classes[found] != largest).any(axis=1)], _GROWTH * size
        return np.sort(np.concatenate([rows[~is_inside], pending]))

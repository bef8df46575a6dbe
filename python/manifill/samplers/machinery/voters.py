"""The classes of each row's k nearest rows, while rows are being removed.

Removing rows brings none nearer, so a row needs new voters only when one of its own is removed.
"""

import numpy as np

from manifill._types import Indices, Mask
from manifill.neighbors.index import Index
from manifill.neighbors.voting import voting_lists


class Voters:
    def __init__(self, index: Index, classes: Indices, k: int) -> None:
        self._index, self._classes, self._k = index, classes, k
        self.is_left: Mask = np.ones(len(classes), bool)
        self._is_known: Mask = np.zeros(len(classes), bool)
        self._listed = np.empty(0, np.int64)
        self._lists = np.empty((0, min(k, len(classes) - 1)), np.int64)

    def votes(self, is_asked: Mask) -> tuple[Indices, Indices]:
        """Some asked rows, and the classes of their k nearest among those left, nearest first.

        The other asked rows have only their own class around them.
        """
        is_asked, k = is_asked & self.is_left, min(self._k, int(self.is_left.sum()) - 1)
        is_unknown = is_asked & ~self._is_known
        if is_unknown.any():
            among = None if self.is_left.all() else np.flatnonzero(self.is_left)
            if isinstance(self._index, Index):
                rows, lists = voting_lists(self._index, self._classes, k, is_unknown, among)
            else:  # a user's neighbours object
                rows = np.flatnonzero(is_unknown)
                lists = self._index.query_own(k, rows, among=among)[1]
            self._is_known |= is_unknown
            self._listed = np.concatenate([self._listed, rows])
            self._lists = np.vstack([self._lists[:, :k], lists])
        wanted = is_asked[self._listed]
        return self._listed[wanted], self._classes.take(self._lists.compress(wanted, axis=0))

    def remove(self, rows: Indices) -> None:
        """Each of the rows must have a neighbour of another class."""
        self.is_left[rows] = False
        is_valid = self.is_left[self._listed]
        for voters in self._lists.T:
            is_valid &= self.is_left[voters]
        self._is_known[self._listed[~is_valid]] = False
        self._listed, self._lists = self._listed[is_valid], self._lists.compress(is_valid, axis=0)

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
        self._lists = np.zeros((len(classes), min(k, len(classes) - 1)), np.int64)

    def votes(self, rows: Indices) -> Indices:
        """The classes of each row's k nearest among those left, nearest first."""
        left = np.flatnonzero(self.is_left)
        k = min(self._k, len(left) - 1)
        unknown = rows[~self._is_known[rows]]
        if len(unknown):
            among = None if len(left) == len(self.is_left) else left
            if isinstance(self._index, Index):
                found = voting_lists(self._index, self._classes, k, unknown, among)
            else:  # a user's neighbours object
                found = self._index.query_own(k, unknown, among=among)[1]
            self._lists[unknown, :k] = found
        self._is_known[rows] = True
        return self._classes.take(self._lists.take(rows, axis=0)[:, :k])

    def remove(self, rows: Indices) -> None:
        self.is_left[rows] = False
        for voters in self._lists.T:
            self._is_known &= self.is_left[voters]

"""The bookkeeping of one machine for each pair of classes, in LIBSVM's order and layout."""

import math
from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
from numpy.typing import NDArray

from manifill._blas import one_blas_thread
from manifill._types import Floats
from manifill.svm.inputs import Rows

_TOO_FEW_FOR_THREADS = 1 << 16


def product(left: Rows, right: Rows) -> Floats:
    """left @ right on one thread: BLAS's others would go on spinning during the next fit."""
    with one_blas_thread() if max(left.size, right.size) > _TOO_FEW_FOR_THREADS else nullcontext():
        return np.asarray(left @ right)


def weighted_sums(dual_coef: Floats, counts: NDArray[np.int32], rows: Rows) -> Floats:
    """For each pair, the sum of its weights times `rows`, which has one for each support vector."""
    if len(counts) == 2:
        return product(dual_coef, rows)
    sums = np.zeros((math.comb(len(counts), 2), rows.shape[1]))
    numbers = np.zeros((len(counts), len(counts)), np.int64)
    numbers[np.triu_indices(len(counts), 1)] = np.arange(len(sums))
    for own, stop in enumerate(np.cumsum(counts)):
        members = slice(stop - counts[own], stop)
        pairs = np.concatenate([numbers[:own, own], numbers[own, own + 1 :]])
        sums[pairs] += product(dual_coef[:, members], rows[members])
    return sums


def votes(decisions: Floats, n_classes: int) -> Floats:
    """Each class's wins, from a row of decisions for each pair. Returns classes by queries."""
    wins = np.zeros((n_classes, decisions.shape[1]))
    for first, against_later in _by_first_class(decisions, n_classes):
        won = against_later > 0
        wins[first] += won.sum(axis=0)
        wins[first + 1 :] += ~won
    return wins


def one_vs_rest(decisions: Floats, n_classes: int) -> Floats:
    """The votes, plus a confidence that is too small to outweigh one of them."""
    confidence = np.zeros((n_classes, decisions.shape[1]))
    for first, against_later in _by_first_class(decisions, n_classes):
        confidence[first] += against_later.sum(axis=0)
        confidence[first + 1 :] -= against_later
    scores: Floats = votes(decisions, n_classes) + confidence / (3 * (np.abs(confidence) + 1))
    return scores


def _by_first_class(decisions: Floats, n_classes: int) -> Iterator[tuple[int, Floats]]:
    return enumerate(np.split(decisions, np.arange(n_classes - 1, 1, -1).cumsum()))

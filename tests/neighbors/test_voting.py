"""Lists that stand in for the nearest rows have the same classes as those."""

import numpy as np
import pytest
from scipy import sparse

from manifill.neighbors import voting
from manifill.neighbors.index import Index, Request
from support.search_inputs import make, with_codes, with_gaps


@pytest.mark.parametrize("shares", [[0.5], [0.01], [0.1, 0.55], [0]])
@pytest.mark.parametrize(
    ("kind", "columns", "levels", "gaps", "container"),
    [
        ("manifold", 5, [], 0, np.asarray),
        ("noise", 20, [], 0, np.asarray),
        ("decimals", 3, [3], 0.3, np.asarray),
        ("few values", 4, [], 0, np.asarray),
        ("short texts", 40, [], 0, sparse.csr_array),
    ],
)
def test_the_classes_are_those_of_the_nearest(
    monkeypatch, shares, kind, columns, levels, gaps, container
):
    monkeypatch.setattr(voting, "_FEWEST_LARGE", 100)
    monkeypatch.setattr(voting, "_pays", lambda *_: True)
    X, rng = make(kind, 1500, columns), np.random.default_rng(0)
    ranks = (X[:, 0] + 0.3 * rng.standard_normal(1500)).argsort().argsort()
    classes = np.searchsorted(shares, ranks / 1500, "right")
    X, codes = with_codes(with_gaps(X, gaps), levels)
    index = Index(container(X), codes)
    most = np.flatnonzero(rng.random(1500) < 0.95)
    for rows, among in [(np.arange(1500), None), (most[100:], most)]:
        listed, lists = voting.voting_lists(index, classes, 3, np.isin(range(1500), rows), among)
        votes = np.tile(classes[:, None], 3)
        votes[listed] = classes[lists]
        np.testing.assert_array_equal(
            votes[rows], classes[index.query_own(3, rows, among=among)[1]]
        )
        assert np.isin(listed, rows).all()
        assert (lists != listed[:, None]).all()
        assert (np.diff(np.sort(lists)) > 0).all()
        assert among is None or np.isin(lists, among).all()


def test_most_rows_of_separate_classes_are_not_searched_in_full():
    X = make("noise", 6000, 8)
    classes, rows = (np.arange(6000) < 600) * 1, np.ones(6000, bool)
    X[:600] += 3
    index = Index(X)
    listed, lists = voting.voting_lists(index, classes, 3, rows)
    assert len(listed) < 5000
    assert (lists != index.query_own(3, listed)[1]).any(axis=1).mean() > 0.2


@pytest.mark.parametrize("k", [1, 3, 12])
@pytest.mark.parametrize(
    ("kind", "columns", "levels", "gaps"),
    [("noise", 1, [], 0), ("noise", 3, [], 0.02), ("decimals", 2, [2], 0), ("walk", 4, [3], 0)],
)
def test_sheltered_rows_have_k_like_them_nearer_than_the_others(k, kind, columns, levels, gaps):
    X = make(kind, 4000, columns)
    is_other = X.sum(axis=1) > np.quantile(X.sum(axis=1), 0.99)
    everyone = Index(*with_codes(with_gaps(X, gaps), levels), mismatch=0.1)
    own, others = (everyone.take(np.flatnonzero(part)) for part in (~is_other, is_other))
    clearances, is_sheltered = own.clearances(k, others)
    assert (clearances < others.search(Request(1, own))[0][:, 0]).all()
    sheltered = own.take(np.flatnonzero(is_sheltered))
    assert len(sheltered) > 200
    to_own, to_other = sheltered.query_own(k)[0], others.search(Request(1, sheltered))[0]
    assert (to_own < to_other).all()


def test_a_gap_in_another_row_stretches_its_distances():
    # Alone of 25 columns, the first counts 5 times: the last row is 0.5 from the other, and all
    # the rest are more than 5 from it.
    X = np.zeros((9, 25))
    X[:, 0] = [*np.linspace(0, 0.01, 8), 1]
    other = np.r_[1.1, np.full(24, np.nan)]
    assert Index(X).clearances(1, Index(other[None]))[1].tolist() == [True] * 8 + [False]

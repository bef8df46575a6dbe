"""Lists that stand in for the nearest rows have the same classes as those."""

import numpy as np
import pytest
from scipy import sparse

from manifill.neighbors import voting
from manifill.neighbors.index import Index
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
        lists = voting.voting_lists(index, classes, 3, rows, among)
        nearest = index.query_own(3, rows, among=among)[1]
        np.testing.assert_array_equal(classes[lists], classes[nearest])
        assert (lists != rows[:, None]).all()
        assert (np.diff(np.sort(lists)) > 0).all()
        assert among is None or np.isin(lists, among).all()


def test_most_rows_of_separate_classes_are_not_searched_in_full():
    X = make("noise", 6000, 8)
    classes, rows = (np.arange(6000) < 600) * 1, np.arange(6000)
    X[:600] += 9
    index = Index(X)
    lists = voting.voting_lists(index, classes, 3, rows)
    assert (classes[lists] == classes[:, None]).all()
    assert (lists != index.query_own(3)[1]).any(axis=1).mean() > 0.3

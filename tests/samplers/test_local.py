import numpy as np
import pytest
from numpy.testing import assert_allclose

from manifill import SMOTE, LocalManifoldSampler, _core, knn
from manifill.neighbors import search
from support.samplers import classes


def drawn(X, y, count=4000, **parameters):
    return LocalManifoldSampler(random_state=0, **parameters).fit(X, y).sample(count)[0]


def test_rows_lie_about_as_far_from_the_training_rows_as_unseen_ones():
    X, y = classes(250, 10, columns=30)
    unseen = np.random.default_rng(5).standard_normal((500, 30)) + 0.8
    smote = SMOTE(random_state=0).fit(X, y).sample(500)[0]
    ours, theirs, wanted = (
        knn(X[y == 1], 1, rows)[0].mean() for rows in (drawn(X, y), smote, unseen)
    )
    assert theirs < 0.4 * wanted
    assert 0.75 * wanted < ours < 1.25 * wanted


@pytest.mark.parametrize(("borrow", "rank"), [(0, 4), (1, 12), ("auto", 12)])
def test_only_borrowing_leaves_the_span_of_the_class(borrow, rank):
    X, y = classes(100, 5, columns=12)
    new = drawn(X, y, borrow=borrow, bounded=False)
    assert np.linalg.matrix_rank(new - X[y == 1].mean(axis=0), tol=1e-6) == rank


def test_borrowed_noise_follows_the_other_rows_nearby_and_not_distant_ones():
    rng = np.random.default_rng(0)
    own = rng.normal(size=(10, 3)) * [1, 0, 0]
    near = rng.normal(size=(150, 3)) * [1, 1, 0]
    far = rng.normal(size=(100, 3)) * [1, 0, 1] + [1000, 0, 0]
    new = drawn(np.vstack([own, near, far]), np.repeat([1, 0], [10, 250]))
    assert new[:, 1].std() > 10 * new[:, 2].std()


def test_separate_clusters_are_not_bridged():
    X, y = classes(500, 400, columns=2)
    X[(y == 1) & (np.arange(len(y)) % 2 == 0)] += 30
    assert knn(X[y == 1], 1, drawn(X, y))[0].max() < 3


def test_without_noise_values_lie_between_the_class_s_own():
    X, y = classes(100, 10)
    new = drawn(X, y, spread=0, lean=0)
    assert (X[y == 1].min(axis=0) - 1e-12 <= new).all()
    assert (new <= X[y == 1].max(axis=0) + 1e-12).all()


def test_rows_lean_toward_other_classes_only_where_they_overlap():
    X, y = classes(250, 10, columns=20)
    plain, leaning = (drawn(X, y, lean=lean).mean() for lean in (0, 0.8))
    assert plain == pytest.approx(X[y == 1].mean(), abs=0.04)
    assert 0.2 < leaning < plain - 0.1
    X[y == 1] += 5
    assert_allclose(drawn(X, y, lean=0.8), drawn(X, y, lean=0))


def test_a_class_with_one_outsider_has_nothing_to_borrow():
    X, y = classes(1, 6)
    sampler = LocalManifoldSampler(sampling_strategy={1: 30}, random_state=0)
    assert len(np.unique(sampler.fit_resample(X, y)[0], axis=0)) == 31


@pytest.mark.parametrize(
    "bad", [{"k_neighbors": 0}, {"spread": -1}, {"borrow": 2}, {"borrow": "all"}, {"lean": 1.5}]
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        LocalManifoldSampler(**bad).fit(*classes(9, 4))


@pytest.mark.parametrize("width", [1, 3, 7, 13, 16, 33, 70])
def test_means_of_lists_at_every_width(instruction_set, width):
    rng = np.random.default_rng(0)
    rows, lists = rng.normal(size=(9, width)), rng.integers(9, size=(9, 5))
    raised = np.maximum(rows[lists], rows[:, None])
    for floors, members in (None, rows[lists]), (rows, raised):
        assert np.allclose(_core.list_means(rows, lists, floors, 1), members.mean(axis=1))


@pytest.mark.parametrize("width", [1, 7, 33, 600, 2_100])
def test_squares_of_lists_at_every_width(instruction_set, width):
    rng = np.random.default_rng(0)
    rows, means = rng.normal(size=(30, width)), rng.normal(size=(9, width))
    lists = rng.integers(9, 30, size=(9, 5))
    terms = (
        rows[lists].var(axis=1),
        (rows[lists].mean(axis=1) - means) ** 2,
        (rows[:9] - means) ** 2,
    )
    assert np.allclose(_core.list_squares(rows, lists, means, 2), np.sum(terms, axis=1))


@pytest.mark.parametrize("width", [5, 2_100])
def test_columns_are_mostly_at_bounds_whichever_rows_are(instruction_set, width):
    rows = np.full((41, width), 0.5)
    rows[20:, 0], rows[21:, 1], rows[:21, -1] = 0, 0, 1
    found = _core.mostly_at_bounds(rows, [np.zeros(width), np.ones(width)], 2)
    assert found.nonzero()[0].tolist() == [0, width - 1]


ROWS_TO_RANK = {
    "noise": lambda noise: noise,
    "ties": lambda noise: (noise > 1) * 0.1,
    "repeats": lambda noise: noise[np.arange(len(noise)) % 9],
    "far from the origin": lambda noise: noise + 1e3,
    "tiny": lambda noise: noise * 1e-22,
}


@pytest.mark.parametrize("kind", ROWS_TO_RANK)
@pytest.mark.parametrize("width", [3, 61, 5_003])
def test_ranked_rows_are_those_of_a_search(instruction_set, kind, width):
    rows = ROWS_TO_RANK[kind](np.random.default_rng(0).normal(size=(70, width)))
    seeds, others = np.split(rows.astype(np.float32), [23])
    own, borrowed = _core.rank_rows(rows, 23, 8, 11, 2)
    np.testing.assert_array_equal(own, search(seeds, 8)[1])
    np.testing.assert_array_equal(borrowed, 23 + search(others, 11, seeds)[1])

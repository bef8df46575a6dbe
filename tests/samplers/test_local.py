import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from manifill import SMOTE, LocalManifoldSampler, _core, knn
from manifill.samplers.local import LocalModel
from manifill.samplers.machinery.models import Draw
from manifill.samplers.machinery.neighborhood_rows import mean_squares
from support.manifold import cell_uniforms, plain_units, row_uniforms, rows_of
from support.samplers import classes


def drawn(X, y, count=4000, **parameters):
    return LocalManifoldSampler(random_state=0, **parameters).fit(X, y).sample(count)[0]


def local_row(model, seed, key):
    """What the native loop computes for one new row, before the bounds."""
    borrows, *choices, step, amplitude, side = row_uniforms(key, 7)
    borrows = borrows < model.borrowed_share
    pair = model.borrowed[seed] if borrows else model.own[seed]
    n, a, b = (
        model.rows[among[int(choice * len(among))]]
        for among, choice in zip([model.own[seed], pair, pair], choices, strict=True)
    )
    x, m = model.rows[seed], model.neighbor_means[seed]
    step, rough = model.longest_step * step, min(1, model.roughness * amplitude)
    way = (n - x) * np.where(n > x, model.upward, model.downward)
    taken = cell_uniforms(key, len(x)) < step if borrows else step
    centre = x + (1 - rough) * step * (m - x) + rough * taken * way
    if not borrows:
        return centre + 2 * amplitude * model.own_noise * (a - b)
    middle = (a + b) / 2
    lean = model.lean * (middle - (x + step * (m - x)))
    across = model.boundary_noise * (2 * side - 1) * (middle - centre)
    return centre + lean + 2 * amplitude * model.borrowed_noise * (a - b) + across


@pytest.mark.parametrize("width", [1, 3, 8, 21])
def test_the_native_loop_is_the_formula(instruction_set, width):
    rng = np.random.default_rng(0)
    model = LocalModel(
        plain_units(width),
        rows=rng.normal(size=(20, width)),
        neighbor_means=rng.normal(size=(9, width)),
        own=rng.integers(9, size=(9, 4)),
        upward=rng.random(width),
        downward=rng.random(width),
        longest_step=0.7,
        roughness=1.4,
        own_noise=0.3,
        borrowed=rng.integers(9, 20, size=(9, 5)),
        lean=rng.random(width),
        borrowed_share=0.6,
        borrowed_noise=0.5,
        boundary_noise=0.9,
    )
    seeds = rng.integers(9, size=70)
    expected = [local_row(model, seed, _core.derive(7, at)) for at, seed in enumerate(seeds, 100)]
    assert_allclose(rows_of(model, Draw(seeds, 7, 100, 2)), expected, atol=1e-12)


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
    new = drawn(np.vstack([own, near, far]), np.repeat([1, 0], [10, 250]), snap=False)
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
    "bad",
    [
        {"k_neighbors": 0},
        {"spread": -1},
        {"borrow": 2},
        {"borrow": "all"},
        {"lean": 1.5},
        {"metric": "l1"},
    ],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        LocalManifoldSampler(**bad).fit(*classes(9, 4))


@pytest.mark.parametrize("width", [1, 3, 7, 13, 16, 33, 70])
def test_means_of_lists_at_every_width(instruction_set, width):
    rng = np.random.default_rng(0)
    rows, lists = rng.normal(size=(9, width)), rng.integers(9, size=(9, 5))
    raised = np.maximum(rows[lists], rows[:, None])
    for rises_only, members in (False, rows[lists]), (True, raised):
        assert np.allclose(_core.list_means(rows, lists, 1, rises_only), members.mean(axis=1))


def test_mean_squares_are_those_of_each_neighbourhood():
    rng = np.random.default_rng(0)
    rows, means, others = (rng.normal(size=(count, 7)) for count in (30, 30, 12))
    lists = rng.integers(12, size=(30, 5))
    near = others[lists]
    terms = (rows - means) ** 2, (near.mean(axis=1) - means) ** 2, near.var(axis=1)
    assert_allclose(mean_squares(rows, means, others, lists, 1), np.sum(terms, axis=(1, 2)) / 30)


def test_columns_are_mostly_at_bounds_whichever_rows_are():
    rows = np.full((41, 4), 0.5)
    rows[20:, 0], rows[21:, 1], rows[:21, 3] = 0, 0, 1
    assert plain_units(4, 0, 1).mostly_at_bounds(rows).tolist() == [True, False, False, True]


def test_a_fit_holds_only_those_rows_of_other_classes_that_it_borrows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(210, 50)), np.repeat([1, 0], [10, 200])
    X[50:] += 100  # Each seed borrows from its nearest 25 of 200, so never from these 160.
    stored = pickle.dumps(LocalManifoldSampler(random_state=0).fit(X, y))
    assert len(stored) < X[:100].nbytes


def test_cosine_neighbours_go_by_angle_in_the_table_s_own_units():
    rng = np.random.default_rng(0)
    rays = np.array([[1.0, 0.9], [0.9, 1.0]])[np.arange(20) % 2]
    X = np.vstack([rays * rng.uniform(1, 100, (20, 1)), rng.uniform(0, 100, (50, 2))])
    y = np.repeat([1, 0], [20, 50])

    def on_a_ray(metric):
        new = drawn(X, y, 500, metric=metric, borrow=0, bounded=False)
        return np.isclose(abs(new).min(axis=1) / abs(new).max(axis=1), 0.9).mean()

    assert on_a_ray("cosine") == 1
    assert on_a_ray(None) == on_a_ray("euclidean") < 0.5

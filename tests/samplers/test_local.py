import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from manifill import SMOTE, LocalManifoldSampler, _core, knn
from manifill.samplers.kde import DiagonalGaussians
from manifill.samplers.local import LocalModel
from manifill.samplers.machinery.models import Draw
from manifill.samplers.machinery.neighborhood_rows import Surroundings
from manifill.samplers.machinery.power_transform import PowerTransform
from support.manifold import plain_units, row_uniforms, rows_of
from support.samplers import classes


def drawn(X, y, count=4000, **parameters):
    return LocalManifoldSampler(random_state=0, **parameters).fit(X, y).sample(count)[0]


def local_row(model, seed, key):
    """What the native loop computes for one new row, before the bounds."""
    first, second, step, third, fourth, amplitude = row_uniforms(key, 6)
    n1, n2, a, b = (
        model.rows[lists[seed][int(choice * lists.shape[1])]]
        for lists, choice in zip(
            [model.own] * 2 + [model.borrowed] * 2, [first, second, third, fourth], strict=True
        )
    )
    x, m = model.rows[seed], model.neighbor_means[seed]
    centre = x + model.safety[seed] * step * model.longest_step * (m - x)
    difference = (a - b).clip(-model.limit, model.limit)
    noise = model.own_noise * (n1 - n2) + model.borrowed_noise * 2 * amplitude * difference
    return centre + model.safety[seed] * (noise + model.lean * ((a + b) / 2 - centre))


@pytest.mark.parametrize("width", [1, 3, 8, 21])
def test_the_native_loop_is_the_formula(instruction_set, width):
    rng = np.random.default_rng(0)
    model = LocalModel(
        plain_units(width),
        rows=rng.normal(size=(20, width)),
        neighbor_means=rng.normal(size=(9, width)),
        own=rng.integers(9, size=(9, 4)),
        safety=rng.random(9),
        longest_step=0.7,
        own_noise=0.3,
        borrowed=rng.integers(9, 20, size=(9, 5)),
        borrowed_noise=rng.random(width),
        limit=3 * rng.random(width),
        lean=rng.random(width),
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
    own = rng.normal(size=(10, 3)) * [1, 0.5, 0.5]
    near = rng.normal(size=(150, 3)) * [1, 1, 0]
    far = rng.normal(size=(100, 3)) * [1, 0, 1] + [1000, 0, 0]
    X, y = np.vstack([own, near, far]), np.repeat([1, 0], [10, 250])
    added = drawn(X, y, lean=0).var(axis=0) / drawn(X, y, borrow=0).var(axis=0)
    assert added[1] > 1.4
    assert added[2] == pytest.approx(1, abs=0.1)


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
    residuals = rows - means
    residuals /= np.linalg.norm(residuals, axis=1, keepdims=True)
    terms = residuals**2, (near.mean(axis=1) - means) ** 2, near.var(axis=1)
    around = Surroundings(means + residuals, others, *[None] * 5, 1)
    assert_allclose(around.mean_squares(means, lists), np.mean(terms, axis=1))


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


def test_the_native_loop_undoes_the_transform(instruction_set):
    rng = np.random.default_rng(0)
    values = np.c_[rng.lognormal(size=300), rng.normal(size=300), rng.standard_t(2, 300)]
    transform = PowerTransform.of(values)
    assert (transform.width > 0).tolist() == [True, False, True]
    assert abs(stats.skew(transform(values)[:, 0])) < 0.6 < 3 < stats.skew(values[:, 0])
    units = replace(plain_units(3), transform=transform)
    model = DiagonalGaussians(units, transform(values), np.zeros(3))
    assert_allclose(rows_of(model, Draw(np.arange(300), 7, 0, 1)), values, atol=1e-10)


def test_neighbours_agree_in_the_column_that_marks_the_class():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1100, 12)), np.repeat([1, 0], [100, 1000])
    X[:100, 0] = np.repeat([2, 4], 50)
    between = abs(drawn(X, y, borrow=0)[:, 0] - 3) < 0.8
    assert between.mean() < 0.05

import sys
import threading
from functools import partial, reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.decomposition import PCA, FastICA, KernelPCA
from sklearn.manifold import Isomap
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.random_projection import GaussianRandomProjection

from manifill import EmbeddingSampler, PCASampler
from manifill.samplers.embedding import project
from manifill.samplers.machinery.components import Scatter
from manifill.samplers.machinery.models import Draw
from manifill.samplers.machinery.projection import Gaussians, fit_in_blocks
from support.manifold import holds_in_forked_child, plain_units, rows_of
from support.platforms import needs_fork
from support.samplers import classes


def factor_data(rows, columns, factors=3, noise=0.3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2 * rows + 1, factors)) @ rng.normal(size=(factors, columns))
    return X + noise * rng.normal(size=X.shape), np.repeat([1, 0], [rows, rows + 1])


@pytest.mark.parametrize(("rows", "columns", "count"), [(60, 9, 2), (14, 50, 5), (80, 30, 21)])
@pytest.mark.parametrize("generic", [False, True])
def test_rows_have_the_span_and_covariance_of_the_leading_components(rows, columns, count, generic):
    X, y = factor_data(rows, columns)
    sampler = EmbeddingSampler(PCA(count)) if generic else PCASampler(n_components=count)
    sampler.set_params(spread=0.8, bounded=False, random_state=0)
    new = sampler.fit(X, y).sample(30_000)[0] / X.std(axis=0)
    pca = PCA(count).fit(X[y == 1] / X.std(axis=0))
    assert_allclose(pca.inverse_transform(pca.transform(new)), new, atol=1e-9)
    whitened = pca.transform(new) / np.sqrt(pca.explained_variance_)
    assert_allclose(np.cov(whitened.T), np.eye(count), atol=0.06)


def test_no_spread_gives_the_projected_seeds():
    X, y = factor_data(30, 6)
    sampler = PCASampler(n_components=2, spread=0, bounded=False, sampling_strategy={1: 50})
    new = sampler.fit_resample(X, y)[0][len(y) :] / X.std(axis=0)
    pca = PCA(2).fit(X[y == 1] / X.std(axis=0))
    seeds = X[sampler.sample_indices_[len(y) :]] / X.std(axis=0)
    assert_allclose(new, pca.inverse_transform(pca.transform(seeds)), atol=1e-9)


@pytest.mark.parametrize("share", [0.3, 0.9, 0.98])
def test_a_share_keeps_as_many_components_as_scikit_learn(share):
    X, y = factor_data(100, 20)
    expected = PCA(share).fit(X[y == 1] / X.std(axis=0)).n_components_
    assert PCASampler(n_components=share).fit(X, y).n_components_ == {1: expected}


@pytest.mark.parametrize(
    ("wanted", "rows", "columns", "expected"),
    [
        *((method, 200, 20, 3) for method in ("comp", "pa", "map")),
        ("bic", 50, 2, 2),  # too few columns to count factors
        ("comp", 2, 20, 1),
        (99, 5, 20, 4),
        (1.0, 50, 6, 6),
    ],
)
def test_component_counts(wanted, rows, columns, expected):
    sampler = PCASampler(n_components=wanted, random_state=0).fit(*factor_data(rows, columns))
    assert sampler.n_components_ == {1: expected}


@pytest.mark.parametrize("wanted", [0, 0.0, 1.5, True, "mle", None])
def test_a_bad_count_is_named(wanted):
    with pytest.raises((TypeError, ValueError), match="n_components"):
        PCASampler(n_components=wanted).fit(*classes(9, 4))


def test_kernel_pca_keeps_to_a_ring_that_pca_fills():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 80)
    X = np.vstack([np.c_[np.cos(angles), np.sin(angles)], rng.uniform(-2, 2, (200, 2))])
    y = np.repeat([1, 0], [80, 200])
    kernel_pca = KernelPCA(2, kernel="rbf", gamma=1, fit_inverse_transform=True, alpha=1e-3)

    def error(sampler):
        new = sampler.set_params(spread=0.3, random_state=0).fit(X, y).sample(1000)[0]
        return np.abs(np.linalg.norm(new, axis=1) - 1).mean()

    assert error(EmbeddingSampler(kernel_pca)) < error(PCASampler())


@pytest.mark.filterwarnings("ignore:FastICA did not converge")
@pytest.mark.parametrize("embedding", [FastICA(2), make_pipeline(GaussianRandomProjection(2))])
def test_a_random_embedding_follows_the_seed_and_is_left_unfitted(embedding):
    X, y = classes(60, 30)
    before = repr(vars(embedding))
    first, second = (
        EmbeddingSampler(embedding, random_state=0).fit_resample(X, y)[0] for _ in range(2)
    )
    assert_array_equal(first, second)
    assert repr(vars(embedding)) == before


@pytest.mark.parametrize(
    ("embedding", "message"),
    [
        (Isomap(), "inverse_transform"),
        (PCA, "must be an object"),
        (KernelPCA(), "class 1.*fit_inverse_transform"),
        (PCA(4), "class 1, of 3 rows"),
        (FunctionTransformer(inverse_func=lambda x: x * np.nan, check_inverse=False), "NaN"),
    ],
)
def test_an_unusable_embedding_is_explained(embedding, message):
    with pytest.raises((TypeError, ValueError), match=message):
        EmbeddingSampler(embedding).fit(*classes(9, 3))


@pytest.mark.parametrize(("rows", "columns"), [(105, 300), (149, 120), (400, 131)])
def test_a_large_class_of_few_factors_gets_the_exact_components(rows, columns):
    X, y = factor_data(rows, columns, factors=9)
    quick, exact = (
        PCASampler(n_components=wanted, random_state=0).fit(X, y) for wanted in ("auto", 0.95)
    )
    assert quick.n_components_ == exact.n_components_ == {1: 9}
    assert_allclose(quick.sample(200)[0], exact.sample(200)[0], atol=0.01)


@pytest.mark.parametrize(("rows", "columns"), [(105, 130), (149, 120), (400, 131)])
def test_a_large_class_of_many_factors_keeps_its_whole_covariance(rows, columns):
    X, y = factor_data(rows, columns, factors=80)
    X[:, 0], X[:, 1] = 7, X[:, 2] + X[:, 3]
    sampler = PCASampler(spread=0.8, bounded=False, random_state=0).fit(X, y)
    assert sampler.n_components_ == {1: min(rows, columns) - 1}
    new = sampler.sample(30_000)[0]
    assert (new[:, 0] == 7).all()
    assert_allclose(new[:, 1], new[:, 2] + new[:, 3], atol=0.01)
    real, made = (part[:, 1:] / X[:, 1:].std(axis=0) for part in (X[y == 1], new))
    assert_allclose(made.mean(axis=0), real.mean(axis=0), atol=0.03)
    assert_allclose(np.cov(made.T), np.cov(real.T), atol=0.05)
    units = 1e6 ** (np.arange(columns) % 2)
    assert_allclose(sampler.fit(X * units, y).sample(50)[0] / units, new[:50], atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "columns", "wanted", "rank"),
    [
        (60, 9, 1, 1),
        (80, 40, 9, 9),
        (50, 90, 45, 45),
        (400, 131, "auto", 131),  # by a Cholesky factor
        (105, 130, "auto", 104),  # by the rows themselves
    ],
)
def test_the_noise_is_gaussian_for_any_number_of_components(rows, columns, wanted, rank):
    X, y = factor_data(rows, columns, factors=150)
    settings = {"sampling_strategy": {1: rows + 20_000}, "bounded": False, "random_state": 0}
    noisy, plain = (
        PCASampler(n_components=wanted, spread=spread, **settings).fit_resample(X, y)[0][len(y) :]
        for spread in (0.6, 0)
    )
    mean, scale = X[y == 1].mean(axis=0), X.std(axis=0)
    noise = ((noisy - mean) - 0.8 * (plain - mean)) / scale
    pca = PCA(rank, svd_solver="full").fit(X[y == 1] / scale)
    assert np.linalg.matrix_rank(noise[:300], tol=1e-9) == rank
    white = noise @ pca.components_.T / (0.6 * np.sqrt(pca.explained_variance_))
    assert_allclose(white.T @ white / len(white), np.eye(rank), atol=0.045)
    # Sums of a few random directions have that covariance too, but not these tails and lengths.
    assert np.abs(stats.kurtosis(np.c_[white, noise])).max() < 0.17
    assert stats.kstest((white**2).sum(axis=1), stats.chi2(rank).cdf).statistic < 0.015


@pytest.mark.parametrize(("rank", "width"), [(1, 1), (2, 3), (9, 32), (19, 45), (70, 70), (5, 700)])
@pytest.mark.parametrize("shape", [np.asarray, np.triu])
def test_the_native_loop_is_the_formula_in_any_batches(instruction_set, rank, width, shape):
    rng = np.random.default_rng(0)
    centres, factor = rng.normal(size=(9, width)), shape(rng.normal(size=(rank, width)))
    model, draw = Gaussians(plain_units(width), centres, factor), Draw(np.arange(500) % 9, 7, 3, 2)
    found = rows_of(model, draw)
    assert_allclose(found, centres[draw.seeds] + draw.normals(rank) @ factor, atol=1e-11)
    assert_array_equal(rows_of(model, Draw(draw.seeds[5:60], 7, 8, 1)), found[5:60])
    assert_array_equal(rows_of(model, draw, np.float32), found.astype(np.float32))


@pytest.mark.parametrize(("rows", "columns"), [(20, 30), (40, 30), (200, 6)])
def test_a_class_met_in_blocks_gets_the_fit_of_the_whole(rows, columns):
    numbers = factor_data(rows, columns)[0][:rows]
    numbers -= numbers.mean(axis=0)
    units, blocks = plain_units(columns, -1, 2), np.array_split(numbers, 4)
    fit = partial(project, n_components=2, spread=0.5)
    projection = fit_in_blocks(fit, units, rows, lambda of, merge: reduce(merge, map(of, blocks)))
    whole = fit(Scatter.of(numbers), units).model(numbers.copy())
    models = [projection.model_of_block(block, 1) for block in blocks]
    assert_allclose(np.vstack([model.centres for model in models]), whole.centres, atol=1e-10)
    assert_allclose(whole.centres.mean(axis=0), 0, atol=1e-12)
    assert -1 - 1e-12 <= whole.centres.min() < whole.centres.max() <= 2 + 1e-12
    assert_allclose(models[0].factor, whole.factor, atol=1e-10)


@needs_fork
def test_a_child_can_fit_wherever_in_the_components_another_thread_was():
    X, y = factor_data(20, 5)
    expected, results = PCASampler(random_state=0).fit_resample(X, y)[0], {}

    def fits():
        return np.array_equal(PCASampler(random_state=0).fit_resample(X, y)[0], expected)

    def fork_on_each_new_call(frame, event, _):
        code = frame.f_code
        if event == "call" and code.co_filename.endswith("components.py") and code not in results:
            forker = threading.Thread(target=lambda: results.update({code: in_child()}))
            forker.start()
            forker.join()

    in_child = partial(holds_in_forked_child, fits)
    sys.setprofile(fork_on_each_new_call)
    try:
        fits()
    finally:
        sys.setprofile(None)
    assert len(results) > 3
    assert all(results.values())

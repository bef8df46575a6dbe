import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA, FastICA, KernelPCA
from sklearn.manifold import Isomap
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.random_projection import GaussianRandomProjection

from manifill import EmbeddingSampler, PCASampler, _core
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
        (PCA, "transformer"),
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


@pytest.mark.parametrize("shape", [(2, 1), (7, 13), (23, 530), (100, 2_101)])
def test_products_are_numpys_on_any_threads(instruction_set, shape):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=shape), rng.normal(size=(11, shape[0]))
    rows -= rows.mean(axis=0)
    loadings, bounds = rng.normal(size=(shape[0], 11)), np.full(shape[1], np.inf) * [[-1], [1]]
    loadings -= loadings.mean(axis=0)

    def products(n_jobs):
        centres = rows.copy()
        directions = _core.project_rows(centres, weights, loadings, 0.5, bounds, n_jobs)
        return _core.row_products(rows, n_jobs), directions, centres

    expected = rows @ rows.T, 0.5 * weights @ rows, loadings @ weights @ rows
    for alone, together, wanted in zip(products(1), products(3), expected, strict=True):
        np.testing.assert_allclose(alone, wanted, atol=1e-9)
        np.testing.assert_array_equal(alone, together)


@pytest.mark.parametrize(
    ("n_rows", "rank", "noise"), [(30, 5, 1), (140, 5, 0), (140, 20, 0.3), (140, 5, 9)]
)
@pytest.mark.parametrize("n_components", ["auto", 4, 135])
def test_a_short_class_gets_the_rows_of_the_general_method(
    monkeypatch, n_rows, rank, noise, n_components
):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, rank)) @ rng.normal(size=(rank, 150))
    X, y = X + noise * rng.normal(size=X.shape), np.arange(300) < n_rows
    sampler = PCASampler(n_components=n_components, random_state=0)
    found, counts = sampler.fit_resample(X, y)[0], sampler.n_components_
    monkeypatch.setattr("manifill.samplers.embedding._MOST_MIXED", 0)
    np.testing.assert_allclose(found, sampler.fit_resample(X, y)[0], atol=1e-7)
    assert counts == sampler.n_components_

"""Each estimator against known structure, and against its definition written out slowly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scipy.stats import norm

from manifill.dimension import METHODS, conformance, conformance_all, parallel
from manifill.dimension.correlations import eigenvalues_with_diagonal
from manifill.dimension.factors import fit_minres, varimax
from manifill.dimension.sample import read_sample
from support.factors import factor_data


def with_diagonal(matrix, diagonal):
    return matrix + np.diag(diagonal - matrix.diagonal())


def eigenvalues(matrix):
    return np.linalg.eigvalsh(matrix)[::-1]


@pytest.mark.parametrize(("n_columns", "n_factors"), [(15, 3), (80, 4)])
def test_the_planted_number_of_factors_is_found(n_columns, n_factors):
    X = factor_data(2000, n_columns, n_factors)
    # oc stops early among factors of equal strength.
    results = conformance_all(X, set(METHODS) - {"cd", "vss", "oc"}, random_state=0)
    assert {result.n_factors for result in results.values()} == {n_factors}
    # A further, empty factor may fit a hair better.
    fit = conformance(X, "vss").curve
    assert np.argmax(fit > fit.max() - 0.002) + 1 == n_factors


@pytest.mark.parametrize(
    ("n_factors", "margin"),
    [(1, np.positive), (4, np.positive), (2, lambda X: np.exp(X / 2)), (2, np.rint)],
)
def test_comparison_data_finds_them_whatever_the_margins(n_factors, margin):
    result = conformance(margin(factor_data(400, 16, n_factors)), "cd", random_state=0)
    assert result.n_factors == n_factors
    assert len(result.curve) == n_factors + 1
    assert (np.diff(result.curve[:n_factors]) < 0).all()


def test_noise_has_no_factors_and_does_not_conform():
    X = np.random.default_rng(0).standard_normal((400, 20))
    for result in conformance_all(X, ["comp", "fact"], random_state=0).values():
        assert (result.n_factors, result.conforms) == (0, False)


@given(st.integers(3, 40), st.integers(3, 30), st.integers(0, 100))
def test_eigenvalues_and_map_follow_their_definitions(n_rows, n_columns, seed):
    X = factor_data(n_rows, n_columns, 2, seed)
    result, matrix = conformance(X, "map"), np.corrcoef(X.T)
    values, vectors = np.linalg.eigh(matrix)
    assert result.eigenvalues == pytest.approx(values[::-1], abs=1e-10)
    for kept in range(1, min(9, n_rows - 1, n_columns)):
        rest = matrix - vectors[:, -kept:] * values[-kept:] @ vectors[:, -kept:].T
        partial = rest / np.sqrt(np.outer(rest.diagonal(), rest.diagonal()))
        expected = np.mean(partial[~np.eye(n_columns, dtype=bool)] ** 2)
        assert result.curve[kept - 1] == pytest.approx(expected, abs=1e-5)


@given(st.integers(4, 20), st.integers(0, 100))
def test_scree_rules_follow_their_definitions(size, seed):
    results = conformance_all(factor_data(30, size, 3, seed), ["pl", "oc", "af", "mean"])
    values = results["pl"].eigenvalues
    likelihoods = []
    for split in range(1, size):
        gaps = np.concatenate([part - part.mean() for part in np.split(values, [split])])
        likelihoods.append(norm.logpdf(gaps, scale=np.sqrt(gaps @ gaps / (size - 2))).sum())
    likelihoods.append(norm.logpdf(values, values.mean(), values.std(ddof=1)).sum())
    assert results["pl"].curve - size / 2 * np.log(2 * np.pi) == pytest.approx(likelihoods)
    lines = [np.polyfit([at + 1, size - 1], values[[at + 1, -1]], 1) for at in range(size - 2)]
    clears = [values[at] >= max(1, np.polyval(line, at)) for at, line in enumerate(lines)]
    assert results["oc"].n_factors == [*clears, False].index(False)
    bends = {at + 1: values[at : at + 3] @ [1, -2, 1] for at in range(size - 2) if values[at] >= 1}
    assert results["af"].n_factors == max(bends, key=bends.get)
    assert results["mean"].n_factors == sum(values >= values.mean())


@pytest.mark.parametrize("shape", [(60, 10), (12, 30), (12, 90)])
def test_random_thresholds_are_those_of_full_normal_samples(shape):
    samples = np.random.default_rng(1).standard_normal((200, *shape))
    results = conformance_all(samples[0], ["pa", "comp"], random_state=0)
    size = min(shape[0] - 1, shape[1])
    draws = np.array([eigenvalues(with_diagonal(np.cov(X.T), 1))[:size] for X in samples])
    assert (np.abs(results["pa"].curve - draws.mean(axis=0)) < 0.5 * draws.std(axis=0)).all()
    draws = np.array([eigenvalues(np.corrcoef(X.T))[:size] for X in samples])
    gaps = (results["comp"].curve - np.quantile(draws, 0.95, axis=0)) / draws.std(axis=0)
    assert np.abs(gaps).max() < 1.5
    assert abs(gaps.mean()) < 0.6


@pytest.mark.parametrize("shape", [(3, 200), (20, 300)])
def test_ritz_values_of_wide_data_are_the_dense_eigenvalues(shape):
    X = factor_data(*shape, 3)
    diagonal = np.random.default_rng(0).uniform(size=shape[1])
    expected = eigenvalues(with_diagonal(np.corrcoef(X.T), diagonal))[: shape[0] - 1]
    ours = eigenvalues_with_diagonal(read_sample(X).correlate().root, diagonal, depth=4)
    assert ours == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("shape", [(200, 12), (200, 90), (20, 90)])
def test_minres_loadings_are_a_fixed_point_of_principal_axes(shape):
    X = factor_data(*shape, 3)
    loadings = fit_minres(read_sample(X).correlate(), 3)
    values, vectors = np.linalg.eigh(with_diagonal(np.corrcoef(X.T), (loadings**2).sum(axis=1)))
    expected = (vectors[:, -3:] * np.sqrt(values[-3:]))[:, ::-1]
    assert np.abs(loadings) == pytest.approx(np.abs(expected), abs=1e-4)


def test_varimax_undoes_a_rotation_of_simple_structure():
    simple = np.kron(np.eye(3), [[0.9], [0.7], [0.5]])
    turn = Rotation.from_rotvec([0.3, -0.2, 0.25]).as_matrix()
    assert varimax(simple @ turn) == pytest.approx(simple, abs=0.01)


def test_vss_and_bic_follow_their_definitions():
    X = factor_data(300, 10, 3)
    results, matrix = conformance_all(X, ["vss", "bic", "abic"], 3), np.corrcoef(X.T)
    for count in (1, 2, 3):
        loadings = fit_minres(read_sample(X).correlate(), count)
        ratio = np.linalg.solve(with_diagonal(loadings @ loadings.T, 1), matrix)
        chi_square = ratio.trace() - np.log(np.linalg.det(ratio)) - 10
        chi_square *= 299 - 25 / 6 - 2 * count / 3
        freedom = ((10 - count) ** 2 - 10 - count) / 2
        for method, size in (("bic", 300), ("abic", 302 / 24)):
            expected = chi_square - freedom * np.log(size)
            assert results[method].curve[count - 1] == pytest.approx(expected)
        rotated = varimax(loadings)
        simple = rotated * (np.abs(rotated) == np.abs(rotated).max(axis=1, keepdims=True))
        expected = 1 - np.sum((matrix - simple @ simple.T) ** 2) / np.sum(matrix**2)
        assert results["vss"].curve[count - 1] == pytest.approx(expected)


def test_noise_tables_are_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr("manifill.dimension.parallel._FEWEST_CELLS_FOR_THREADS", 0)
    data = read_sample(factor_data(20, 90, 2)).correlate()
    for method in parallel.components, parallel.factors, parallel.above_random_mean:
        assert np.array_equal(method(data, 0, 1).curve, method(data, 0, 3).curve)

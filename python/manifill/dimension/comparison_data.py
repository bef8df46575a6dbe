"""Comparison data (Ruscio and Roche, 2012).

For 1, 2, ... factors, build a population that imitates the data's marginals and correlations, and
see how well its samples reproduce the data's eigenvalues. Stop when one more factor is no better.
Populations are float32, one row for each of the data's columns.
"""

from dataclasses import dataclass, field

import numpy as np

from manifill._arrays import squared_norms
from manifill._progress import tracked
from manifill._types import Floats
from manifill.dimension.correlations import Correlations, small_gram
from manifill.dimension.factors import principal_loadings
from manifill.dimension.result import Estimate
from manifill.dimension.sample import Sample

_POPULATION = 10_000
_POSITION_BITS = _POPULATION.bit_length()
_SIGNIFICANCE = 0.30
# The paper's test takes 500 samples of each population. We stop at 25 or 100 if the p-value is
# already this close to 0 or 1, which is 4 standard deviations.
_SAMPLE_COUNTS, _DECISIVE = (25, 100, 500), 3e-5
_MOST_FAILURES, _MOST_ROUNDS = 5, 30
# Each round costs the square of the columns, and a table's common factors show in any large share.
_MOST_COLUMNS = 200


def _unit_rows(values: Floats) -> Floats:
    """Scale centred rows in place, so that their inner products are correlations."""
    norms = np.sqrt(squared_norms(values.T))
    values /= np.where(norms > 0, norms, 1)[:, None]
    return values


def _marginals(sample: Sample, rng: np.random.Generator) -> Floats:
    """A bootstrap of each column, sorted and standardised."""
    n_rows, n_columns = sample.table.n_rows, len(sample.columns)
    columns = sample.centred(rng.choice(n_rows, min(n_rows, 5 * _POPULATION), replace=False)).T
    drawn = np.take_along_axis(
        columns, rng.integers(columns.shape[1], size=(n_columns, _POPULATION)), axis=1
    )
    return np.sort(_unit_rows(drawn - drawn.mean(axis=1, keepdims=True)).astype(np.float32))


def _principal_axes(matrix: Floats, n_factors: int) -> Floats:
    reduced = matrix.copy()
    for _ in range(50):
        loadings = principal_loadings(reduced, n_factors)
        communalities = squared_norms(loadings.T)
        if np.abs(communalities - reduced.diagonal()).max() < 0.001:
            break
        np.fill_diagonal(reduced, communalities)
    # Steady signs, since each factor keeps its scores from round to round.
    loadings[:, loadings.sum(axis=0) < 0] *= -1
    return loadings.clip(-1, 1)


def _in_rank_order(marginals: Floats, scores: Floats) -> Floats:
    """Replace each row of scores by its marginal's values, the lowest by the lowest."""
    # Sorting integers of coarse score and position is several times faster than an argsort.
    steps = 2 ** (31 - _POSITION_BITS) - 1
    keys = (scores * np.float32(steps / np.abs(scores).max())).astype(np.int32)
    keys <<= _POSITION_BITS
    keys |= np.arange(_POPULATION, dtype=np.int32)
    keys.sort()
    keys &= 2**_POSITION_BITS - 1
    population = np.empty_like(marginals)
    for row, positions, marginal in zip(population, keys, marginals, strict=True):
        row[positions] = marginal
    return population


def _imitate(target: Floats, marginals: Floats, n_factors: int, rng: np.random.Generator) -> Floats:
    """A population with these marginals and factors, and nearly the target's correlations."""
    common = rng.standard_normal((n_factors, _POPULATION), dtype=np.float32)
    unique = rng.standard_normal(marginals.shape, dtype=np.float32)
    working, least_error, failures = target, np.inf, 0
    for _ in range(_MOST_ROUNDS):
        loadings = _principal_axes(working, n_factors).astype(np.float32)
        scores = loadings @ common
        scores += np.sqrt(np.maximum(0, 1 - squared_norms(loadings.T)))[:, None] * unique
        population = _in_rank_order(marginals, scores)
        residual = target - population @ population.T
        np.fill_diagonal(residual, 0)
        if (error := float(np.linalg.norm(residual))) < least_error:
            best, best_working, best_residual = population, working, residual
            least_error, failures = error, 0
        elif (failures := failures + 1) == _MOST_FAILURES:
            break
        working = best_working + best_residual / 2**failures
    return best


@dataclass
class _Candidate:
    """A population, one member a row, and the errors of the samples drawn from it so far."""

    members: Floats
    data: Correlations
    rng: np.random.Generator
    errors: list[float] = field(default_factory=list)

    def first_errors(self, count: int) -> list[float]:
        self.errors += [self._error_of_a_sample() for _ in range(count - len(self.errors))]
        return self.errors[:count]

    def _error_of_a_sample(self) -> float:
        # Weighting the members by how often they are drawn bounds the cost for long tables.
        n_rows = self.data.n_rows
        times_drawn = self.rng.multinomial(n_rows, np.full(_POPULATION, 1 / _POPULATION))
        drawn = np.flatnonzero(times_drawn)
        weights, rows = times_drawn[drawn].astype(np.float32), self.members[drawn]
        rows -= rows[0].copy()  # A column that came out constant must be exactly zero.
        rows -= weights @ rows / n_rows
        rows *= np.sqrt(weights)[:, None]
        eigenvalues = np.linalg.eigvalsh(small_gram(_unit_rows(rows.T).T))[::-1]
        differences = self.data.eigenvalues.copy()
        differences[: len(eigenvalues)] -= eigenvalues
        return float(np.sqrt(np.mean(differences**2)))


def _is_better(candidate: _Candidate, previous: _Candidate) -> bool:
    from scipy.stats import mannwhitneyu

    for count in _SAMPLE_COUNTS:
        errors = candidate.first_errors(count), previous.first_errors(count)
        p_value = mannwhitneyu(*errors, alternative="less").pvalue
        if min(p_value, 1 - p_value) < _DECISIVE:
            break
    return bool(p_value < _SIGNIFICANCE)


def comparison_data(sample: Sample, data: Correlations, most: int, seed: int) -> Estimate:
    rng = np.random.default_rng(seed)
    notes: tuple[str, ...] = ()
    if len(sample.columns) > _MOST_COLUMNS:
        notes = (f"cd looked at {_MOST_COLUMNS} of the columns, chosen at random.",)
        sample = Sample(sample.table, rng.choice(sample.columns, _MOST_COLUMNS, replace=False))
        data = sample.correlate()
    marginals = _marginals(sample, rng)
    target = data.root.T @ data.root

    def candidate(n_factors: int) -> _Candidate:
        return _Candidate(_imitate(target, marginals, n_factors, rng).T.copy(), data, rng)

    accepted, count = candidate(1), 1
    accepted.first_errors(_SAMPLE_COUNTS[0])
    errors = [accepted.errors]
    most = min(most, data.rank)
    for _ in tracked(range(1, most), "Simulating factors", most - 1):
        challenger = candidate(count + 1)
        errors.append(challenger.errors)
        if not _is_better(challenger, accepted):
            break
        accepted, count = challenger, count + 1
    return Estimate(count, np.array([np.mean(each) for each in errors]), notes=notes)

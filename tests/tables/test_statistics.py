from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from manifill.tables import Statistics, read_table


@pytest.mark.parametrize(("n_rows", "width"), [(3, 2), (1030, 7), (515, 261), (70_001, 2)])
def test_any_number_of_blocks_and_parts_gives_numpys_statistics(instruction_set, n_rows, width):
    X = np.random.default_rng(0).normal(1e6, 1, (n_rows, width))
    X[: n_rows // 2, 0] = np.nan  # so that whole blocks are empty
    functions = np.nanmean, np.nanstd, np.nanmin, np.nanmax
    expected = [np.isfinite(X).sum(axis=0), *(function(X, axis=0) for function in functions)]
    parts = [Statistics.of(part) for part in np.array_split(X, 3)]
    for found in Statistics.of(X), Statistics.merge(parts):
        assert_allclose(astuple(found), expected, rtol=1e-8)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_sparse_rows_count_their_zeros(instruction_set, unit):
    rng = np.random.default_rng(0)
    X = rng.normal([0, 9, -9, 1e6, 0], 1, (400, 5)) * (
        rng.random((400, 5)) < [0.3, 0.01, 0.5, 1, 0]
    )
    count, *others = astuple(Statistics.of(sparse.csr_array(X * unit)))
    assert (count == 400).all()
    expected = [function(X, axis=0) for function in (np.mean, np.std, np.min, np.max)]
    assert_allclose(np.divide(others, unit), expected, rtol=1e-9)


@pytest.mark.parametrize("cell", [0.0, np.nan, np.inf, -np.inf])
def test_the_statistics_of_a_lazily_read_table_check_it(cell):
    X = np.ones((50, 3))
    X[20, 1] = cell
    table = read_table(X, lazily=True)
    if np.isinf(cell):
        with pytest.raises(ValueError, match="infinity in column 1, row 20"):
            _ = table.statistics
    else:
        assert table.statistics.count[1] == 50 - np.isnan(cell)
        assert table.has_missing == np.isnan(cell)

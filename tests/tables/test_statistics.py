from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

from manifill.tables import Statistics


@pytest.mark.parametrize(("n_rows", "width"), [(3, 2), (1030, 7), (515, 261), (70_001, 2)])
def test_any_number_of_blocks_and_parts_gives_numpys_statistics(instruction_set, n_rows, width):
    X = np.random.default_rng(0).normal(1e6, 1, (n_rows, width))
    X[: n_rows // 2, 0] = np.nan  # so that whole blocks are empty
    functions = np.nanmean, np.nanstd, np.nanmin, np.nanmax
    expected = [np.isfinite(X).sum(axis=0), *(function(X, axis=0) for function in functions)]
    parts = [Statistics.of(part) for part in np.array_split(X, 3)]
    for found in Statistics.of(X), Statistics.merge(parts):
        assert_allclose(astuple(found), expected, rtol=1e-8)

import numpy as np
import pytest
from imblearn import under_sampling
from numpy.testing import assert_array_equal
from sklearn.neighbors import NearestNeighbors

import manifill
from support.family import lost, overlapping

CLEANERS = [
    ("TomekLinks", {}),
    ("EditedNearestNeighbours", {}),
    ("EditedNearestNeighbours", {"kind_sel": "mode", "n_neighbors": 4}),
    ("EditedNearestNeighbours", {"n_neighbors": NearestNeighbors(n_neighbors=3, p=1)}),
]


@pytest.mark.parametrize("strategy", ["auto", "all", "majority", "not majority", [1]], ids=str)
@pytest.mark.parametrize(("name", "options"), CLEANERS, ids=str)
def test_removed_rows_equal_imbalanced_learns(name, options, strategy):
    X, y = overlapping(150, 40, 80)
    ours = getattr(manifill, name)(sampling_strategy=strategy, **options)
    theirs = getattr(under_sampling, name)(sampling_strategy=strategy, **options)
    X_new, y_new = ours.fit_resample(X, y)
    theirs.fit_resample(X, y)
    kept = np.sort(theirs.sample_indices_)
    assert_array_equal(ours.sample_indices_, kept)
    assert_array_equal(X_new, X[kept])
    assert_array_equal(y_new, y[kept])
    assert sum(ours.sampling_strategy_.values()) == len(X) - len(kept) > 0


def test_a_row_is_not_its_own_neighbour_among_duplicates():
    X, y = np.array([[0.0], [0], [5], [6], [9], [11]]), np.array([0, 1, 0, 0, 1, 1])
    for cleaner in (manifill.TomekLinks(), manifill.EditedNearestNeighbours(n_neighbors=1)):
        assert_array_equal(
            cleaner.set_params(sampling_strategy=[1]).fit(X, y).sample_indices_, [0, 2, 3, 4, 5]
        )


def test_losing_a_whole_class_is_not_silent():
    with pytest.warns(UserWarning, match="Class 1 lost all its rows"):
        manifill.EditedNearestNeighbours(sampling_strategy="all").fit_resample(*lost())

"""Tables whose scores would be too high get a note that names the cause."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from scipy import sparse

from manifill import KDESampler, compare
from manifill.datasets import make_helix
from support.comparing import blobs


def notes(X, y, **options):
    comparison = compare(X, y, [], cv=4, max_rows=100, random_state=0, **options)
    found = " ".join(comparison.notes)
    assert ("too high" in comparison.verdict) == ("too high" in found)
    return found


@pytest.mark.parametrize(
    ("sampler", "sign"),
    [
        (RandomOverSampler(random_state=0), "repeat another"),
        (SMOTE(random_state=0), "class 'a' lie on a straight line"),
        (SMOTE(sampling_strategy=0.4, random_state=0), "class 'a' lie on a straight line"),
        (KDESampler(random_state=0), "equal sizes"),
    ],
)
def test_a_table_that_is_already_oversampled(sampler, sign):
    X, y = blobs((500, 40), columns=8)
    found = notes(*sampler.fit_resample(X, np.where(y, "a", "b")))
    assert sign in found
    assert "already oversampled" in found


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_copied_rows_unless_they_are_grouped(container):
    (X, y), twice = blobs(), np.tile(np.arange(200), 2)
    assert "repeat another" in notes(container(X[twice]), y[twice])
    assert "repeat" not in notes(container(X[twice]), y[twice], groups=twice)


@pytest.mark.parametrize("counts", [(500, 30), (200, 30, 200)])
def test_a_row_number_of_rows_sorted_by_class(counts):
    X, y = blobs(counts, gap=0)
    frame = pd.DataFrame(X).add_prefix("x").assign(id=np.arange(len(y)), flat=1.0)
    found = notes(frame, np.sort(y))
    assert "Column 'id' alone gives the class away, and looks like a row number" in found
    assert found.count("gives the class away") == 1
    assert "too high" not in notes(frame, y)


def test_a_category_that_repeats_the_label():
    X, y = blobs()
    frame = pd.DataFrame({"x": X[:, 0], "refunded": np.where(y, "yes", "no")})
    assert "Column 'refunded' alone gives the class away. If" in notes(frame, y)


@pytest.mark.parametrize(
    "X",
    [
        blobs((300, 200), 2)[0],
        blobs((300, 200), 6)[0].round(1),
        blobs((300, 200), 3)[0] > 0,
        make_helix(500, noise=0, random_state=0),
    ],
)
def test_honest_tables_get_no_such_note(X):
    assert "too high" not in notes(X, blobs((300, 200))[1])

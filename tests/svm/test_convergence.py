import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from manifill import SVC
from support.svm import overlapping


@pytest.mark.parametrize(("kernel", "span"), [("poly", (1990, 2025)), ("linear", (1.7e9, 1.73e9))])
def test_a_column_that_stalls_the_solver_is_named_at_the_callers_line(kernel, span):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    X.insert(2, "when", rng.integers(*span, size=300))
    y = X["a"] + rng.normal(size=300) > 1
    with pytest.warns(ConvergenceWarning, match="did not converge.*Column 'when'") as given:
        svc = SVC(kernel=kernel).fit(X, y)
    assert (svc.fit_status_, given[0].filename) == (1, __file__)
    assert SVC(kernel=kernel).fit((X - X.mean()) / X.std(), y).fit_status_ == 0


def test_a_refused_fit_leaves_the_earlier_one():
    X, y = overlapping(100, 2)
    svc = SVC(kernel="linear").fit(X, y)
    expected = svc.predict(X)
    with pytest.raises(ValueError, match="hard margin"):
        svc.set_params(C=np.inf).fit(X[:, :1], y + 5)
    assert_array_equal(svc.predict(X), expected)

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from manifill import FunctionSampler


def test_a_frame_reaches_the_function_as_an_array_and_comes_back_exactly():
    X = pd.DataFrame({"id": 2**62 + np.arange(1, 5), "amount": [0.5, np.nan, 2, 3]})
    y = pd.Series(list("abab"), dtype="category", name="kind")
    X_new, y_new = FunctionSampler(func=lambda X, y: (X[[1, 3], :], y[[1, 3]])).fit_resample(X, y)
    pd.testing.assert_frame_equal(X_new, X.iloc[[1, 3]].reset_index(drop=True), check_exact=True)
    pd.testing.assert_series_equal(y_new, y.iloc[[1, 3]].reset_index(drop=True))


def test_fractions_are_not_cut_to_fit_an_integer_column():
    halve = FunctionSampler(func=lambda X, y: (X / 2, y))
    X_new, _ = halve.fit_resample(pd.DataFrame({"odd": [1, 3], "even": [2, 4]}), [0, 1])
    assert X_new.to_dict("list") == {"odd": [0.5, 1.5], "even": [1, 2]}
    assert X_new["even"].dtype == np.int64


def test_only_validation_refuses_measurements_and_sparse_rows():
    X, y = sparse.eye_array(3, format="csr"), [0.5, 1.5, 2.5]
    assert FunctionSampler(validate=False, accept_sparse=False).fit_resample(X, y)[0] is X
    with pytest.raises(TypeError, match="accept_sparse"):
        FunctionSampler(accept_sparse=False).fit_resample(X, [0, 1, 1])
    with pytest.raises(ValueError, match="continuous"):
        FunctionSampler().fit_resample(X, y)

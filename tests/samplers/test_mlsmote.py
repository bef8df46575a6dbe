import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from manifill import MLSMOTE
from support.brute_force import brute_force
from support.family import steps


def labelled():
    """Two common labels and a rare one; some rows have none."""
    rng = np.random.default_rng(0)
    return rng.standard_normal((400, 3)), (rng.random((400, 3)) < [0.5, 0.7, 0.1]).astype(int)


@pytest.mark.parametrize(("rule", "fewest"), [("ranking", 4), ("union", 1), ("intersection", 6)])
def test_rare_labels_double_and_neighbours_decide_the_other_labels(rule, fewest):
    X, y = labelled()
    sampler = MLSMOTE(label_rule=rule, random_state=0)
    X_new, y_new = sampler.fit_resample(X, y)
    members, seeds = np.flatnonzero(y[:, 2]), sampler.sample_indices_[400:]
    assert_array_equal(np.sort(seeds), members)
    neighbors = members[brute_force(X[members], 5)[1][members.searchsorted(seeds)]]
    assert (neighbors == steps(X_new[400:], seeds, X)[0][:, None]).any(axis=1).all()
    assert_array_equal(y_new, np.vstack([y, y[seeds] + y[neighbors].sum(axis=1) >= fewest]))
    assert_array_equal(sampler.sample(9, start=5)[1], y_new[405:414])


def test_a_stream_of_several_labels_keeps_rows_and_labels_together():
    X, y = labelled()
    sampler = MLSMOTE(sampling_strategy={0: 300, 2: 100}, random_state=0)
    grown = np.hstack(sampler.fit_resample(X, y))[400:]
    drawn = np.hstack(sampler.sample(len(grown)))
    assert_array_equal(np.unique(drawn, axis=0), np.unique(grown, axis=0))


def test_a_frame_of_labels_keeps_its_columns_and_dtypes():
    X, y = labelled()
    frame = pd.DataFrame(y, columns=["a", "b", "c"]).astype({"a": bool, "b": "Int8"})
    y_new = MLSMOTE(random_state=0).fit_resample(X, frame)[1]
    assert y_new.dtypes.equals(frame.dtypes)
    assert_array_equal(y_new.to_numpy(int), MLSMOTE(random_state=0).fit_resample(X, y)[1])

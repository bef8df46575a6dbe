"""One route makes every output: some rows of the table, and then new ones."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from manifill._checks import copy_rows
from manifill.tables import NO_ROWS, Roles, read_labelled

VALUES = np.arange(1.0, 19).reshape(6, 3)
CONTAINERS = {
    "array": np.asarray,
    "halves": lambda values: values.astype("e"),
    "objects": lambda values: values.astype(object),
    "masked": np.ma.masked_array,
    "rows": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "mixed pandas": lambda values: pd.DataFrame(values).astype({0: "Int8", 1: "f", 2: "category"}),
    "polars": lambda values: pl.from_numpy(values, orient="row"),
    "arrow": lambda values: pa.table(list(values.T.copy()), list("abc")),
    "sparse": sparse.csc_array,
}


class Given:
    """New rows with these numbers, whose categories are those of row 4."""

    def __init__(self, numbers):
        self.numbers = np.array(numbers, float)

    def __len__(self):
        return len(self.numbers)

    def write(self, offset, targets):
        copy_rows([self.numbers[offset : offset + len(targets[0])]], targets, None)

    def sparse(self):
        return sparse.csr_array(self.numbers)

    def donors(self):
        return np.full((len(self), 1), 4)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kept", [None, np.array([5, 0, 3]), NO_ROWS], ids=["all", "some", "none"])
@pytest.mark.parametrize("batches", [[], [[[50, 60]], [[70, 80], [90, 99]]]], ids=len)
@pytest.mark.parametrize("whole_rows", [False, True])
def test_kept_rows_and_then_new_ones(container, kept, batches, whole_rows):
    data = CONTAINERS[container](VALUES)
    table, labels = read_labelled(data, list("abcdef"), Roles([2], whole_rows=whole_rows))
    new = [VALUES[4] if whole_rows else [*row, VALUES[4, 2]] for batch in batches for row in batch]
    out = table.allocate(kept, len(new))
    for batch in batches:
        out.draw(Given(batch))
    found, old = out.finish(), np.arange(6) if kept is None else kept
    assert type(found) is type(data)
    found = found.toarray() if container == "sparse" else np.asarray(found, float).reshape(-1, 3)
    np.testing.assert_array_equal(found, np.reshape([*VALUES[old], *new], (-1, 3)))
    expected = ["abcdef"[row] for row in old] + ["b"] * len(new)
    assert labels.output(kept, np.ones(len(new), int)) == expected
    assert labels.output(kept, np.array([1]), repeats=[len(new)]) == expected


def test_new_labels_differ_from_those_of_removed_rows_too():
    index = pd.Index([3, 1, 4, 15, 9, 2])
    table, labels = read_labelled(pd.DataFrame(VALUES, index), pd.Series([0, 1] * 3, index))
    out = table.allocate(kept := np.array([0, 4]), 1)
    out.draw(Given([[1, 2, 3]]))
    assert out.finish().index.tolist() == [3, 9, 16]
    assert labels.output(kept, np.array([1])).to_dict() == {3: 0, 9: 0, 16: 1}

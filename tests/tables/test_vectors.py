"""Columns of vectors and arrays of more than two axes get the rows of the flat matrix."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from manifill import SMOTE, SMOTENC, PCASampler, RandomOverSampler, TomekLinks
from support.inputs import imbalanced

X, Y = imbalanced()


def objects(convert):
    return lambda x, cells: pd.DataFrame(
        {"x": x, "v": [None if cell is None else convert(cell) for cell in cells]}
    )


def arrow(kind):
    return lambda x, cells: pa.table(
        {"x": x, "v": pa.array(cells).cast(kind(pa.array(cells).type))}
    )


TABLES = {
    "pandas lists": objects(list),
    "pandas tuples": objects(tuple),
    "pandas arrays": objects(np.array),
    "pandas arrow": lambda *of: TABLES["arrow"](*of).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": arrow(lambda kind: kind),
    "arrow large": arrow(lambda kind: pa.large_list(kind.value_type)),
    "arrow fixed": arrow(lambda kind: pa.list_(kind.value_type, 3)),
    "polars": lambda *of: pl.DataFrame(TABLES["arrow"](*of)),
    "polars array": lambda *of: pl.DataFrame(TABLES["arrow fixed"](*of)),
    "rows": lambda x, cells: [list(row) for row in zip(x.tolist(), cells, strict=True)],
    "objects": lambda *of: objects(np.array)(*of).to_numpy(),
}


def columns_of(table):
    if isinstance(table, list | np.ndarray):
        return [list(column) for column in zip(*table, strict=True)]
    return [
        of.to_pylist() if isinstance(table, pa.Table) else of.to_list()
        for of in (table["x"], table["v"])
    ]


def flat(table):
    x, cells = columns_of(table)
    vectors = [[np.nan] * 3 if cell is None or cell is pd.NA else cell for cell in cells]
    return np.column_stack([x, np.array(vectors, float)])


@pytest.mark.parametrize("container", TABLES)
@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize("gaps", [False, True])
def test_a_column_of_vectors_is_interpolated(container, dtype, gaps):
    vectors = (X[:, 1:] * 100).astype(dtype)
    cells = [None if gaps and at % 7 == 1 else cell for at, cell in enumerate(vectors.tolist())]
    data = TABLES[container](X[:, 0], cells)
    spread = pd.DataFrame(flat(data)).astype(
        dict.fromkeys([1, 2, 3], "Int64" if dtype is int else float)
    )
    expected = SMOTE(random_state=0).fit_resample(spread, Y)[0].to_numpy(float, na_value=np.nan)
    sampler = SMOTE(random_state=0)
    grown = sampler.fit_resample(data, Y)[0]
    np.testing.assert_array_equal(flat(grown), expected)
    more = pickle.loads(pickle.dumps(sampler)).sample(150)[0]
    np.testing.assert_array_equal(flat(more), expected[250:])
    assert sampler.n_features_in_ == 2
    for out in grown, more:
        assert type(out) is type(data)
        assert getattr(out, "schema", None) == getattr(data, "schema", None)
        assert set(map(type, columns_of(out)[1])) == set(map(type, columns_of(data)[1]))
        assert {np.asarray(cell).dtype for cell in columns_of(out)[1] if np.ndim(cell)} == {
            vectors.dtype
        }


@pytest.mark.parametrize("container", ["arrow", "polars", "polars array"])
def test_nulls_within_vectors_follow_the_seed(container):
    cells = np.where(X[:, 1:] > 1, None, X[:, 1:]).tolist()
    sampler = SMOTE(random_state=0)
    grown = columns_of(sampler.fit_resample(TABLES[container](X[:, 0], cells), Y)[0])[1]
    for cell, source in zip(grown, sampler.sample_indices_, strict=True):
        assert [of is None for of in cell or [None] * 3] == [of is None for of in cells[source]]


SHAPED = {
    "array": np.asarray,
    "Fortran order": np.asfortranarray,
    "masked": np.ma.masked_array,
    "lists": np.ndarray.tolist,
    "list of arrays": list,
}


@pytest.mark.parametrize("container", SHAPED)
@pytest.mark.parametrize("shape", [(3, 4), (2, 3, 2)])
@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_further_axes_keep_their_shape(container, shape, dtype):
    matrix = (np.hstack([X, X**2, -X]) * 50).astype(dtype)
    data = SHAPED[container](matrix.reshape(250, *shape))
    for make in SMOTE, PCASampler, RandomOverSampler, TomekLinks:
        sampler = make() if make is TomekLinks else make(random_state=0)
        expected = sampler.fit_resample(matrix, Y)[0].reshape(-1, *shape)
        out = sampler.fit_resample(data, Y)[0]
        assert (type(out), type(out[-1])) == (type(data), type(data[0]))
        np.testing.assert_array_equal(np.asarray(out), expected, strict=True)
        if make is not TomekLinks:
            np.testing.assert_array_equal(np.asarray(sampler.sample(9)[0]), expected[250:259])


def test_a_field_of_vectors():
    records = np.zeros(250, [("x", float), ("v", float, 3)])
    records["x"], records["v"] = X[:, 0], X[:, 1:]
    grown = SMOTE(random_state=0).fit_resample(records, Y)[0]
    expected = SMOTE(random_state=0).fit_resample(X, Y)[0]
    np.testing.assert_array_equal(np.column_stack([grown["x"], grown["v"]]), expected)


@pytest.mark.parametrize("container", ["pandas lists", "arrow", "polars"])
def test_declared_or_uneven_lists_are_copied(container):
    cells = X[:, 1:].tolist()
    for sampler, given in (SMOTENC([1]), cells), (SMOTE(), [[0.5], *cells[1:]]):
        grown = sampler.fit_resample(TABLES[container](X[:, 0], given), Y)[0]
        assert all(cell in cells[200:] for cell in columns_of(grown)[1][250:])


def test_infinity_in_a_vector_names_its_column():
    cells = X[:, 1:].tolist()
    cells[5][2] = np.inf
    with pytest.raises(ValueError, match="infinity in column 'v', row 5"):
        SMOTE().fit_resample(TABLES["polars"](X[:, 0], cells), Y)

"""Every dtype of every library comes back as it went in."""

import pickle
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manifill import SMOTE
from manifill.tables import Encoding, read_table
from support.frames import COLUMNS, cells, dtypes, frame

Y = np.repeat([0, 1], [22, 8])
SEEDS = st.lists(st.none() | st.integers(0, 100), min_size=30, max_size=30)
EACH_DTYPE = [(library, name) for library, columns in COLUMNS.items() for name in columns]


def some_seeds(gaps):
    seeds = np.random.default_rng(0).permutation(100)[:30].tolist()
    return [None if gaps and row % 4 == 1 else seed for row, seed in enumerate(seeds)]


def check_round_trip(X, names):
    sampler = SMOTE(random_state=0)
    grown, _ = sampler.fit_resample(X, Y)
    more, _ = pickle.loads(pickle.dumps(sampler)).sample(14)
    assert type(grown) is type(more) is type(X)
    assert dtypes(grown) == dtypes(X)
    for kind, sampled in zip(dtypes(X), dtypes(more), strict=True):
        has_categories = isinstance(kind, pd.CategoricalDtype | pl.Enum)
        assert type(sampled) is type(kind) if has_categories else sampled == kind
    numeric = read_table(X).columns.numeric
    for position, name in enumerate(names):
        old, out = cells(X, name), cells(grown, name)
        assert out[:30] == old
        assert out[30:] == cells(more, name)
        seeds = [old[source] for source in sampler.sample_indices_[30:]]
        if position in numeric:
            assert [cell is None for cell in out[30:]] == [seed is None for seed in seeds]
        present = [cell for cell in old[22:] if cell is not None]
        for cell in out[30:]:
            if position in numeric and isinstance(cell, list):  # They chanced to be of one length.
                assert len(cell) == len(present[0])
            elif position in numeric and cell is not None:
                assert isinstance(cell, Real | Decimal | np.bool_)
                assert min(present) <= cell <= max(present)
            else:
                assert cell in old[22:] if cell is None else cell in present


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(("library", "name"), EACH_DTYPE)
def test_each_dtype(library, name, gaps):
    X = frame(library, {"x": np.arange(30.0), name: COLUMNS[library][name](some_seeds(gaps))})
    check_round_trip(X, ["x", name])


@pytest.mark.filterwarnings("ignore:Class 1 has only identical rows")
@pytest.mark.parametrize("library", COLUMNS)
@given(data=st.data())
def test_any_mix_of_dtypes(library, data):
    kinds = data.draw(st.lists(st.sampled_from(list(COLUMNS[library])), min_size=1, max_size=5))
    columns = {
        f"{at} {kind}": COLUMNS[library][kind](data.draw(SEEDS)) for at, kind in enumerate(kinds)
    }
    check_round_trip(frame(library, columns), list(columns))


@pytest.mark.parametrize("library", COLUMNS)
def test_partitions_read_with_one_encoding_agree_with_the_whole(library):
    seeds = some_seeds(False)[:20] + some_seeds(True)[20:]
    whole = read_table(
        frame(library, {name: make(seeds) for name, make in COLUMNS[library].items()})
    )
    partitions = [whole.take(rows).data for rows in np.split(np.arange(30), [3, 20])]
    encoding = Encoding.merge([read_table(part).encoding() for part in partitions])
    encoding = pickle.loads(pickle.dumps(encoding))
    tables = [read_table(part, encoding=encoding) for part in [*partitions, partitions[0][:0]]]
    numbers = np.concatenate([table.rows().numbers for table in tables])
    np.testing.assert_array_equal(numbers, whole.rows().numbers)
    codes = np.concatenate([table.rows().codes for table in tables])
    np.testing.assert_array_equal(
        codes == codes[:, None], whole.rows().codes == whole.rows().codes[:, None]
    )
    for table in tables:
        assert table.has_missing
        np.testing.assert_array_equal(table.columns.limits, whole.columns.limits)

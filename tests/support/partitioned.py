"""Tables in uneven partitions, and the check that they give the rows of one process."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
from sklearn.base import clone

import dask
from manifill.dask import fit_resample


def numbers(sizes=(300, 60, 20), columns=5, seed=0):
    """Overlapping classes, of which the first rows have only the largest."""
    random = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    random.shuffle(y[40:])
    return random.normal(size=(len(y), columns)) * np.arange(1, columns + 1) + y[:, None], y


def customers(sizes=(300, 60, 20)):
    values, y = numbers(sizes)
    random, count = np.random.default_rng(1), len(y)
    X = pd.DataFrame(
        {
            "income": np.where(random.random(count) < 0.1, np.nan, values[:, 0]),
            "ratio": values[:, 1].astype(np.float32),
            "visits": pd.array(values[:, 2].round(), "Int16"),
            "serial": 2**60 + random.integers(1000, size=count),
            "member": values[:, 3] > 0,
            "city": pd.array(random.choice(["Köln", "Oslo", "Lima", None], count), "string"),
            "plan": pd.Categorical(random.choice(list("abcdefgh"), count)),
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count) % 90, "D"),
            "name": pd.Series([f"customer {at}" for at in range(count)], dtype=object),
        }
    )
    X.loc[X.index % 17 == 0, "visits"] = pd.NA
    return X, pd.Series(np.array(["stays", "leaves", "asks"])[y], name="class")


def split(data, ends):
    """A Dask frame or series that is cut at these rows."""
    pieces = [data.iloc[start:stop] for start, stop in zip([0, *ends], [*ends, None], strict=True)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([dask.delayed(piece) for piece in pieces], data.iloc[:0])


def assert_same(found, expected, exact):
    if isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, check_exact=exact)
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(found, expected)
    else:
        assert found.dtype == expected.dtype
        np.testing.assert_allclose(found, expected, rtol=0, atol=0 if exact else 1e-5)


def check(sampler, whole, lazy, *, exact=True, **options):
    grown = fit_resample(clone(sampler), *lazy, **options)
    expected = clone(sampler).fit_resample(*whole)
    for given, result, rows in zip(lazy, grown, expected, strict=True):
        assert type(result) is type(given)
        assert_same(result.compute(), rows, exact)
    return grown

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from manifill import SMOTE, SVC, TomekLinks
from manifill.tables import NO_ROWS, read_labelled
from manifill.tables.labels import read_labels
from manifill.tables.metadata import read_groups
from support.inputs import imbalanced

X, Y = imbalanced()
WORDS = np.array(["usual", "rare"])[Y]
GROWN = np.repeat([0, 1], 200)
COLUMNS = {
    "list": list,
    "tuple": tuple,
    "array": np.array,
    "objects": lambda values: np.array(values, object),
    "one column": lambda values: np.array(values)[:, None],
    "list of lists": lambda values: [[value] for value in values],
    "series": lambda values: pd.Series(values, name="y"),
    "object series": lambda values: pd.Series(values, dtype=object),
    "categorical": lambda values: pd.Series(values, dtype="category", name=3),
    "bare categorical": pd.Categorical,
    "bare array": pd.array,
    "nullable": lambda values: pd.Series(values).convert_dtypes(),
    "arrow-backed": lambda values: pd.Series(values).convert_dtypes(dtype_backend="pyarrow"),
    "frame": lambda values: pd.DataFrame({"y": values}),
    "polars": lambda values: pl.Series("y", values),
    "polars frame": lambda values: pl.DataFrame({"y": values}),
    "arrow": pa.array,
    "chunked": lambda values: pa.chunked_array([values[:9], values[9:]]),
    "dictionary": lambda values: pa.array(values).dictionary_encode(),
    "arrow table": lambda values: pa.table({"y": values}),
}
INDICATORS = {
    "array": np.asarray,
    "bools": lambda flags: flags.astype(bool),
    "list": np.ndarray.tolist,
    "pandas": lambda flags: pd.DataFrame(flags).astype({0: bool, 1: "Int8"}),
    "polars": lambda flags: pl.from_numpy(flags, orient="row"),
    "arrow": lambda flags: pa.table({f"{at}": column for at, column in enumerate(flags.T)}),
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
}
INDEXES = {
    "range": pd.RangeIndex(5, 255),
    "stepped": pd.RangeIndex(500, 0, -2),
    "shuffled": pd.Index(np.random.default_rng(0).permutation(250) * 3),
    "repeated": pd.Index(np.arange(250) // 2),
    "at the limit": pd.Index(2**63 - 1 - np.arange(250)),
    "unsigned": pd.Index(np.arange(250, dtype="uint64") + 2**63),
    "nullable": pd.Index([None, *range(249)], dtype="Int16"),
    "float": pd.Index([np.nan, np.inf, *np.arange(248) / 2]),
    "text": pd.Index([f"new_{row * 2}" for row in range(250)]),
    "object integers": pd.Index(range(250), dtype=object),
    "mixed": pd.Index([1, "new_0", *range(2, 250)]),
    "dates": pd.date_range("2020", periods=250, unit="s"),
    "zoned": pd.date_range("2262-01-01", periods=250, freq="h", tz="CET", unit="ns"),
    "durations": pd.to_timedelta(range(250), "D"),
    "periods": pd.period_range("2020", periods=250, freq="M"),
    "arrow dates": pd.Index(pa.array(range(250), pa.int32()).cast(pa.date32()), "date32[pyarrow]"),
    "categorical": pd.CategoricalIndex(list("ab") * 125, ordered=True),
    "multi": pd.MultiIndex.from_product([list("ab"), pd.date_range("2020", periods=125)]),
}
WIDENED = {
    "uint8": pd.Index(np.arange(250, dtype="uint8")),
    "UInt8": pd.Index(range(250), dtype="UInt8"),
    "bool": pd.Index(Y == 1),
    "intervals": pd.interval_range(0, 250),
}


def assert_identical(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, pd.Series | pd.DataFrame):
        assert getattr(found, "name", None) == getattr(expected, "name", None)
        pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected))
    elif sparse.issparse(expected):
        np.testing.assert_array_equal(found.toarray(), expected.toarray(), strict=True)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    elif isinstance(expected, list | tuple):
        assert repr(found) == repr(expected)
    else:
        assert found.equals(expected)
        for part in ("name", "dtype", "schema"):
            assert getattr(found, part, None) == getattr(expected, part, None)


@pytest.mark.parametrize("container", COLUMNS)
@pytest.mark.parametrize("classes", [[7, -3], ["usual", "rare"], [False, True], [2**60 + 1, 2**60]])
def test_y_comes_back_in_its_container(container, classes):
    def y_of(numbers):
        return COLUMNS[container]([classes[number] for number in numbers])

    sampler = SMOTE(sampling_strategy={classes[1]: 200})
    assert_identical(sampler.fit_resample(X, y_of(Y))[1], y_of(GROWN))
    assert read_labels(y_of(Y), 250).classes == sorted(classes)
    assert np.ravel(sampler.sample(2)[1]).tolist() == [classes[1]] * 2


def test_levels_that_no_row_has_are_no_classes():
    levels = ["usual", "unused", "rare"]
    for y in (pd.Series(pd.Categorical(WORDS, levels)), pl.Series(WORDS, dtype=pl.Enum(levels))):
        labels = read_labels(y, 250)
        assert (labels.classes, labels.counts) == (["rare", "usual"], [50, 200])
        assert labels.output(None).dtype == y.dtype


@pytest.mark.parametrize("container", COLUMNS)
@pytest.mark.parametrize("y", [Y, WORDS])
def test_a_missing_label_is_refused(container, y):
    values = y.tolist()
    values[3] = None
    with pytest.raises(ValueError, match=r"missing .* first in row 3"):
        read_labels(COLUMNS[container](values), 250)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", float("nan"), "b"], "missing"),
        (np.ma.masked_equal([0, 1, 2], 1), "missing"),
        (pl.Series([0.0, np.nan, 1]), "missing"),
        (pd.Series([0.5, 1, 2]), "continuous"),
        (pl.Series([[1], [1, 2], []]), "one class for each row"),
        (pd.Series([[1], [1, 2], []]), "one class for each row"),
        (pd.DataFrame({"a": [0, 1, 0], "b": list("xyz")}), "only the numbers 0 and 1"),
        (np.full((3, 2), 2), "only the numbers 0 and 1"),
        (pd.Series([0, 1]), r"shape \(2,\), but X has 3 rows"),
    ],
)
def test_refusals(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y, 3)


@pytest.mark.parametrize("container", INDICATORS)
def test_one_hot_labels(container):
    make, flags = INDICATORS[container], np.eye(2, dtype=int)
    assert_identical(SMOTE().fit_resample(X, make(flags[Y]))[1], make(flags[GROWN]))


@pytest.mark.parametrize("container", INDICATORS)
def test_new_rows_can_have_label_sets_of_their_own(container):
    make, old, new = (
        INDICATORS[container],
        [[1, 1, 0], [0, 0, 0], [1, 0, 0]],
        [[0, 1, 1], [0, 0, 0]],
    )
    labels, flags = read_labels(make(np.array(old)), 3), np.array(new, bool)
    assert labels.multilabel
    assert_identical(labels.output(None, flags=flags), make(np.array(old + new)))
    assert_identical(labels.keep(np.array([0])).output(NO_ROWS, flags=flags), make(np.array(new)))


@pytest.mark.parametrize("kind", [*INDEXES, *WIDENED])
def test_the_index_grows_by_unique_labels(kind):
    index = (INDEXES | WIDENED)[kind]
    index = index.set_names(["name", "other"][: index.nlevels])
    data, y = SMOTE().fit_resample(pd.DataFrame(X, index), pd.Series(Y, index))
    pd.testing.assert_index_equal(data.index, y.index, exact=True)
    assert data.index.names == index.names
    assert list(map(repr, data.index[:250].astype(object))) == list(map(repr, index.astype(object)))
    assert data.index[250:].is_unique
    assert not set(data.index[250:]) & set(index)
    if kind in INDEXES:
        assert str(data.index.dtype) == str(index.dtype)
    pd.testing.assert_index_equal(SMOTE().fit_resample(X, pd.Series(Y, index))[1].index, y.index)


def test_indexes_that_differ_are_refused():
    data, y = pd.DataFrame(X), pd.Series(Y)[::-1]
    with pytest.raises(ValueError, match=r"y\.loc\[X\.index\]"):
        SMOTE().fit_resample(data, y)
    assert len(SMOTE().fit_resample(data, y.loc[data.index])[0]) == 400


@pytest.mark.parametrize("lost", ["X", "y"])
@pytest.mark.parametrize("kind", ["range", "text", "dates", "multi"])
def test_rows_whose_labels_were_lost_are_paired_by_position(lost, kind):
    whole = pd.DataFrame(X, INDEXES[kind]), pd.Series(Y, INDEXES[kind])
    data, _, y, _ = train_test_split(*whole, random_state=0)
    if lost == "X":
        data = pd.DataFrame(StandardScaler().fit_transform(data))
    else:
        y = y.reset_index(drop=True)
    for sampler in SMOTE(random_state=0), TomekLinks():
        found = sampler.fit_resample(data, y)
        for out, expected in zip(found, sampler.fit_resample(data.values, y.values), strict=True):
            np.testing.assert_array_equal(out, expected)
        pd.testing.assert_index_equal(found[0].index, found[1].index)
        assert found[0].index[0] in data.index
    np.testing.assert_array_equal(
        SVC().fit(data, y).predict(X), SVC().fit(data, y.values).predict(X)
    )


def test_two_meaningful_indexes_that_differ_are_refused():
    with pytest.raises(ValueError, match="different indexes"):
        SMOTE().fit_resample(pd.DataFrame(X, INDEXES["range"]), pd.Series(Y, INDEXES["stepped"]))


def prices(n_rows):
    return (np.random.default_rng(0).lognormal(12, 0.5, n_rows) // 100 * 100).astype(int)


@pytest.mark.parametrize("container", ["list", "array", "objects", "nullable", "polars"])
@pytest.mark.parametrize(
    "y", [prices(506) / 7, prices(506), prices(20_000), load_diabetes().target], ids=len
)
def test_measurements_are_refused_with_one_error(container, y):
    rows, y = np.zeros((len(y), 1)), COLUMNS[container](y.tolist())
    for fit in SMOTE().fit_resample, TomekLinks().fit_resample, SVC().fit:
        with pytest.raises(ValueError, match="regression is not supported"):
            fit(rows, y)


@pytest.mark.parametrize(
    "y",
    [
        np.arange(1000).repeat(108),
        np.arange(1000).repeat(1 + 300 // np.arange(1, 1001)),  # a long tail of single rows
        (np.arange(100) * 77).repeat(1 + 3000 // np.arange(1, 101) ** 2),  # with codes far apart
        np.array([10, 200, 3000, 3000]),
        prices(506).astype(str),
    ],
    ids=len,
)
def test_many_classes_are_no_measurements(y):
    assert read_labelled(np.zeros((len(y), 1)), y)[1].classes == np.unique(y).tolist()


def test_taken_rows_keep_their_labels_and_sampled_rows_are_numbered():
    index, positions = INDEXES["text"], np.array([249, 0, 7])
    data, y = pd.DataFrame(X, index).assign(word=WORDS), pd.Series(np.arange(250) // 110, index)
    table, labels = read_labelled(data, y)
    pd.testing.assert_frame_equal(table.take(positions).data, data.iloc[positions])
    pd.testing.assert_series_equal(labels.output(positions), y.iloc[positions])
    for out in SMOTE(sampling_strategy={1: 150, 2: 150}).fit(data, y).sample(9):
        pd.testing.assert_index_equal(out.index, pd.RangeIndex(9))


def test_groups_are_numbered_alike_in_every_container():
    words = ["pear", "apple", "pear", "fig"]
    for container in "list", "array", "categorical", "polars", "arrow":
        assert read_groups(COLUMNS[container](words), None, 4).tolist() == [0, 1, 0, 2]

"""On Dask's single-threaded scheduler; test_cluster.py has the worker processes."""

import tracemalloc
from collections import Counter

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import NearestNeighbors

import dask
import manifill as m
from manifill.dask import fit_resample
from manifill.dask.large import LargeClass
from manifill.dask.tasks import compute
from support.partitioned import check, customers, numbers, split
from support.shops import shop

EXACT = [
    m.SMOTE(),
    m.SMOTE(standardize=True),
    m.ADASYN(),
    m.BorderlineSMOTE(),
    m.BorderlineSMOTE(kind="borderline-2", m_neighbors=4, standardize=True),
    m.RandomOverSampler(),
    m.RandomOverSampler(shrinkage=1.0),
]
TO_ROUNDING = [
    m.PCASampler(),
    m.KDESampler(),
    m.LocalManifoldSampler(),
    m.DAESampler(),
    m.EmbeddingSampler(PCA(2)),
    m.AutoSampler(),
]
for each in EXACT + TO_ROUNDING:
    each.set_params(random_state=3)


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    monkeypatch.setattr("manifill.dask.memory.CPU_COUNT", 1)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def large_classes(monkeypatch):
    """The number of blocks of each class that was not fitted whole."""
    blocks, original = {}, LargeClass.stretches

    def spy(self, *arguments):
        blocks[self.label] = len(self.blocks)
        return original(self, *arguments)

    monkeypatch.setattr(LargeClass, "stretches", spy)
    return blocks


def arrays(X, y, rows=100):
    return da.from_array(X, (rows, -1)), da.from_array(y, rows)


@pytest.mark.parametrize("sampler", EXACT + TO_ROUNDING, ids=repr)
def test_arrays_get_the_rows_of_one_process(sampler):
    X, y = numbers()
    lazy = da.from_array(X, ((30, 0, 1, 200, 149), (2, 3))), da.from_array(y, 77)
    X_new, y_new = check(sampler, (X, y), lazy, exact=sampler in EXACT, memory_limit="200kB")
    assert X_new.shape == (900, 5)
    assert X_new.chunks[0] == y_new.chunks[0]
    assert X_new.numblocks[0] > 6


@pytest.mark.parametrize(
    "sampler", [*EXACT, *TO_ROUNDING[:3], m.SMOTENC("auto", random_state=0)], ids=repr
)
def test_mixed_frames_get_the_rows_of_one_process(sampler):
    X, y = customers()
    lazy = split(X, [0, 30, 30, 31, 250]), split(y, [100, 100, 379])
    check(sampler, (X, y), lazy, exact=sampler not in TO_ROUNDING, memory_limit="1MB")


@pytest.mark.parametrize("replacement", [False, True])
@pytest.mark.parametrize("strategy", ["auto", 0.5])
def test_undersampling_keeps_the_rows_of_one_process(replacement, strategy):
    sampler = m.RandomUnderSampler(
        sampling_strategy=strategy, replacement=replacement, random_state=0
    )
    X, y = numbers()
    X_new, _ = check(sampler, (X, y), arrays(X, y, 33), memory_limit="30kB")
    assert len(X_new) == len(X_new.compute()) < len(X)
    X, y = customers()
    check(sampler, (X, y), (split(X, [0, 30, 30, 31, 250]), split(y, [100, 100, 379])))


def test_the_partitions_are_kept_without_the_empty_ones():
    X, y = customers()
    lazy = split(X, [0, 30, 30, 31, 250]), split(y, [100, 100, 379])
    for result in check(EXACT[0], (X, y), lazy):
        assert result.map_partitions(len).compute().tolist() == [30, 1, 219, 130, 280, 240]


@pytest.mark.parametrize("is_known", [True, False])
def test_how_often_a_partition_is_computed(is_known):
    X, y = numbers()
    calls = Counter()

    def counted(block, block_id=None):
        calls[block.ndim, block_id[0]] += 1
        return block

    lazy = [data.map_blocks(counted, meta=data._meta) for data in arrays(X, y)]
    if not is_known:
        lazy = [data[da.ones(len(y), dtype=bool, chunks=100)] for data in lazy]
    dask.compute(*fit_resample(m.SMOTE(), *lazy))
    assert list(calls.values()) == [3] * 8


@pytest.mark.parametrize("as_arrays", [False, True])
@pytest.mark.parametrize("width", [2, 200])
def test_a_few_columns_do_not_keep_a_wide_table_in_memory(width, as_arrays):
    def partition(number):
        values = np.full((1000, 200), 1000.0 * number) + np.arange(1000)[:, None]
        values[:, -1] = np.arange(1000) < 3
        return pd.DataFrame(values, pd.Index(values[:, 0], copy=False), copy=False)

    rows = dd.from_map(partition, range(30))
    X, y = rows[list(range(width))], rows[199]
    if as_arrays:
        X, y = X.to_dask_array(lengths=True), y.to_dask_array(lengths=True)
    tracemalloc.start()
    try:
        fit_resample(m.SMOTE(), X, y, memory_limit="400MB")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30 * 1000 * 200 * 8 / 2


@pytest.mark.parametrize("kind", [m.SMOTE, m.RandomOverSampler])
def test_long_text_makes_new_partitions_short(kind):
    X, y = numbers((100, 20), 1)
    texts = [f"{row:>5000}" for row in range(120)]  # Dask counts a repeated object only once.
    X = pd.DataFrame({"x": X[:, 0], "text": pd.array(texts, "string")})
    X_new, _ = fit_resample(kind(sampling_strategy={1: 2000}), split(X, [60]), da.from_array(y))
    assert X_new.memory_usage_per_partition(deep=True).compute().max() < 2 * 2**20


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.rename(columns={1: 2}), "3 columns, but 2 are expected"),
        (lambda rows: rows.astype({1: str}), "Column 1 holds numbers in some partitions"),
    ],
)
def test_partitions_that_disagree_are_refused(change, message):
    X, y = numbers(columns=2)
    X = pd.DataFrame(X)
    pieces = [dask.delayed(X[:200]), dask.delayed(change(X[200:]))]
    with pytest.raises(ValueError, match=message):
        fit_resample(m.SMOTE(), dd.from_delayed(pieces, X[:0], verify_meta=False), da.from_array(y))


def test_only_the_tasks_that_are_needed_run():
    calls = []
    chunks = da.ones(4, chunks=1).map_blocks(calls.append, meta=np.ones(0)).to_delayed()
    compute([chunks[2]])
    assert len(calls) == 1


@settings(max_examples=12)
@given(st.integers(0, 99), st.integers(15, 200), st.booleans(), st.sampled_from([90_000, 30_000]))
def test_ties_fall_as_in_one_process(seed, rows, standardize, limit):
    X, y = numbers((120, 50), 3, seed)
    X = (X / 2).round().astype(np.int64)
    kind = m.ADASYN if limit > 30_000 else m.SMOTE
    sampler = kind(standardize=standardize, random_state=seed)
    check(sampler, (X, y), arrays(X, y, rows), memory_limit=limit)


@pytest.mark.parametrize(
    "sampler",
    [m.SMOTE(), m.SMOTE(standardize=True), m.PCASampler(), m.RandomOverSampler()],
    ids=repr,
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_class_too_large_for_a_worker(sampler, dtype, large_classes):
    X, y = numbers((300, 161, 20))
    X = np.abs(X).astype(dtype)  # so that PCA's centres fall outside the range
    exact, lazy = not isinstance(sampler, m.PCASampler), arrays(X, y)
    check(sampler.set_params(random_state=1), (X, y), lazy, exact=exact, memory_limit="80kB")
    assert list(large_classes) == [1]
    assert large_classes[1] >= 6  # so that a visit to a block serves several partitions


@pytest.mark.parametrize("sampler", [m.SMOTE(), m.SMOTENC("auto"), m.PCASampler()], ids=repr)
def test_a_large_class_of_mixed_columns(sampler, large_classes):
    X, y = customers((360, 301))
    exact, lazy = isinstance(sampler, m.SMOTE), (split(X, [30, 400]), split(y, [200]))
    check(sampler.set_params(random_state=1), (X, y), lazy, exact=exact, memory_limit="500kB")
    assert large_classes["leaves"] > 3


def test_auto_gives_a_large_class_to_a_sampler_that_can_split_it(large_classes):
    X, y = customers((360, 301))
    auto = m.AutoSampler(random_state=1)
    new = fit_resample(auto, split(X, [400]), split(y, [400]), memory_limit="500kB")[0].compute()
    assert type(auto.sampler_) is m.SMOTE
    assert "too large" in auto.reason_
    pd.testing.assert_frame_equal(
        new.reset_index(drop=True).select_dtypes("number"),
        auto.sampler_.fit_resample(X, y)[0].reset_index(drop=True).select_dtypes("number"),
    )


@pytest.mark.parametrize("dtype", [object, "category"])
def test_auto_makes_the_same_new_combinations_of_categories_as_in_memory(dtype):
    rng = np.random.default_rng(0)
    levels = np.minimum(rng.geometric(0.3, (400, 6)), np.arange(400)[:, None] // 30 + 2)
    X = pd.DataFrame(levels).add_prefix("c").astype(str).mask(levels == 4).astype(dtype)
    y = pd.Series(np.r_[np.zeros(100, int), rng.choice(3, 300, p=[0.7, 0.2, 0.1])])
    auto = m.AutoSampler(random_state=1)
    check(auto, (X, y), (split(X, [90, 250]), split(y, [200])))
    assert len(auto.fit_resample(X, y)[0].drop_duplicates()) > len(X)


@pytest.mark.parametrize("rows", [150, 250])
def test_a_large_class_that_keeps_all_its_components(rows, large_classes):
    X = np.random.default_rng(0).random((2 * rows + 20, 110))
    y = np.arange(len(X)) % 2 * (np.arange(len(X)) >= 20)
    check(m.PCASampler(random_state=0), (X, y), arrays(X, y), exact=False, memory_limit="1MB")
    assert large_classes


@pytest.mark.parametrize("limit", ["600kB", "10MB"])
@pytest.mark.parametrize("sampler", [m.SMOTE(), m.PCASampler()], ids=repr)
def test_rows_are_snapped_as_in_one_process(sampler, limit, large_classes):
    X, y = shop(1300, 500)
    whole = X.astype({"grade": "category"}), pd.Series(y)
    lazy = [split(data, [700]) for data in whole]
    exact = not isinstance(sampler, m.PCASampler)
    X_new, _ = check(
        sampler.set_params(random_state=0), whole, lazy, exact=exact, memory_limit=limit
    )
    assert set(X_new.code.compute()) == set(X.code)
    assert bool(large_classes) == (limit == "600kB")


def test_a_large_class_whose_numbers_are_all_alike(large_classes):
    X, y = customers((100, 80))
    X = X[["plan"]].assign(size=1.5)
    lazy = split(X, [50]), split(y, [50])
    check(m.PCASampler(random_state=0), (X, y), lazy, memory_limit="40kB")
    assert large_classes


def test_unknown_chunk_sizes():
    X, y = numbers()
    lazy_X, lazy_y = arrays(X, y)
    keep, lazy_keep = X[:, 0] > -1, lazy_X[:, 0] > -1
    lazy = lazy_X.rechunk((100, 2))[lazy_keep], lazy_y[lazy_keep]
    assert np.isnan(lazy[0].shape[0])
    check(EXACT[2], (X[keep], y[keep]), lazy)


@pytest.mark.parametrize("limit", [None, 60_000])
def test_sparse_chunks_stay_sparse(limit):
    X, y = numbers((200, 100))
    X = np.where(X > 1, X, 0)
    lazy_X, lazy_y = arrays(X, y)
    lazy_X = lazy_X.map_blocks(sparse.csr_array)
    found = fit_resample(EXACT[0], lazy_X, lazy_y, memory_limit=limit)[0].compute()
    assert sparse.issparse(found)
    assert (found != EXACT[0].fit_resample(sparse.csr_array(X), y)[0]).nnz == 0


def test_unknown_categories_are_united():
    X, y = customers()
    X = X[["ratio", "plan"]].astype({"plan": "string"}).sort_values("plan")
    y = y[X.index]
    lazy = split(X, [100, 200]).astype({"plan": "category"})
    assert not lazy["plan"].cat.known
    found = fit_resample(EXACT[2], lazy, split(y, [50]).astype("category"))[0].compute()
    assert found["plan"].dtype == "category"
    expected = EXACT[2].fit_resample(X, y)[0]
    pd.testing.assert_frame_equal(found.astype({"plan": "string"}), expected)


def test_a_text_column_that_is_empty_in_one_partition():
    X, y = customers()
    X.loc[:99, "name"] = None
    check(EXACT[2], (X, y), (split(X, [100]), split(y, [100])))


def test_parquet_in_and_out(tmp_path):
    """Dask reads one column in fewer partitions than many."""
    X, y = customers()
    X = X.drop(columns="name")
    split(X.assign(label=y), range(40, 380, 40)).to_parquet(tmp_path / "in")
    rows = dd.read_parquet(tmp_path / "in")
    lazy = rows.drop(columns="label"), rows["label"]
    X_new, y_new = fit_resample(EXACT[1], *lazy)
    X_new.assign(label=y_new).to_parquet(tmp_path / "out")
    X_all, y_all = EXACT[1].fit_resample(*dask.compute(*lazy))
    found = dd.read_parquet(tmp_path / "out").compute()
    pd.testing.assert_frame_equal(found, X_all.assign(label=y_all), check_categorical=False)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(380)[::-1] % 200, name="id"),
        pd.date_range("2024-01-01", periods=380, tz="Asia/Tokyo")._with_freq(None),
        pd.Index([f"new_{at}" if at % 50 == 7 else f"row {at}" for at in range(380)]),
    ],
    ids=["repeated", "dates", "words"],
)
@pytest.mark.parametrize("limit", [None, "200kB"])
def test_new_rows_get_the_index_of_one_process(index, limit):
    X, y = numbers()
    X, y = pd.DataFrame(X, index), pd.Series(y, index)
    check(EXACT[0], (X, y), (split(X, [99]), split(y, [200])), memory_limit=limit)


def test_results_are_paired_by_position_when_labels_repeat():
    X, y = customers()
    X, y = X.set_axis(X.index % 100), y.set_axis(y.index % 100)
    X_new, y_new = fit_resample(EXACT[0], split(X, [100, 200]), split(y, [100, 200]))
    X_all, y_all = EXACT[0].fit_resample(X, y)
    pd.testing.assert_frame_equal(X_new.assign(y=y_new).compute(), X_all.assign(y=y_all))
    assert len(X_new) == len(y_new) == 900
    assert X_new[y_new == "asks"]["ratio"].count().compute() == 300
    assert X_new.head(2).equals(X.head(2))


def test_a_frame_beside_an_array():
    X, y = numbers()
    check(EXACT[0], (pd.DataFrame(X), y), (split(pd.DataFrame(X), [9]), da.from_array(y, 50)))
    check(EXACT[0], (X, pd.Series(y)), (da.from_array(X, 50), split(pd.Series(y), [9])))


def test_one_hot_and_multilabel_y():
    X, y = numbers()
    flags = np.eye(3, dtype=np.int8)[y]
    check(EXACT[0], (X, flags), arrays(X, flags))
    flags[300::3, 2] = 1
    check(TO_ROUNDING[0], (X, flags), arrays(X, flags), exact=False)


@pytest.mark.parametrize(
    "strategy", [0.5, 0.01, "minority", {1: 70}, lambda y: {2: 2 * Counter(y)[2]}]
)
def test_strategies(strategy):
    X, y = numbers()
    check(m.SMOTE(sampling_strategy=strategy, random_state=0), (X, y), arrays(X, y))


def test_the_result_is_lazy_and_repeatable_without_a_seed():
    X, y = numbers()
    sampler = m.SMOTE(sampling_strategy={2: 10**7}).set_params(random_state=None)
    X_new, _ = fit_resample(sampler, *arrays(X, y), memory_limit="8GB")
    assert sampler.sampling_strategy_ == {2: 10**7 - 20}
    assert np.array_equal(X_new[-3:].compute(), X_new[-3:].compute())


def test_an_earlier_fit_is_forgotten():
    X, y = numbers()
    sampler = m.SMOTE().fit(X, y)
    fit_resample(sampler, *arrays(X + 100, y))
    with pytest.raises(NotFittedError):
        sampler.sample(1)


def test_a_class_of_one_row_is_copied_with_a_warning():
    X, y = numbers((100, 1))
    with pytest.warns(UserWarning, match="Class 1 has one row"):
        X_new, _ = fit_resample(m.SMOTE(), *arrays(X, y, 30))
    assert (X_new[101:] == X[y == 1]).all().compute()


@pytest.mark.parametrize(
    "sampler",
    [
        *(m.SVMSMOTE(), m.KMeansSMOTE(), m.ProWSyn(), m.SMOTEN(), m.MLSMOTE(), m.SMOTEENN()),
        *(m.SMOTETomek(), m.TomekLinks(), m.EditedNearestNeighbours(), m.AutoSampler(rule="cv")),
        m.ADASYN(n_neighbors=NearestNeighbors()),
    ],
    ids=repr,
)
def test_samplers_that_cannot_run_on_partitions_are_refused_by_name(sampler):
    with pytest.raises(ValueError, match=f"^{type(sampler).__name__} .* partitions"):
        fit_resample(sampler, *arrays(*numbers()))


@pytest.mark.parametrize("sampler", [m.ADASYN(), m.PCASampler(n_components="pa")], ids=repr)
def test_so_are_those_that_cannot_split_a_class(sampler):
    with pytest.raises(ValueError, match=f"^{type(sampler).__name__} needs all of class 1 on one"):
        fit_resample(sampler, *arrays(*numbers()), memory_limit="30kB")


def test_bad_input():
    X, y = numbers()
    lazy_X, lazy_y = arrays(X, y)
    frame, series = pd.DataFrame(X), pd.Series(y)
    X_inf = np.where(np.arange(380)[:, None] == 205, np.inf, X)
    for arguments, kind, message in [
        ((X, lazy_y), TypeError, "X must be a Dask array or data frame"),
        ((lazy_X, y), TypeError, "y must be a Dask"),
        ((lazy_X[:, 0], lazy_y), ValueError, "X must be 2-D"),
        ((lazy_X, lazy_y[1:]), ValueError, "X has 380 rows, and y has 379"),
        ((lazy_X[:0], lazy_y[:0]), ValueError, "X has 0 rows"),
        ((lazy_X, lazy_y * 0), ValueError, "more than 1 class"),
        (arrays(X_inf, y), ValueError, "partition 2: X contains infinity in column 0, row 5"),
        ((lazy_X, da.where(lazy_y == 2, np.nan, lazy_y)), ValueError, "y is missing"),
        ((split(frame, [9]), split(series[::-1], [9])), ValueError, "different indexes"),
        ((split(frame.set_axis([2**63 - 1] * 380), [9]), lazy_y), ValueError, "no room"),
        ((split(frame.set_index([0, 1]), [9]), lazy_y), ValueError, "MultiIndex"),
    ]:
        with pytest.raises(kind, match=message):
            fit_resample(m.SMOTE(), *arguments)
    with pytest.raises(TypeError, match="one of manifill's samplers"):
        fit_resample(PCA(), lazy_X, lazy_y)
    with pytest.raises(ValueError, match="memory_limit"):
        fit_resample(m.SMOTE(), lazy_X, lazy_y, memory_limit=0)
    with pytest.raises(ValueError, match="sampling_strategy asks for"):
        fit_resample(m.SMOTE(sampling_strategy={1: 10**12}), lazy_X, lazy_y)


def test_no_partition_waits_in_memory_for_the_sample_to_be_asked_for():
    """A cluster may run a task that has no inputs last, however many others need its result."""
    (X, y), needs = numbers(), []

    def note(graph):
        needs.extend(task.dependencies for task in graph.values())

    with Callback(start=note):
        fit_resample(m.SMOTE(), da.from_array(X, (100, 5)), da.from_array(y, 100))
    of_parts = [keys for keys in needs if any(str(key).startswith("Part-") for key in keys)]
    assert {len(keys) for keys in of_parts} == {1}

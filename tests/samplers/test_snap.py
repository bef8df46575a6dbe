"""New rows hold only what real rows could."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

import manifill
from manifill import SMOTE, SMOTENC, KDESampler, LocalManifoldSampler, PCASampler
from support.shops import CODES, RANKS, shop

pytestmark = pytest.mark.filterwarnings("ignore::manifill.ClassWarning")

INTERPOLATING = {
    "SMOTE": lambda **given: SMOTE(standardize=True, **given),
    "ADASYN": manifill.ADASYN,
    "Borderline-2": lambda **given: manifill.BorderlineSMOTE(kind="borderline-2", **given),
    "SVMSMOTE": lambda **given: manifill.SVMSMOTE(standardize=True, **given),
    "ProWSyn": manifill.ProWSyn,
}
SAMPLERS = INTERPOLATING | {
    "ROSE": lambda **given: manifill.RandomOverSampler(shrinkage=1.0, **given),
    "PCA": PCASampler,
    "PCA unbounded": lambda **given: PCASampler(bounded=False, **given),
    "KDE": KDESampler,
    "Local": LocalManifoldSampler,
    "Embedding": lambda **given: manifill.EmbeddingSampler(PCA(8), **given),
    "Auto": manifill.AutoSampler,
}
HOT = ["red", "green", "blue", "grey"]


def new_rows(sampler, X, y, n=4000):
    """Of class 1."""
    sampler.set_params(random_state=0, sampling_strategy={1: int((y == 1).sum()) + n})
    return sampler.fit_resample(X, y)[0][len(y) :]


def with_noise(columns, n_rare=60, seed=0):
    """An array of these columns and two continuous ones. The first rows are the rare class."""
    columns = np.column_stack(columns) if isinstance(columns, list) else columns
    noise = np.random.default_rng(seed + 100).normal(size=(len(columns), 2))
    return np.c_[columns, noise], (np.arange(len(columns)) < n_rare).astype(int)


@pytest.fixture(scope="module", params=SAMPLERS)
def drawn(request):
    """A table, the seeds, and new rows with and without snapping."""
    X, y = shop()
    sampler = SAMPLERS[request.param]()
    new, plain = new_rows(sampler, X, y), new_rows(SAMPLERS[request.param](snap=False), X, y)
    return X, X.iloc[sampler.sample_indices_[len(y) :]], new, plain


@pytest.mark.parametrize("column", ["flag", "visits", "scaled_flag", "scaled_visits", "code"])
def test_a_column_of_few_values_gets_only_those(drawn, column):
    X, _, new, plain = drawn
    assert set(new[column].dropna()) <= set(X[column].dropna())
    assert column == "code" or not set(plain[column].dropna()) <= set(X[column].dropna())


def test_gaps_stay_gaps(drawn):
    _, _, new, plain = drawn
    assert new.flag.isna().any()
    pd.testing.assert_frame_equal(new.isna(), plain.isna())


def test_money_keeps_its_decimals(drawn):
    X, _, new, _ = drawn
    assert (new.net == new.net.round(2)).all()
    assert new.net.nunique() > len(X)


def test_a_value_that_is_constant_in_the_class_is_kept(drawn):
    assert (drawn[2].limit == 0.4375).all()


def test_undeclared_one_hot_groups_have_exactly_one_set(drawn):
    _, _, new, _ = drawn
    assert new[HOT].isin([0, 1]).all(axis=None)
    assert (new[HOT].sum(axis=1) == 1).all()
    assert (new.card ^ new.cash).all()


def test_a_sum_holds(drawn):
    _, _, new, _ = drawn
    assert (new.total == (new.net + new.tax).round(2)).all()


def test_a_number_agrees_with_the_category_that_fixes_it(drawn):
    _, _, new, plain = drawn
    assert (new.grade.map(RANKS) == new["rank"]).all()
    assert (plain.grade.map(RANKS) != plain["rank"]).any()


def test_continuous_columns_are_left_alone(drawn):
    _, _, new, plain = drawn
    pd.testing.assert_series_equal(new.score, plain.score)


def test_means_stay_where_the_plain_arithmetic_or_the_seeds_have_them(drawn):
    X, seeds, new, plain = drawn
    seeds, new, plain = (
        rows.drop(columns=["grade", "rank"]).astype(float) for rows in (seeds, new, plain)
    )
    ends = pd.concat([plain.mean(), seeds.mean()], axis=1)
    moves = abs(new.mean() - new.mean().clip(ends.min(axis=1), ends.max(axis=1)))
    assert (moves / X[moves.index].astype(float).std()).max() < 0.07


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_value_goes_to_one_of_its_two_neighbours_without_bias(instruction_set, dtype):
    rng = np.random.default_rng(0)
    columns = [rng.choice(CODES, 500), rng.integers(0, 40, 500) / 10, rng.choice([-0.3, 7.1], 500)]
    columns += [(rng.integers(0, 300, 500) - 17.3) / 9.7]
    X, y = with_noise(columns)
    X = X.astype(dtype)
    new, plain = (new_rows(SMOTE(snap=on), X, y, 20_000).astype(float) for on in (True, False))
    grids = [CODES, np.arange(40) / 10, [-0.3, 7.1], (np.arange(300) - 17.3) / 9.7]
    for at, grid in enumerate(np.asarray(grid, dtype).astype(float) for grid in grids):
        above = grid.searchsorted(plain[:, at]).clip(1, len(grid) - 1)
        low, high = grid[above - 1], grid[above]
        share, chosen = ((rows[:, at] - low) / (high - low) for rows in (plain, new))
        np.testing.assert_allclose(chosen, chosen > 0.5, atol=1e-3 if at == 3 else 0)
        for part in (share < 0.5, share >= 0.5):
            assert abs(chosen[part].mean() - share[part].mean()) < 0.015


@pytest.mark.parametrize("frame", [False, True])
def test_money_in_single_precision(frame):
    amounts = np.random.default_rng(0).lognormal(5, 2, 400).round(2).astype(np.float32)
    amounts[:10] = 1234.57
    X, y = with_noise([amounts])
    X = pd.DataFrame(X).astype({0: np.float32}) if frame else X.astype(np.float32)
    new, plain = (np.asarray(new_rows(SMOTE(snap=on), X, y))[:, 0] for on in (True, False))
    np.testing.assert_array_equal(new.astype(float).round(2).astype(np.float32), new)
    assert (new[plain == amounts[0]] == amounts[0]).all()


@pytest.mark.parametrize("make", [SMOTE, LocalManifoldSampler, KDESampler])
@pytest.mark.parametrize("layout", ["scattered", "first dropped", "scaled", "gaps"])
def test_one_hot_groups_in_other_layouts(make, layout):
    rng = np.random.default_rng(0)
    flags = np.hstack([np.eye(n)[rng.integers(n, size=600)] for n in (4, 3)])
    groups, fewest = [[0, 1, 2, 3], [4, 5, 6]], 1
    if layout == "scattered":
        flags, groups = flags[:, [0, 4, 1, 5, 2, 6, 3]], [[0, 2, 4, 6], [1, 3, 5]]
    elif layout == "first dropped":
        flags, groups, fewest = flags[:, [1, 2, 3, 5, 6]], [[0, 1, 2], [3, 4]], 0
    elif layout == "scaled":
        flags = (flags - flags.mean(axis=0)) / flags.std(axis=0)
    else:
        flags[::10] = np.nan
    X, y = with_noise(flags)
    new, plain = (new_rows(make(snap=on), X, y)[:, :-2] for on in (True, False))
    for group in groups:
        assert set((new[~np.isnan(plain[:, 0])][:, group] > 0).sum(axis=1)) == {fewest, 1}
    assert all(set(new[:, at][new[:, at] > 0]) == {np.nanmax(X[:, at])} for at in groups[0])
    moves = np.nanmean(new, axis=0) - np.nanmean(plain, axis=0)
    assert np.abs(moves / np.nanstd(flags, axis=0)).max() < 0.07


def test_independent_flags_are_not_taken_for_a_group():
    X, y = with_noise(np.random.default_rng(0).random((600, 12)) < 0.08)
    assert not SMOTE().fit(X, y)._fitted.findings[1].relations


@pytest.mark.parametrize("make", [SMOTE, LocalManifoldSampler])
@pytest.mark.parametrize("key", ["code", "one-hot"])
def test_a_number_agrees_with_an_encoded_category(make, key):
    levels = np.random.default_rng(0).integers(6, size=500)
    prices = np.array([3.71, 0.2, 55.0, 9.99, 1.25, 18.4])
    X, y = with_noise([prices[levels], levels if key == "code" else np.eye(6)[levels]])
    new = new_rows(make(), X, y)
    found = new[:, 1].astype(int) if key == "code" else new[:, 1:7].argmax(axis=1)
    np.testing.assert_array_equal(new[:, 0], prices[found])


def test_each_number_follows_its_own_category_where_categories_are_voted_on():
    rng = np.random.default_rng(0)
    a, b = rng.integers(5, size=(2, 500))
    X, y = with_noise([a, b, np.sqrt(a), np.exp(b)])
    new = new_rows(SMOTENC([0, 1]), X, y)
    np.testing.assert_array_equal(new[:, 2:4], np.c_[np.sqrt(new[:, 0]), np.exp(new[:, 1])])


@pytest.mark.parametrize("make", [SMOTE, LocalManifoldSampler, KDESampler])
def test_chained_sums_differences_and_shares_hold_within_the_range(make):
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(1, 900, (3, 500)).astype(float)
    start = 1.7e9 + rng.integers(0, 10**6, 500)
    shares = rng.multinomial(1000, [0.2, 0.3, 0.5], 500) / 10
    X, y = with_noise([a + b + c, a, b, a + b, c, start, start + a - c, shares])
    new = new_rows(make(), X, y)
    grand, a, b, both, c, start, end = new[:, :7].T
    holds = (both == a + b) & (grand == both + c) & (end == start + a - c)
    assert holds.all()
    np.testing.assert_allclose(new[:, 7:10].sum(axis=1), 100, atol=1e-9)
    assert (X.min(axis=0) <= new.min(axis=0)).all()
    assert (new.max(axis=0) <= X.max(axis=0)).all()


@pytest.mark.parametrize("make", [SMOTE, PCASampler, manifill.AutoSampler])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("beside", [0, 3])
def test_vectors_of_unit_length_keep_it(make, dtype, beside):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 100)) + 0.3
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    X = np.c_[rng.random((300, beside)), vectors, rng.random((300, beside))].astype(dtype)
    y = (np.arange(300) < 30).astype(int)
    new, plain = (new_rows(make(snap=on), X, y, 500) for on in (True, False))
    inside = slice(beside, beside + 100)
    plain[:, inside] /= np.linalg.norm(plain[:, inside], axis=1, keepdims=True)
    np.testing.assert_allclose(new, plain, atol=1e-6)


def test_the_sine_and_cosine_of_an_hour_stay_those_of_an_hour():
    angles = np.random.default_rng(0).integers(24, size=600) * np.pi / 12
    X, y = with_noise([np.sin(angles), np.cos(angles)])
    assert set(map(tuple, new_rows(SMOTE(), X, y)[:, :2])) <= set(map(tuple, X[:, :2]))


def untouched():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(500, 40))
    yield "tiny", np.arange(40.0).reshape(20, 2)
    yield "continuous", normal
    yield "single precision", (normal * 10.0 ** np.linspace(-8, 5, 40)).astype(np.float32)
    yield "mostly zeros", normal * (rng.random((500, 40)) < 0.01) + np.eye(1, 40) * normal
    yield "evenly spaced", np.c_[np.linspace(0, 1, 500), normal[:, :3]]
    yield "low rank", normal[:, :3] @ rng.normal(size=(3, 12))
    yield "nearly constant", 0.25 + 1e-4 * normal[:, :16]
    yield "huge", normal * 1e150


@pytest.mark.parametrize("make", [SMOTE, KDESampler])
@pytest.mark.parametrize("X", [pytest.param(X, id=name) for name, X in untouched()])
def test_without_evidence_nothing_changes(make, X):
    y = (np.arange(len(X)) % 4 == 0).astype(int)
    np.testing.assert_array_equal(*(new_rows(make(snap=on), X, y, 300) for on in (True, False)))


def test_without_snapping_integer_dtypes_are_still_rounded_fairly():
    X, y = with_noise([np.arange(500) % 2])
    new = new_rows(SMOTE(snap=False), pd.DataFrame(X).astype({0: np.int8}), y)
    assert new[0].dtype == np.int8
    assert abs(new[0].mean() - 0.5) < 0.05


def test_a_value_that_the_sampled_rows_lack_is_not_cut_off():
    rng = np.random.default_rng(0)
    counts = (rng.random((12_000, 60)) < 0.3) * 2.5
    counts[rng.choice(10_000, 60, replace=False), np.arange(60)] = 1000
    X, y = with_noise(counts, n_rare=10_000)
    new = new_rows(KDESampler(bandwidth=0), X, y, 10_000)
    np.testing.assert_array_equal(new[:, :60].sum(axis=0), counts[:10_000].sum(axis=0))


@pytest.mark.parametrize("name", INTERPOLATING)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_rows_get_the_same_values(name, dtype):
    X, y = shop()
    vectors = np.random.default_rng(0).random((len(y), 30)) ** 9
    vectors *= vectors > 0.01
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    X = np.c_[X.assign(grade=X.grade.factorize()[0]).fillna(0).astype(float), vectors].astype(dtype)
    dense = new_rows(INTERPOLATING[name](), X, y, 500)
    stored = new_rows(INTERPOLATING[name](), sparse.csr_array(X), y, 500)
    np.testing.assert_array_equal(stored.toarray(), dense)
    assert stored.nnz == np.count_nonzero(dense)
    assert stored.has_sorted_indices


def test_a_sparse_number_follows_a_category_from_a_row_that_is_no_parent():
    levels = np.random.default_rng(0).integers(4, size=400)
    X, y = with_noise([levels, levels % 2 * levels * 1.5])
    X[:, 2:] *= 100
    new = new_rows(SMOTENC([0]), sparse.csr_array(X), y).toarray()
    np.testing.assert_array_equal(new[:, 1], new[:, 0] % 2 * new[:, 0] * 1.5)


@pytest.mark.parametrize("make", [SMOTE, LocalManifoldSampler])
def test_rows_depend_only_on_their_numbers(instruction_set, make):
    X, y = shop()
    whole = new_rows(sampler := make(n_jobs=2), X, y, 30_000).reset_index(drop=True)
    pd.testing.assert_frame_equal(
        new_rows(make(n_jobs=1), X, y, 30_000).reset_index(drop=True), whole
    )
    for start, n in [(0, 1), (7, 3), (29_000, 1000)]:
        part = pickle.loads(pickle.dumps(sampler)).sample(n, start=start)[0]
        pd.testing.assert_frame_equal(part, whole[start : start + n].reset_index(drop=True))


def test_polars_gets_the_same_rows_as_pandas():
    X, y = shop()
    found = new_rows(SMOTE(), pl.from_pandas(X), y).to_pandas()
    pd.testing.assert_frame_equal(found, new_rows(SMOTE(), X, y).reset_index(drop=True))


def test_a_fit_keeps_none_of_the_other_classes_amounts_or_ids():
    rng = np.random.default_rng(0)
    accounts = rng.choice(rng.integers(10**8, 10**9, 60), 2000)
    X, y = with_noise([rng.uniform(10, 99, 2000).round(2), accounts], n_rare=20)
    stored = pickle.dumps(SMOTE().fit(X, y))
    assert all(value.tobytes() in stored for value in X[:20, 1])
    assert not any(value.tobytes() in stored for value in np.setdiff1d(X[20:], X[:20]))
    assert set(new_rows(SMOTE(), X, y)[:, 1]) <= set(X[:20, 1])


@pytest.mark.parametrize("make", [manifill.SMOTEENN, manifill.SMOTETomek])
def test_combined_samplers_pass_snap_on(make):
    X, y = with_noise([np.arange(300) % 2 * 0.01])
    for on in (True, False):
        values = make(snap=on, random_state=0).fit_resample(X, y)[0][:, 0]
        assert np.isin(values, X[:, 0]).all() == on


def test_snap_must_be_true_or_false():
    with pytest.raises(TypeError, match="snap must be True or False, not 'no'"):
        SMOTE(snap="no").fit(*with_noise([np.arange(100)]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 3, 9, 21, 37])
@pytest.mark.parametrize("kinds", ["w", "t", "d", "wc", "tc", "wt", "ttttttttttttttttwdl"])
def test_a_cell_is_rounded_alike_whatever_columns_stand_beside_it(
    instruction_set, dtype, width, kinds
):
    """Dense rows get a formula that suits several columns, and sparse ones the general one."""
    rng = np.random.default_rng(0)
    makers = {
        "w": lambda: rng.integers(-500, 500, 300),
        "t": lambda: rng.choice(rng.normal(size=2), 300),
        "d": lambda: rng.normal(size=300).round(2),
        "l": lambda: rng.choice(CODES, 300),
        "c": lambda: rng.normal(size=300),
    }
    X = np.column_stack([makers[kind]() for kind in (kinds * width)[:width]]).astype(dtype)
    y = (np.arange(300) < 40).astype(int)
    dense, stored = (new_rows(SMOTE(), rows, y, 300) for rows in (X, sparse.csr_array(X)))
    np.testing.assert_array_equal(stored.toarray(), dense)


@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_counts_keep_their_range_where_rows_step_beyond_their_seeds(dtype, container):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 1000, (600, 3))
    y = (X[:, 0] > 850).astype(int)
    plain = new_rows(manifill.SVMSMOTE(snap=False), X.astype(float), y)
    new = new_rows(manifill.SVMSMOTE(snap=dtype is float), container(X.astype(dtype)), y)
    assert plain.max() > X.max() + 1
    assert X.min() <= new.min() < new.max() == X.max()

"""Each engine, when forced, gives the answers of brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from manifill.neighbors.index import Index
from support.brute_force import brute_force
from support.search_inputs import KINDS, make, with_codes, with_gaps

ENGINES = ["direct", "screen", "byte_screen", "tree", "inverted_index"]
MISMATCH = 0.7


def assert_exact(engine, rows, k, queries=None, own=None, among=None, within=None, checked=25):
    """Rows and queries are pairs of numbers and codes. Returns what each engine answered."""

    def native(numbers, codes):
        numbers = sparse.csr_array(numbers) if engine == "inverted_index" else numbers
        return Index(numbers, codes, mismatch=MISMATCH).native

    distances, found, answered = native(*rows).search(
        queries and native(*queries), k, own, among, within, engine=engine
    )
    chosen = np.unique(np.linspace(0, len(found) - 1, checked).astype(int))
    numbers, codes = queries or rows
    expected = brute_force(
        rows[0],
        k,
        numbers[chosen],
        codes=(rows[1], codes[chosen]),
        mismatch=MISMATCH,
        own=chosen if queries is None else None if own is None else own[chosen],
        among=among,
        within=None if within is None else within[chosen],
    )
    np.testing.assert_array_equal(found[chosen], expected[1])
    np.testing.assert_array_equal(distances[chosen], expected[0])
    return answered


def table(engine, kind, count, columns, levels=(), gaps=0.0, dtype="d", seed=0):
    """As much of such a table as the engine takes."""
    numbers = make(kind, count, columns, seed).astype(dtype)
    if engine not in ("byte_screen", "inverted_index"):
        numbers = with_gaps(numbers, gaps, seed)
    return with_codes(numbers, () if engine == "byte_screen" and columns else levels, seed)


@pytest.mark.parametrize("engine", ENGINES)
@settings(max_examples=40)
@given(
    kind=st.sampled_from(KINDS),
    count=st.sampled_from([2, 7, 33, 150, 700, 1500]),
    columns=st.sampled_from([0, 1, 2, 3, 8, 9, 17, 40, 70, 530]),
    levels=st.lists(st.sampled_from([1, 2, 5, 70, 20_000]), max_size=5) | st.just([3] * 37),
    gaps=st.tuples(*[st.sampled_from([0, 0, 0.02, 0.6])] * 2),
    dtypes=st.sampled_from(["dd", "ff", "df", "fd"]),
    k=st.sampled_from([1, 5, 25, 40]),
    n_queries=st.sampled_from([None, 1, 70]),
    limits=st.sets(st.sampled_from(["own", "among", "within"])),
)
def test_any_table(
    instruction_set, engine, kind, count, columns, levels, gaps, dtypes, k, n_queries, limits
):
    rng, levels = np.random.default_rng(0), levels or [3] * (not columns)
    kind, count = kind if columns else "noise", min(count, 150) if columns > 100 else count
    rows = table(engine, kind, count, columns, levels, gaps[0], dtypes[0])
    queries = n_queries and table(engine, kind, n_queries, columns, levels, gaps[1], dtypes[1], 1)
    options = {}
    if n_queries and "own" in limits:
        options["own"] = rng.integers(-1, count, n_queries)
    if n_queries and "among" in limits:
        options["among"] = np.unique(rng.integers(count, size=count))
    if "within" in limits:  # Some radii are exactly a neighbour's distance.
        some = brute_force(rows[0], 3, rows[0][:9], codes=(rows[1],) * 2, mismatch=MISMATCH)[0]
        options["within"] = rng.choice(some.ravel(), n_queries or count)
    assert_exact(engine, rows, k, queries, **options, checked=12)


@pytest.mark.parametrize(
    ("engine", "kind", "columns", "levels", "gaps"),
    [
        ("direct", "noise", 5, [4], 0.1),
        ("screen", "noise", 30, [], 0),
        ("screen", "noise", 30, [4, 300], 0),
        ("screen", "noise", 30, [], 0.02),
        ("screen", "far clusters", 12, [4], 0.02),
        ("byte_screen", "noise", 64, [], 0),
        ("tree", "noise", 3, [], 0),
        ("tree", "noise", 6, [], 0.05),
        ("tree", "decimals", 2, [2, 5, 70], 0.05),
        ("tree", "binary", 20, [], 0),
        ("tree", "manifold", 40, [3], 0),
        ("inverted_index", "short texts", 200, [3], 0),
    ],
)
def test_a_forced_engine_answers_a_large_table(
    instruction_set, engine, kind, columns, levels, gaps
):
    if (engine, instruction_set) == ("byte_screen", "baseline"):
        pytest.skip("needs byte products")
    count = 9000 if engine == "tree" else 2500
    rows = table(engine, kind, count, columns, levels, gaps)
    assert assert_exact(engine, rows, 5)[engine] > 0.9 * count
    queries = table(engine, kind, 300, columns, levels, gaps, seed=1)
    assert assert_exact(engine, rows, 5, queries, checked=15)[engine] > 270


@pytest.mark.parametrize(("numbers", "flags"), [(0, 9), (3, 39), (20, 130), (70, 20)])
def test_flags_are_kept_as_bits_whatever_else_their_columns_prove_to_hold(
    instruction_set, numbers, flags
):
    rng = np.random.default_rng(0)
    shares, steps = rng.choice([0, 0.002, 0.1, 0.5], flags), rng.choice([-3, 0.01, 1, 40], flags)
    X = np.c_[
        0.3 * make("noise", 3200, 70)[:, :numbers], 7 + steps * (rng.random((3200, flags)) < shares)
    ]
    X = np.ascontiguousarray(X[:, rng.permutation(numbers + flags)])
    X[1::1500] += 0.4  # third values, which a sample is unlikely to show
    rows, (queries, codes) = with_codes(X[:3000], [3]), with_codes(X[3000:], [3])
    assert assert_exact("tree", rows, 5) == {"tree": 3000}
    between = (queries + queries[::-1]) / 2
    for asked in (queries, between, with_gaps(queries, 0.1)):
        assert assert_exact("tree", rows, 5, (asked, codes)) == {"tree": 200}


@pytest.mark.parametrize(
    ("columns", "levels", "gaps"),
    [(0, [150, 300, 5000], 0), (3, [2000], 0.05), (2, [3, 10**9, 200], 0), (30, [500], 0)],
)
def test_codes_of_many_levels(instruction_set, columns, levels, gaps):
    rows = table("tree", "manifold" if columns > 3 else "noise", 33_000, columns, levels, gaps)
    some = np.arange(0, 33_000, 999)
    queries = tuple(part[some] for part in rows)
    assert_exact("tree", rows, 2, queries, own=some, checked=6)
    assert_exact("tree", rows, 60, queries, among=np.arange(0, 33_000, 3), checked=6)


def test_queries_far_from_a_tight_cluster_and_its_strays(instruction_set):
    X = make("noise", 3000, 4) * np.where(np.arange(3000) % 100, 1, 300)[:, None]
    queries = make("noise", 60, 4, seed=1) * np.geomspace(1, 1e7, 60)[:, None]
    for k in (1, 40):
        assert_exact("tree", with_codes(X, []), k, with_codes(queries, []), checked=60)


def test_a_direct_search_of_many_rows(instruction_set):
    rows, queries = (table("direct", "decimals", n, 3, [2], seed=n) for n in (40_001, 19))
    assert_exact("direct", rows, 20, queries, checked=5)


@pytest.mark.parametrize(
    ("kind", "count", "columns", "levels", "gaps", "engine"),
    [
        ("noise", 20, 5, [], 0, "direct"),
        ("noise", 4000, 14, [], 0, "screen"),
        ("noise", 20_000, 3, [], 0, "tree"),
        ("noise", 20_000, 3, [], 0.02, "tree"),
        ("noise", 20_000, 3, [4, 9], 0, "tree"),
        ("manifold", 10_000, 64, [], 0, "tree"),
    ],
)
def test_the_plan(kind, count, columns, levels, gaps, engine):
    rows = Index(*table(engine, kind, count, columns, levels, gaps)).native
    answered = rows.search(None, 5)[2]
    assert max(answered, key=answered.get) == engine


def test_a_tree_is_built_once_small_searches_would_have_paid_for_it():
    rows, query = (Index(make("noise", n, 3)).native for n in (20_000, 1))
    used = [[*rows.search(query, 5)[2]] for _ in range(200)]
    assert (used[0], used[-1]) == (["direct"], ["tree"])

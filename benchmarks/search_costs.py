"""Measures the constants of cpp/search/costs.hpp, in nanoseconds on one thread.

Each engine is forced on tables of several widths, and a line is fitted to its times.
"""

import timeit
from functools import partial

import numpy as np
from scipy.optimize import nnls

from inputs import matrix
from manifill import _core
from manifill.neighbors.index import Index

LANES = {"baseline": 4, "avx2": 8, "avx512": 16}[_core.active_instruction_set()]
WIDTHS = np.array([4, 16, 32, 64, 128])


def native(rows, columns, kind="noise", gaps=0.0, seed=0):
    X = matrix(rows, columns, kind, seed=seed)
    X[np.random.default_rng(seed).random(X.shape) < gaps] = np.nan
    return Index(X).native


def nanoseconds(call):
    return 1e9 * min(timeit.repeat(call, number=1, repeat=3))


def search_time(engine, rows, queries, columns, k=1, gaps=0.0):
    searched, asked = native(rows, columns, gaps=gaps), native(queries, columns, seed=1)
    return nanoseconds(lambda: searched.search(asked, k, engine=engine, n_jobs=1))


def build_time(rows, columns, kind):
    """Of a tree and one walk. A forced search keeps its tree, so each round starts afresh."""
    X, query = matrix(rows, columns, kind), native(1, columns, kind)
    return nanoseconds(
        lambda: Index(X, has_gaps=False).native.search(query, 1, engine="tree", n_jobs=1)
    )


def fit(name, time_at, widths=WIDTHS, scale=1.0):
    times = np.array([time_at(int(width)) for width in widths])
    # Dividing by the times fits the relative errors.
    terms = np.column_stack([np.ones(len(widths)), scale * widths]) / times[:, None]
    fixed, each = nnls(terms, np.ones(len(widths)))[0]
    print(f"{name}{{{fixed:.3g}, {each:.3g}}}")


def score_time(columns, gaps=0.0):
    few, many = (search_time("screen", rows, 600, columns, gaps=gaps) for rows in (5000, 25_000))
    quantising = search_time("screen", 20_000, 1, columns, gaps=gaps)
    return (many - few - quantising) / (20_000 * 600) * LANES


def candidate_time(columns):
    short, long = (search_time("screen", 2048, 2000, columns, k) for k in (2, 12))
    return (long - short) / (2000 * 10)


def node_time(columns):
    """A query that allows no distance goes straight down, in the larger tree by two more nodes."""
    times = []
    for rows in (512, 512 * 16**2):
        X = matrix(rows, columns, "noise")
        index, queries = Index(X).native, Index(X[np.arange(5000) % 16]).native
        search = partial(index.search, queries, 1, radii=np.zeros(5000), engine="tree", n_jobs=1)
        times.append(nanoseconds(search))
    return (times[1] - times[0]) / (2 * 5000)


def leaf_time(columns):
    """In noise this wide, a query opens every leaf. A gap keeps the columns as the axes."""
    few, many = (search_time("tree", rows, 500, columns, gaps=1e-3) for rows in (2048, 8192))
    return (many - few) / (500 * (8192 - 2048) / 32)


if __name__ == "__main__":
    fit("kMeasureInOrder", lambda d: search_time("direct", 2000, 200, d) / 4e5, scale=16 / LANES)
    fit("kQuantise", lambda d: search_time("screen", 50_000, 1, d) / 50_000)
    fit("kScore", score_time)
    fit("kScoreMixed", partial(score_time, gaps=0.02))
    fit("kShortlist * log(6) + kMeasureAnywhere", candidate_time)
    fit("kBuildTree", lambda d: build_time(100_000, d, "noise") / 1e5, np.array([2, 4, 8]))
    fit("kOpenNode", node_time, np.array([2, 4, 8]), 1 / LANES)
    fit("kOpenLeaf", leaf_time, np.array([32, 48, 64]), 1 / LANES)
    start = search_time("screen", 2, 1, 4) - search_time("direct", 2, 1, 4)
    print(f"kStartScreen = {start:.3g}")
    small = {d: build_time(1000, d, "manifold") for d in (32, 128, 512)}
    each_row = {d: (build_time(21_000, d, "manifold") - small[d]) / 20_000 for d in small}
    fit("kProject + kBuildTree(8)", each_row.get, np.array([*small]))
    fit("kFindDirections", lambda d: small[d] - 1000 * each_row[d], np.array([*small]))

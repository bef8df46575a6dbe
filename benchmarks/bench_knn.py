from functools import partial

import faiss
import numpy as np
import pykdtree.kdtree
import quitefastmst
import scipy.spatial
import sklearn.neighbors
import sklearnex.neighbors
import torch
from sklearn.preprocessing import normalize, scale

from inputs import CONTAINERS, KINDS, matrix, real
from manifill import NearestNeighbors, knn
from races import Race, as_test


def scikit_learn(module, algorithm, X, k, queries):
    # Only the trees need n_jobs; brute force uses every OpenMP thread without it.
    n_jobs = -1 if algorithm == "kd_tree" else None
    model = module.NearestNeighbors(n_neighbors=k, algorithm=algorithm, n_jobs=n_jobs)
    return model.fit(X).kneighbors(queries)[0]


def with_faiss(X, k, queries):
    return np.sqrt(faiss.knn(queries, X, k)[0])


def with_torch(X, k, queries):
    rows = torch.from_numpy(X)
    batches = torch.from_numpy(queries).split(256)
    return np.vstack([torch.cdist(batch, rows).topk(k, largest=False)[0] for batch in batches])


def with_pykdtree(X, k, queries):
    return pykdtree.kdtree.KDTree(X).query(queries, k)[0].reshape(-1, k)


def with_quitefastmst(X, k, queries):
    return quitefastmst.knn_euclid(X, k, queries)[0]


def with_scipy(X, k, queries):
    tree = scipy.spatial.cKDTree(X, balanced_tree=False)
    return tree.query(queries, k, workers=-1)[0].reshape(-1, k)


BRUTE_FORCE = {
    "scikit-learn": partial(scikit_learn, sklearn.neighbors, "brute"),
    "intelex": partial(scikit_learn, sklearnex.neighbors, "brute"),
    "faiss": with_faiss,  # It converts float64 to float32, and so solves an easier problem.
    "torch": with_torch,
}
TREES = {
    "scikit-learn tree": partial(scikit_learn, sklearn.neighbors, "kd_tree"),
    "pykdtree": with_pykdtree,
    "quitefastmst": with_quitefastmst,
    "scipy": with_scipy,
}


def peer_runner(search):
    def run(X, k, queries):
        if search is with_quitefastmst:  # It has a search of its own for a table's own rows.
            return search(X, k, queries)
        # Asking for one more and dropping the row itself is each peer's fastest self-search.
        return search(X, k + 1, X)[:, 1:] if queries is None else search(X, k, queries)

    return run


def same_distances(ours, theirs):
    # The brute-force peers expand the square, often in float32, so only rough agreement is due.
    np.testing.assert_allclose(theirs**2, ours**2, rtol=1e-3, atol=2e-3)


def peers_for(pairs, columns):
    """Leave out those that are hopelessly slow for this shape."""
    peers = dict(TREES) if columns <= 12 else {}
    if columns > 12 or pairs <= 4e8:
        peers |= {name: BRUTE_FORCE[name] for name in ("intelex", "faiss")}
    if columns > 12 and pairs <= 1e8:
        peers |= BRUTE_FORCE
    return {name: peer_runner(search) for name, search in peers.items()}


def one_hot(rows, columns, rng, groups=4):
    levels = columns // groups
    return (np.arange(levels) == rng.integers(levels, size=(rows, groups, 1))).reshape(rows, -1)


def rows_of(rows, columns, kind, dtype, seed=0):
    """The common kinds of data, and some that are hard for a search."""
    rng = np.random.default_rng(seed)
    match kind:
        case "dominant column":
            factors = np.r_[1e6, np.ones(columns - 1)]
        case "many lengths":
            factors = 10 ** rng.uniform(-6, 6, (rows, 1))
        case "standardised categories":
            return scale(one_hot(rows, columns, rng)).astype(dtype)
        case "categories and numbers":
            parts = [one_hot(rows, columns - 8, rng), matrix(rows, 8, "noise", seed=seed)]
            return scale(np.hstack(parts)).astype(dtype)
        case "counts":
            return rng.poisson(rng.gamma(2, 0.3, (rows, 1)), (rows, columns)).astype(dtype)
        case "small clumps":
            centres = matrix(rows // 40, columns, "noise")[rng.integers(rows // 40, size=rows)]
            return (centres + 1e-4 * rng.standard_normal((rows, columns))).astype(dtype)
        case _:
            return matrix(rows, columns, kind, dtype, seed)
    return (factors * matrix(rows, columns, "noise", seed=seed)).astype(dtype)


def race(rows, columns, kind="manifold", dtype="float32", k=5, queries=0, survey=True):
    def data():
        asked = rows_of(queries, columns, kind, dtype, seed=1) if queries else None
        return rows_of(rows, columns, kind, dtype), k, asked

    job = f"{queries:,} queries in" if queries else "self,"
    return Race(
        f"knn, {job} {rows:,} x {columns:,}, k={k}, {kind}, {dtype}",
        data,
        lambda X, k, asked: knn(X, k, asked)[0],
        peers_for(rows * (queries or rows), columns),
        same_distances,
        survey,
    )


def frame_race(container, rows, columns):
    return self_race(
        f"{rows:,} x {columns}, k=5, manifold, {container}",
        lambda: CONTAINERS[container](matrix(rows, columns)),
        rows,
        columns,
    )


def real_race(name, rows, columns):
    # Short rows keep the peers' float32 errors within the check's tolerance.
    return self_race(
        f"{name}, standardised, k=5", lambda: scale(real(name)[0]) / columns**0.5, rows, columns
    )


def self_race(title, make, rows, columns):
    def taking_frames(peer):
        return lambda X: peer(np.ascontiguousarray(X), 5, None)

    peers = {name: taking_frames(peer) for name, peer in peers_for(rows**2, columns).items()}
    return Race(
        f"knn, self, {title}",
        lambda: (make(),),
        lambda X: knn(X, 5)[0],
        peers,
        same_distances,
        survey=True,
    )


def stored_race(n_queries):
    """Only the queries are timed."""

    def data():
        X = matrix(1_000_000, 16)
        trees = NearestNeighbors().fit(X), pykdtree.kdtree.KDTree(X), scipy.spatial.cKDTree(X)
        return trees, matrix(n_queries, 16, seed=1)

    job = "one query" if n_queries == 1 else f"{n_queries:,} queries"
    return Race(
        f"NearestNeighbors, {job} in 1,000,000 x 16, k=5, manifold",
        data,
        lambda trees, asked: trees[0].kneighbors(asked)[0],
        {
            "pykdtree": lambda trees, asked: trees[1].query(asked, 5)[0],
            "scipy": lambda trees, asked: trees[2].query(asked, 5, workers=-1)[0],
        },
        same_distances,
    )


def embeddings(rows, columns):
    """Like those of texts: many topics, and variance that falls slowly from axis to axis."""
    rng, spreads = np.random.default_rng(0), np.arange(1, columns + 1) ** -0.45
    topics = rng.standard_normal((300, columns))[rng.integers(300, size=rows)]
    rotation = np.linalg.qr(rng.standard_normal((columns, columns)))[0]
    points = (0.7 * topics + rng.standard_normal((rows, columns))) * spreads + 0.1
    return (points @ rotation).astype(np.float32)


def cosine_race(rows, columns):
    def on_unit_rows(peer):
        return lambda X: peer(normalize(X), 5, None) ** 2 / 2

    return Race(
        f"knn, self, {rows:,} x {columns}, k=5, cosine, embeddings, float32",
        lambda: (embeddings(rows, columns),),
        lambda X: knn(X, 5, metric="cosine")[0],
        {name: on_unit_rows(peer) for name, peer in peers_for(rows**2, columns).items()},
        same_distances,
    )


def walk_race(rows, n_queries):
    def data():
        walk = matrix(rows + n_queries, 4, "noise").cumsum(axis=0)
        return walk[:rows], 5, walk[rows:]

    return Race(
        f"knn, {n_queries:,} queries that continue a random walk of {rows:,} x 4, k=5",
        data,
        lambda X, k, asked: knn(X, k, asked)[0],
        {name: peer_runner(search) for name, search in TREES.items()},
        same_distances,
        survey=True,
    )


FRAMES = [(500, 30), (20_000, 32), (100_000, 3)]
REAL_SHAPES = {
    "sonar": (208, 60),
    "yeast": (1_484, 8),
    "letter": (20_000, 16),
    "musk2": (6_598, 166),
    "gamma_right": (3_662, 256),
    "mnist5k": (5_000, 784),
}
WIDE = [(20_000, 32), (20_000, 128), (10_000, 784)]

test_knn = as_test(
    [
        *(race(*shape, survey=False) for shape in WIDE[::2]),
        race(20_000, 128, "noise", survey=False),
        race(100_000, 3, dtype="float64", survey=False),
        stored_race(1),
        stored_race(1_000),
        cosine_race(50_000, 384),
        *(race(*shape, dtype="float64") for shape in WIDE),
        *(race(*shape, queries=5_000) for shape in WIDE),
        walk_race(100_000, 2_000),
        *(race(10_001, 33, kind) for kind in KINDS),
        *(race(30_001, 5, kind, "float64") for kind in KINDS),
        *(race(10_001, 33, kind, k=k) for kind in ("manifold", "noise") for k in (1, 20, 100)),
        *(race(200_000, 32, queries=count) for count in (1, 4, 20, 100)),
        *(race(10_000, 784, queries=count) for count in (1, 10, 100)),
        *(race(*shape, "noise", queries=5_000) for shape in WIDE),
        race(200_000, 32, k=40, queries=2_000),
        *(race(50, columns, k=1, queries=100_000) for columns in (3, 32)),
        race(200_000, 3, queries=10),
        race(300, 10_000, "noise"),
        race(1_000_000, 3, dtype="float64"),
        race(100_000, 1, "noise", "float64"),
        race(30_001, 5, "dominant column", "float64"),
        race(4_000, 256, "many lengths"),
        race(100, 20_000, "noise"),
        race(200, 16, "noise", k=1, queries=50_000),
        race(4_000, 400, "standardised categories"),
        race(4_000, 200, "categories and numbers"),
        race(4_000, 300, "counts"),
        race(5_000, 3, "small clumps", "float64"),
        race(10_000, 3, "noise", "float64", k=100),
        race(100, 2_000, "noise", k=20),
        *(frame_race(container, *shape) for container in ("pandas", "polars") for shape in FRAMES),
        *(real_race(name, *shape) for name, shape in REAL_SHAPES.items()),
    ]
)

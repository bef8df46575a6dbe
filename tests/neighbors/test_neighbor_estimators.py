import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.neighbors
from scipy import sparse
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE, Isomap
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from manifill import KNeighborsTransformer, NearestNeighbors
from support.search_inputs import make

X, QUERIES = make("manifold", 150, 7), make("manifold", 20, 7, seed=1)


@parametrize_with_checks(
    [NearestNeighbors(), KNeighborsTransformer(), KNeighborsTransformer(metric="cosine")]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("fitted_as", [np.asarray, sparse.coo_matrix, pd.DataFrame])
@pytest.mark.parametrize("asked_as", [np.asarray, sparse.csc_array, lambda _: None])
def test_the_answers_are_those_of_scikit_learn(metric, fitted_as, asked_as):
    ours = NearestNeighbors(4, metric).fit(fitted_as(X))
    theirs = sklearn.neighbors.NearestNeighbors(n_neighbors=4, metric=metric).fit(X)
    asked = asked_as(QUERIES)
    plain = None if asked is None else QUERIES
    np.testing.assert_allclose(ours.kneighbors(asked), theirs.kneighbors(plain), atol=1e-12)
    np.testing.assert_equal(ours.kneighbors(asked, 9, False), theirs.kneighbors(plain, 9, False))
    for mode in ("connectivity", "distance"):
        graphs = ours.kneighbors_graph(asked, mode=mode), theirs.kneighbors_graph(plain, mode=mode)
        np.testing.assert_allclose(*(graph.toarray() for graph in graphs), atol=1e-12)


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_the_graph_is_that_of_scikit_learn(mode):
    ours = KNeighborsTransformer(4, mode).fit_transform(X)
    theirs = sklearn.neighbors.KNeighborsTransformer(n_neighbors=4, mode=mode).fit_transform(X)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    np.testing.assert_allclose(ours.data, theirs.data)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (DBSCAN(eps=0.3), "fit_predict"),
        (Isomap(n_neighbors=10, eigen_solver="dense"), "fit_transform"),
        (sklearn.neighbors.LocalOutlierFactor(n_neighbors=10), "fit_predict"),
    ],
)
def test_the_graph_stands_in_for_a_model_s_own_search(model, method):
    expected = getattr(model.set_params(metric="euclidean"), method)(X)
    steps = make_pipeline(KNeighborsTransformer(40), model.set_params(metric="precomputed"))
    np.testing.assert_allclose(getattr(steps, method)(X), expected, atol=1e-9)


def test_the_graph_feeds_tsne():
    tsne = TSNE(perplexity=5, metric="precomputed", init="random", max_iter=250, random_state=0)
    makers = KNeighborsTransformer(16), sklearn.neighbors.KNeighborsTransformer(n_neighbors=16)
    pictures = [tsne.set_params(n_jobs=1).fit_transform(m.fit_transform(X[:40])) for m in makers]
    np.testing.assert_allclose(*pictures, rtol=1e-3)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_pickle_names_no_private_class(container):
    search = NearestNeighbors(metric="cosine").fit(container(X))
    stored = pickle.dumps(search)
    assert b"neighbors.index" not in stored
    assert b"SearchRows" not in stored
    np.testing.assert_equal(pickle.loads(stored).kneighbors(QUERIES), search.kneighbors(QUERIES))


def test_later_changes_to_the_rows_do_not_reach_the_index():
    rows = X.copy()
    search = NearestNeighbors().fit(rows)
    expected = search.kneighbors(QUERIES)
    rows[:] = 0
    np.testing.assert_equal(search.kneighbors(QUERIES), expected)


def test_bad_input():
    frame = pd.DataFrame(X[:4, :2], columns=["a", "b"])
    search = NearestNeighbors().fit(frame)
    with pytest.raises(ValueError, match="n_neighbors is 5, but X has only 4 rows"):
        search.kneighbors(frame)
    with pytest.raises(ValueError, match="feature names"):
        search.kneighbors(frame[["b", "a"]], 1)
    with pytest.raises(ValueError, match="metric must be one of"):
        NearestNeighbors(metric="manhattan").fit(X)
    with pytest.raises(ValueError, match="mode must be one of"):
        KNeighborsTransformer(mode="weights").fit(X)

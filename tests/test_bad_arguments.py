"""Each mistake in an argument gets an error that names it."""

import numpy as np
import oracle
import pandas as pd
import pytest
from scipy import sparse

import lloydkit as lk

X = oracle.grid(2, 10)[0]
FRAME = pd.DataFrame(X, columns=["a", "b"])


def gap(x, c):
    return abs(x - c)


MISTAKES = {
    "as either term or distance": lambda: lk.Metric(),
    "center must be one of": lambda: lk.Metric(term=gap, center="middle"),
    "power must be a positive": lambda: lk.Metric(term=gap, power=0),
    "triangle must be True": lambda: lk.Metric(term=gap, triangle="yes"),
    "fold must be": lambda: lk.Metric(term=gap, fold="min"),
    "shape must be two lengths": lambda: lk.Metric(term=gap, shape=(3,)),
    "parameter 'p' must be a number": lambda: lk.Metric(term=lambda x, c, p: p, params={"p": "a"}),
    "takes no parameters": lambda: lk.get_metric("euclidean", p=1),
    "p must be a number of at least 1": lambda: lk.get_metric("minkowski", p=0.5),
    "period must not be negative": lambda: lk.get_metric("periodic", period=-1),
    "window must be a whole number": lambda: lk.get_metric("dtw", window=0.1),
    "w must be finite and not negative": lambda: lk.get_metric("cosine", w=[1, -1]),
    "VI must be a finite, square": lambda: lk.get_metric("mahalanobis", VI=np.ones((2, 3))),
    "VI must be positive definite": lambda: lk.get_metric("mahalanobis", VI=-np.eye(2)),
    "have 3 columns, as w does": lambda: lk.kmeans(X, 2, metric=lk.get_metric("cosine", w=[1] * 3)),
    "refine must be one of": lambda: lk.kmeans(X, 2, refine="more"),
    "progress must be None": lambda: lk.kmeans(X, 2, progress="bar"),
    "as in features=-1": lambda: lk.kmeans(np.ones((4, 2, 2)), 2),
    "it splits a variance": lambda: lk.choose_k(X, [2, 3], "calinski_harabasz", metric="manhattan"),
    "cannot take metric 'mahalanobis'": lambda: lk.kmeans(
        sparse.csr_array(X), 2, metric="mahalanobis"
    ),
    r"labels must have shape \(40,\)": lambda: lk.silhouette(X, [0, 1]),
    "labels has NaN at row 1": lambda: lk.silhouette(X[:3], [0, np.nan, 1]),
    "must be one square array": lambda: lk.kmedoids(abs(X), 2, metric="precomputed"),
    "match the number of clusters 2": lambda: lk.KMeans(2, init=X[:3]).fit(X),
    "features of the data 2": lambda: lk.KMeans(2, init=X[:2, :1]).fit(X),
    "there is no folder": lambda: lk.kmeans(X, 2).save("no such folder/fit.npz"),
    "has no history": lambda: lk.plot.cost(lk.KMeans(2).fit(X).result_),
    "X has 3 rows, but the fit has 40": lambda: lk.plot.clusters(X[:3], lk.kmeans(X, 2)),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_the_error_names_the_mistake(words):
    with pytest.raises((ValueError, TypeError, OSError), match=words):
        MISTAKES[words]()


def test_an_estimator_takes_scikit_learns_kinds_of_start(capsys):
    expected = lk.kmeans(X, 2, init=X[:2]).centers
    for start in lambda X, k, random_state: X[:k], FRAME[["b", "a"]][:2]:
        model = lk.KMeans(2, init=start, n_init=1, verbose=1).fit(FRAME)
        np.testing.assert_allclose(model.cluster_centers_, expected)
    assert "teration" in capsys.readouterr().out
    with pytest.warns(RuntimeWarning, match="performing only one init"):
        lk.KMeans(2, init=X[:2], n_init=3).fit(X)


def test_an_initialiser_can_measure_the_rows():
    def measuring(data, k, rng):
        squares = oracle.squared(X, X[:k])
        labels, costs = data.nearest(X[:k])
        np.testing.assert_array_equal(labels, squares.argmin(axis=1))
        np.testing.assert_allclose(costs, squares.min(axis=1))
        np.testing.assert_allclose(data.distances(X[:k]), np.sqrt(squares))
        return X[:k]

    assert lk.kmeans(X, 3, init=measuring).converged

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import lloydkit as lk

X, _ = oracle.grid(3, 60)
METHODS = ["silhouette", "elbow", "calinski_harabasz", "davies_bouldin", "gap"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("weights", [None, np.arange(len(X)) % 3], ids=["plain", "weighted"])
def test_every_method_finds_the_true_k(method, weights):
    choice = lk.choose_k(X, range(2, 16), method, weights=weights, rng=0)
    assert (choice.k, len(choice.best.centers), choice.at_edge, choice.sample_size) == (
        9,
        9,
        False,
        None,
    )
    assert choice.best.cost == choice.costs[9]
    assert np.all(np.diff(list(choice.costs.values())) <= 0)


@pytest.mark.parametrize("method", METHODS)
def test_duplicates_raise_nothing(method):
    assert lk.choose_k([2, 2, 2, 7, 7], range(1, 5), method, rng=0).k == 2


@pytest.mark.parametrize("method", ["silhouette", "calinski_harabasz", "davies_bouldin"])
@pytest.mark.filterwarnings("ignore:the 2 clusters are not separate")
def test_scores_equal_scikit_learns(method):
    data = oracle.blobs(700, 4, 5)
    choice = lk.choose_k(data, range(2, 12), method, rng=0)
    assert choice.scores[choice.k] == pytest.approx(
        getattr(metrics, f"{method}_score")(data, choice.best.labels)
    )


def test_the_gap_can_answer_one():
    assert lk.choose_k(np.random.default_rng(0).random((400, 2)), method="gap", rng=0).k == 1


def test_an_edge_and_a_sample_are_stated():
    with pytest.warns(lk.ClusteringWarning, match="edge of the range"):
        choice = lk.choose_k(X, range(7, 10), sample_size=200, rng=0)
    assert choice.at_edge
    assert 150 < choice.sample_size <= 200
    assert "sample" in repr(choice)


def test_trimming_and_other_metrics():
    noisy = np.vstack([X, np.random.default_rng(0).uniform(300, 900, (10, 2))])
    assert lk.choose_k(noisy, range(2, 14), metric="manhattan", trim=0.02, rng=0).k == 9


@pytest.mark.parametrize(
    ("method", "metric"),
    [
        ("calinski_harabasz", "manhattan"),
        ("gap", "cosine"),
        ("silhouette", "kullback_leibler"),
        ("davies_bouldin", "kullback_leibler"),
    ],
)
def test_a_method_that_makes_no_sense_is_refused(method, metric):
    with pytest.raises(ValueError, match=metric):
        lk.choose_k(X + 20, method=method, metric=metric)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "chebyshev"])
def test_silhouettes_equal_scikit_learns(metric):
    data = oracle.blobs(333, 7, 4)
    labels = np.array(list("abcd") * 83 + ["alone"])
    expected = metrics.silhouette_samples(data, labels, metric=metric)
    assert_allclose(lk.silhouette_samples(data, labels, metric), expected, atol=1e-9)
    assert lk.silhouette(data, labels, metric) == pytest.approx(expected.mean())


def test_silhouette_weights_are_copies_and_outliers_are_left_out():
    labels, counts = np.arange(len(X)) % 5 - 1, np.arange(len(X)) % 4
    copies = counts * (labels >= 0)
    expected = metrics.silhouette_score(X.repeat(copies, axis=0), labels.repeat(copies))
    assert lk.silhouette(X, labels, weights=counts) == pytest.approx(expected)
    with pytest.raises(ValueError, match="at least 2 clusters"):
        lk.silhouette(X, np.zeros(len(X)))


def test_a_large_silhouette_needs_no_square_matrix():
    large = oracle.grid(2, 25_000)[0].astype(np.float32)
    assert 0.7 < lk.silhouette(large, np.arange(100_000) // 25_000) < 0.8

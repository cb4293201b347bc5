"""k-medoids, fuzzy c-means, mini-batch and streams."""

import itertools

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import sorted_centers
from scipy import sparse
from scipy.spatial.distance import cdist

import lloydkit as lk


def test_known_medoids():
    for seed in range(100):
        fit = lk.kmedoids([0, 1, 2, 10, 11, 12], 2, rng=seed)
        assert (sorted(fit.medoids), fit.cost) == ([1, 4], 4)
    assert lk.kmedoids([0, 1, 2, 3, 20], 1).cost == 22


@pytest.mark.parametrize("seed", range(10))
def test_tiny_inputs_reach_the_optimum(seed):
    X, weights = oracle.blobs(13, 2, 1, seed), np.arange(13) % 3 + 1
    best = min(
        weights @ cdist(X, X[list(rows)]).min(axis=1)
        for rows in itertools.combinations(range(13), 4)
    )
    assert lk.kmedoids(X, 4, weights=weights, rng=0).cost == pytest.approx(best)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
def test_no_single_swap_helps(metric):
    X, weights = oracle.blobs(150, 3, 6, spread=1), np.arange(150) % 3
    D = cdist(X, X, dict(manhattan="cityblock", precomputed="canberra").get(metric, metric))
    data = D if metric == "precomputed" else X
    fit = lk.kmedoids(data, 6, metric=metric, weights=weights, rng=0)
    assert fit.cost == pytest.approx(weights @ D[:, fit.medoids].min(axis=1))
    assert_array_equal(fit.centers, data[fit.medoids])
    assert_array_equal(fit.predict(data), fit.labels)
    assert_allclose(fit.transform(data), D[:, fit.medoids], atol=1e-12)
    assert (fit.sample_size, weights[fit.medoids].min() > 0) == (None, True)
    for out in range(6):
        others = D[:, np.delete(fit.medoids, out)].min(axis=1)
        assert (weights @ np.minimum(D[:, weights > 0], others[:, None])).min() >= fit.cost * (
            1 - 1e-12
        )


def test_large_data_is_sampled_and_says_so():
    X, truth = oracle.grid(2, 25_000)
    fit = lk.kmedoids(X, 4, sample_size=2000, rng=0)
    assert 1500 < fit.sample_size == len(fit.history[0].labels) <= 2000
    assert oracle.finds(fit, truth, 0.1)
    assert fit.cost == pytest.approx(cdist(X, X[fit.medoids]).min(axis=1).sum())


def memberships(X, centers, m):
    closeness = oracle.squared(X, centers) ** (-1 / (m - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("m", [1.3, 2, 2.5])
def test_fuzzy_equals_the_textbook(m):
    X, weights = oracle.blobs(777, 3, 5), np.arange(777) % 3
    centers = start = X[:5] + 0.1
    for _ in range(10):
        pull = memberships(X, centers, m) ** m * weights[:, None]
        centers = pull.T @ X / pull.sum(axis=0)[:, None]
    fit = lk.fuzzy_cmeans(X, 5, m, init=start, weights=weights, max_iter=10)
    expected = memberships(X, centers, m)
    assert_allclose(fit.centers, centers)
    assert_allclose(fit.memberships(), expected)
    assert_allclose(fit.memberships(X[:3]), expected[:3])
    assert_array_equal(fit.labels, expected.argmax(axis=1))
    assert fit.cost == pytest.approx(
        weights @ (expected**m * oracle.squared(X, centers)).sum(axis=1)
    )
    assert fit.partition_coefficient == pytest.approx(
        np.average((expected**2).sum(axis=1), weights=weights)
    )


def test_fuzzy_is_stable_near_one_and_on_a_centre():
    fit = lk.fuzzy_cmeans([0, 0.001, 0.010, 0.011], 2, 1.001, rng=0)
    assert_allclose(sorted_centers(fit), [0.0005, 0.0105])
    assert np.isfinite(fit.memberships()).all()
    units = lk.fuzzy_cmeans(np.eye(20).repeat(5, axis=0), 20, rng=0)
    assert len(np.unique(units.centers, axis=0)) == 20
    assert_array_equal(units.memberships().max(axis=1), 1)
    with pytest.raises(ValueError, match="m must be a number above 1"):
        lk.fuzzy_cmeans([0, 1], 2, 1)


def test_fuzzy_warns_when_centres_merge():
    with pytest.warns(lk.ClusteringWarning, match="have merged"):
        lk.fuzzy_cmeans(oracle.blobs(500, 50, 1), 4, 2.0, rng=0)


@pytest.mark.parametrize("polish", [True, False])
def test_minibatch_loses_no_cluster_and_comes_close(polish):
    for seed in range(10):
        assert (
            lk.minibatch_kmeans(
                np.arange(12) ** 2, 10, batch_size=3, polish=polish, rng=seed
            ).sizes.min()
            > 0
        )
    X = oracle.blobs(200_000, 4, 12, spread=10)
    fit = lk.minibatch_kmeans(X, 12, polish=polish, rng=0)
    assert fit.cost == pytest.approx(oracle.squared(X, fit.centers).min(axis=1).sum())
    assert fit.cost < 1.01 * lk.kmeans(X, 12, rng=0).cost


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_array])
def test_a_stream_finds_clusters_that_arrive_one_after_another(wrap):
    (X, truth), stream = oracle.grid(3, 200), lk.Stream(9, rng=0)
    assert stream.update(wrap(X[:4])) is stream.update(X[:0]) is None
    for batch in np.array_split(X[4:], 20):
        fit = stream.update(wrap(batch))
    assert oracle.finds(fit, truth)
    assert stream.counts.sum() == len(X)


def test_a_stream_keeps_running_means():
    stream = lk.Stream(2, init=[0, 10])
    stream.update([1, 9, 11])
    assert_allclose(stream.update([4, 16], weights=[2, 1]).centers.ravel(), [3, 12])


def test_the_default_sample_follows_what_a_distance_costs():
    X = np.random.default_rng(0).dirichlet(np.ones(500), 1200)
    options = dict(max_iter=1, rng=0)
    assert lk.kmedoids(X, 5, **options).sample_size is None
    assert 400 < lk.kmedoids(X, 5, metric="jensenshannon", **options).sample_size < 1000

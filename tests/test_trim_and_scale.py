import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing

import lloydkit as lk

SCALERS = dict(
    standard=preprocessing.StandardScaler,
    minmax=preprocessing.MinMaxScaler,
    robust=preprocessing.RobustScaler,
)


@pytest.mark.parametrize("init", ["k-means++", "k-means||", "farthest", "random"])
@pytest.mark.parametrize(
    ("metric", "size"), [("euclidean", 100), ("manhattan", 100), ("euclidean", 2500)]
)
def test_outliers_get_no_centre_and_no_label(init, metric, size):
    clean, truth = oracle.grid(4, size)
    noise = np.random.default_rng(0).uniform(500, 5000, (len(clean) // 50, 2))
    X = np.vstack([noise, clean])
    fit = lk.kmeans(X, 16, trim=0.02, init=init, metric=metric, rng=0)
    assert oracle.finds(fit, truth)
    assert np.all(fit.labels[: len(noise)] == -1)
    assert_array_equal(fit.labels == -1, fit.point_costs > fit.cutoff)
    assert fit.sizes.sum() == len(X) - int(0.02 * len(X))
    assert fit.cost == pytest.approx(fit.point_costs[fit.labels >= 0].sum())
    assert_array_equal(fit.predict(X), fit.labels)


def test_the_trimmed_share_is_of_the_weight_and_ties_stay():
    assert_array_equal(
        lk.kmeans([0, 1, 50, 90], 1, weights=[5, 3, 1, 1], trim=0.2, init=[0]).labels,
        [0, 0, -1, -1],
    )
    assert_array_equal(
        lk.kmeans([0, 1, 50, 90], 1, weights=[5, 3, 2, 1], trim=0.2, init=[0]).labels, [0, 0, 0, -1]
    )
    assert_array_equal(lk.kmeans([-9, 0, 0, 9], 1, trim=0.25, init=[0]).labels, [0, 0, 0, 0])
    with pytest.raises(ValueError, match="trim must be"):
        lk.kmeans([0, 1], 1, trim=1)


@pytest.mark.parametrize("container", ["array", "list of arrays", "dask"])
@pytest.mark.parametrize("scale", SCALERS)
def test_scaling_equals_scikit_learns_on_repeated_rows(scale, container):
    X, counts = oracle.blobs(300, 3, 4) * [1, 1000, 0.01] + 50, np.arange(300) % 4
    scaler = SCALERS[scale]().fit(X.repeat(counts, axis=0))
    expected = lk.kmeans(scaler.transform(X), 4, init=scaler.transform(X[:4]), weights=counts)
    fit = lk.kmeans(oracle.CONTAINERS[container](X), 4, init=X[:4], weights=counts, scale=scale)
    assert_allclose(fit.centers, scaler.inverse_transform(expected.centers))
    assert fit.cost == pytest.approx(expected.cost)
    assert_array_equal(fit.predict(X), expected.labels)


def test_constant_and_tiny_columns():
    X = np.c_[[0.1] * 3, 1e-15 * np.array([0, 1, 5])]
    assert lk.kmeans(X, 1, scale="standard").cost == pytest.approx(3)
    for scale in SCALERS:
        assert_allclose(lk.kmeans(X, 1, scale=scale).centers, [[0.1, 2e-15]], rtol=1e-12)


@pytest.mark.parametrize(
    "metric",
    ["haversine", "cosine", "kullback_leibler", lk.get_metric("periodic", period=9)],
    ids=str,
)
def test_scaling_is_refused_where_it_breaks_the_metric(metric):
    with pytest.raises(ValueError, match="scale cannot take metric"):
        lk.kmeans([[1, 2], [3, 4]], 1, metric=metric, scale="standard")

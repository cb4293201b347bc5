"""The catalogue, against SciPy and against brute force."""

import dataclasses
import pickle

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from sklearn.metrics.pairwise import haversine_distances

import lloydkit as lk
from lloydkit.testing import check_metric

W, PERIODS = np.array([1, 0, 2.5, 4, 0.1]), np.array([7, 3, np.inf, 10, np.inf])
VI = np.eye(5) + 0.3


def _periodic(x, c, w=1):
    gap = abs(x - c) % PERIODS
    return np.linalg.norm(np.sqrt(w) * np.minimum(gap, PERIODS - gap))


# The name, its parameters, its power, and SciPy's way to the same distance.
CATALOGUE = [
    ("euclidean", {}, 2, dict(metric="euclidean")),
    ("manhattan", {}, 1, dict(metric="cityblock")),
    ("cosine", {}, 1, dict(metric="cosine")),
    ("correlation", {}, 1, dict(metric="correlation")),
    ("chebyshev", {}, 1, dict(metric="chebyshev")),
    ("minkowski", dict(p=3), 3, dict(metric="minkowski", p=3)),
    ("minkowski", dict(p=1.3), 1.3, dict(metric="minkowski", p=1.3)),
    ("hamming", {}, 1, dict(metric="hamming")),
    ("mahalanobis", dict(VI=VI), 2, dict(metric="mahalanobis", VI=VI)),
    ("weighted_euclidean", dict(w=W), 2, dict(metric="euclidean", w=W)),
    ("periodic", dict(period=PERIODS), 2, dict(metric=_periodic)),
    ("kullback_leibler", {}, 1, dict(metric=entropy)),
    ("jensenshannon", {}, 2, dict(metric="jensenshannon")),
    ("braycurtis", {}, 1, dict(metric="braycurtis")),
    ("canberra", {}, 1, dict(metric="canberra")),
    ("absolute_correlation", {}, 1, dict(metric=lambda x, c: 1 - np.corrcoef(x, c)[0, 1] ** 2)),
    ("cosine", dict(w=W), 1, dict(metric="cosine", w=W)),
    ("correlation", dict(w=W), 1, dict(metric="correlation", w=W)),
    ("periodic", dict(period=PERIODS, w=W), 2, dict(metric=lambda x, c: _periodic(x, c, W))),
]
catalogue = pytest.mark.parametrize(
    ("name", "parameters", "power", "scipy"), CATALOGUE, ids=[c[0] for c in CATALOGUE]
)


@catalogue
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_distances_and_costs_equal_scipys(name, parameters, power, scipy, dtype):
    X = np.random.default_rng(0).integers(0, 6, (300, 5)) + np.array([0.5, 0, 0, 0, 0])
    metric, weights = lk.get_metric(name, **parameters), np.arange(300) % 3
    fit = lk.kmeans(X.astype(dtype), 4, metric=metric, weights=weights, rng=0)
    expected = cdist(X, fit.centers.astype(float), **scipy)
    tolerance = 1e-4 if dtype == np.float32 else 1e-9
    assert_allclose(fit.transform(X), expected, tolerance, tolerance)
    assert fit.cost == pytest.approx(weights @ expected.min(axis=1) ** power, tolerance)
    assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(X), fit.labels)
    assert metric.explain().startswith("SIMD")


@catalogue
def test_every_metric_keeps_the_laws(name, parameters, power, scipy):
    check_metric(lk.get_metric(name, **parameters))


@pytest.mark.parametrize(
    ("name", "parameters"), [c[:2] for c in CATALOGUE if lk.get_metric(c[0], **c[1]).triangle]
)
def test_pruning_is_exact(name, parameters):
    X, metric = np.round(abs(oracle.blobs(5000, 5, 9)) + 0.1, 1), lk.get_metric(name, **parameters)
    pruned, plain = (
        lk.kmeans(X, 9, init=X[:9], metric=m, max_iter=12)
        for m in (metric, dataclasses.replace(metric, triangle=False))
    )
    assert_array_equal(pruned.labels, plain.labels)
    assert pruned.n_distances != plain.n_distances


def test_the_catalogue_is_all_tested():
    listed = {
        p.name for p in lk.list_plugins() if p.kind == "metric" and p.origin.startswith("lloydkit ")
    }
    elsewhere = {"haversine", "dtw", "rmsd", "gower", "prototypes"}
    assert listed == {entry[0] for entry in CATALOGUE} | elsewhere


@pytest.mark.parametrize(
    ("X", "metric", "center", "cost"),
    [
        ([[1, 1, 0], [1, 0, 0], [1, 0, 1]], "hamming", [1, 0, 0], 2 / 3),
        ([[100, 0], [0, 1]], "cosine", [0.5**0.5] * 2, 2 - 2**0.5),
        ([[1e-200, 0], [0, 1e200]], "cosine", [0.5**0.5] * 2, 2 - 2**0.5),
        ([[0, 9], [1, 0], [2, 5]], "manhattan", [1, 5], 11),
        ([359, 1], lk.get_metric("periodic", period=360), [0], 2),
        ([0, 90, 200], lk.get_metric("periodic", period=360), [290 / 3], 60200 / 3),
        ([[-179, 1], [177, 3]], lk.get_metric("periodic", period=[360, None]), [179, 2], 10),
    ],
)
def test_known_centres(X, metric, center, cost):
    fit = lk.kmeans(X, 1, metric=metric)
    assert_allclose(fit.centers[0], center, atol=1e-12)
    assert fit.cost == pytest.approx(cost)


def test_opposite_directions_have_no_mean_but_get_a_centre():
    assert lk.kmeans([[1, 0], [-1, 0]], 1, metric="cosine").cost == pytest.approx(2)


@pytest.mark.parametrize("size", [1, 2, 7, 100, 1001])
def test_medians_equal_numpys(size):
    X = np.random.default_rng(size).integers(0, 30, (size, 11)).astype(float)
    assert_array_equal(lk.kmeans(X, 1, metric="manhattan").centers[0], np.median(X, axis=0))


def test_haversine_keeps_groups_whole_across_the_date_line_and_a_pole():
    places = np.array(
        [[0, 179], [1, -179], [-1, 180], [89, 0], [89, 120], [89, -120], [10, 10], [11, 11]]
    )
    fit = lk.kmeans(places, 3, metric="haversine", rng=0)
    assert [len(set(fit.labels[group])) for group in np.split(np.arange(8), [3, 6])] == [1, 1, 1]
    angles = haversine_distances(np.radians(places), np.radians(fit.centers))
    assert_allclose(fit.transform(places), angles, atol=1e-9)
    assert fit.cost == pytest.approx(((2 * np.sin(angles.min(axis=1) / 2)) ** 2).sum())
    check_metric("haversine")


@pytest.mark.parametrize(
    ("metric", "bad"),
    [
        ("cosine", [0, 0]),
        ("correlation", [3, 3]),
        ("haversine", [91, 0]),
        ("kullback_leibler", [-1, 2]),
        ("jensenshannon", [0, 0]),
    ],
)
def test_a_row_outside_the_domain_is_named(metric, bad):
    X = [[1, 2], [3, 1], bad]
    with pytest.raises(ValueError, match=f"X row 2 is outside the domain of metric '{metric}'"):
        lk.kmeans(X, 2, metric=metric)
    with pytest.raises(ValueError, match="Y row 2 is outside"):
        lk.kmeans(X[:2], 2, metric=metric).predict(X)


def test_the_medoid_of_a_large_cluster_is_close_to_the_best():
    X = oracle.blobs(4000, 3, 1)
    assert (
        lk.kmeans(X, 1, metric="chebyshev", rng=0).cost
        <= 1.001 * cdist(X, X, "chebyshev").sum(axis=0).min()
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_jensen_shannon_centre_is_exact_on_sparse_rows_of_uneven_weight(seed):
    rng = np.random.default_rng(seed)
    rows = rng.gamma(0.05, size=(30, 12)) + 1e-3 * np.eye(30, 12)[rng.integers(12, size=30)]
    rows, weights = rows / rows.sum(axis=1)[:, None], 10 ** rng.uniform(-6, 0, 30)
    center = lk.kmeans(rows, 1, metric="jensenshannon", weights=weights, rng=0).centers[0]
    # The cost is convex, so it is least where its gradient is level across the columns in use.
    gradient = np.average(np.log1p(rows / center), axis=0, weights=weights)
    assert center @ abs(gradient - center @ gradient) < 1e-7

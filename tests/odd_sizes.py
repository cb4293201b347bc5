"""Sends odd sizes through every kernel. `test_machines.py` runs it with bounds checks on.

With --all it takes the metrics that are slow to compile too, as `.ci/arm` does.
"""

import dataclasses
import sys
import threading

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

import lloydkit as lk
from lloydkit.compiler.kernel import plain
from lloydkit.kernels.drawing import cumulate

# The checks must be able to fail.
with pytest.raises(IndexError, match="outside a span"):
    plain(np.dtype(float))[cumulate](np.ones(3), 1.0, np.ones(3), np.zeros(2))

SMALL = [
    (n, d, min(k, n))
    for n, k in [(1, 1), (7, 3), (33, 17), (65, 65)]
    for d in (1, 2, 3, 5, 15, 17, 65)
]
LARGE = [(4099, 3, 13), (4101, 7, 67), (2051, 29, 259), (257, 33, 49), (2049, 131, 131)]
LONG = [(259, 517, 7), (301, 521, 49)]

for dtype in np.float32, np.float64:
    for n, d, k in SMALL + LARGE + LONG:
        X, weights = oracle.blobs(n, d, 5).astype(dtype), np.arange(n) % 3 + 1
        tolerance = dict(rtol=1e-4, atol=1e-5)
        cases = [("euclidean", X, "euclidean", None)]
        if dtype == np.float64:
            cases += [
                ("manhattan", X, "cityblock", None),
                ("euclidean", sparse.csr_array(X), "euclidean", None),
                (
                    lk.get_metric("weighted_euclidean", w=np.arange(d) + 1),
                    X,
                    "euclidean",
                    np.arange(d) + 1,
                ),
                (oracle.FORMS["distance"], X, "euclidean", None),
            ]
        for metric, data, name, w in cases:
            fit = lk.kmeans(data, k, metric=metric, weights=weights, rng=0, max_iter=20)
            distances = cdist(X, fit.centers, name, w=w)
            assert_allclose(fit.transform(data), distances, **tolerance)
            assert_allclose(distances[np.arange(n), fit.labels], distances.min(axis=1), **tolerance)
            assert_array_equal(fit.predict(data), fit.labels)
        if dtype == np.float64 and 1 < k < n < 300:
            assert_allclose(lk.silhouette(X, fit.labels), silhouette_score(X, fit.labels))
            assert_allclose(
                lk.fuzzy_cmeans(X, k, 1.1, rng=0, max_iter=2).memberships().sum(axis=1), 1
            )
            medoids = lk.kmedoids(X, k, rng=0)
            assert_allclose(medoids.cost, cdist(X, X[medoids.medoids]).min(axis=1).sum())

# Pulls of both forms, and a term with parts that are worked out beforehand.
for n, d, k in (1, 1, 1), (37, 7, 3), (1030, 19, 5):
    X = abs(oracle.blobs(n, d, 5)).astype(np.float32) + 1
    wrapping = lk.get_metric("periodic", period=999)
    pulling = lk.Metric(
        distance=oracle.FORMS["distance"].distance, power=2, pull=lambda x, c: (x, 1)
    )
    expected = lk.kmeans(X, k, init=X[:k], max_iter=1).centers
    for metric in dataclasses.replace(wrapping, center=None), pulling:
        fit = lk.kmeans(X, k, init=X[:k], max_iter=1, metric=metric)
        assert_allclose(fit.centers, expected, rtol=1e-5)
    fit = lk.kmeans(X, k, init=X[:k], max_iter=1, metric="jensenshannon")
    distances = cdist(X.astype(float), fit.centers.astype(float), "jensenshannon")
    assert_allclose(fit.transform(X), distances, atol=1e-3)
    for given in None, np.arange(n) % 3 + 1:
        weights, codes = np.ones(n) if given is None else given, X.round()
        found = lk.kmeans(codes, 1, metric="hamming", weights=given).centers[0]
        assert_array_equal(found, oracle.mode(codes, weights))
        found = lk.kmeans(X, 1, metric="manhattan", weights=given).centers[0]
        assert_allclose(found, oracle.median(X, weights))
    fit = lk.kmeans(X, k, metric="chebyshev", rng=0)
    assert_allclose(fit.transform(X), cdist(X, fit.centers, "chebyshev"), atol=1e-5)

# Size limits, gaps, and a model that labels one row at a time.
for n, d, k in (1, 1, 1), (37, 7, 7), (1030, 3, 67), (2111, 131, 9):
    X = oracle.blobs(n, d, 5)
    for data, weights in (X.astype(np.float32), None), (sparse.csr_array(X), 1 + np.arange(n) % 2):
        fit = lk.kmeans(data, k, sizes="equal", weights=weights, rng=0, max_iter=3)
        assert np.ptp(fit.cluster_weights) <= (1 if weights is None else 4)
        assert_array_equal(fit.predict(data), fit.labels)
    X[1::3, 0] = np.nan
    fit = lk.kmeans(X, k, missing="ignore", rng=0, max_iter=3)
    assert_array_equal(
        np.nansum((X[:, None] - fit.centers) ** 2, axis=2).argmin(axis=1), fit.labels
    )
assert_array_equal(list(map(fit.compiled(), X)), fit.labels)

# Trees, many problems, one column, very long rows, conversion, and a silhouette by blocks.
for n, d, k in (3, 2, 3), (77, 9, 13), (1031, 2, 70), (35, 4099, 3):
    X = oracle.blobs(n, d, 5)
    for fit in lk.bisecting_kmeans(X, k, rng=0), lk.kmeans(X, k, init="tree", rng=0):
        assert_array_equal(cdist(X, fit.centers).argmin(axis=1), fit.labels)
    for metric in "euclidean", "manhattan":
        fits = lk.kmeans_many([X, X[:k]], k, metric=metric, rng=0)
        assert_allclose(fits.costs, [fits[0].cost, 0])
        exact, rough = (lk.kmeans(X[:, 0], k, metric=metric, refine=r) for r in ("auto", None))
        assert exact.cost <= rough.cost * (1 + 1e-9)
    found = lk.silhouette(sparse.csr_array(X), np.arange(n) % 2)
    assert_allclose(found, silhouette_score(X, np.arange(n) % 2))
X = oracle.blobs(37_501, 7, 5).astype(np.float16)
fits = [lk.kmeans(rows, 3, init=X[:3], scale="standard") for rows in (X, np.asfortranarray(X))]
assert_array_equal(fits[0].labels, fits[1].labels)
drawn = lk.kmeans(X, 3, rng=0)
assert_array_equal(cdist(X, drawn.centers).argmin(axis=1), drawn.labels)
soft = lk.fuzzy_cmeans(oracle.with_gaps(X[:333]), 3, 1.25, missing="ignore", rng=0)
assert_allclose(soft.memberships().sum(axis=1), 1)

if "--all" in sys.argv:
    threading.Thread(target=threading.Event().wait, daemon=True).start()  # as in a notebook
    X = oracle.blobs(37_501, 33, 5)
    assert lk.kmeans(X, 13, rng=0).cost == lk.kmeans(X, 13, rng=0, threads=1).cost
    for n, length, k in (1, 3, 1), (37, 7, 3), (261, 19, 5):
        X = abs(oracle.blobs(n, 3 * length, 5)) + 1
        for name in "braycurtis", "canberra", "cosine":
            fit = lk.kmeans(X, k, metric=name, rng=0)
            assert_allclose(fit.transform(X), cdist(X, fit.centers, name), atol=1e-9)
        fit = lk.kmeans(X, k, metric="absolute_correlation", rng=0)
        expected = 1 - (1 - cdist(X, fit.centers, "correlation")) ** 2
        assert_allclose(fit.transform(X), expected, atol=1e-9)
        fit = lk.kmeans(X, k, metric=lk.get_metric("dtw", window=0), rng=0)
        assert_allclose(fit.transform(X), cdist(X, fit.centers), atol=1e-9)
        frames = X.reshape(n, length, 3)
        fit = lk.kmeans(frames, k, metric="rmsd", rng=0)
        assert_allclose(fit.transform(frames[..., [1, 2, 0]] + 9), fit.transform(frames), atol=1e-5)
        fit = lk.kmeans(X, k, metric="gower", rng=0)
        ranges = np.where(n > 1, np.ptp(X, axis=0), 1)
        expected = cdist(X / ranges, fit.centers / ranges, "cityblock") / X.shape[1]
        assert_allclose(fit.transform(X), expected, atol=1e-9)
        waves = lk.Metric(term=lambda x, c: 1 - np.cos(x - c))
        expected = (1 - np.cos(X[:, None] - X[:k])).sum(axis=2)
        assert_allclose(lk.from_centers(X[:k], metric=waves).transform(X), expected, atol=1e-9)
        options = dict(metric="manhattan", init=X[:k], trim=0.1, max_iter=3)
        lazy = lk.kmeans(oracle.CONTAINERS["dask"](X), k, **options)
        assert_allclose(lazy.centers, lk.kmeans(X, k, **options).centers)
print("all agree")

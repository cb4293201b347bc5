"""Centres that the user holds in place."""

import dask.array as da
import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import lloydkit as lk

X = abs(oracle.blobs(400, 3, 6)) + 0.1
FIXED = np.array([X[0] + 0.1, [70.1, 80.2, 0.3]])


def test_each_iteration_is_lloyds_with_those_centres_left_alone():
    centers = np.r_[FIXED, X[1:5]]
    fit = lk.kmeans(X, 6, fixed=FIXED, init=X[1:5])
    for step in fit.history:
        labels = cdist(X, centers).argmin(axis=1)
        centers[2:] = [X[labels == j].mean(axis=0) for j in range(2, 6)]
        assert_allclose(step.centers, centers)
    assert fit.sizes[1] == 0
    assert_array_equal(
        lk.kmeans(X, 6, fixed=FIXED, init=X[[9, 9, 1, 2, 3, 4]]).centers, fit.centers
    )


@pytest.mark.parametrize(
    "options",
    [
        *(dict(metric=name) for name in ("manhattan", "cosine", "chebyshev", "kullback_leibler")),
        dict(metric=lk.get_metric("periodic", period=50)),
        dict(metric=lk.Metric(distance=lambda x, c: abs(x - c).sum())),
        dict(scale="standard", trim=0.05),
        dict(refine="thorough", n_init=2),
        *(dict(init=info.name) for info in lk.list_plugins() if info.kind == "initializer"),
    ],
    ids=str,
)
def test_they_keep_their_exact_values(options):
    fit = lk.kmeans(X, 7, fixed=FIXED, rng=0, **options)
    assert_array_equal(fit.centers[:2], FIXED)
    assert fit.sizes[2:].all()
    assert_array_equal(fit.predict(X), fit.labels)
    if "scale" not in options:
        alone = lk.from_centers(FIXED, metric=fit.metric)
        assert_allclose(fit.transform(X)[:, :2], alone.transform(X))


@pytest.mark.parametrize(
    "data", [sparse.csr_array(X), da.from_array(X, (150, 3)), np.array_split(X, 3)], ids=type
)
def test_any_container(data):
    expected = lk.kmeans(X, 6, fixed=FIXED, init=X[1:5])
    assert_allclose(lk.kmeans(data, 6, fixed=FIXED, init=X[1:5]).centers, expected.centers)
    assert_array_equal(lk.kmeans(data, 6, fixed=FIXED, rng=0).centers[:2], FIXED)


@pytest.mark.parametrize("rows", [30, 3000])
@pytest.mark.parametrize("algorithm", [lk.kmeans, lk.minibatch_kmeans, lk.fuzzy_cmeans])
def test_new_sites_go_where_there_are_none(algorithm, rows):
    towns = 100.0 * np.arange(8)
    homes = np.repeat(towns, rows) + np.random.default_rng(0).normal(size=8 * rows)
    for seed in range(5):
        fit = algorithm(homes, 8, fixed=[501, 2, 299], rng=seed)
        assert fit.centers[:3, 0].tolist() == [501, 2, 299]
        assert_allclose(np.sort(fit.centers[3:, 0]), [100, 200, 400, 600, 700], atol=1)
        assert fit.history[-1].centers[:3, 0].tolist() == [501, 2, 299]


def test_refinement_moves_only_the_others():
    homes = np.repeat([0.0, 100, 200, 300], 20) + np.tile(np.arange(20) / 20, 4)
    poor = lambda data, k, rng: [[-0.1], [0.9], [200]]  # noqa: E731
    fit = lk.kmeans(homes, 5, fixed=[0.5, 9999], init=poor, rng=0)
    assert_allclose(np.sort(fit.centers.ravel()), [0.5, 100.5, 200.5, 300.5, 9999], atol=0.1)


def test_frames_go_by_name_and_may_hold_text():
    frame = pd.DataFrame({"n": [1, 2, 8, 9.0], "c": list("aabb")})
    fixed = pd.DataFrame({"c": ["b"], "n": [7.0]})
    fit = lk.kmeans(frame, 2, metric="gower", fixed=fixed, rng=0)
    assert fit.centers.tolist() == [[7, "b"], [1.5, "a"]]
    with pytest.raises(ValueError, match="a category in row 0"):
        lk.kmeans(frame, 2, metric="gower", fixed=fixed.assign(c="z"))


def test_all_or_none_may_be_fixed():
    assert lk.kmeans([1, 8], 3, fixed=[0, 5, 9]).labels.tolist() == [0, 2]
    assert lk.kmeans([1, 2, 8], 2, fixed=[], rng=0).cost == 0.5
    with pytest.raises(ValueError, match="fixed has 3 centres, but k, which counts them, is 2"):
        lk.kmeans([1, 8], 2, fixed=[0, 5, 9])


@pytest.mark.parametrize("kind", [lk.KMeans, lk.MiniBatchKMeans, lk.FuzzyCMeans])
def test_estimators(kind):
    model = kind(5, fixed=FIXED, random_state=0).fit(X)
    assert_array_equal(model.cluster_centers_[:2], FIXED)
    assert_allclose(model.transform(X)[:, :2], cdist(X, FIXED))
    assert_array_equal(kind(5, fixed=FIXED, init=X[:3]).fit(X).cluster_centers_[:2], FIXED)


def test_batches_that_arrive():
    new, fitted = (lk.MiniBatchKMeans(5, fixed=FIXED, random_state=0) for _ in range(2))
    for model in new, fitted.fit(X):
        for batch in np.array_split(X, 4):
            assert_allclose(model.partial_fit(batch).transform(X)[:, :2], cdist(X, FIXED))

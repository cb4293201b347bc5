"""Rows that are matrices: time series under DTW, and molecules under RMSD."""

import pickle

import dask.array as da
import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import lloydkit as lk
from lloydkit.testing import check_metric

RNG = np.random.default_rng(0)
SERIES = RNG.normal(size=(45, 11, 2)).cumsum(axis=1)
FOLDS = RNG.normal(size=(3, 7, 3)) * 3
FRAMES = (FOLDS.repeat(20, 0) + RNG.normal(0, 0.2, (60, 7, 3))) @ Rotation.random(60, 0).as_matrix()
FRAMES += RNG.normal(0, 50, (60, 1, 3))


def best_path(x, c, radius):
    """The cost and the pairs of times, from the whole table."""
    paths = {(-1, -1): (0, [])}
    for i, j in np.ndindex(len(x), len(c)):
        if radius is None or abs(i - j) <= radius:
            steps = (paths[at] for at in ((i - 1, j - 1), (i - 1, j), (i, j - 1)) if at in paths)
            cost, path = min(steps, key=lambda step: step[0])
            paths[i, j] = cost + np.sum((x[i] - c[j]) ** 2), [*path, (i, j)]
    return paths[len(x) - 1, len(c) - 1]


@pytest.mark.parametrize("radius", [None, 0, 2, 7])
@pytest.mark.parametrize("X", [SERIES, SERIES[:, :, 0]], ids=["two channels", "flat"])
def test_dtw_is_the_best_path_and_its_centres_are_those_of_dba(X, radius):
    fit = lk.kmeans(X, 3, metric=lk.get_metric("dtw", window=radius), rng=0)
    assert fit.centers.shape == fit.history[0].centers.shape == (3, *X.shape[1:])
    costs = [[best_path(x, c, radius)[0] for c in fit.centers] for x in X]
    assert_allclose(fit.transform(X), np.sqrt(costs))
    for label, center in enumerate(fit.centers):
        matches = [[] for _ in center]
        for x in X[fit.labels == label]:
            for i, j in best_path(x, center, radius)[1]:
                matches[j].append(x[i])
        assert_allclose(center, [np.mean(values, axis=0) for values in matches], atol=1e-6)


def aligned(x, c):
    """Kabsch's method."""
    x, c = x - x.mean(axis=0), c - c.mean(axis=0)
    left, _, right = np.linalg.svd(x.T @ c)
    return x @ (left * [1, 1, np.linalg.det(left @ right)]) @ right, c


def deviation(x, c):
    return np.linalg.norm(np.subtract(*aligned(x, c))) / np.sqrt(len(x))


@pytest.mark.parametrize(
    "X",
    [FRAMES, FRAMES * [1, 1, 0], FRAMES * [1, 0, 0], FRAMES[:, :2], np.r_[FRAMES, -FRAMES] * 1e-9],
    ids=["solid", "planar", "on a line", "two atoms", "mirrored and tiny"],
)
def test_rmsd_is_kabschs_and_its_centres_are_aligned_means(X):
    fit, size = lk.kmeans(X, 3, metric="rmsd", rng=0), X.std(axis=1).mean()
    expected = [[deviation(x, c) for c in fit.centers] for x in X]
    assert_allclose(fit.transform(X), expected, rtol=1e-9, atol=1e-9 * size)
    for label, center in enumerate(fit.centers):
        mean = np.mean([aligned(x, center)[0] for x in X[fit.labels == label]], axis=0)
        assert deviation(mean, center) < 1e-5 * size


@pytest.mark.parametrize("metric", ["dtw", "rmsd"])
def test_they_keep_the_laws(metric):
    check_metric(metric)
    assert "scalar" not in lk.get_metric(metric).explain().lower()


@pytest.mark.parametrize("algorithm", oracle.ALGORITHMS.values())
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_algorithm_takes_and_saves_shaped_rows(algorithm, dtype, tmp_path):
    X = FRAMES.astype(dtype)
    fit = algorithm(X, 3, metric="rmsd", rng=0)
    assert len({tuple(set(labels)) for labels in fit.labels.reshape(3, 20)}) == 3
    assert max(min(deviation(fold, c) for c in fit.centers) for fold in FOLDS) < 0.4
    fit.save(tmp_path / "fit.npz")
    for copy in fit, lk.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        assert copy.centers.shape == (3, 7, 3)
        assert_array_equal(copy.predict(X), fit.labels)


def test_other_containers_and_interfaces():
    fit = lk.kmeans(FRAMES, 3, metric="rmsd", init=FOLDS)
    for data in FRAMES.tolist(), np.split(FRAMES, 2), da.from_array(FRAMES, chunks=(25, 4, 3)):
        assert_allclose(lk.kmeans(data, 3, metric="rmsd", init=FOLDS).cost, fit.cost)
    model = lk.KMeans(3, metric="rmsd", init=FOLDS).fit(FRAMES)
    assert model.score(FRAMES) == pytest.approx(-fit.cost)
    assert model.cluster_centers_.shape == (3, 7, 3)
    stream = lk.Stream(3, metric="rmsd", init=FOLDS)
    stream.update(FRAMES[::2])
    assert_array_equal(pickle.loads(pickle.dumps(stream)).update(FRAMES).labels, fit.labels)
    assert lk.choose_k(FRAMES, range(2, 6), metric="rmsd", rng=0).k == 3
    assert lk.silhouette(FRAMES, fit.labels, "rmsd") > 0.7
    for draw in lk.plot.paths, lk.plot.clusters:
        assert draw(FRAMES, fit).collections
    assert fit.history[0].cost >= fit.cost


def test_a_centre_function_gets_the_shape():
    def middle(points, weights, *, current):
        assert points.shape[1:] == current.shape == (11, 2)
        return np.average(points, axis=0, weights=weights)

    metric = lk.Metric(distance=lambda x, c: ((x - c) ** 2).sum(), center=middle, shape=(11, None))
    assert_allclose(lk.kmeans(SERIES, 1, metric=metric).centers[0], SERIES.mean(axis=0))


def test_a_wrong_shape_names_the_metric_and_both_shapes():
    with pytest.raises(
        ValueError, match=r"'rmsd' needs rows of shape \(any, 3\), .* shape \(21,\)"
    ):
        lk.kmeans(FRAMES.reshape(60, -1), 2, metric="rmsd")
    with pytest.raises(ValueError, match=r"'dtw' needs rows of shape \(11, 2\), .* Y .* \(2, 11\)"):
        lk.kmeans(SERIES, 2, metric="dtw").predict(SERIES.swapaxes(1, 2))
    with pytest.raises(ValueError, match="the rows of X must all have one shape"):
        lk.kmeans([[1, 2], [1, 2, 3]], 1, metric="dtw")

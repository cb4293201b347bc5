import numpy as np
import oracle
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import lloydkit as lk


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


def test_clusters_shows_spokes_rows_outliers_and_stars(ax):
    X = oracle.blobs(200, 2, 3)
    fit = lk.kmeans(X, 3, trim=0.05)
    assert lk.plot.clusters(X, fit, spokes=True, ax=ax) is ax
    spokes, rows, outliers, stars = ax.collections
    assert [len(spokes.get_segments()), len(rows.get_offsets()), len(outliers.get_offsets())] == [
        190,
        190,
        10,
    ]
    assert_allclose(stars.get_offsets(), fit.centers)


@pytest.mark.parametrize("width", [1, 9])
def test_many_rows_are_thinned_and_a_tiny_cluster_survives(ax, width):
    X = oracle.blobs(300_000, width, 1)
    X[:2] += 9000
    rows = lk.plot.clusters(X, lk.kmeans(X, 2, rng=0), ax=ax).collections[0].get_offsets()
    assert len(rows) < 32_000
    assert np.sum(abs(rows[:, 0]) > 500) == 2


def test_paths_run_from_the_start_to_the_centres(ax):
    X = oracle.blobs(200, 2, 3)
    fit = lk.kmeans(X, 3, init=X[:3])
    tracks = np.array(lk.plot.paths(X, fit, ax=ax).collections[1].get_segments())
    assert_allclose(tracks[:, [0, -1]], np.stack([X[:3], fit.centers], axis=1))


def test_curves_show_their_numbers(ax):
    X = oracle.grid(2, 30)[0]
    choice = lk.choose_k(X, range(2, 8), rng=0)
    for draw, values in (lk.plot.elbow, choice.costs), (lk.plot.scores, choice.scores):
        curve, mark = draw(choice, ax=ax).lines[-2:]
        assert (dict(curve.get_xydata()), mark.get_xdata()[0]) == (values, 4)
    assert lk.plot.cost(choice.best, ax=ax).lines[-1].get_ydata()[-1] == pytest.approx(
        choice.best.cost
    )
    values = lk.silhouette_samples(X, choice.best.labels)
    assert (
        lk.plot.silhouettes(values, choice.best.labels, ax=ax).lines[-1].get_xdata()[0]
        == values.mean()
    )
    assert len(ax.collections) == 4


def test_a_result_that_cannot_give_the_picture_is_refused():
    rows = np.arange(12.0).reshape(6, 2)
    bare = lk.KMeans(2).fit(rows).result_
    for draw in lk.plot.cost, lambda fit: lk.plot.paths(rows, fit):
        with pytest.raises(ValueError, match="no history"):
            draw(bare)
    for draw in lk.plot.elbow, lk.plot.scores:
        with pytest.raises(TypeError, match="result of choose_k"):
            draw(bare)


def test_frames_are_placed_by_their_distances_and_not_their_pose():
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(3, 8, 3)).repeat(20, axis=0) + 50 * rng.normal(size=(60, 1, 3))
    fit = lk.kmeans(frames + rng.normal(0, 1e-3, frames.shape), 3, metric="rmsd", rng=0)
    dots, stars = (np.asarray(c.get_offsets()) for c in lk.plot.clusters(frames, fit).collections)
    assert np.linalg.norm(dots[:, None] - stars, axis=2).min(axis=1).max() < 0.02 * np.ptp(stars)

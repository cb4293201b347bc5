"""Inputs on which a default once gave a wrong answer without a word."""

import dataclasses

import dask.array as da
import numpy as np
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity

import lloydkit as lk

DIGITS, DIGIT_LABELS = load_digits(return_X_y=True)


@pytest.mark.parametrize(
    "fit",
    [
        lk.kmeans,
        lk.minibatch_kmeans,
        lk.fuzzy_cmeans,
        lambda X, k, **options: lk.Stream(k, **options).update(X),
        lambda X, k, **options: lk.kmeans(X, k, init=X[:k], **options),
        lambda X, k, **options: lk.kmeans(da.from_array(X, 900), k, max_iter=5, **options),
    ],
    ids=["kmeans", "minibatch", "fuzzy", "stream", "given", "dask"],
)
def test_zeros_under_a_divergence_leave_real_clusters(fit):
    labels = np.asarray(fit(DIGITS, 10, metric="kullback_leibler", rng=0).labels)
    assert adjusted_rand_score(DIGIT_LABELS, labels) > 0.45


def test_a_row_infinitely_far_from_every_centre_has_no_cluster():
    X = [[1, 1, 0], [1, 2, 0], [9, 1, 0], [1, 1, 1]]
    fit = lk.kmeans(X, 2, metric="kullback_leibler", weights=[1, 1, 1, 0], rng=0)
    assert fit.labels[3] == -1 < fit.labels[:3].min()
    assert_array_equal(fit.predict(X), fit.labels)


def test_a_rare_column_outside_the_sample_is_within_reach():
    X = np.c_[np.random.default_rng(0).gamma(2, size=(150_000, 2)), np.zeros(150_000)]
    X[77, 2] = 1e-6
    for algorithm in lk.kmeans, lk.minibatch_kmeans:
        assert np.isfinite(algorithm(X, 3, metric="kullback_leibler", rng=0).point_costs).all()


@pytest.mark.parametrize("algorithm", [lk.kmeans, lk.minibatch_kmeans])
def test_one_vast_outlier_does_not_hide_small_far_groups(algorithm):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 2))
    X[:25] += np.repeat(1e4 * rng.normal(size=(5, 2)), 5, 0)
    X[-1] = 999999999
    assert max(algorithm(X, 10, rng=seed).cost for seed in range(20)) < 9e4


def test_a_run_that_reaches_max_iter_is_still_refined():
    X, truth = oracle.grid(5, 40)
    fits = [lk.kmeans(X, 25, init="random", max_iter=3, refine=r, rng=0) for r in (None, "auto")]
    assert [oracle.finds(fit, truth, 2) for fit in fits] == [False, True]


@pytest.mark.parametrize("container", ["array", "sparse", "dask"])
@pytest.mark.parametrize("idle", ["no weight", "equal", "nearly equal"])
def test_idle_rows_do_not_end_a_run(idle, container):
    rng = np.random.default_rng(0)
    X, extra = rng.normal(size=(1000, 16)), rng.normal(size=(200_000, 16))
    alone, start, weights = lk.kmeans(X, 10, init=X[:10]), X[:10], None
    if idle == "no weight":
        weights = np.r_[np.ones(1000), np.zeros(200_000)]
    else:
        extra = 50 + extra * (1e-4 if idle == "nearly equal" else 0)
        start = np.r_[start, extra[:1]]
    data = oracle.CONTAINERS[container](np.r_[X, extra])
    fit = lk.kmeans(data, len(start), init=start, weights=weights)
    assert fit.n_iter == alone.n_iter > 20
    assert_array_equal(fit.labels[:1000], alone.labels)


def test_rows_of_no_weight_do_not_loosen_an_estimators_tolerance():
    X = oracle.blobs(1000, 2, 1)
    both, weights = np.r_[X, 1e3 * X.repeat(3, axis=0)], np.r_[np.ones(1000), np.zeros(3000)]
    model = lk.KMeans(9, init=X[:9])
    assert model.fit(X).n_iter_ == model.fit(both, sample_weight=weights).n_iter_ > 5


@pytest.mark.parametrize(
    "X", [[-0.1, 100], [-0.1, 0.2], [725.1, 100], [-0.1, -0.1 - 1e-15, 100], [-359.9, 0.1, 50]]
)
def test_rounding_in_a_right_centre_rule_is_not_reported(X):
    assert lk.kmeans(X, 2, metric=lk.get_metric("periodic", period=360), rng=0).converged


def test_the_default_fuzziness_keeps_centres_apart():
    fit, model = lk.fuzzy_cmeans(DIGITS, 10, rng=0), lk.FuzzyCMeans(3).fit(load_iris().data)
    assert 1 < fit.m < 2 == model.m_
    assert adjusted_rand_score(DIGIT_LABELS, fit.labels) > 0.55
    assert f"m      {fit.m:g}" in repr(fit)


@pytest.mark.parametrize("algorithm", [lk.fuzzy_cmeans, lk.minibatch_kmeans, lk.kmeans])
def test_a_mean_that_raises_the_cost_is_held_back_and_says_so(algorithm):
    metric = lk.Metric(term=lambda x, c: abs(x - c), center="mean")
    X = np.r_[np.zeros(50), 20, np.full(50, 100), 130]
    with pytest.warns(lk.PluginWarning, match="raised the cost"):
        fit = algorithm(X, 2, metric=metric, init=[0, 100])
    assert (fit.stop_reason, fit.converged) == ("held_back", False)
    assert_array_equal(fit.centers.ravel(), [0, 100])


PLACES = np.array([[10.0, 60], [11, 61], [80, -20], [82, -21]])


@pytest.mark.parametrize(
    "names", [["longitude", "latitude"], ["LNG", "Lat"], ["decimalLongitude", "y"], ["x", "p_lat"]]
)
def test_haversine_reads_a_frame_by_name(names, tmp_path):
    frame = pd.DataFrame(PLACES, columns=names)
    expected = lk.kmeans(PLACES[:, ::-1], 2, metric="haversine", init=PLACES[1:3, ::-1])
    fit = lk.kmeans(frame, 2, metric="haversine", init=PLACES[1:3])
    fit.save(tmp_path / "fit.npz")
    model = lk.KMeans(2, metric="haversine", init=PLACES[1:3]).fit(frame)
    for result in fit, lk.load(tmp_path / "fit.npz"), model.result_:
        assert_array_equal(result.centers, expected.centers[:, ::-1])
        for data in frame, frame[names[::-1]], PLACES:
            assert_array_equal(result.transform(data), expected.transform(PLACES[:, ::-1]))
    with pytest.raises(ValueError, match="first a latitude"):
        lk.kmeans([[120, 30]], 1, metric="haversine")


def _matrix(w):
    values = np.diag(w) + 0.5
    return pd.DataFrame(values, w.index, w.index)[::-1] if isinstance(w, pd.Series) else values


def _gap(x, c, w):
    return w * abs(x - c)


@pytest.mark.parametrize(
    "make",
    [
        lambda w: lk.get_metric("weighted_euclidean", w=w),
        lambda w: lk.get_metric("periodic", period=w),
        lambda w: lk.get_metric("mahalanobis", VI=_matrix(w)),
        lambda w: dataclasses.replace(lk.Metric(term=_gap, params={"w": w}), center="median"),
    ],
)
def test_a_series_as_a_parameter_is_matched_by_name(make):
    frame = pd.DataFrame(oracle.blobs(50, 3, 2), columns=list("abc"))
    series = pd.Series(dict(c=9.0, a=1.0, b=4.0))
    fit, expected = (
        lk.kmeans(frame, 2, metric=make(w), init=frame[:2]) for w in (series, np.array([1.0, 4, 9]))
    )
    assert_allclose(fit.centers, expected.centers)
    assert_allclose(fit.transform(frame), expected.transform(frame))
    with pytest.raises(ValueError, match=r"is for the columns \['c', 'a', 'b'\]"):
        lk.kmeans(frame.rename(columns=dict(a="z")), 2, metric=make(series))


def test_an_arrow_table_is_matched_by_name():
    columns = dict(a=[0, 1, 10, 11], b=[50.0, 50, 0, 0])
    for frame in pd.DataFrame, pl.DataFrame, pa.table:
        fit = lk.kmeans(frame(columns), 2, init=[[0, 50], [10, 0]])
        assert fit.columns == ("a", "b")
        assert_array_equal(fit.predict(pa.table(dict(reversed(columns.items())))), [0, 0, 1, 1])


@pytest.mark.parametrize("wrap", [lambda frame: frame, pa.table])
def test_categories_are_told_apart_but_never_averaged(wrap):
    frame = pd.DataFrame(dict(x=[0, 0, 1, 1], zip=pd.Categorical([10, 10, 99, 99])))
    for fit in lk.kmeans, lk.kmedoids, lambda X, k: lk.KMeans(k).fit(frame):
        with pytest.raises(ValueError, match="column 'zip' holds categories"):
            fit(wrap(frame), 2)
    assert lk.kmeans(wrap(frame), 2, metric="hamming").cost == 0
    with pytest.raises(ValueError, match="holds categories"):
        lk.kmeans(frame["zip"], 2)


def test_a_precomputed_matrix_must_be_distances_but_for_rounding():
    with pytest.raises(ValueError, match="diagonal of X must be 0"):
        lk.kmedoids(np.kron(np.eye(3), np.ones((2, 2))), 3, metric="precomputed")
    X = oracle.blobs(100, 5, 3)
    expected = lk.kmedoids(X, 3, metric="cosine", rng=0)
    for dtype in np.float64, np.float32:
        distances = (1 - cosine_similarity(X.astype(dtype))).astype(float)
        assert distances.min() < 0
        fit = lk.kmedoids(distances, 3, metric="precomputed", rng=0)
        assert sorted(fit.medoids) == sorted(expected.medoids)


@pytest.mark.parametrize("width", [2, 5, 20])
@pytest.mark.parametrize("seed", range(3))
def test_the_elbow_says_when_there_is_no_bend(width, seed):
    X = make_blobs(1200, width, centers=12, cluster_std=0.5, random_state=seed)[0]
    with pytest.warns(lk.ClusteringWarning, match="no bend from k=1 to 8"):
        choice = lk.choose_k(X, range(1, 9), "elbow", rng=0)
    assert (choice.k, choice.at_edge, "no bend" in repr(choice)) == (8, True, True)
    assert lk.choose_k(load_iris().data, range(1, 9), "elbow", rng=seed).k == 3


def test_a_fits_centres_cannot_be_replaced():
    fit = lk.kmeans([0, 1, 10, 11], 2, init=[0, 10])
    with pytest.raises(ValueError, match="centres cannot be replaced"):
        dataclasses.replace(fit, centers=fit.centers[::-1])
    assert dataclasses.replace(fit, history=()).predict([9]) == 1


@pytest.mark.parametrize("scale", [None, "standard"])
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.__setitem__((slice(None), 1), X[:, 1] + 1),
        lambda X: X.__setitem__((slice(None), 1), -X[:, 1]),
        lambda X: X.__setitem__((4321, 1), 0.5),
        lambda X: X.__setitem__([0, 32_768], X[[32_768, 0]]),
    ],
)
def test_any_change_to_the_data_is_noticed(change, scale):
    X = (oracle.blobs(70_000, 2, 3) + np.array([1.7e9, 0])).astype(np.float32)
    fit = lk.kmeans(X, 3, rng=0, max_iter=3, scale=scale)
    assert fit.history[0].cost > 0
    change(X)
    with pytest.raises(RuntimeError, match="X has changed"):
        fit.history[-1].labels  # noqa: B018


def test_the_distances_of_mini_batches_are_counted():
    X, options = oracle.blobs(5000, 2, 4), dict(batch_size=100, stop=[], max_iter=7, polish=False)
    assert lk.minibatch_kmeans(X, 4, rng=0, **options).n_distances == (7 * 104 + 5000) * 4


@pytest.mark.parametrize("container", ["array", "dask"])
def test_a_cover_numbers_the_rows_of_the_data(container):
    X = oracle.blobs(60_000, 2, 4)

    def init(data, k, rng):
        cover = data.cover()
        cover.add([59_999])
        cover.add(cover.draw((1, 3), rng))
        costliest = np.argmax(cover.costs * (cover.weights > 0))
        assert cover.farthest() == costliest
        cover.add(costliest)
        assert cover.chosen[0] == 59_999
        assert_array_equal(cover.centers(), X[cover.chosen])
        return cover.centers()

    assert lk.kmeans(oracle.CONTAINERS[container](X), 3, init=init, max_iter=1, refine=None).cost


@pytest.mark.parametrize("algorithm", oracle.ALGORITHMS.values())
def test_a_users_rule_named_auto_runs(algorithm):
    def auto(step):
        return "mine"

    assert algorithm(oracle.blobs(300, 2, 3), 3, stop=auto, rng=0).stop_reason == "mine"

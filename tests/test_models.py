"""Models without rows, and what a fit says of its clusters under any numbering."""

import dataclasses
import itertools
import pickle

import cloudpickle
import numba
import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import erf, erfinv

import lloydkit as lk

X = abs(oracle.blobs(500, 4, 5)) + 0.1
WEIGHTS = np.arange(500) % 4
each_algorithm = pytest.mark.parametrize("function", oracle.ALGORITHMS.values())


@each_algorithm
def test_a_model_does_what_its_fit_does_in_a_few_kilobytes(function, tmp_path):
    fit = function(np.tile(X, (10, 1)), 5, rng=0, scale="standard")
    fit.model.save(tmp_path / "model.npz")
    assert max((tmp_path / "model.npz").stat().st_size, len(pickle.dumps(fit.model))) < 5000
    assert isinstance(fit, lk.Model)
    for model in fit.model, lk.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(fit.model)):
        assert not isinstance(model, lk.Fit)
        assert_array_equal(model.predict(X), fit.labels[:500])
        assert_array_equal(model.centers, fit.centers)
        assert model.cost_of(X, np.full(500, 10)) == pytest.approx(fit.cost)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "chebyshev", "jensenshannon"])
def test_a_model_from_centres_measures_as_scipy_does(metric):
    centers = X[:5].copy()
    model = lk.from_centers(centers, metric=metric)
    centers[:] = 0
    assert_array_equal(model.centers, X[:5])
    assert_allclose(model.transform(X), cdist(X, X[:5], metric), atol=1e-7)
    assert model.cost_of(X) == pytest.approx(
        (cdist(X, X[:5], metric).min(1) ** model.metric.power).sum()
    )


@pytest.mark.parametrize("kind", ["KMeans", "MiniBatchKMeans", "KMedoids", "FuzzyCMeans"])
def test_an_estimator_is_set_up_from_centres_in_one_call(kind):
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted = getattr(lk, kind)(5, random_state=0).fit(frame)
    for stored in pd.DataFrame(fitted.cluster_centers_, columns=frame.columns), fitted.result_:
        model = pickle.loads(pickle.dumps(getattr(lk, kind).from_centers(stored)))
        assert_array_equal(model.predict(frame), fitted.labels_)
        assert model.score(frame) == pytest.approx(fitted.score(frame))
        assert model.n_clusters == len(model.get_feature_names_out()) == 5
    if kind == "MiniBatchKMeans":
        assert_allclose(model.partial_fit(frame).cluster_centers_, fitted.cluster_centers_, 0.02)


@pytest.mark.parametrize("container", oracle.CONTAINERS)
def test_totals_and_exemplars(container, tmp_path):
    data = oracle.CONTAINERS[container](X)
    fit = lk.kmeans(data, 5, weights=WEIGHTS, rng=0, max_iter=2)
    fit.save(tmp_path / "fit.npz")
    labels, costs = np.asarray(fit.labels), oracle.squared(X, fit.centers)
    whole = oracle.squared(X, [oracle.mean(X, WEIGHTS)])[:, 0] @ WEIGHTS
    for again in fit, lk.load(tmp_path / "fit.npz"):
        assert_allclose(again.cluster_weights, np.bincount(labels, WEIGHTS))
        assert_allclose(again.cluster_costs, np.bincount(labels, WEIGHTS * costs.min(axis=1)))
        assert_array_equal(again.exemplars, np.where(WEIGHTS[:, None], costs, np.inf).argmin(0))
        assert again.explained == pytest.approx(1 - fit.cost / whole)
        assert again.medoids is None


def test_the_explained_share_follows_the_metric_and_leaves_outliers_out():
    fit = lk.kmeans(X, 5, metric="manhattan", trim=0.1, rng=0)
    kept = X[fit.labels >= 0]
    assert fit.explained == pytest.approx(1 - fit.cost / abs(kept - np.median(kept, 0)).sum())
    for data, metric in (X, "euclidean"), (cdist(X, X), "precomputed"):
        fit = lk.kmedoids(data, 5, metric=metric, rng=0)
        assert fit.explained == pytest.approx(1 - fit.cost / cdist(X, X).sum(axis=0).min())
    assert lk.kmeans([3, 3], 1).explained == 0


def test_a_fit_whose_data_has_changed_still_saves(tmp_path):
    data = X.copy()
    fit = lk.kmeans(data, 5, rng=0)
    data[0] += 1
    fit.save(tmp_path / "fit.npz")
    with pytest.raises(RuntimeError, match="X has changed"):
        _ = fit.explained
    assert_array_equal(lk.load(tmp_path / "fit.npz").exemplars, fit.exemplars)


@pytest.mark.parametrize(
    "options",
    [
        dict(metric="chebyshev", scale="standard"),
        dict(metric="braycurtis", init=X.reshape(5, -1, 4).mean(axis=1)),
        dict(metric=dataclasses.replace(lk.get_metric("cosine"), center="medoid")),
    ],
)
def test_medoid_centres_are_rows_of_the_data(options):
    fit = lk.kmeans(X, 5, weights=WEIGHTS, rng=0, **options)
    assert_array_equal(fit.centers, X[fit.medoids])
    assert WEIGHTS[fit.medoids].all()


@each_algorithm
def test_every_field_follows_a_new_order(function, tmp_path):
    old = function(X, 5, weights=WEIGHTS, rng=0)
    first, second = np.array([3, 0, 4, 1, 2]), np.array([1, 0, 2, 4, 3])
    order, fit = first[second], old.reorder(first).reorder(second)
    assert_array_equal(order[fit.history[0].labels], old.history[0].labels)
    fit.save(tmp_path / "fit.npz")
    for new in fit, lk.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        assert type(new) is type(old)
        for name in "centers", "sizes", "exemplars", "cluster_weights", "cluster_costs":
            assert_array_equal(getattr(new, name), getattr(old, name)[order])
        assert_array_equal(order[new.labels], old.labels)
        assert_array_equal(new.predict(X), new.labels)
        assert_array_equal(new.transform(X), old.transform(X)[:, order])
        assert_array_equal(new.history[0].centers, old.history[0].centers[order])
        assert (new.cost, new.explained) == (old.cost, pytest.approx(old.explained))
    assert list(old.reorder("size").sizes) == sorted(old.sizes, reverse=True)
    assert old.reorder("center").centers.tolist() == sorted(old.centers.tolist())


def test_a_tie_stays_with_its_cluster_after_renumbering(tmp_path):
    rows = [[-1], [1], [-2], [2], [0]]
    fit = lk.kmeans(rows, 2, init=[-1, 1], weights=[1, 1, 1, 1, 0]).reorder([1, 0])
    fit.model.save(tmp_path / "model.npz")
    assert fit.labels.tolist() == lk.load(tmp_path / "model.npz").predict(rows).tolist()
    assert fit.labels[-1] == fit.compiled()(np.zeros(1)) == 1


@pytest.mark.parametrize("seed", range(5))
def test_matching_is_the_best_of_all_pairings(seed):
    ours, theirs = np.random.default_rng(seed).normal(size=(2, 6, 2))
    apart = cdist(theirs, ours)
    best = min(itertools.permutations(range(6)), key=lambda order: apart[range(6), order].sum())
    assert_array_equal(lk.from_centers(ours).match(theirs).centers, ours[list(best)])
    frame, turned = (
        pd.DataFrame(ours, columns=["x", "y"]),
        pd.DataFrame(theirs[:, ::-1], columns=["y", "x"]),
    )
    assert_array_equal(
        lk.from_centers(frame).match(lk.from_centers(turned)).centers, ours[list(best)]
    )


def test_matching_goes_by_the_metric_and_takes_another_k():
    compass = lk.from_centers([350, 100, 200], metric=lk.get_metric("periodic", period=360))
    assert compass.match([190, 5]).centers.ravel().tolist() == [200, 350, 100]
    assert compass.match([90, 45, 190, 5]).centers.ravel().tolist() == [100, 200, 350]


@numba.njit(parallel=True)
def label_all(label, rows):
    labels = np.empty(len(rows), np.int64)
    for i in numba.prange(len(rows)):
        labels[i] = label(rows[i])
    return labels


UNTRACEABLE = dataclasses.replace(lk.get_metric("euclidean"), prepare=erf, restore=erfinv)
COMPILED_CASES = {
    "scaled and trimmed": (X, dict(scale="robust", trim=0.1)),
    "float32": (X.astype(np.float32), dict(metric="manhattan")),
    "correlation": (X, dict(metric="correlation")),
    "learned": (X, dict(metric="mahalanobis")),
    "by name": (pd.DataFrame(X[:, :2] * 5, columns=["lon", "lat"]), dict(metric="haversine")),
    "shaped": (X.reshape(-1, 2, 2), dict(metric="dtw")),
    "gaps": (np.c_[oracle.with_gaps(X), X[:, 0] * np.nan], dict(metric="cosine", missing="ignore")),
    "SciPy's prepare": (X / 9, dict(metric=UNTRACEABLE)),
    "Python": (
        X[:60],
        dict(metric=lk.Metric(distance=lambda x, c: sum(abs(x - c)), compile=False)),
    ),
}


@pytest.mark.parametrize("name", COMPILED_CASES)
def test_compiled_code_gets_the_labels_of_predict(name):
    data, options = COMPILED_CASES[name]
    fit = lk.kmeans(data, 5, rng=0, **options).reorder("size")
    assert_array_equal(label_all(fit.compiled(), np.asarray(data)), fit.labels)


def test_the_compiled_function_checks_its_row_and_travels_to_another_process(python, tmp_path):
    label = lk.from_centers(X[:70], metric="cosine").compiled()
    assert [label(X[69] * size) for size in (1, 1e-200, np.nan, np.inf, 0)] == [69, 69, -1, -1, -1]
    assert label(tuple(X[3])) == 3
    with pytest.raises(ValueError, match="a row of 4 values"):
        label(X[0, :3])
    (tmp_path / "label.pickle").write_bytes(cloudpickle.dumps(label))
    code = (
        f"import pickle; print(pickle.load(open('label.pickle', 'rb'))(np.array({X[7].tolist()})))"
    )
    assert python(code) == "7"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lk.from_centers([]), "must have a row and a column"),
        (lambda: lk.from_centers([1, np.nan]), "centers has NaN at row 1"),
        (lambda: lk.from_centers([[1, 2], [1, np.nan]], missing="ignore"), "NaN in row 1"),
        (lambda: lk.from_centers(X, metric="gower"), "pass the metric of a fit"),
        (lambda: lk.from_centers([1, 2]).reorder([0, 0]), "each of 0 to 1 once"),
        (lambda: lk.from_centers([1, 2]).reorder("size"), "a model has no sizes"),
        (lambda: lk.from_centers([1, 2]).match(X), r"reference must have shape \(centres, 1\)"),
    ],
)
def test_a_mistake_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()

import dataclasses
import pickle

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

import lloydkit as lk
from lloydkit import thresholds

POINTS, START = np.array([[1.0, 1], [2, 1], [4, 3], [5, 4]]), [[2, 1], [1, 1]]


@pytest.mark.parametrize("path", oracle.PATHS)
def test_the_textbook_example(path):
    fit = oracle.runner("kmeans", path)(POINTS, 2, init=START)
    assert_allclose(fit.history[0].centers, [[11 / 3, 8 / 3], [1, 1]])
    assert_array_equal(fit.centers, [[4.5, 3.5], [1.5, 1]])
    assert_array_equal(fit.labels, [1, 1, 0, 0])
    assert_array_equal(fit.sizes, [2, 2])
    assert_allclose(fit.point_costs, [0.25, 0.25, 0.5, 0.5])
    assert (fit.cost, fit.n_iter, fit.converged, fit.stop_reason) == (
        pytest.approx(1.5),
        3,
        True,
        "labels",
    )
    assert [step.moved for step in fit.history] == [4, 1, 0]
    assert_allclose([step.cost for step in fit.history], [28 / 3, 1.5, 1.5])
    assert fit.history[0].shift == pytest.approx(5 / 3 * 2**0.5)


def test_iris():
    assert lk.kmeans(load_iris().data, 3, n_init=10, rng=0).cost == pytest.approx(78.851441)


@pytest.mark.parametrize("form", oracle.FORMS)
@pytest.mark.parametrize(("n", "d", "k"), [(900, 1, 3), (5000, 5, 17), (3000, 70, 100)])
def test_same_start_gives_the_labels_of_the_oracle_and_of_scikit_learn(form, n, d, k):
    X = oracle.blobs(n, d, 8, spread=1)
    fit = lk.kmeans(X, k, init=X[:k], metric=oracle.FORMS[form])
    centers, labels, n_iter = oracle.lloyd(X, X[:k])
    peer = KMeans(k, init=X[:k], tol=0).fit(X)
    assert_array_equal(fit.labels, labels)
    assert_array_equal(fit.labels, peer.labels_)
    assert_allclose(fit.centers, centers, atol=1e-12)
    assert fit.n_iter == n_iter == peer.n_iter_
    assert_allclose(fit.transform(X), cdist(X, fit.centers))


def test_pruning_saves_distances():
    X = oracle.blobs(20_000, 3, 30)
    pruned, plain = (
        lk.kmeans(X, 30, init=X[:30], metric=oracle.FORMS[f]) for f in ("built-in", "unpruned")
    )
    assert plain.n_distances >= plain.n_iter * 20_000 * 30 > 3 * pruned.n_distances


def test_the_result_is_immutable_and_pickles():
    fit = lk.kmeans(POINTS, 2, init=START)
    for copy in fit, pickle.loads(pickle.dumps(fit)):
        with pytest.raises(dataclasses.FrozenInstanceError):
            copy.cost = 0
        for array in (
            copy.centers,
            copy.labels,
            copy.sizes,
            copy.point_costs,
            copy.history[0].centers,
        ):
            assert not array.flags.writeable
        assert_array_equal(copy.predict(POINTS), [1, 1, 0, 0])


def test_a_callback_reads_during_the_run_what_the_history_gives_after_it(monkeypatch):
    X, seen = oracle.blobs(500, 3, 9, spread=1), []
    monkeypatch.setattr(thresholds, "HISTORY_BYTES", 500)  # most centres must be recomputed
    fit = lk.kmeans(X, 9, init=X[:9], callback=lambda s: seen.append((s.centers, s.labels, s.cost)))
    assert len(seen) == fit.n_iter > 5
    for step, (centers, labels, cost) in zip(fit.history[::-1], seen[::-1], strict=True):
        assert_array_equal(step.centers, centers)
        assert_array_equal(step.labels, labels)
        assert cost == pytest.approx(((X - centers[labels]) ** 2).sum())


@pytest.mark.parametrize("axis", [0, 1])
def test_a_lazy_field_refuses_data_that_has_changed(axis):
    X = oracle.blobs(500, 2, 9)
    fit = lk.kmeans(X, 9, init=X[:9])
    X[:] = np.flip(X, axis)
    with pytest.raises(RuntimeError, match="X has changed"):
        fit.history[0].cost  # noqa: B018


def test_stopping_rules():
    X = oracle.blobs(2000, 2, 1)

    def run(stop):
        return lk.kmeans(X, 12, init=X[:12], stop=stop)

    full = run("labels")
    shifts, costs = ([getattr(step, name) for step in full.history] for name in ("shift", "cost"))
    assert run("shift").n_iter == full.n_iter
    assert run(lk.get_stopping_rule("shift", tol=0.05)).n_iter == 1 + np.argmax(
        np.array(shifts) <= 0.05
    )
    assert run(lk.get_stopping_rule("cost", tol=0.01)).n_iter == 2 + np.argmax(
        -np.diff(costs) <= 0.01 * np.array(costs[1:])
    )
    late = run(["labels", lk.get_stopping_rule("time", seconds=0)])
    assert (late.n_iter, late.stop_reason, late.converged) == (1, "time", False)
    assert run(lambda step: step.number == 4).n_iter == 4


def test_initializers():
    X, weights, starts = oracle.column([5, 0, 1, 2, 30, 99]), [0, 1, 1, 1, 1, 0], {}

    def spy(data, k, rng):
        for name in "first", "random", "farthest", "bounds", "k-means++", "k-means||":
            starts[name] = lk.get_initializer(name)(data, k, rng).ravel().tolist()
        return data.rows([1, 2, 3])

    lk.kmeans(X, 3, init=spy, weights=weights, rng=1)
    assert starts.pop("first") == [0, 1, 2]
    assert all(0 < value < 30 for value in starts.pop("bounds"))
    assert 30 in starts["farthest"]
    assert all(len({*start} & {0, 1, 2, 30}) == 3 for start in starts.values())


def test_restarts_keep_the_best():
    X = oracle.grid(5, 20)[0]
    costs = [lk.kmeans(X, 25, init="random", n_init=n, refine=None, rng=0).cost for n in (1, 5, 40)]
    assert costs[0] >= costs[1] >= costs[2] < costs[0]


@pytest.mark.parametrize("seed", range(5))
def test_seeding_on_a_sample_finds_a_tiny_far_cluster(seed):
    X = oracle.blobs(200_000, 4, 5)
    X[[7, 90_000, 150_000]] += 3000
    assert 3 in lk.kmeans(X, 6, rng=seed, refine=None).sizes


def test_progress_is_silent_unless_asked_for(capsys):
    lk.kmeans(POINTS, 2)
    assert capsys.readouterr() == ("", "")
    lk.kmeans(POINTS, 2, progress=True)
    assert "rows moved" in capsys.readouterr().err

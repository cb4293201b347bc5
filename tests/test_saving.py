import dataclasses
import json
import os
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import lloydkit as lk

X = oracle.blobs(200, 2, 4)
FITS = {
    "plain": (lk.kmeans, X.astype(np.float32), {}),
    "frame": (lk.kmeans, pd.DataFrame(X, columns=["a", "b"]), dict(scale="robust", trim=0.1)),
    "periodic": (lk.kmeans, X, dict(metric=lk.get_metric("periodic", period=[7, None]))),
    "mahalanobis": (lk.kmeans, X, dict(metric=lk.get_metric("mahalanobis", VI=np.eye(2) + 0.5))),
    "haversine": (lk.kmedoids, X, dict(metric="haversine")),
    "precomputed": (lk.kmedoids, cdist(X, X), dict(metric="precomputed")),
    "fuzzy": (lk.fuzzy_cmeans, X, dict(m=1.5)),
    "minibatch": (lk.minibatch_kmeans, X, dict(metric="cosine")),
}


@pytest.mark.parametrize("case", FITS)
def test_a_fit_comes_back_whole(tmp_path, case):
    function, data, options = FITS[case]
    fit = function(data, 4, rng=0, **options)
    fit.save(tmp_path / "model")
    loaded = lk.load(tmp_path / "model")
    assert (type(loaded), repr(loaded)) == (type(fit), repr(fit))
    for name, value in vars(fit).items():
        if name[0] != "_" and name != "history":
            assert_array_equal(getattr(loaded, name), value)
    assert_array_equal([s.centers for s in loaded.history], [s.centers for s in fit.history])
    assert_array_equal(loaded.predict(data), fit.labels)
    assert_array_equal(loaded.transform(data), fit.transform(data))


def test_a_version_1_file_opens():
    fit = lk.load(Path(__file__).parent / "fixtures" / "version1" / "small.npz")
    assert (fit.columns, fit.metric.name, fit.n_iter) == (("x", "y"), "weighted_euclidean", 2)
    assert_allclose(fit.centers, [[0.5, 100], [10.5, 300]])
    assert_array_equal(fit.labels, [0, 0, 1, 1, -1])
    assert_array_equal(
        fit.predict(pd.DataFrame(dict(y=[300, 100, 100], x=[10.4, 0.7, 6]))), [1, 0, -1]
    )


def test_an_unregistered_metric_is_passed_again_and_checked(tmp_path):
    path, metric = tmp_path / "model.npz", lk.Metric(term=lambda x, c: abs(x - c), name="taxi")
    (fit := lk.kmeans(X, 3, metric=metric)).save(path)
    assert_array_equal(lk.load(path, metric).predict(X), fit.labels)
    with pytest.raises(lk.PluginError, match="unregistered metric 'taxi'"):
        lk.load(path)
    with pytest.raises(lk.PluginError, match="does not give the distances"):
        lk.load(path, "euclidean")


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        (dict(version=4), {}, "newer than this lloydkit"),
        (
            dict(metric=dict(name="gone", arguments={}, power=2, prepares=False, tier="simd")),
            {},
            "needs the plugin that provides metric 'gone'",
        ),
        (dict(kind="other"), {}, "damaged"),
        ({}, dict(points=np.zeros((2, 2))), "invalid points"),
        ({}, dict(points=np.zeros((3, 9))), "damaged"),
        ({}, dict(labels=np.full(200, 7)), "invalid labels"),
        ({}, dict(centers=np.array([{}], object)), "damaged"),
    ],
)
def test_an_altered_file_gets_a_clear_error(tmp_path, header, arrays, message):
    lk.kmeans(X, 3).save(path := tmp_path / "model.npz")
    with np.load(path) as archive:
        contents = dict(archive) | arrays
    np.savez(
        path, **contents | dict(header=json.dumps(json.loads(str(contents["header"])) | header))
    )
    with pytest.raises(ValueError, match=message):
        lk.load(path)


def test_damaged_bytes_give_an_error_or_the_same_fit(tmp_path):
    (fit := lk.kmeans(X, 3)).save(path := tmp_path / "model.npz")
    whole, refused = path.read_bytes(), []
    for at in range(0, len(whole), 37):
        for spoilt in whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]:
            path.write_bytes(spoilt)
            try:
                assert_array_equal(lk.load(path).transform(X), fit.transform(X))
            except ValueError as error:
                refused.append("is damaged" in str(error))
    assert len(refused) > 100
    assert all(refused)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "model.npz").write_text("old")
    monkeypatch.setattr(np, "savez", lambda file, **arrays: file.write(b"half") / 0)
    with pytest.raises(ZeroDivisionError):
        lk.kmeans(X, 3).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_dates_as_column_names_are_recognised_after_loading(tmp_path):
    dates = pd.date_range("2020-01-01", periods=2)
    for columns in dates, pd.MultiIndex.from_product([["t"], dates]):
        (fit := lk.kmeans(frame := pd.DataFrame(X, columns=columns), 3)).save(tmp_path / "m.npz")
        assert_array_equal(lk.load(tmp_path / "m.npz").predict(frame.iloc[:, ::-1]), fit.labels)


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize(
    "change",
    [
        dict(power=2),
        dict(fold="max"),
        dict(finish=lambda distance: 2 * distance),
        dict(prepare=lambda rows: 2 * rows, restore=lambda rows: rows / 2),
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_metric_that_differs_in_any_part_is_refused(tmp_path, change, k):
    metric = lk.Metric(term=lambda x, c: abs(x - c), prepare=np.positive, restore=np.positive)
    lk.kmeans(X, k, metric=metric).save(tmp_path / "model.npz")
    with pytest.raises(lk.PluginError, match="does not give the distances"):
        lk.load(tmp_path / "model.npz", dataclasses.replace(metric, **change))


@pytest.mark.parametrize("function", [lk.kmeans, lk.minibatch_kmeans, lk.fuzzy_cmeans])
def test_no_row_of_the_data_is_saved_or_pickled(tmp_path, function):
    function(X, 3, rng=0).save(tmp_path / "model.npz")
    estimators = lk.KMeans(3).fit(X), lk.MiniBatchKMeans(3).partial_fit(X)
    for kept in (tmp_path / "model.npz").read_bytes(), pickle.dumps(estimators):
        assert not [row for row in X if row.tobytes() in kept]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs modes and pipes")
def test_a_file_keeps_its_mode_and_a_pipe_is_written_to(tmp_path):
    fit, path, pipe = lk.kmeans(X, 3), tmp_path / "model.npz", tmp_path / "pipe"
    path.touch(0o600)
    fit.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        fit.save(pipe)
    path.write_bytes(received.result())
    assert (pipe.is_fifo(), lk.load(path).cost) == (True, fit.cost)


def test_one_iteration_of_a_long_run_pickles_alone():
    step = lk.kmeans(X, 3, stop=[], max_iter=3000, refine=None).history[-1]
    costs = step.cost, step.previous_cost
    copy = pickle.loads(pickle.dumps(step))
    assert (copy.number, copy.cost, copy.previous_cost) == (3000, *costs)
    assert_array_equal(copy.centers, step.centers)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_pickle_names_nothing_inside_the_engine(metric):
    X = oracle.blobs(200, 3, 4)
    stream = lk.Stream(3, metric=metric, rng=0)
    stream.update(X)
    things = [algorithm(X, 3, metric=metric, rng=0) for algorithm in oracle.ALGORITHMS.values()]
    things += [kind(3, metric=metric).fit(X) for kind in (lk.KMeans, lk.KMedoids, lk.FuzzyCMeans)]
    things += [lk.MiniBatchKMeans(3, metric=metric).partial_fit(X), stream, lk.get_metric(metric)]
    things += [lk.choose_k(X, range(2, 5), metric=metric), things[0].history[0]]
    for thing in things:
        assert not re.findall(rb"lloydkit[._][\w.]+", pickle.dumps(thing)), thing

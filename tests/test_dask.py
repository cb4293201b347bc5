import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import oracle
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import lloydkit as lk

X = oracle.blobs(30_000, 4, 12, spread=1.5)


def assert_same(fit, expected):
    assert isinstance(fit.labels, da.Array)
    assert_array_equal(fit.labels, expected.labels)
    assert_allclose(fit.centers, expected.centers, rtol=1e-13)
    assert (fit.cost, fit.n_iter) == (pytest.approx(expected.cost), expected.n_iter)
    assert_array_equal(fit.sizes, expected.sizes)


def test_uneven_empty_unknown_and_column_chunks():
    lazy = da.from_array(X, chunks=((0, 11, 0, 989, *[2900] * 10), (1, 3)))
    keep, weights = X[:, 0] < 2, np.arange(len(X)) % 3
    mask = da.from_array(keep, chunks=lazy.chunks[:1])
    fit = lk.kmeans(
        lazy[mask],
        5,
        init=X[:5],
        weights=da.from_array(weights, 7000)[da.from_array(keep, 7000)],
        max_iter=6,
    )
    assert_same(fit, lk.kmeans(X[keep], 5, init=X[:5], weights=weights[keep], max_iter=6))
    assert_allclose(fit.transform(lazy).compute(), fit.transform(X))
    assert isinstance(fit.point_costs, da.Array)


@pytest.mark.parametrize(
    "init", ["k-means++", "k-means||", "farthest", "random", "first", "bounds"]
)
def test_seeding_takes_a_few_passes_whatever_k_is(init):
    reads = []

    def counted(chunk):
        reads.append(len(chunk))
        return chunk

    lazy = da.from_array(X, (10_000, 4)).map_blocks(counted, meta=X[:0])
    assert lk.kmeans(lazy, 200, init=init, max_iter=1, rng=0).sizes.min() > 0
    assert sum(reads) < 40 * len(X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_cluster_of_processes_survives_losing_a_worker():
    metric = lk.Metric(term=lambda x, c: 2 * (x - c) ** 2, power=2, center="mean", triangle=True)
    options = dict(init=X[:6], metric=metric, scale="standard", max_iter=8)
    settings = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        workers = set(client.run(os.getpid).values())

        def kill_one(step):
            if step.number == 3:
                os.kill(min(workers), signal.SIGKILL)

        lazy = da.from_array(X, (4000, 4)).persist()
        assert_same(lk.kmeans(lazy, 6, callback=kill_one, **options), lk.kmeans(X, 6, **options))
        assert min(workers) not in client.run(os.getpid).values()
        assert lk.kmeans(lazy, 12, rng=0).cost < 1.02 * lk.kmeans(X, 12, rng=0).cost


def test_a_chunk_that_is_not_as_declared_is_refused():
    with pytest.raises(ValueError, match=r"has shape \(10000, 2\), but its array declares"):
        lk.kmeans(da.from_array(X, (10_000, 4)).map_blocks(lambda b: b[:, :2], dtype=float), 2)


def test_draws_compare_weights_across_chunks():
    def init(data, k, rng):
        assert np.mean(data.draw(2000, rng, [2.5]) < 3) > 0.99
        return data.rows([0, 1])

    lk.kmeans(
        da.from_array(np.arange(9.0), 3), 2, init=init, weights=np.repeat([1000, 1, 0], 3), rng=0
    )


def test_a_dask_frame_is_clustered_by_name():
    frame = pd.DataFrame(X[:3000], columns=list("abcd")).astype(dict(b="float32"))
    lazy, expected = dd.from_pandas(frame, 3), lk.kmeans(frame, 4, init=X[:4], max_iter=3)
    fit = lk.kmeans(lazy, 4, init=X[:4], max_iter=3)
    assert_same(fit, expected)
    assert_array_equal(fit.predict(lazy[list("dcba")]), expected.labels)
    model = lk.KMeans(4, init=X[:4], max_iter=3).fit(lazy)
    assert_array_equal(model.predict(lazy), expected.labels)
    assert model.score(lazy) == pytest.approx(-expected.cost)
    with pytest.raises(ValueError, match="column 'e' must hold real numbers"):
        lk.kmeans(lazy.assign(e="text"), 2)
    with pytest.raises(TypeError, match="cannot take a Dask array"):
        lk.FuzzyCMeans(2).fit(X[:100]).score(da.from_array(X))


def test_unpersisted_input_gives_each_key_one_meaning(python):
    code = """
        import logging, dask.dataframe as dd, pandas as pd
        from distributed import Client
        if __name__ == "__main__":
            settings = dict(protocol="tcp://", host="127.0.0.1", dashboard_address=None)
            with Client(processes=False, **settings):
                said = []
                logging.getLogger("distributed.scheduler").addFilter(said.append)
                frame = dd.from_pandas(pd.DataFrame(np.random.default_rng(0).random((900, 2))), 3)
                lazy = (2 * frame).to_dask_array(lengths=True)
                for X in lazy.persist(), (2 * frame).to_dask_array(), lazy - lazy.mean(axis=0):
                    fit = lk.kmeans(X, 3, max_iter=2, rng=0)
                    assert (fit.predict(X).compute() == fit.labels.compute()).all()
                print([r.getMessage() for r in said if r.levelno >= logging.WARNING])
    """
    assert python(code) == "[]"


def test_query_planning_changes_nothing(python):
    code = """
        import dask.array as da
        X, weights = np.random.default_rng(0).random((900, 2)), np.arange(900) % 3
        lazy, options = 1 * da.from_array(X, (400, 1)), dict(init=X[:3], max_iter=3)
        fit = lk.kmeans(lazy, 3, weights=da.from_array(weights, 500), **options)
        expected = lk.kmeans(X, 3, weights=weights, **options)
        print((fit.predict(lazy).compute() == expected.labels).all(), *fit.sizes == expected.sizes)
    """
    assert python(code, DASK_ARRAY__QUERY_PLANNING="True") == "True True True True"


@pytest.mark.parametrize("weights", [None, np.arange(len(X)) % 4])
@pytest.mark.parametrize(
    "options",
    [
        dict(trim=0.07),
        dict(metric="manhattan"),
        dict(metric="manhattan", missing="ignore", trim=0.02),
    ],
)
@pytest.mark.parametrize("rows", [X, X.round(), np.sort(X, axis=0) ** 9])
def test_trimming_and_medians_are_exact_across_chunks(rows, options, weights):
    if "missing" in options:
        rows = np.where(np.arange(rows.size).reshape(rows.shape) % 11 == 0, np.nan, rows)
    lazy, start = da.from_array(rows, (7000, 4)), np.nan_to_num(rows[1::4001])
    options = options | dict(init=start, weights=weights, max_iter=4)
    fit, expected = (lk.kmeans(data, len(start), **options) for data in (lazy, rows))
    assert_same(fit, expected)
    assert fit.cutoff == pytest.approx(expected.cutoff)


def test_a_default_fit_with_outliers():
    noisy = np.r_[X, np.random.default_rng(0).uniform(1e3, 1e4, (90, 4))]
    fit = lk.kmeans(da.from_array(noisy, (7000, 4)), 6, trim=0.01, rng=0)
    assert (fit.labels[-90:] == -1).all()
    assert fit.cost < 1.02 * lk.kmeans(noisy, 6, trim=0.01, rng=0).cost


@pytest.mark.parametrize(("shape", "k"), [((9000, 3), 60), ((3000, 40), 200), ((900, 300), 5)])
def test_bounds_that_stay_on_the_workers_change_no_label(shape, k):
    rows = np.random.default_rng(0).normal(size=shape)
    lazy = da.from_array(rows, (len(rows) // 2 - 7, -1))
    assert_same(*(lk.kmeans(data, k, init=rows[:k], max_iter=8) for data in (lazy, rows)))


def test_distances_that_bounds_spare_are_not_counted():
    X, centers = oracle.grid(3, 100)
    options = dict(init=centers, stop=[], max_iter=5)
    found = lk.kmeans(da.from_array(X, (300, 2)), 9, **options).n_distances
    assert found == lk.kmeans(X, 9, **options).n_distances < 2 * 9 * len(X)

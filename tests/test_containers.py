"""Sparse matrices, files and data frames."""

import tracemalloc

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import lloydkit as lk
from lloydkit.compiler.threads import Threads
from lloydkit.data.conversion import Converter


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_sparse_with_repeated_and_unsorted_entries_gives_the_dense_answer(metric, index_type):
    rng = np.random.default_rng(0)
    X = sparse.csr_matrix(
        (rng.random(4000), rng.integers(90, size=4000), np.arange(0, 4001, 10)), (400, 90)
    )
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    before, dense = (X.data.copy(), X.indices.copy()), X.toarray()
    fit, expected = (
        lk.kmeans(data, 40, init=dense[:40] + 0.01, metric=metric) for data in (X, dense)
    )
    assert_array_equal(fit.labels, expected.labels)
    assert_allclose(fit.centers, expected.centers, atol=1e-14)
    assert_allclose(fit.transform(X.tocoo()), expected.transform(dense), atol=1e-9)
    assert_array_equal((X.data, X.indices), before)


def peak_bytes(function):
    function()
    tracemalloc.start()
    result = function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak


@pytest.mark.parametrize("algorithm", [lk.kmeans, lk.minibatch_kmeans])
def test_sparse_is_never_made_dense(algorithm):
    rng = np.random.default_rng(0)
    X = sparse.csr_array(
        (np.ones(150_000), (np.arange(150_000) // 5, rng.integers(20_000, size=150_000)))
    )
    assert peak_bytes(lambda: algorithm(X, 5, metric="cosine", rng=0))[1] < 60e6  # dense: 4.8 GB


@pytest.mark.parametrize("k", [47, 400])
def test_bounds_keep_to_the_budget_on_many_short_arrays(k):
    X = oracle.blobs(20_000, 256, 5)
    pieces = np.split(X, 2500)
    peak = peak_bytes(lambda: lk.kmeans(pieces, k, init=X[:k], max_iter=1))[1]
    assert peak < X.nbytes / 4 + 8 * X[:k].nbytes


def test_sparse_with_an_index_out_of_range_is_refused():
    X = sparse.csr_array(np.eye(3))
    X.indices[1] = 99
    with pytest.raises(ValueError, match="indices"):
        lk.kmeans(X, 2)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int16])
@pytest.mark.parametrize("options", [{}, dict(metric="cosine"), dict(scale="standard")], ids=str)
def test_a_file_is_clustered_in_place(tmp_path, dtype, options):
    np.save(tmp_path / "rows.npy", (10 * oracle.blobs(300_000, 96, 5)).astype(dtype))
    X = np.load(tmp_path / "rows.npy", mmap_mode="r")
    fit, peak = peak_bytes(lambda: lk.kmeans(X, 5, rng=0, **options))
    assert peak < 0.3 * X.size * fit.centers.itemsize
    assert_array_equal(fit.labels, lk.kmeans(np.array(X), 5, rng=0, **options).labels)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("cuts", [[1, 1, 700, 2999], 100], ids=str)
def test_a_list_of_arrays_is_their_concatenation(metric, cuts):
    X = oracle.blobs(3000, 40, 9)
    fit, whole = (lk.kmeans(data, 60, metric=metric, rng=0) for data in (np.split(X, cuts), X))
    assert_array_equal(fit.labels, whole.labels)
    assert lk.kmeans([np.array(piece) for piece in ([], [0, 1], [], [10, 11])], 2).cost == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_matched_by_name(frame):
    columns = dict(a=[0, 1, 10, 11], b=[50.0, 50, 0, 0], c=[True, True, False, False])
    fit = lk.kmeans(frame(columns), 2, init=[[0, 50, 1], [10, 0, 0]])
    assert (fit.columns, fit.cost) == (("a", "b", "c"), 1)
    assert_array_equal(
        fit.predict(frame(dict(reversed(columns.items()), name=list("wxyz")))), [0, 0, 1, 1]
    )
    with pytest.raises(ValueError, match=r"lacks the columns \['a', 'c'\]"):
        fit.predict(frame(dict(b=[1.0], x=[1], y=[1])))
    with pytest.raises(ValueError, match="column 'name' holds text"):
        lk.kmeans(frame(columns | dict(name=list("wxyz"))), 2)
    with pytest.raises(ValueError, match="row 2"):
        lk.kmeans(frame(columns | dict(d=[1, 2, None, 4])), 2)


def test_a_fit_prints_as_a_summary():
    text = str(lk.kmeans([0, 1, 10, 11, 12], 2, init=[0, 10]))
    assert all(part in text for part in ("k=2", "cost   2.5", "sizes  [2, 3]", "'labels' after 2"))


def test_a_start_and_an_estimators_result_keep_to_the_names_too():
    frame = pd.DataFrame(dict(a=[0, 1, 10, 11], b=[50.0, 50, 0, 0]))
    swapped = frame[["b", "a"]]
    assert_array_equal(lk.kmeans(frame, 2, init=swapped[1:3]).labels, [0, 0, 1, 1])
    model = lk.KMeans(2).fit(frame)
    assert_array_equal(model.result_.predict(swapped), model.labels_)


@pytest.mark.parametrize("offset", [2000, 1.7e9, 1.7e15])
def test_sparse_rows_with_one_large_column_lose_no_precision(offset):
    rng = np.random.default_rng(0)
    dense = rng.random((300, 2100)) * (rng.random((300, 2100)) < 0.01)
    dense[:, 1500] = offset + rng.integers(30, size=300)
    fit = lk.kmeans(sparse.csr_array(dense), 40, init=dense[:40], max_iter=2)
    expected = oracle.squared(dense, fit.centers)
    assert_allclose(fit.transform(sparse.csr_array(dense)) ** 2, expected, rtol=1e-9)
    assert_allclose(fit.point_costs, expected.min(axis=1), rtol=1e-9)


@pytest.mark.parametrize("chunks", [None, 20])
def test_an_xarray_is_its_values(chunks):
    X = oracle.blobs(50, 2, 2)
    array = xr.DataArray(X).chunk(chunks) if chunks else xr.DataArray(X)
    expected = lk.kmeans(X, 2, init=X[:2])
    assert_array_equal(lk.kmeans(array, 2, init=X[:2]).predict(array), expected.labels)
    assert_array_equal(lk.KMeans(2, init=X[:2]).fit(array).predict(array), expected.labels)


def test_a_scaled_fit_says_why_it_refuses_sparse_rows():
    with pytest.raises(ValueError, match="made with scale"):
        lk.kmeans(np.eye(3), 2, scale="standard").predict(sparse.eye_array(3))


@pytest.mark.parametrize("scale", [None, "standard"])
@pytest.mark.parametrize("dtype", ["f2", "f4", "u1", "i2", "u4", "i8", "u8"])
def test_compiled_conversion_gives_the_bits_that_numpy_does(dtype, scale, tmp_path):
    X = np.random.default_rng(0).integers(250, size=(40_001, 7))
    X = (X * 2**56 if dtype == "u8" else X / 8 - 9 if dtype[0] == "f" else X).astype(dtype)
    np.save(tmp_path / "rows.npy", X)
    options = dict(init=X[:5], scale=scale, max_iter=3)
    expected = lk.kmeans(np.asfortranarray(X), 5, **options)
    for data in X, np.load(tmp_path / "rows.npy", mmap_mode="r"):
        assert_array_equal(expected.transform(data), expected.transform(np.asfortranarray(X)))
        assert_array_equal(lk.kmeans(data, 5, **options).labels, expected.labels)
    if dtype[0] == "f":
        X[30_000, 2] = np.inf
        with pytest.raises(ValueError, match="row 30000"):
            expected.predict(np.array_split(X, 2))


@pytest.mark.parametrize(
    "names", [("ra", "dec"), ("RAJ2000", "DEJ2000"), ("l", "b"), ("GLON", "GLAT")]
)
def test_places_on_the_sky_go_by_name(names):
    places = pd.DataFrame([[10.0, -60], [80, -60]], columns=names)
    distances = lk.kmeans(places, 2, metric="haversine").transform(places)
    assert np.degrees(distances.max()) == pytest.approx(33.33, abs=0.01)


def test_weights_may_come_in_pieces_as_the_rows_do():
    pieces = [np.array([[0.0]]), np.empty((0, 1)), np.array([[4.0], [8]])]
    assert lk.kmeans(pieces, 1, weights=[[2], [], [1, 1]]).centers.item() == 3
    with pytest.raises(ValueError, match="as long as each"):
        lk.kmeans(pieces, 1, weights=[[2, 1], [], [1]])


def test_weights_whose_index_is_in_another_order_are_refused():
    frame = pd.DataFrame({"x": [0.0, 4], "w": [3, 1]})
    assert lk.kmeans(frame[["x"]], 1, weights=frame.w).centers.item() == 1
    with pytest.raises(ValueError, match="another order"):
        lk.kmeans(frame[["x"]], 1, weights=frame.w[::-1])


def test_every_float16_is_read_as_numpy_reads_it():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)[:, None]
    found = Converter(None, 1, Threads(1)).write(halves, np.empty(halves.shape, np.float32))
    assert found.tobytes() == halves.astype(np.float32).tobytes()

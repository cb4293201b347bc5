"""Images, cubes and xarray arrays."""

import pickle

import dask.array as da
import numpy as np
import oracle
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import lloydkit as lk

ROWS = oracle.blobs(60, 12, 3)
CUBE = ROWS.reshape(6, 10, 3, 4)
FLAT = lk.kmeans(ROWS, 3, rng=0)
COORDS = dict(
    time=pd.date_range("2020", periods=6),
    run=list("abcdefghij"),
    lat=("lat", [10.0, 20, 30], {"units": "degrees_north"}),
    area=(("lat", "lon"), np.ones((3, 4))),
)
FIELDS = xr.DataArray(CUBE, COORDS, ("time", "run", "lat", "lon"))
GRID = dict(features=("lat", "lon"))


@pytest.mark.parametrize(
    ("axes", "features"), [((0, 1, 2, 3), (-2, -1)), ((2, 3, 0, 1), (0, 1)), ((0, 3, 1, 2), (3, 1))]
)
@pytest.mark.parametrize("wrap", [np.asarray, lambda cube: da.from_array(cube, chunks=2)])
def test_a_cube_gives_the_fit_of_its_rows(axes, features, wrap):
    cube = wrap(CUBE.transpose(axes))
    fit = lk.kmeans(cube, 3, features=features, init=FLAT.centers.reshape(3, 3, 4))
    assert_allclose(fit.centers, FLAT.centers.reshape(3, 3, 4))
    assert_array_equal(fit.labels, FLAT.labels.reshape(6, 10))
    assert_allclose(fit.point_costs, FLAT.point_costs.reshape(6, 10))
    assert_array_equal(fit.predict(cube), fit.labels)
    assert_allclose(fit.transform(cube), FLAT.transform(ROWS).reshape(6, 10, 3))
    assert_array_equal(fit.exemplars, FLAT.exemplars)
    assert fit.explained == pytest.approx(FLAT.explained)
    assert_array_equal(
        fit.reorder([2, 0, 1]).centers[fit.reorder([2, 0, 1]).labels], fit.centers[fit.labels]
    )


@pytest.mark.parametrize("function", oracle.ALGORITHMS.values())
def test_every_algorithm_takes_an_image_with_weights(function):
    image, weights = ROWS.reshape(6, 10, 12), np.arange(1, 7)[:, None]
    fit = function(image, 3, features=-1, weights=weights, rng=0)
    flat = function(ROWS, 3, weights=weights.repeat(10), rng=0)
    assert_array_equal(fit.labels, flat.labels.reshape(6, 10))
    assert_array_equal(fit.centers, flat.centers)
    assert_array_equal(fit.predict(ROWS), flat.labels)  # a list of pixels
    assert fit.predict(ROWS[0]) == flat.labels[0]


def test_the_other_tools_take_a_cube():
    assert lk.choose_k(FIELDS, range(2, 6), rng=0, **GRID).best.labels.dims == ("time", "run")
    labels = FLAT.labels.reshape(6, 10)
    scores = lk.silhouette_samples(FIELDS, labels, **GRID)
    assert_allclose(scores, lk.silhouette_samples(ROWS, FLAT.labels).reshape(6, 10))
    stream = lk.Stream(3, rng=0, **GRID)
    assert [stream.update(FIELDS[at]).labels.dims for at in range(2)] == [("run",)] * 2
    assert lk.fuzzy_cmeans(FIELDS, 3, rng=0, **GRID).memberships().shape == (6, 10, 3)
    frames = CUBE.transpose(0, 1, 3, 2)
    assert lk.kmeans(frames, 2, metric="rmsd", features=(2, 3), rng=0).centers.shape == (2, 4, 3)


@pytest.mark.parametrize("chunks", [None, dict(time=4, lat=2)])
def test_xarray_keeps_its_coordinates_on_a_masked_grid(chunks, tmp_path):
    fields = FIELDS.where(FIELDS.lat > 10)
    fields = fields.chunk(chunks) if chunks else fields
    weights = xr.DataArray(np.arange(10.0), dict(run=FIELDS.run))[::-1]
    fit = lk.kmeans(fields, 3, missing="ignore", weights=weights, rng=0, **GRID)
    plain = lk.kmeans(ROWS[:, 4:], 3, weights=np.tile(np.arange(10), 6), rng=0)
    fit = fit.match(np.c_[np.full((3, 4), np.nan), plain.centers])
    fit.save(tmp_path / "fit.npz")
    for again in fit, lk.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        xr.testing.assert_identical(
            again.labels.compute(),
            FIELDS[..., 0, 0].reset_coords(drop=True).copy(data=plain.labels.reshape(6, 10)),
        )
        assert again.centers.dims == ("cluster", "lat", "lon")
        assert again.centers.lat.attrs == {"units": "degrees_north"}
        assert again.centers.sel(lat=10).isnull().all()
        assert_allclose(again.centers[:, 1:].values.reshape(3, -1), plain.centers)
        turned = fields.transpose("lon", "time", "lat", "run").sortby("lat", ascending=False)
        xr.testing.assert_equal(again.predict(turned).compute(), fit.labels.compute())
        assert again.explained == pytest.approx(plain.explained)
    model = lk.from_centers(fit.centers, missing="ignore", **GRID)
    assert_array_equal(model.predict(fields), fit.labels)
    assert_allclose(fit.summary(fields).weights, plain.cluster_weights)


def test_a_stacked_dimension_can_be_unstacked():
    fit = lk.kmeans(FIELDS.stack(case=("time", "run")), 3, rng=0, **GRID)
    assert_array_equal(fit.labels.unstack("case"), FLAT.labels.reshape(6, 10))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: lk.kmeans(CUBE[0], 2), "features=-1"),
        (lambda: lk.kmeans(FIELDS[0], 2), "features=-1"),
        (lambda: lk.kmeans(CUBE, 2, features=4), "names 4, but X has 4 axes"),
        (lambda: lk.kmeans(CUBE, 2, features=(3, -1)), "an axis twice"),
        (lambda: lk.kmeans(FIELDS, 2, features="depth"), "'depth', but X has the dimensions"),
        (lambda: lk.kmeans(pd.DataFrame(ROWS), 2, features=1), "must be an array"),
        (lambda: lk.kmeans(FIELDS.to_dataset(name="t"), 2, **GRID), "is a Dataset"),
        (lambda: lk.kmeans(CUBE, 2, features=(2, 3), weights=np.ones(6)), r"shape \(6, 10\)"),
        (lambda: lk.kmeans(CUBE, 2, features=(2, 3)).predict(CUBE.swapaxes(2, 3)), r"\(4, 3\)"),
        (
            lambda: lk.kmeans(FIELDS, 2, **GRID).predict(FIELDS.assign_coords(lat=[1, 2, 3])),
            "lat=10",
        ),
    ],
)
def test_a_mistake_is_named(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call()


def test_a_stacked_dimension_is_lined_up_by_its_levels(tmp_path):
    grid = dict(y=[0, 1, 2], x=list("abcd"))
    fields = xr.DataArray(ROWS.reshape(60, 3, 4), grid, ("t", "y", "x"))
    fit = lk.kmeans(fields.stack(p=("y", "x")), 3, features="p", rng=0)
    fit.save(tmp_path / "fit.npz")
    for model in fit, lk.load(tmp_path / "fit.npz"):
        assert_array_equal(model.predict(fields.stack(p=("x", "y"))), FLAT.labels)
        with pytest.raises(ValueError, match="lacks y=0, x='a'"):
            model.predict(fields.assign_coords(y=[5, 6, 7]).stack(p=("y", "x")))


def test_named_columns_need_no_features():
    table = xr.DataArray(ROWS, dict(v=list("abcdefghijkl")), ("t", "v"))
    assert_array_equal(lk.kmeans(table, 3, rng=0).predict(table[:, ::-1]), FLAT.labels)


def test_stored_centres_serve_a_cube_whose_features_come_first():
    bands = ROWS[:, :3].T.reshape(3, 6, 10)
    fit = lk.kmeans(bands, 3, features=0, rng=0)
    assert_array_equal(lk.from_centers(fit.centers, features=0).predict(bands), fit.labels)


def test_a_fit_knows_its_own_weights_after_saving_and_in_any_order():
    cube = xr.DataArray(ROWS.reshape(6, 10, 12), dims=("a", "b", "v"))
    fit = lk.kmeans(cube, 3, features="v", weights=np.arange(60).reshape(6, 10), rng=0)
    for same in fit, pickle.loads(pickle.dumps(fit)):
        for rows in cube, cube.transpose("b", "a", "v"):
            assert_allclose(same.summary(rows).weights, fit.cluster_weights)


@pytest.mark.parametrize("name", ["weighted_euclidean", "cosine"])
@pytest.mark.parametrize("has_both", [False, True])
def test_labelled_column_weights_go_by_their_coordinates(name, has_both, tmp_path):
    rng = np.random.default_rng(0)
    coords = dict(time=range(50), lon=range(6), lat=[0, 30, 60, 80])
    fields = xr.DataArray(rng.normal(size=(50, 6, 4)), coords)
    w = np.cos(np.radians(fields.lat)) * (1 + fields.lon if has_both else 1)
    flat = w.broadcast_like(fields[0]).transpose("lat", "lon").values.ravel()
    labelled = pickle.loads(pickle.dumps(lk.get_metric(name, w=w.sortby("lat", ascending=False).T)))
    found, expected = (
        lk.kmeans(fields, 2, metric=metric, features=("lat", "lon"), rng=0)
        for metric in (labelled, lk.get_metric(name, w=flat))
    )
    found.save(tmp_path / "fit.npz")
    assert (
        found.cost == expected.cost == pytest.approx(lk.load(tmp_path / "fit.npz").cost_of(fields))
    )

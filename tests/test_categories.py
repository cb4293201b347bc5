"""Frames as they come: text, categories, booleans, gaps and vectors."""

import pickle

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import lloydkit as lk
from lloydkit.testing import check_metric

rng = np.random.default_rng(0)
TRUTH = rng.integers(3, size=300)


def noisy(names):
    return np.array(names)[np.where(rng.random(300) < 0.85, TRUTH, rng.integers(3, size=300))]


FULL = pd.DataFrame(
    dict(
        income=1e4 * (3 * TRUTH + rng.normal(size=300)),
        age=(40 + 10 * (TRUTH == 1) + 4 * rng.normal(size=300)).astype(int),
        colour=noisy(["red", "green", "blue"]),
        plan=pd.Categorical(noisy([10, 20, 5])),
        town=pd.Categorical(noisy(["Oslo", "Åre", "東京"])),
        member=noisy([True, False, False]),
    )
)
GAPPY = FULL.astype(dict(age="Int64", member="boolean")).mask(rng.random(FULL.shape) < 0.1)
NUMBERS, CATEGORIES = ["income", "age"], ["colour", "plan", "town", "member"]
TEXT = FULL[["colour", "town"]].astype(str)


def terms(frame, centers):
    """Differences and mismatches, of shape (rows, centres, columns); NaN at a gap."""
    cells, is_gap = frame.astype(object).to_numpy(), frame.isna().to_numpy()
    cells = np.where(is_gap, centers[0], cells)[:, None]
    found = np.concatenate([cells[..., :2] - centers[:, :2], cells[..., 2:] != centers[:, 2:]], 2)
    return np.where(is_gap[:, None], np.nan, found.astype(float))


@pytest.mark.parametrize("frame", [FULL, GAPPY], ids=["complete", "gaps"])
def test_gower_is_the_mean_over_the_observed_columns(frame):
    fit = lk.kmeans(frame, 3, metric="gower", rng=0)
    ranges = np.r_[(frame[NUMBERS].max() - frame[NUMBERS].min()).astype(float), 1, 1, 1, 1]
    expected = np.nanmean(abs(terms(frame, fit.centers)) / ranges, axis=2)
    assert_allclose(fit.transform(frame), expected)
    assert_array_equal(fit.labels, expected.argmin(axis=1))
    assert sorted(fit.centers[:, 2]) == ["blue", "green", "red"]
    assert adjusted_rand_score(TRUTH, fit.labels) > 0.8


@pytest.mark.parametrize("frame", [FULL, GAPPY], ids=["complete", "gaps"])
@pytest.mark.parametrize(("gamma", "w"), [(None, {}), (0.5, {"age": 3, "town": 0})])
def test_prototypes_have_means_and_modes(frame, gamma, w):
    fit = lk.kmeans(frame, 3, metric=lk.get_metric("prototypes", gamma=gamma, w=w), rng=0)
    chances = [1 - (frame[name].value_counts(normalize=True) ** 2).sum() for name in CATEGORIES]
    gains = np.r_[1 / frame[NUMBERS].astype(float).var(ddof=0), [gamma or 1 / np.mean(chances)] * 4]
    gains *= [w.get(name, 1) for name in frame]
    expected = np.nansum(terms(frame, fit.centers) ** 2 * gains, axis=2)
    assert_allclose(fit.transform(frame) ** 2, expected)
    groups = frame.groupby(fit.labels)
    assert_allclose(fit.centers[:, :2].astype(float), groups[NUMBERS].mean().astype(float))
    for at, name in enumerate(CATEGORIES, 2):
        assert list(fit.centers[:, at]) == [cells.mode()[0] for _, cells in groups[name]]
    assert adjusted_rand_score(TRUTH, fit.labels) > 0.8


@pytest.mark.parametrize("metric", ["gower", "prototypes"])
def test_every_container_and_any_unit_gives_the_same_fit(metric):
    frame = GAPPY.drop(columns="plan")
    fit, objects = lk.kmeans(frame, 3, metric=metric, rng=0), frame.astype(object).to_numpy()
    for data in pl.from_pandas(frame), pa.Table.from_pandas(frame), objects, objects.tolist():
        assert_array_equal(lk.kmeans(data, 3, metric=metric, rng=0).centers, fit.centers)
        assert_array_equal(fit.predict(data), fit.labels)
    rescaled = frame.assign(income=frame.income * 2.0**-40)
    assert_array_equal(lk.kmeans(rescaled, 3, metric=metric, rng=0).labels, fit.labels)
    assert_array_equal(fit.predict(frame[frame.columns[::-1]]), fit.labels)
    assert_array_equal(fit.predict(frame[:1]), fit.labels[:1])
    assert_array_equal(lk.kmeans(frame, 3, metric=metric, init=fit.centers).labels, fit.labels)
    check_metric(metric, frame.dropna())


@pytest.mark.parametrize("listed", [["b"], [1], [-1], [False, True], "b"])
def test_codes_can_be_declared_categories(listed):
    frame = pd.DataFrame(dict(a=[0.0, 1, 2, 3, 4], b=[1, 1, 1, 7, 9]))
    fit = lk.kmeans(frame, 1, metric=lk.get_metric("prototypes", categorical=listed))
    assert_array_equal(fit.centers, [[2, 1]])


@pytest.mark.parametrize(
    "wrap", [pd.DataFrame, np.array, lambda f: np.array(f, str), pl.from_pandas]
)
def test_hamming_takes_text(wrap):
    data, codes = (
        wrap(TEXT),
        np.transpose([np.unique(TEXT[c], return_inverse=True)[1] for c in TEXT]),
    )
    fit, plain = (lk.kmeans(rows, 3, metric="hamming", rng=0) for rows in (data, codes))
    assert_array_equal(fit.labels, plain.labels)
    assert list(fit.centers[:, 0]) == [sorted({*TEXT.colour})[int(c)] for c in plain.centers[:, 0]]
    assert_array_equal(fit.history[-1].centers, fit.centers)


def test_an_unseen_category_differs_from_all_and_a_saved_fit_knows_the_names(tmp_path):
    frame = GAPPY.assign(band=pd.cut(FULL.income, 3))
    fit = lk.kmeans(frame, 3, metric="gower", rng=0)
    new = frame.dropna()[:1].assign(colour="mauve")
    others = [new.assign(colour=name) for name in fit.categories["colour"]]
    assert_allclose(fit.transform(new), np.max([fit.transform(row) for row in others], axis=0))
    fit.save(tmp_path / "fit.npz")
    for again in lk.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        assert_array_equal(again.centers, fit.centers)
        assert_array_equal(again.predict(frame), fit.labels)
        assert_array_equal(again.transform(new), fit.transform(new))
    stored = pd.DataFrame(fit.centers, columns=fit.columns)
    assert_array_equal(lk.from_centers(stored, metric=fit.metric).predict(frame), fit.labels)


def test_the_other_tools_take_mixed_columns():
    medoids = lk.kmedoids(FULL, 3, metric="gower", rng=0)
    assert_array_equal(medoids.centers, FULL.astype(object).to_numpy()[medoids.medoids])
    assert lk.choose_k(GAPPY, range(2, 6), metric="gower", rng=0).k == 3
    assert lk.silhouette(GAPPY, TRUTH, "prototypes") > 0.3
    for kind in lk.KMeans, lk.KMedoids:
        model = kind(3, metric="prototypes", random_state=0).fit(GAPPY)
        assert_array_equal(model.predict(GAPPY), model.labels_)
        assert sorted(model.cluster_centers_[:, 2]) == ["blue", "green", "red"]
        assert model.score(GAPPY) == pytest.approx(-model.inertia_)


VECTORS = oracle.blobs(50, 4, 2).astype(np.float32)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(dict(v=list(VECTORS))),
        pd.DataFrame(dict(v=VECTORS.tolist())),
        pl.DataFrame(dict(v=VECTORS)),
        pl.DataFrame(dict(v=VECTORS.tolist())),
        pa.table(dict(v=list(VECTORS))),
    ],
)
def test_a_column_of_vectors_is_a_table(frame):
    labels = lk.kmeans(VECTORS, 2, rng=0).labels
    assert_array_equal(lk.kmeans(frame["v"], 2, rng=0).labels, labels)
    fit = lk.kmeans(frame, 2, rng=0)
    assert fit.columns == ("v[0]", "v[1]", "v[2]", "v[3]")
    assert_array_equal(fit.predict(pd.DataFrame(dict(name="x", v=list(VECTORS)))), labels)
    assert_array_equal(lk.KMeans(2, init=fit.centers).fit(frame).predict(frame), labels)


def test_a_missing_vector_is_a_row_of_gaps():
    frame = pl.DataFrame(dict(v=[[0.0, 1], None, [2.0, None]]))
    fit = lk.kmeans(frame, 1, missing="ignore")
    assert (fit.labels.tolist(), fit.centers.tolist()) == ([0, -1, 0], [[1, 1]])


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (FULL, {}, "column 'colour' holds text.*gower.*prototypes.*hamming"),
        (TEXT, dict(metric="braycurtis"), "column 'colour' holds text"),
        (FULL[["age", "plan"]], dict(metric="manhattan"), "column 'plan' holds categories"),
        (FULL.assign(name=FULL.index.astype(str)), dict(metric="gower"), "'name' has 300 diff"),
        (TEXT.assign(name=FULL.index.astype(str)), dict(metric="hamming"), "'name' has 300 diff"),
        (FULL.assign(CustomerID=FULL.index), dict(metric="prototypes"), "'CustomerID' has 300"),
        (FULL.assign(day=pd.Timestamp("2020")), dict(metric="gower"), "'day' holds dates"),
        (FULL.assign(odd=[{}] * 300), dict(metric="gower"), "'odd' must hold numbers"),
        (GAPPY, dict(metric="gower", missing="error"), "NaN at row"),
        (FULL, dict(metric="gower", scale="standard"), "leave scale out"),
        (FULL, dict(metric=lk.get_metric("gower", categorical=["x"])), "categorical lists 'x'"),
        (FULL, dict(metric=lk.get_metric("gower", w={"x": 1})), "w names the column 'x'"),
        (pd.DataFrame(dict(v=[[1, 2], [3]])), {}, "vectors of 2 values, but not in row 1"),
    ],
)
def test_what_cannot_work_is_refused_by_name(data, options, words):
    with pytest.raises(ValueError, match=words):
        lk.kmeans(data, 2, **options)


def test_text_where_the_fit_had_numbers_is_refused():
    with pytest.raises(ValueError, match="'age' has the text 'old', but held numbers"):
        lk.kmeans(FULL, 2, metric="gower", rng=0).predict(FULL.assign(age="old"))


@pytest.mark.parametrize("metric", ["gower", "prototypes"])
def test_what_a_metric_learned_goes_by_name(metric, tmp_path):
    frame = pd.DataFrame({"age": [20, 22, 24, 60, 62, 64.0], "pay": [1e4, 3e4, 2e4, 8e4, 9e4, 7e4]})
    frame["zip"] = [7, 7, 1, 3, 3, 3]
    fit = lk.kmeans(frame, 2, metric=lk.get_metric(metric, categorical=["zip"]), rng=0)
    fit.save(tmp_path / "fit.npz")
    for learned in (
        fit.metric,
        lk.load(tmp_path / "fit.npz").metric,
        pickle.loads(pickle.dumps(fit.metric)),
    ):
        turned = lk.kmeans(frame[["zip", "age", "pay"]], 2, metric=learned, rng=0)
        turned.save(tmp_path / "turned.npz")
        assert_allclose(turned.cost, fit.cost)
        assert_allclose(lk.load(tmp_path / "turned.npz").cost_of(frame), fit.cost)
        assert_allclose(lk.from_centers(fit.centers, metric=learned).cost_of(frame), fit.cost)


def test_codes_that_floats_would_merge_are_refused():
    codes = np.array([2**60, 2**60 + 1] * 3)
    for X, metric in [
        (pd.DataFrame({"c": pd.Categorical(codes)}), "gower"),
        (pd.DataFrame({"c": codes, "x": 0.5}), lk.get_metric("gower", categorical=["c"])),
        (pd.DataFrame({"c": codes, "x": 0.5}), "hamming"),
        (codes, "hamming"),
    ]:
        with pytest.raises(ValueError, match=r"beyond 2\*\*53"):
            lk.kmeans(X, 2, metric=metric)


def test_booleans_are_categories_in_any_container():
    rows = [[1.0, True], [2.0, False], [9, True], [9.5, True]]
    fits = [lk.kmeans(X, 2, metric="prototypes", rng=0) for X in (pd.DataFrame(rows), rows)]
    assert_array_equal(fits[0].centers, fits[1].centers)


def test_codes_that_were_text_match_as_numbers():
    fit = lk.kmeans(pd.DataFrame({"c": list("1122")}), 2, metric="gower", rng=0)
    for codes in [1, 2], [1.0, 2.0]:
        assert_array_equal(fit.predict(pd.DataFrame({"c": codes})), fit.labels[1:3])


def test_a_batch_with_no_vector_in_it():
    frame = pd.DataFrame({"x": [1.0, 2, 8, 9], "v": [[1, 1], None, [5, 5], [5, 6]]})
    fit = lk.kmeans(frame, 2, metric=lk.get_metric("gower", w={"v": 2}), rng=0)
    assert_allclose(fit.metric.params["gain"] * [8, 4, 5], [0.6, 1.2, 1.2])
    for batch in frame[1:2], pd.DataFrame({"x": [2.0], "v": [np.nan]}):
        assert_array_equal(fit.predict(batch), fit.labels[1:2])
    assert fit.predict(frame[:0]).shape == (0,)

"""Missing cells take no part in costs or centres, on every path."""

import dataclasses
import math
import pickle

import dask.array as da
import numpy as np
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.metrics import adjusted_rand_score, silhouette_samples
from sklearn.metrics.pairwise import nan_euclidean_distances

import lloydkit as lk

IGNORE = dict(missing="ignore")
FULL = oracle.blobs(400, 6, 4)
X, START = oracle.with_gaps(FULL), FULL[:4]
WEIGHTS = np.random.default_rng(1).integers(1, 4, len(X)).astype(float)
TERMS = {name: metric for name, metric in oracle.FORMS.items() if "distance" not in name}
TERMS["Python"] = dataclasses.replace(TERMS["unpruned"], compile=False)
TERMS["pull"] = dataclasses.replace(TERMS["unpruned"], center=None, pull=lambda x, c: (x, 1.0))
TERMS["function"] = dataclasses.replace(TERMS["unpruned"], center=oracle.mean)
TERMS["by column"] = dataclasses.replace(
    TERMS["unpruned"], center=lambda rows, weights, *, columns: oracle.mean(rows, weights)
)
HOLDERS = {
    "list of arrays": oracle.CONTAINERS["list of arrays"],
    "dask": oracle.CONTAINERS["dask"],
    "masked": lambda X: np.ma.array(np.nan_to_num(X, nan=-999), mask=np.isnan(X)),
    "masked dask": lambda X: da.from_array(HOLDERS["masked"](X), chunks=(150, -1), asarray=False),
    "nested lists": lambda X: np.where(np.isnan(X), None, X).tolist(),
    "nullable pandas": lambda X: pd.DataFrame(X).astype("Float64"),
    "polars": lambda X: pl.DataFrame(X).fill_nan(None),
    "arrow": lambda X: pa.table({str(j): pa.array(c, from_pandas=True) for j, c in enumerate(X.T)}),
}


def expected_fit(X, start, weights=None):
    return oracle.lloyd(X, start, 300, weights, oracle.observed_squares, oracle.observed_mean)


def assert_matches(fit, X, start, weights=None):
    centers, labels, _ = expected_fit(X, start, weights)
    assert_array_equal(fit.labels, labels)
    assert_allclose(fit.centers, centers, rtol=1e-5, atol=1e-6)
    costs = oracle.observed_squares(X, centers).min(axis=1)
    assert fit.cost == pytest.approx(costs.sum() if weights is None else costs @ weights, 1e-5)


@pytest.mark.parametrize("name", TERMS)
def test_each_form_of_metric_follows_the_oracle(name):
    fit = lk.kmeans(X, 4, init=START, weights=WEIGHTS, metric=TERMS[name], **IGNORE)
    assert_matches(fit, X, START, WEIGHTS)
    assert_array_equal(fit.predict(X), fit.labels)
    assert_allclose(fit.transform(X) ** 2, oracle.observed_squares(X, fit.centers), atol=1e-9)


@pytest.mark.parametrize("name", HOLDERS)
def test_each_container_follows_the_oracle_and_is_refused_by_default(name):
    data = HOLDERS[name](X)
    fit = lk.kmeans(data, 4, init=START, **IGNORE)
    assert_matches(fit, X, START)
    assert_array_equal(fit.predict(data), fit.labels)
    assert lk.kmeans(data, 4, rng=0, **IGNORE).cost < 1.01 * fit.cost
    with pytest.raises(ValueError, match=r'row \d+.*missing="ignore"'):
        lk.kmeans(data, 4)


@pytest.mark.parametrize(
    ("n", "d", "k", "dtype"),
    [(6000, 3, 13, "f8"), (5000, 40, 60, "f8"), (600, 300, 5, "f8"), (900, 17, 3, "f4")],
)
def test_pruning_changes_no_label(n, d, k, dtype):
    full = oracle.blobs(n, d, k, spread=1.0).astype(dtype)
    options = dict(init=full[:k], max_iter=8, **IGNORE)
    pruned, plain = (
        lk.kmeans(oracle.with_gaps(full), k, metric=TERMS[name], **options)
        for name in ("built-in", "unpruned")
    )
    assert pruned.n_distances < plain.n_distances
    assert_array_equal(pruned.labels, plain.labels)


@given(st.integers(0, 2**32), st.integers(1, 5), st.floats(0.1, 0.9))
def test_any_pattern_of_gaps_gives_a_fixed_point(seed, k, share):
    rng = np.random.default_rng(seed)
    full = rng.normal(size=(rng.integers(8, 60), rng.integers(1, 12)))
    data = np.where(rng.random(full.shape) < share, np.nan, full)
    data[:k, 0], weights = full[:k, 0], rng.random(len(data)) ** 9
    fit = lk.kmeans(data, k, weights=weights, rng=seed, **IGNORE)
    is_empty, costs = np.isnan(data).all(axis=1), oracle.observed_squares(data, fit.centers)
    assert_array_equal(fit.labels, np.where(is_empty, -1, costs.argmin(axis=1)))
    assert_array_equal(np.isnan(fit.centers).any(axis=0), np.isnan(data).all(axis=0))
    for label, center in enumerate(fit.centers):
        with np.errstate(invalid="ignore"):
            mean = oracle.observed_mean(data[fit.labels == label], weights[fit.labels == label])
        assert_allclose(center[mean == mean], mean[mean == mean], atol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "rmsd"])
def test_complete_data_gives_the_same_bits(metric):
    data = FULL.reshape(-1, 2, 3) if metric == "rmsd" else FULL
    plain, fit = (lk.kmeans(data, 4, metric=metric, rng=0, missing=m) for m in ("error", "ignore"))
    assert_array_equal(fit.centers, plain.centers)
    if metric != "rmsd":
        assert (fit.predict(X) == fit.labels).mean() > 0.8
        with pytest.raises(ValueError, match='make the model with missing="ignore"'):
            plain.predict(X)


@pytest.mark.parametrize("algorithm", oracle.ALGORITHMS)
@pytest.mark.parametrize(
    ("metric", "scale"), [("euclidean", None), ("euclidean", "robust"), ("correlation", None)]
)
def test_an_empty_row_or_column_is_harmless(algorithm, metric, scale, tmp_path):
    rows = X[(X == X).sum(axis=1) > 2]
    padded = np.insert(np.insert(rows, [0, 3], np.nan, axis=1), [0, 9], np.nan, axis=0)
    options = dict(metric=metric, scale=scale, rng=0, **IGNORE)
    function, good = oracle.ALGORITHMS[algorithm], lk.kmeans(FULL, 4, rng=0).centers
    start = np.insert(good, [0, 3], np.nan, axis=1)
    fit, plain = (
        function(padded, 4, init=start, **options),
        function(rows, 4, init=good, **options),
    )
    assert_array_equal(fit.labels[[0, 10]], -1)
    assert adjusted_rand_score(np.delete(fit.labels, [0, 10]), plain.labels) > 0.95
    assert fit.cost == pytest.approx(plain.cost, 0.02 if algorithm == "minibatch" else 1e-6)
    assert_array_equal(np.isnan(fit.centers), np.isnan(start))
    assert np.isnan(fit.transform(padded)[0]).all()
    assert_array_equal(fit.history[-1].labels[[0, 10]], -1)
    fit.save(tmp_path / "fit.npz")
    padded[1, 0] = 1e6  # a value where the fit had none
    for model in fit, lk.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit.model)):
        assert_array_equal(model.predict(padded), fit.labels)
        assert model.cost_of(padded) == pytest.approx(fit.cost)


def test_medians_modes_and_angles_use_the_observed_cells():
    def center(data, metric):
        return lk.kmeans(data, 1, metric=metric, weights=WEIGHTS, **IGNORE).centers[0]

    assert_allclose(center(X, "manhattan"), oracle.median(X, WEIGHTS))
    # In a mean of fewer terms, each counts for more.
    assert_allclose(
        center(X.round(), "hamming"), oracle.mode(X.round(), WEIGHTS / (X == X).sum(axis=1))
    )
    for metric in lk.get_metric("periodic", period=7), lk.get_metric("minkowski", p=3):
        by_column = [
            lk.kmeans(column[column == column], 1, metric=metric, weights=WEIGHTS[column == column])
            for column in X.T
        ]
        assert_allclose(center(X, metric), [fit.centers.item() for fit in by_column], atol=1e-7)


@pytest.mark.parametrize("fold", ["sum", "mean", "max"])
@pytest.mark.parametrize(
    "term",
    [
        lambda x, c: abs(x - c),
        lambda x, c: (math.atan(x) - math.atan(c)) ** 2,
        lambda x, c: np.hypot(x - c, 0.0),
    ],
    ids=["traced", "hoisted", "scalar"],
)
def test_a_fold_runs_over_the_observed_cells(term, fold):
    fit = lk.kmeans(X, 4, metric=lk.Metric(term=term, fold=fold), rng=0, **IGNORE)
    terms = np.frompyfunc(term, 2, 1)
    with np.errstate(invalid="ignore"):
        expected = getattr(np, f"nan{fold}")(terms(X[:, None], fit.centers).astype(float), axis=2)
    assert_allclose(fit.transform(X), expected, atol=1e-12)
    assert_allclose(fit.point_costs, expected.min(axis=1), atol=1e-12)
    rows = X[fit.medoids]
    assert_array_equal(fit.centers[rows == rows], rows[rows == rows])


@pytest.mark.parametrize("algorithm", [lk.kmeans, lk.fuzzy_cmeans])
def test_a_mean_of_terms_gets_its_best_centre(algorithm):
    metric = lk.Metric(term=lambda x, c: (x - c) ** 2, fold="mean", center="mean")
    center = algorithm(X, 1, metric=metric, **IGNORE).centers[0]
    assert_allclose(center, oracle.observed_mean(X, 1 / (X == X).sum(axis=1)))


@pytest.mark.parametrize("w", [None, [1, 2, 0.5, 3, 1, 4]])
@pytest.mark.parametrize("name", ["cosine", "correlation"])
def test_angles_are_taken_over_each_rows_own_cells(name, w):
    from scipy.spatial import distance

    def apart(row, center):
        has = row == row
        return getattr(distance, name)(row[has], center[has], w and np.array(w)[has])

    rows = X[(X == X).sum(axis=1) > 2][:120]
    fit = lk.kmeans(rows, 3, metric=lk.get_metric(name, w=w), rng=0, **IGNORE)
    assert fit.converged
    expected = [[apart(row, center) for center in fit.centers] for row in rows]
    assert_allclose(fit.transform(rows), expected, atol=1e-9)
    members = rows[fit.labels == 0]
    best = optimize.minimize(lambda c: sum(apart(row, c) for row in members), fit.centers[0])
    assert fit.cluster_costs[0] == pytest.approx(best.fun, 1e-6)


def test_a_row_with_no_direction_is_in_no_cluster():
    rows = [[1, 2, 3], [3, 2, 1], [5, None, None], [4, None, 4]]
    assert_array_equal(lk.kmeans(rows, 1, metric="correlation", **IGNORE).labels, [0, 0, -1, -1])


def test_a_users_prepare_domain_and_learning_work_unchanged():
    logs = dataclasses.replace(
        TERMS["unpruned"],
        prepare=np.log,
        restore=np.exp,
        domain={"be positive": lambda rows: (rows > 0).all(axis=1)},
    )
    fit = lk.kmeans(np.exp(X), 4, init=np.exp(START), metric=logs, **IGNORE)
    assert_allclose(np.log(fit.centers), expected_fit(X, START)[0])
    with pytest.raises(ValueError, match="must be positive"):
        lk.kmeans(X, 4, metric=logs, **IGNORE)
    relative = lk.Metric(
        term=lambda x, c, size: abs(x - c) / size,
        params={"size": None},
        learn=lambda rows, weights: {"size": abs(rows).mean(axis=0)},
    )
    learned = lk.kmeans(X, 2, metric=relative, rng=0, **IGNORE).metric.params["size"]
    assert_allclose(learned, np.nanmean(abs(X), axis=0), rtol=0.05)


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust"])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_scales_come_from_the_observed_cells(scale, weights):
    rows = X if weights is None else X.repeat(weights.astype(int), axis=0)
    quartiles = np.nanquantile(rows, [0, 0.25, 0.75, 1], axis=0)
    units = dict(standard=np.nanstd(rows, axis=0), minmax=quartiles[3] - quartiles[0])
    unit = units.get(scale, quartiles[2] - quartiles[1])
    fit = lk.kmeans(X, 4, init=START, scale=scale, weights=weights, **IGNORE)
    assert_allclose(fit.centers / unit, expected_fit(X / unit, START / unit, weights)[0])


def test_trimming_counts_only_rows_with_a_value():
    data = np.r_[X[:95], np.full((5, 6), 99.0), np.full((100, 6), np.nan)]
    fit = lk.kmeans(data, 4, trim=0.05, rng=0, **IGNORE)
    assert_array_equal(np.flatnonzero(fit.labels < 0), np.arange(95, 200))


def test_the_silhouette_compares_rows_where_both_have_a_value():
    labels = lk.kmeans(X, 4, rng=0, **IGNORE).labels
    apart = nan_euclidean_distances(X)
    assert np.isnan(apart).any()
    np.fill_diagonal(apart, np.nan)
    means = np.array([np.nanmean(apart[:, labels == c], axis=1) for c in range(4)]).T
    inside = means[np.arange(len(X)), labels]
    outside = np.where(np.arange(4) == labels[:, None], np.inf, means).min(axis=1)
    found = lk.silhouette_samples(np.r_[X, [[np.nan] * 6]], np.r_[labels, 0], **IGNORE)
    assert_allclose(found, np.r_[(outside - inside) / np.maximum(inside, outside), np.nan], 1e-6)
    land = np.c_[FULL, np.full(len(FULL), np.nan)]
    assert_allclose(
        lk.silhouette_samples(land, labels, "cosine", **IGNORE),
        silhouette_samples(FULL, labels, metric="cosine"),
    )


@pytest.mark.parametrize(
    "method", ["silhouette", "elbow", "calinski_harabasz", "davies_bouldin", "gap"]
)
def test_choosing_k(method):
    data = oracle.with_gaps(oracle.blobs(300, 12, 4, spread=4.0))
    data[7] = data[:, 2] = np.nan
    assert lk.choose_k(data, range(1, 9), method, rng=0, **IGNORE).k == 4


@pytest.mark.parametrize("seed", range(10))
def test_separate_groups_are_found_as_well_as_by_their_true_means(seed):
    rng = np.random.default_rng(seed)
    means, truth = 3 * rng.normal(size=(12, 8)), rng.integers(12, size=2000)
    data = oracle.with_gaps(means[truth] + rng.normal(size=(2000, 8)), seed=seed)
    best = adjusted_rand_score(truth, oracle.observed_squares(data, means).argmin(axis=1))
    assert adjusted_rand_score(truth, lk.kmeans(data, 12, rng=seed, **IGNORE).labels) > best - 0.02


@pytest.mark.parametrize("init", ["k-means||", "random", "first", "bounds", "farthest", X[:4]])
def test_any_start_works(init):
    data = np.c_[X, np.full(len(X), np.nan)]
    init = init if isinstance(init, str) else data[:4]
    assert np.all(lk.kmeans(data, 4, init=init, rng=0, **IGNORE).sizes > 0)


def test_a_stream_keeps_the_mean_of_each_column_even_one_that_comes_late():
    data, stream = X.copy(), lk.Stream(1, **IGNORE)
    data[:100, 2], data[:100, 4] = np.nan, FULL[:100, 4]
    first, *_, last = (stream.update(batch) for batch in np.split(data, 4))
    assert np.isnan(first.centers[0, 2])
    assert_allclose(last.centers[0], np.nanmean(data, axis=0))
    assert_array_equal(stream.update(np.full((2, 6), np.nan)).labels, -1)


@pytest.mark.parametrize("kind", ["KMeans", "MiniBatchKMeans", "KMedoids", "FuzzyCMeans"])
@pytest.mark.parametrize("holder", [np.asarray, HOLDERS["masked"], HOLDERS["nullable pandas"]])
def test_the_estimators(kind, holder):
    data = holder(np.c_[X, np.full(len(X), np.nan)])
    model = getattr(lk, kind)(4, random_state=0, **IGNORE).fit(data)
    assert_array_equal(model.predict(data), model.labels_)
    assert model.score(data) == pytest.approx(-model.inertia_)
    assert adjusted_rand_score(model.labels_, lk.kmeans(X, 4, rng=0, **IGNORE).labels) > 0.9


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (X, dict(missing="drop"), "missing must be one of"),
        (X * np.nan, IGNORE, "no observed value"),
        (np.where(np.arange(6) == 2, np.inf, X), IGNORE, "infinity at row 0, column 2"),
        (X * 1e200, IGNORE, "magnitude"),
        (X, dict(metric="braycurtis", **IGNORE), "'braycurtis': it is a function of whole rows"),
        (abs(X), dict(metric="kullback_leibler", **IGNORE), "its prepare mixes the columns"),
        (X, dict(metric="mahalanobis", **IGNORE), "its prepare mixes the columns"),
        (X[:, :2], dict(metric="haversine", **IGNORE), "its prepare mixes the columns"),
        (sparse.csr_array(X), IGNORE, "a sparse matrix cannot leave a cell out"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(data, options, words):
    with pytest.raises(ValueError, match=words):
        lk.kmeans(data, 2, **options)


@pytest.mark.parametrize("fold", ["sum", "mean"])
@pytest.mark.parametrize("container", ["array", "dask"])
def test_a_row_is_no_exemplar_for_lack_of_cells(fold, container):
    rows = np.array(
        [[0, 0, 3], [0, 3, 0], [0, np.nan, np.nan], [3, 0, 0], [0, 0, 0.1], [-3, -3, -3]]
    )
    metric = dataclasses.replace(TERMS["unpruned"], fold=fold)
    fit = lk.kmeans(oracle.CONTAINERS[container](rows), 1, metric=metric, **IGNORE)
    assert (np.asarray(fit.point_costs).argmin(), fit.exemplars[0]) == (2, 4)

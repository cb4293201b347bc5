"""Every combination agrees with distances worked out in NumPy, or is refused with a reason."""

import inspect
import itertools

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lloydkit as lk

COMPLETE = oracle.grid(2, 30)[0] + [5, 20]
WITH_GAPS = oracle.with_gaps(COMPLETE, 0.1)
K, SHARE = 3, 0.05


def _squares(x, c):
    return np.nansum((x - c) ** 2, axis=-1)


def _cosine(x, c):
    c = np.where(np.isnan(x), np.nan, c)
    return 1 - np.nansum(x * c, axis=-1) / np.sqrt(_squares(x, 0) * _squares(c, 0))


def _divergence(x, c):
    x, c = (rows / rows.sum(axis=-1, keepdims=True) for rows in (x, c))
    return (x * np.log(x / c)).sum(axis=-1)


def _great_circle(x, c):
    x, c = np.radians(x), np.radians(c)
    halves = np.sin((x - c) / 2) ** 2
    cosines = np.cos(x[..., 0]) * np.cos(c[..., 0])
    return 2 * np.arcsin(np.sqrt(halves[..., 0] + cosines * halves[..., 1]))


def _periodic(x, c):
    differences = x - c
    differences[..., 0] = (differences[..., 0] + 180) % 360 - 180
    return np.sqrt(_squares(differences, 0))


# Each with its distance.
METRICS = {
    "euclidean": ("euclidean", lambda x, c: np.sqrt(_squares(x, c))),
    "manhattan": ("manhattan", lambda x, c: np.nansum(abs(x - c), axis=-1)),
    "chebyshev": ("chebyshev", lambda x, c: np.nanmax(abs(x - c), axis=-1)),
    "cosine": ("cosine", _cosine),
    "kullback_leibler": ("kullback_leibler", _divergence),
    "haversine": ("haversine", _great_circle),
    "periodic": (lk.get_metric("periodic", period=[360, None]), _periodic),
    "distance": (oracle.FORMS["distance"], lambda x, c: np.sqrt(_squares(x, c))),
}
CENTERS = dict(euclidean=oracle.observed_mean, distance=oracle.mean, manhattan=oracle.median)
ALGORITHMS = {
    "kmeans": (lk.kmeans, lk.KMeans),
    "kmedoids": (lk.kmedoids, lk.KMedoids),
    "fuzzy": (lk.fuzzy_cmeans, lk.FuzzyCMeans),
    "minibatch": (lk.minibatch_kmeans, lk.MiniBatchKMeans),
    "bisecting": (lk.bisecting_kmeans, lk.BisectingKMeans),
}
OPTIONS = dict(
    weights=np.arange(len(COMPLETE)) % 3,
    scale="standard",
    trim=SHARE,
    missing="ignore",
    sizes="equal",
    fixed=[[6.0, 21.0]],
)


def is_refused(algorithm, metric, container, options):
    has_no_sums = metric in ("manhattan", "chebyshev")
    has_units = metric in ("cosine", "kullback_leibler", "haversine", "periodic")
    has_no_terms = metric in ("kullback_leibler", "haversine", "distance")
    return (
        (algorithm != "bisecting" and oracle.is_refused(algorithm, container))
        or (has_no_sums and algorithm in ("fuzzy", "minibatch"))
        or (container == "dask" and (metric == "chebyshev" or "sizes" in options))
        or (container == "sparse" and metric not in ("euclidean", "cosine"))
        or ("scale" in options and (has_units or container == "sparse"))
        or ("missing" in options and (has_no_terms or container == "sparse"))
        or ("sizes" in options and "trim" in options)
    )


def combinations(function, container):
    """Every set of the options that it has. Dask is slow, so it gets each alone, and the most."""
    names = [name for name in OPTIONS if name in inspect.signature(function).parameters]
    counts = (0, 1, len(names) - 1) if container == "dask" else range(len(names) + 1)
    for chosen in (c for count in counts for c in itertools.combinations(names, count)):
        yield {name: OPTIONS[name] for name in chosen}


def expected_distances(X, centers, metric, options):
    weights, unit = options.get("weights", np.ones(len(X))), 1
    if "scale" in options:
        unit = np.nanstd(X.repeat(weights.astype(int), axis=0), axis=0)
    return METRICS[metric][1](X[:, None] / unit, centers / unit)


def check_labels(labels, distances, options):
    weights, kept = options.get("weights", np.ones(len(labels))), labels >= 0
    own = distances[np.arange(len(labels)), labels]
    if "sizes" in options:
        excess = np.bincount(labels, weights, K) - weights.sum() / K
        assert abs(excess).max() <= (weights.max() if "weights" in options else 0)
    else:
        assert_allclose(own[kept], distances.min(axis=1)[kept], atol=1e-9)
    if "trim" in options:
        assert 0 < weights[~kept].sum() <= SHARE * weights.sum()
        assert distances.min(axis=1)[~kept].min() >= own[kept].max()
    else:
        assert kept.all()


def check_centers(X, fit, labels, center, options):
    weights = options.get("weights", np.ones(len(X)))
    for cluster in range("fixed" in options, K):
        rows = labels == cluster
        assert_allclose(fit.centers[cluster], center(X[rows], weights[rows]))


@pytest.mark.parametrize("container", oracle.CONTAINERS)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_combination(algorithm, metric, container):
    function, estimator = ALGORITHMS[algorithm]
    for options in combinations(function, container):
        X = WITH_GAPS if "missing" in options else COMPLETE
        data, given = oracle.CONTAINERS[container](X), dict(metric=METRICS[metric][0]) | options
        print(list(options))  # pytest shows it on a failure
        if is_refused(algorithm, metric, container, options):
            reason = r"^.+ cannot (take|be combined) .+: .+; .+$|sparse matrix cannot leave a cell"
            with pytest.raises(ValueError, match=reason):
                function(data, K, **given)
            continue
        fit = function(data, K, rng=0, **given)
        labels, distances = (
            np.asarray(fit.labels),
            expected_distances(X, fit.centers, metric, options),
        )
        assert_allclose(fit.transform(data), distances, atol=1e-7)
        check_labels(labels, distances, options)
        weights = given.pop("weights", None)
        costs = np.asarray(fit.point_costs) * (labels >= 0)
        assert_allclose(fit.cost, (costs * (1 if weights is None else weights)).sum())
        if "sizes" not in options:  # there, rows that tie may be shared out
            assert_array_equal(fit.predict(data), labels)
        if "fixed" in options:
            assert_array_equal(fit.centers[:1], options["fixed"])
        if algorithm == "kmeans" and metric in CENTERS and fit.converged:
            check_centers(X, fit, labels, CENTERS[metric], options)
        if algorithm == "kmeans" and container == "array":
            each = None if weights is None else [weights] * 2
            for one in lk.kmeans_many([X, X], K, rng=0, weights=each, **given):
                check_labels(
                    one.labels, expected_distances(X, one.centers, metric, options), options
                )
        if container != "list of arrays":
            model = estimator(K, random_state=0, **given).fit(data, sample_weight=weights)
            distances = expected_distances(X, model.cluster_centers_, metric, options)
            check_labels(np.asarray(model.labels_), distances, options)
            if "sizes" not in options:
                assert model.score(data, sample_weight=weights) == pytest.approx(-model.inertia_)

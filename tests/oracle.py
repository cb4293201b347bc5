"""Slow, obvious versions of what the engine does, and the cases that several test files share."""

import dask.array as da
import numpy as np
from scipy import sparse

import lloydkit as lk


def squared(X, centers):
    X, centers = np.asarray(X, float), np.asarray(centers, float)
    return ((X[:, None] - centers) ** 2).sum(axis=2)


def mean(rows, weights):
    return np.average(rows, axis=0, weights=weights)


def median(rows, weights):
    """For whole weights."""
    return np.nanmedian(rows.repeat(weights.astype(int), axis=0), axis=0)


def mode(rows, weights):
    def heaviest(column):
        return max(np.unique(column[column == column]), key=lambda v: weights[column == v].sum())

    return np.array([heaviest(column) for column in rows.T])


def lloyd(X, centers, max_iter=300, weights=None, costs=squared, center=mean):
    """Centres, labels and iterations, for data with no ties and no empty clusters."""
    weights, labels = np.ones(len(X)) if weights is None else weights, None
    for number in range(1, max_iter + 1):  # noqa: B007
        previous, labels = labels, costs(X, centers).argmin(axis=1)
        members = [labels == c for c in range(len(centers))]
        centers = np.array([center(X[m], weights[m]) for m in members])
        if np.array_equal(previous, labels):
            break
    return centers, costs(X, centers).argmin(axis=1), number


def with_gaps(X, share=0.3, seed=0):
    """Every row keeps a cell."""
    rng = np.random.default_rng(seed)
    is_gap = rng.random(X.shape) < share
    is_gap[np.arange(len(X)), rng.integers(X.shape[1], size=len(X))] = False
    return np.where(is_gap, np.nan, X).astype(X.dtype)


def observed_mean(rows, weights):
    return np.nansum(rows * weights[:, None], axis=0) / (weights @ ~np.isnan(rows))


def observed_squares(X, centers):
    return np.nansum((np.asarray(X, float)[:, None] - centers) ** 2, axis=2)


def blobs(n, d, count, seed=0, spread=3.0):
    rng = np.random.default_rng(seed)
    return spread * rng.normal(size=(count, d))[rng.integers(count, size=n)] + rng.normal(
        size=(n, d)
    )


def grid(side, per_cluster, seed=0):
    """Well-separated clusters on a square grid, and their true centres."""
    centers = 8.0 * np.indices((side, side)).reshape(2, -1).T
    X = centers.repeat(per_cluster, axis=0)
    return X + np.random.default_rng(seed).normal(size=X.shape), centers


def finds(fit, centers, within=1.0):
    return squared(centers, fit.centers).min(axis=1).max() < within**2


def column(values, dtype=float):
    return np.array(values, dtype).reshape(-1, 1)


def sorted_centers(fit):
    return np.sort(fit.centers.ravel())


def _distance(x, c):
    total = 0.0
    for j in range(len(x)):
        total += (np.float64(x[j]) - c[j]) ** 2
    return np.sqrt(total)


def _scalar_distance(x, c):
    total = 0.0
    for j in range(len(x)):
        total += _scalar_term(x[j], c[j])
    return np.sqrt(total)


def _scalar_term(x, c):
    return np.hypot(np.float64(x) - c, 0.0) ** 2


_LAWS = dict(power=2, center="mean", triangle=True)

# The Euclidean metric, by each compiled path.
FORMS = {
    "built-in": "euclidean",
    "unpruned": lk.Metric(term=lambda x, c: (x - c) * (x - c), power=2, center="mean"),
    "branching term": lk.Metric(term=lambda x, c: (x - c) ** 2 if x > c else (c - x) ** 2, **_LAWS),
    "scalar term": lk.Metric(term=_scalar_term, **_LAWS),
    "distance": lk.Metric(distance=_distance, **_LAWS),
    "scalar distance": lk.Metric(distance=_scalar_distance, **_LAWS),
}

CONTAINERS = {
    "array": lambda X: X,
    "list of arrays": lambda X: [X[:0], X[: len(X) // 2], X[:0], X[len(X) // 2 :]],
    "sparse": sparse.csr_array,
    "dask": lambda X: da.from_array(X, chunks=(-(-len(X) // 2), 1 + X.shape[1] // 2)),
}

# Each metric form on an array, and the built-in metric on each container.
PATHS = {name: (metric, CONTAINERS["array"]) for name, metric in FORMS.items()} | {
    name: ("euclidean", wrap) for name, wrap in CONTAINERS.items() if name != "array"
}

ALGORITHMS = {
    "kmeans": lk.kmeans,
    "kmedoids": lk.kmedoids,
    "fuzzy": lk.fuzzy_cmeans,
    "minibatch": lk.minibatch_kmeans,
}


def is_refused(algorithm, path):
    return (algorithm != "kmeans" and path == "dask") or (
        algorithm in ("kmedoids", "fuzzy") and path == "sparse"
    )


def runner(algorithm, path):
    """A function like `lk.kmeans` that goes by the given algorithm and path."""
    metric, wrap = PATHS[path]

    def run(X, k, **options):
        return ALGORITHMS[algorithm](wrap(X), k, **(dict(metric=metric, rng=0) | options))

    run.algorithm, run.path, run.wrap = algorithm, path, wrap
    return run


ROUTES = [(a, path) for a in ALGORITHMS for path in PATHS if not is_refused(a, path)]

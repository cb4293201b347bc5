"""How each library runs each job.

An entrant takes X, k and a start. It does what is not to be timed, such as imports, and returns a
function of a seed that does the whole public call. That returns centres where there are any.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

ITERATIONS = 20


def _sklearn(intel=False):
    if intel:
        from sklearnex.cluster import KMeans
    else:
        from sklearn.cluster import KMeans
    return KMeans


def _float32(*arrays):
    """faiss and SuperKMeans take nothing else. The conversion is not held against them."""
    return [np.ascontiguousarray(array, np.float32) for array in arrays]


def ours(function="kmeans", from_start=False, **options):
    def prepare(X, k, start):
        import lloydkit as lk

        given = dict(init=start, stop="labels", max_iter=ITERATIONS) if from_start else {}
        given |= {name: value(lk) if callable(value) else value for name, value in options.items()}
        return lambda seed: getattr(lk, function)(X, k, rng=seed, **given).centers

    return prepare


def sklearn(intel=False, from_start=False, **options):
    def prepare(X, k, start):
        KMeans = _sklearn(intel)
        given = (dict(init=start, tol=0, max_iter=ITERATIONS) if from_start else {}) | options
        return lambda seed: KMeans(k, n_init=1, random_state=seed, **given).fit(X).cluster_centers_

    return prepare


def sklearn_alone():
    """On one thread, as a careful user would set it in a pool."""
    from sklearn.cluster import KMeans  # noqa: F401 (the limit reaches only what is loaded)
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    return sklearn()


def faiss_from_start(X, k, start):
    import faiss

    X, start = _float32(X, start)

    def run(seed):
        limits = dict(max_points_per_centroid=len(X), min_points_per_centroid=1)
        model = faiss.Kmeans(X.shape[1], k, niter=ITERATIONS, **limits)
        model.train(X, init_centroids=start)
        return model.centroids

    return run


def faiss_default(X, k, start):
    import faiss

    def run(seed):
        model = faiss.Kmeans(X.shape[1], k, seed=seed)
        model.train(X)
        return model.centroids

    return run


def superkmeans(full):
    def prepare(X, k, start):
        from superkmeans import SuperKMeans

        options = dict(hierarchical=False, sampling_fraction=1.0, early_termination=False)
        options = options | dict(iters=ITERATIONS, max_points_per_cluster=len(X)) if full else {}
        return lambda seed: SuperKMeans(k, X.shape[1], seed=seed, **options).train(X)

    return prepare


def hierarchical_superkmeans(X, k, start):
    from superkmeans import SuperKMeans

    def run(seed):
        model = SuperKMeans(k, X.shape[1], seed=seed, hierarchical=True)
        centers = model.train(X)
        model.assign(X, centers)  # exactly, as ours are
        return centers

    return run


def bisecting(library):
    """Each gives its labels, as scikit-learn's are not those of the nearest centres."""

    def prepare(X, k, start):
        if library == "lloydkit":
            from lloydkit import BisectingKMeans
        else:
            from sklearn.cluster import BisectingKMeans
        return lambda seed: BisectingKMeans(k, random_state=seed).fit(X).labels_[:, None]

    return prepare


def applying(method, library, rows=None):
    """`predict` or `transform`, on centres one step from the start."""

    def prepare(X, k, start):
        if library == "lloydkit":
            import lloydkit as lk

            model = lk.kmeans(X, k, init=start, max_iter=1)
        else:
            model = _sklearn(library == "intelex")(k, init=start, n_init=1, max_iter=1).fit(X)
        call, Y = getattr(model, method), X[:rows]
        if library == "faiss":
            import faiss

            Y, centers = _float32(Y, model.cluster_centers_)
            index = faiss.IndexFlatL2(X.shape[1])
            index.add(centers)
            call = {
                "predict": lambda Y: index.search(Y, 1),
                "transform": lambda Y: np.sqrt(abs(faiss.pairwise_distances(Y, centers))),
            }[method]
        return lambda seed: (call(Y), None)[1]

    return prepare


def scipy_medians(X, k, start):
    from scipy.spatial.distance import cdist

    def run(seed):
        centers = start
        for _ in range(ITERATIONS):
            labels = cdist(X, centers, "cityblock").argmin(axis=1)
            centers = np.array([np.median(X[labels == c], axis=0) for c in range(k)])
        return centers

    return run


def own_distance(x, c):
    total = 0.0
    for j in range(len(x)):
        total += (x[j] - c[j]) ** 2
    return np.sqrt(total)


def plain_numba(X, k, start):
    import numba

    distance = numba.njit(own_distance)

    @numba.njit(parallel=True)
    def assign(X, centers, labels):
        moved = 0
        for i in numba.prange(len(X)):
            best, label = np.inf, 0
            for c in range(len(centers)):
                value = distance(X[i], centers[c])
                if value < best:
                    best, label = value, c
            moved += 1 if label != labels[i] else 0
            labels[i] = label
        return moved

    @numba.njit
    def lloyd(X, centers):
        labels = np.full(len(X), -1)
        while assign(X, centers, labels):
            sums, counts = np.zeros(centers.shape), np.zeros((len(centers), 1))
            for i in range(len(X)):
                counts[labels[i], 0] += 1
                for j in range(X.shape[1]):
                    sums[labels[i], j] += X[i, j]
            centers = sums / counts
        return centers

    return lambda seed: lloyd(X, start)


def bkmeans(X, k, start):
    from bkmeans import BKMeans

    return lambda seed: BKMeans(n_clusters=k, random_state=seed).fit(X).cluster_centers_


def silhouette(library, metric):
    def prepare(X, k, start):
        labels = np.arange(len(X)) % k
        if library == "lloydkit":
            from lloydkit import silhouette as score
        else:
            from sklearn.metrics import silhouette_score as score
        return lambda seed: score(X, labels, metric=metric)

    return prepare


def our_sweep(X, k, start):
    import lloydkit as lk

    return lambda seed: lk.choose_k(X, range(2, k + 1), rng=seed).k


def sklearn_sweep(X, k, start):
    from sklearn.metrics import silhouette_score

    KMeans = _sklearn()
    return lambda seed: max(
        range(2, k + 1),
        key=lambda count: silhouette_score(X, KMeans(count, random_state=seed).fit_predict(X)),
    )


def fasterpam(X, k, start):
    import kmedoids
    from sklearn.metrics import pairwise_distances

    return lambda seed: X[kmedoids.fasterpam(pairwise_distances(X), k, random_state=seed).medoids]


def scikit_fuzzy(X, k, start):
    import skfuzzy
    from scipy.spatial.distance import cdist

    closeness = 1 / np.maximum(cdist(start, X, "sqeuclidean"), 1e-300)
    first, columns = closeness / closeness.sum(axis=0), np.ascontiguousarray(X.T)
    return lambda seed: skfuzzy.cmeans(columns, k, 2.0, 0.0, ITERATIONS, init=first)[0]


def sklearn_minibatch(X, k, start):
    from sklearn.cluster import MiniBatchKMeans

    return lambda seed: MiniBatchKMeans(k, random_state=seed).fit(X).cluster_centers_


def our_estimator(X, k, start):
    from lloydkit import KMeans

    return lambda seed: KMeans(k, random_state=seed).fit(X).cluster_centers_


def in_a_pool(maker, **options):
    """The same job in each of two workers at once, as under joblib. Neither knows of the other."""

    def prepare(X, k, start):
        job = maker, options, X, k, start
        pool = ProcessPoolExecutor(2, get_context("spawn"), _prepare_worker, job)
        list(pool.map(_run_in_worker, range(4)))  # starts both, and warms them up
        return lambda seed: [*pool.map(_run_in_worker, [seed, seed])].pop()

    return prepare


def _prepare_worker(maker, options, *job):
    global _run
    _run = maker(**options)(*job)
    _run(0)


def _run_in_worker(seed):
    return _run(seed)

"""The entrants for each field's own distance, and its cost in plain NumPy."""

import numpy as np
from scipy.spatial.distance import cdist

RADIUS, ITERATIONS, STARTS = 12, 10, 10


def our_dtw(X, k, start):
    import lloydkit as lk

    return lambda seed: (
        lk.kmeans(X, k, metric=lk.get_metric("dtw", window=RADIUS), rng=seed).centers
    )


def dtaidistance(use_parallel):
    def prepare(X, k, start):
        import random

        from dtaidistance.clustering.kmeans import KMeans

        def run(seed):
            np.random.seed(seed)  # noqa: NPY002 (it has no other way to take a seed)
            random.seed(seed)
            options = dict(window=RADIUS + 1, use_c=True)  # its window counts the diagonal
            model = KMeans(k, dists_options=options, show_progress=False)
            model.fit(X, use_parallel=use_parallel)
            return np.array(model.means)

        return run

    return prepare


def dtw_cost(X, centers):
    length = X.shape[1]
    above = np.full((length + 1, len(centers), len(X)), np.inf)
    above[0] = 0
    for i in range(length):
        row = np.full_like(above, np.inf)
        for j in range(max(i - RADIUS, 0), min(i + RADIUS + 1, length)):
            best = np.minimum(np.minimum(above[j], above[j + 1]), row[j])
            row[j + 1] = (X[:, i] - centers[:, [j]]) ** 2 + best
        above = row
    return float(above[length].min(axis=0).sum())


def our_rmsd(X, k, start):
    import lloydkit as lk

    def run(seed):
        lk.kmeans(X, k, metric="rmsd", init=start, stop=[], max_iter=ITERATIONS)

    return run


def mdtraj_passes(X, k, start):
    """Only the distances of ten iterations, on frames that are centred beforehand."""
    import mdtraj

    frames, centers = (mdtraj.Trajectory(some.copy(), None) for some in (X, start))
    frames.center_coordinates()
    centers.center_coordinates()

    def run(seed):
        for _ in range(ITERATIONS):
            np.argmin([mdtraj.rmsd(frames, centers, c, precentered=True) for c in range(k)], axis=0)

    return run


def our_microstates(X, k, start):
    import lloydkit as lk

    def run(seed):
        options = dict(metric="absolute_correlation", n_init=STARTS, rng=seed)
        return lk.kmeans(X, k, weights=X.var(axis=1), **options).centers

    return run


def pycrostates(n_jobs):
    def prepare(X, k, start):
        import mne
        from pycrostates.cluster import ModKMeans
        from pycrostates.io import ChData

        data = ChData(X.T.copy(), mne.create_info(X.shape[1], 250, "eeg"))

        def run(seed):
            model = ModKMeans(k, n_init=STARTS, random_state=seed)
            model.fit(data, n_jobs=n_jobs, verbose="ERROR")
            return model.cluster_centers_

        return run

    return prepare


def unexplained_variance(X, maps):
    maps = maps / np.linalg.norm(maps, axis=1, keepdims=True)
    return float(1 - ((X @ maps.T) ** 2).max(axis=1).sum() / (X**2).sum())


def ckmeans(X, k, start):
    from ckmeans import ckmeans

    return lambda seed: np.array([[np.mean(group)] for group in ckmeans(X[:, 0], k)])


def _parts(X, width):
    return X.reshape(len(X), -1, width).swapaxes(0, 1)


def quantised_cost(width, X, codebooks):
    parts = zip(_parts(X, width), codebooks.reshape(X.shape[1] // width, -1, width), strict=True)
    return float(sum(cdist(rows, book, "sqeuclidean").min(axis=1).sum() for rows, book in parts))


def our_quantiser(width):
    def prepare(X, k, start):
        import lloydkit as lk

        def run(seed):
            return lk.kmeans_many(_parts(X, width), k, max_iter=25, rng=seed).centers.reshape(
                -1, width
            )

        return run

    return prepare


def faiss_quantiser(width):
    def prepare(X, k, start):
        import faiss

        def run(seed):
            model = faiss.ProductQuantizer(X.shape[1], X.shape[1] // width, k.bit_length() - 1)
            model.cp.seed, model.cp.min_points_per_centroid = seed, 1
            model.train(X)
            return faiss.vector_to_array(model.centroids).reshape(-1, width)

        return run

    return prepare

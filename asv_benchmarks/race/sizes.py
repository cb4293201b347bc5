"""The entrants for limits on the clusters' sizes. They give labels in place of centres."""

import numpy as np


def cost_of_labels(X, labels):
    groups = (X[labels[:, 0] == label].astype(np.float64) for label in np.unique(labels))
    return float(sum(((rows - rows.mean(axis=0)) ** 2).sum() for rows in groups))


def _limits(X, k, room):
    return int(len(X) / k * (1 - room)), int(np.ceil(len(X) / k * (1 + room)))


def ours(room, **options):
    def prepare(X, k, start):
        import lloydkit as lk

        sizes = _limits(X, k, room)
        return lambda seed: lk.kmeans(X, k, sizes=sizes, rng=seed, **options).labels[:, None]

    return prepare


def constrained(room, **options):
    def prepare(X, k, start):
        from k_means_constrained import KMeansConstrained

        def run(seed):
            model = KMeansConstrained(k, *_limits(X, k, room), random_state=seed, **options)
            return model.fit(X).labels_[:, None]

        return run

    return prepare

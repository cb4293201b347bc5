"""The entrants for tables with gaps or categories.

Those for categories give, in place of centres, the adjusted Rand index against the planted groups.
"""

import numpy as np

from ..benchmarks.workloads import planted_groups


def observed_cost(X, centers):
    return float(np.min([np.nansum((X - center) ** 2, axis=1) for center in centers], axis=0).sum())


def recovery(X, labels):
    from sklearn.metrics import adjusted_rand_score

    return adjusted_rand_score(planted_groups(len(X)), labels[:, 0])


def kmeans_with_nulls(X, k, start):
    from KmeansWithNulls import KmeansWithNulls

    return lambda seed: KmeansWithNulls(k, random_state=seed).fit(X).centroids


def _categorical(X):
    return list(range(X.shape[1] // 2, X.shape[1]))


def _as_frame(X, categorical):
    import pandas as pd

    names = np.array(["red", "orange", "yellow", "green", "blue", "violet"])
    columns = {j: names[x.astype(int)] if j in categorical else x for j, x in enumerate(X.T)}
    return pd.DataFrame(columns)


def our_prototypes(as_text):
    def prepare(X, k, start):
        import lloydkit as lk

        data = _as_frame(X, _categorical(X)) if as_text else X
        metric = lk.get_metric("prototypes", categorical=_categorical(X))
        return lambda seed: lk.kmeans(data, k, metric=metric, rng=seed).labels[:, None]

    return prepare


class _Later:
    """Labels that a fit does not keep, found after the clock has stopped."""

    ndim = 2

    def __init__(self, find):
        self.find = find

    def __array__(self, dtype=None, copy=None):
        return self.find()[:, None]


def faster_prototypes(X, k, start):
    from FasterKModes import FasterKPrototypes

    rows = X.astype(np.float32)  # the type that it works in

    def run(seed):
        model = FasterKPrototypes(k, random_state=seed, print_log=False)
        model.fit(rows, categorical=_categorical(X))
        return _Later(lambda: model.predict(rows))

    return run


def kmodes_prototypes(X, k, start):
    from kmodes.kprototypes import KPrototypes

    def run(seed):
        model = KPrototypes(k, n_init=1, random_state=seed)
        return model.fit(X, categorical=_categorical(X)).labels_[:, None]

    return run


def our_modes(as_text):
    def prepare(X, k, start):
        import lloydkit as lk

        data = _as_frame(X, range(X.shape[1])) if as_text else X
        return lambda seed: lk.kmeans(data, k, metric="hamming", rng=seed).labels[:, None]

    return prepare


def kluster_fudge(as_text):
    def prepare(X, k, start):
        from kluster_fudge import KModes

        data = _as_frame(X, range(X.shape[1])) if as_text else X

        def run(seed):
            model = KModes(k, n_init=1, random_state=seed)  # its default is ten starts
            model.fit(data)
            return model.labels[:, None]

        return run

    return prepare

"""Gaps, categories, and a model inside compiled code."""

import timeit

import numba
import numpy as np
from sklearn.metrics import adjusted_rand_score

import lloydkit as lk

from .workloads import blobs, planted_groups, with_gaps, workload


def best_time(function):
    function()
    return min(timeit.repeat(function, number=1, repeat=7))


class Gaps:
    timeout, params, param_names = (
        300,
        (["700x5:6", "20000x16:10", "200000x8:40", "30000x64f:100"],),
        ("case",),
    )

    def setup(self, case):
        self.X, self.k, self.start = workload(case)
        self.gappy = with_gaps(self.X)

    def ten_iterations(self, X):
        return lk.kmeans(X, self.k, init=self.start, stop=[], max_iter=10, missing="ignore")

    def track_time_over_that_of_complete_rows(self, case):
        complete = best_time(
            lambda: lk.kmeans(self.X, self.k, init=self.start, stop=[], max_iter=10)
        )
        return best_time(lambda: self.ten_iterations(self.gappy)) / complete

    def peakmem_ten_iterations(self, case):
        self.ten_iterations(self.gappy)

    def track_cost(self, case):
        return self.ten_iterations(self.gappy).cost


def track_rand_index_lost_to_gaps():
    """Against labelling by the true means: the most in 30 seeds, on separate blobs."""
    losses = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        means, truth = 3 * rng.normal(size=(10, 16)), rng.integers(10, size=20_000)
        X = with_gaps(means[truth] + rng.normal(size=(20_000, 16)), seed=seed)
        models = (
            lk.from_centers(means, missing="ignore"),
            lk.kmeans(X, 10, missing="ignore", rng=seed),
        )
        best, found = (adjusted_rand_score(truth, model.predict(X)) for model in models)
        losses.append(best - found)
    return max(losses)


CATEGORICAL = {
    "prototypes": ("mixed-10000x16:8", dict(categorical=range(8, 16))),
    "gower": ("mixed-10000x16:8", dict(categorical=range(8, 16))),
    "hamming": ("codes-10000x20:8", {}),
}


class Categories:
    timeout, params, param_names = 300, (list(CATEGORICAL),), ("metric",)

    def setup(self, name):
        case, parameters = CATEGORICAL[name]
        self.X, self.k, _ = workload(case)
        self.metric = lk.get_metric(name, **parameters)
        self.result = self.time_fit(name)

    def time_fit(self, name):
        return lk.kmeans(self.X, self.k, metric=self.metric, rng=0)

    def peakmem_fit(self, name):
        self.time_fit(name)

    def track_rand_index(self, name):
        return adjusted_rand_score(planted_groups(len(self.X)), self.result.labels)


class Compiled:
    unit, timeout = "ns a row", 300
    params = (["euclidean", "manhattan", "cosine", "mahalanobis", "braycurtis"],)
    param_names = ("metric",)

    def track_one_row(self, metric):
        X = abs(blobs(100_000, 3, 8, 3.0))
        label = lk.kmeans(X[:2000], 8, metric=metric, rng=0).compiled()

        @numba.njit
        def add_labels(rows):
            total = 0
            for row in rows:
                total += label(row)
            return total

        return 1e9 * best_time(lambda: add_labels(X)) / len(X)

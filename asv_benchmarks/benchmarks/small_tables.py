"""The default fit on small real tables, beside ten starts of scikit-learn."""

import time

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer

import lloydkit as lk

from .workloads import blobs, workload

CASES = [
    f"{name}:{k}"
    for name in ("iris", "wine", "breast_cancer", "diabetes", "digits")
    for k in (3, 5, 8, 12)
]


def standardised(case):
    name, k = case.split(":")
    X = getattr(datasets, f"load_{name}")().data
    return np.ascontiguousarray((X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-12)), int(k)


def documents(n=2000, words=10_000, topics=8, length=80):
    """TF-IDF of simulated texts, in which a quarter of the words belong to the topic."""
    rng, topic = np.random.default_rng(0), np.arange(n) % topics
    ranks = (words ** rng.random((n, length))).astype(int) - 1
    shifts = rng.integers(words, size=topics)[topic, None] * (rng.random((n, length)) < 0.25)
    cells = (
        np.arange(n, dtype=np.int32).repeat(length),
        ((ranks + shifts) % words).ravel().astype(np.int32),
    )
    counts = sparse.csr_array((np.ones(n * length), cells), (n, words))
    return TfidfTransformer().fit_transform(counts), topic


def ours(X, k, seed):
    return lk.kmeans(X, k, rng=seed).cost


def ten_starts(X, k, seed):
    return KMeans(k, n_init=10, random_state=seed).fit(X).inertia_


def mean_cost_and_time(fit, X, k, seeds=20):
    fit(X, k, 0)
    began = time.perf_counter()
    cost = np.mean([fit(X, k, seed) for seed in range(seeds)])
    return np.array([cost, (time.perf_counter() - began) / seeds])


class SmallTables:
    timeout, params, param_names = 300, (CASES[::3],), ("case",)

    def setup(self, case):
        self.X, self.k = standardised(case)
        self.time_fit(case)

    def time_fit(self, case):
        ours(self.X, self.k, 0)

    def peakmem_fit(self, case):
        self.time_fit(case)

    def track_cost_over_that_of_ten_starts(self, case):
        costs = (mean_cost_and_time(fit, self.X, self.k)[0] for fit in (ours, ten_starts))
        return next(costs) / next(costs)


class OneColumn:
    timeout, params, param_names = (
        300,
        (["line:16", "lognormal-100000x1:256"], ["euclidean", "manhattan"]),
        ("case", "metric"),
    )

    def setup(self, case, metric):
        self.X, self.k, _ = workload(case)
        self.result = self.time_fit(case, metric)

    def time_fit(self, case, metric):
        return lk.kmeans(self.X, self.k, metric=metric)

    def peakmem_fit(self, case, metric):
        self.time_fit(case, metric)

    def track_cost(self, case, metric):
        return self.result.cost


class ManyProblems:
    timeout, params, param_names = 300, (["euclidean", "manhattan"],), ("metric",)

    def setup(self, metric):
        self.problems = blobs(2048 * 256, 4, 30, 1.0, np.float32).reshape(2048, 256, 4)
        self.result = self.time_fit(metric)

    def time_fit(self, metric):
        return lk.kmeans_many(self.problems, 16, metric=metric, max_iter=25, rng=0)

    def peakmem_fit(self, metric):
        self.time_fit(metric)

    def track_cost(self, metric):
        return float(self.result.costs.sum())


class ChoosingK:
    timeout, params, param_names = 300, (["silhouette", "stability", "bic"],), ("method",)

    def setup(self, method):
        self.X = blobs(5000, 8, 12, 3.0)
        self.result = self.time_choice(method)

    def time_choice(self, method):
        return lk.choose_k(self.X, method=method, rng=0)

    def peakmem_choice(self, method):
        self.time_choice(method)

    def track_k(self, method):
        return self.result.k

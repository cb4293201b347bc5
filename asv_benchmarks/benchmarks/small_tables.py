"""The default fit on small real tables, beside ten starts of scikit-learn."""

import time

import numpy as np
from sklearn import datasets
from sklearn.cluster import KMeans

import lloydkit as lk

CASES = [
    f"{name}:{k}"
    for name in ("iris", "wine", "breast_cancer", "diabetes", "digits")
    for k in (3, 5, 8, 12)
]


def standardised(case):
    name, k = case.split(":")
    X = getattr(datasets, f"load_{name}")().data
    return np.ascontiguousarray((X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-12)), int(k)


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

    def time_fit(self, case):
        ours(self.X, self.k, 0)

    def track_cost_over_that_of_ten_starts(self, case):
        costs = (mean_cost_and_time(fit, self.X, self.k)[0] for fit in (ours, ten_starts))
        return next(costs) / next(costs)

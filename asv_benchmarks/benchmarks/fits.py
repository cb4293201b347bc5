"""Time, memory, cost and distances computed, for each algorithm."""

import numpy as np

import lloydkit as lk

from .workloads import FASHION, WORKLOADS, workload


class _Fit:
    """`fit` is what each measure runs. Setup runs it once, so that none includes compiling."""

    timeout, number, repeat, param_names = 300, 1, (3, 10, 5.0), ("case",)

    def setup(self, case):
        label = case if ":" in case else self.workload
        if label.startswith("f") and not FASHION.exists():
            raise NotImplementedError("Fashion-MNIST is not installed")  # asv skips it
        self.X, self.k, self.start = workload(label)
        self.result = self.fit(case)

    def time_fit(self, case):
        self.fit(case)

    def peakmem_fit(self, case):
        self.fit(case)

    def track_cost(self, case):
        return self.result.cost

    def track_distances(self, case):
        return self.result.n_distances


class SameStart(_Fit):
    params = ([*WORKLOADS, "text:50"],)

    def fit(self, case):
        return lk.kmeans(self.X, self.k, init=self.start, stop="labels", max_iter=20)

    def time_predict(self, case):
        self.result.predict(self.X)

    def time_transform(self, case):
        self.result.transform(self.X)


class Default(_Fit):
    params = (WORKLOADS,)

    def fit(self, case):
        return lk.kmeans(self.X, self.k, rng=0)


def _distance(x, c):
    total = 0.0
    for j in range(len(x)):
        total += (x[j] - c[j]) ** 2
    return np.sqrt(total)


_LAWS = dict(power=2, center="mean", triangle=True)
METRICS = {
    "built-in": "euclidean",
    "own term": lk.Metric(term=lambda x, c: (x - c) ** 2, **_LAWS),
    "own distance": lk.Metric(distance=_distance, **_LAWS),
    "k-medians": "manhattan",
    "chebyshev": "chebyshev",
    "cosine": "cosine",
}


class Metrics(_Fit):
    params, workload = (list(METRICS),), "100000x16:32"

    def fit(self, case):
        return lk.kmeans(self.X, self.k, init=self.start, metric=METRICS[case], max_iter=20)


FAMILY = {
    "kmedoids": lk.kmedoids,
    "fuzzy": lambda X, k, rng: lk.fuzzy_cmeans(X, k, 1.2, rng=rng),
    "minibatch": lk.minibatch_kmeans,
    "thorough": lambda X, k, rng: lk.kmeans(X, k, rng=rng, refine="thorough"),
    "trimmed": lambda X, k, rng: lk.kmeans(X, k, rng=rng, trim=0.05),
    "fixed": lambda X, k, rng: lk.kmeans(X, k, rng=rng, fixed=X[: k // 3]),
    "choose_k": lambda X, k, rng: lk.choose_k(X, range(2, 2 * k), rng=rng).best,
}


class Family(_Fit):
    params, workload = (list(FAMILY),), "10000x50:20"

    def fit(self, case):
        return FAMILY[case](self.X, self.k, rng=0)

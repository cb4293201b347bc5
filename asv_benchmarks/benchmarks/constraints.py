"""Size limits and fixed centres."""

import time

import numpy as np

import lloydkit as lk

from .tables import best_time
from .workloads import workload


def places(n):
    """Latitudes and longitudes around forty cities, and a weight for each."""
    rng = np.random.default_rng(0)
    cities = rng.normal(size=(40, 3))
    cities /= np.linalg.norm(cities, axis=1, keepdims=True)
    x, y, z = (cities[rng.integers(40, size=n)] + 0.25 * rng.normal(size=(n, 3))).T
    degrees = np.degrees(np.c_[np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return degrees, rng.lognormal(0, 0.5, n)


class Sizes:
    timeout, param_names = 300, ("sizes",)
    params = (["equal", (500, 1500)],)

    def setup(self, sizes):
        self.X, self.k, _ = workload("uneven-20000x8:20")
        self.result = self.time_fit(sizes)

    def time_fit(self, sizes):
        return lk.kmeans(self.X, self.k, sizes=sizes, rng=0)

    def peakmem_fit(self, sizes):
        self.time_fit(sizes)

    def track_cost(self, sizes):
        return self.result.cost


class SkyPatches:
    timeout, params, param_names = 600, ([100_000, 1_000_000],), ("rows",)

    def setup(self, rows):
        self.X, self.weights = places(rows)

    def fit(self, sizes, seed):
        return lk.kmeans(
            self.X, 100, metric="haversine", weights=self.weights, sizes=sizes, rng=seed
        )

    def seconds(self, sizes):
        """The mean of five seeds, as the number of iterations varies much."""
        lk.kmeans(
            self.X[:20_000], 9, metric="haversine", weights=self.weights[:20_000], sizes=sizes
        )
        began = time.perf_counter()
        for seed in range(5):
            self.fit(sizes, seed)
        return (time.perf_counter() - began) / 5

    def track_time_over_that_without_limits(self, rows):
        return self.seconds("equal") / self.seconds(None)

    def peakmem_fit(self, rows):
        self.fit("equal", 0)


class FixedCenters:
    timeout, params, param_names = 300, (["small:5", "100000x16:32"],), ("case",)

    def track_time_over_that_with_none_fixed(self, case):
        X, k, start = workload(case)
        options = dict(init=start, stop=[], max_iter=20)
        free = best_time(lambda: lk.kmeans(X, k, **options))
        return best_time(lambda: lk.kmeans(X, k, fixed=start[: k // 3], **options)) / free

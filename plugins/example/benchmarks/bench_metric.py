"""Your metric beside a built-in one, in the environment in which both are installed.

To keep a history, run `asv run --python=same --set-commit-hash $(git rev-parse HEAD)` after each
commit, and then `asv publish`. In a repository of your own, set "repo" to "." in asv.conf.json.
"""

import timeit

import numpy as np

import lloydkit as lk

OWN, BUILT_IN = "quantile", "manhattan"
X, K = np.random.default_rng(0).normal(size=(50_000, 8)), 16


def fit(metric):
    """From one start and for as many iterations, so that the two do like work."""
    return lk.kmeans(X, K, metric=metric, init=X[:K], stop=[], max_iter=10)


class Metric:
    params, param_names = [OWN, BUILT_IN], ["metric"]

    def setup(self, metric):
        self.result = fit(metric)  # so that no measure includes compiling

    def time_fit(self, metric):
        fit(metric)

    def time_predict(self, metric):
        self.result.predict(X)

    def peakmem_fit(self, metric):
        fit(metric)

    def track_cost(self, metric):
        return self.result.cost


def track_time_over_that_of_the_built_in():
    def seconds(metric):
        return min(timeit.repeat(lambda: fit(metric), number=1, repeat=5))

    return seconds(OWN) / seconds(BUILT_IN)

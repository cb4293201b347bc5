"""Users' metrics beside the built-in Manhattan, and the fields' own distances."""

import math
import timeit

import numpy as np

import lloydkit as lk

from .workloads import workload


def manhattan(x, c):
    total = 0.0
    for j in range(len(x)):
        total += abs(x[j] - c[j])
    return total


def bray_curtis(x, c):
    apart = together = 0.0
    for j in range(len(x)):
        apart += abs(x[j] - c[j])
        together += abs(x[j] + c[j])
    return apart / together


OWN = {
    "Manhattan as a distance": lk.Metric(distance=manhattan),
    "Manhattan in NumPy": lk.Metric(distance=lambda x, c: np.abs(x - c).sum()),
    "Bray-Curtis": lk.Metric(distance=bray_curtis),
    "1 - cos": lk.Metric(term=lambda x, c: 1 - math.cos(x - c)),
}


def predict_seconds(X, start, metric):
    model = lk.kmeans(start, len(start), init=start, metric=metric, max_iter=1)
    return min(timeit.repeat(lambda: model.predict(X), number=1, repeat=9))


class Predict:
    unit, timeout = "times the built-in Manhattan's", 300
    params = list(OWN), ["700x5:6", "100000x16:32", "20000x200f:17"]
    param_names = "metric", "case"

    def track_time(self, name, case):
        X, _, start = workload(case)
        return predict_seconds(X, start, OWN[name]) / predict_seconds(X, start, "manhattan")


FIELDS = {
    "series-2000x128:8": lk.get_metric("dtw", window=12),
    "frames-5000x100:20": "rmsd",
    "eeg-50000x64:5": "absolute_correlation",
}


class Fields:
    timeout, number, repeat, params, param_names = 300, 1, 3, (list(FIELDS),), ("case",)

    def setup(self, case):
        self.X, self.k, _ = workload(case)
        self.result = self.time_fit(case)

    def time_fit(self, case):
        return lk.kmeans(self.X, self.k, metric=FIELDS[case], rng=0)

    def peakmem_fit(self, case):
        self.time_fit(case)

    def track_cost(self, case):
        return self.result.cost

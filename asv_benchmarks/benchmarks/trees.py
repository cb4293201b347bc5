"""Many centres, and bisecting."""

import lloydkit as lk

from .workloads import workload

CASES = {
    "100000x8:5000": lk.kmeans,
    "many:4096": lk.kmeans,
    "table:64": lk.bisecting_kmeans,
}


class Trees:
    timeout, params, param_names = 300, (list(CASES),), ("case",)

    def setup(self, case):
        self.X, self.k, _ = workload(case)
        self.result = self.time_fit(case)

    def time_fit(self, case):
        return CASES[case](self.X, self.k, rng=0)

    def peakmem_fit(self, case):
        self.time_fit(case)

    def track_cost(self, case):
        return self.result.cost

"""Whole new processes: importing, and the first fit with a cold and a warm cache."""

import os
import subprocess
import sys
import tempfile
import time

DATA = "import numpy as np; X = np.random.default_rng(0).normal(size=(20_000, 6))\n"
FIT = DATA + "import lloydkit as lk; lk.kmeans(X, 8, rng=0)"
NEW_METRIC = DATA + (
    "import lloydkit as lk\n"
    "term = lambda x, c: {} * abs(x - c)\n"
    "lk.kmeans(X, 8, rng=0, metric=lk.Metric(term=term, center='median', triangle=True))"
)


def seconds(code, cache, python=sys.executable):
    began = time.perf_counter()
    subprocess.run([python, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
    return time.perf_counter() - began


class Startup:
    unit, timeout = "seconds", 300

    def setup(self):
        self.cache = tempfile.TemporaryDirectory()

    def teardown(self):
        self.cache.cleanup()

    def track_import(self):
        return seconds("import lloydkit; lloydkit.kmeans", self.cache.name)

    def track_cold_first_fit(self):
        return seconds(FIT, self.cache.name)

    def track_warm_first_fit(self):
        seconds(FIT, self.cache.name)
        return seconds(FIT, self.cache.name)

    def track_first_fit_of_a_new_metric(self):
        seconds(FIT, self.cache.name)
        return seconds(NEW_METRIC.format(1.5), self.cache.name)

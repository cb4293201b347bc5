"""Data as it is held, in cubes, files, chunks and streams; and what is read from a result."""

import tempfile
from pathlib import Path

import numpy as np

import lloydkit as lk

from .small_tables import documents
from .workloads import workload


def _cube(X, k, folder):
    return lambda: lk.kmeans(X.reshape(200, -1, X.shape[1]), k, features=-1, rng=0)


def _converted_file(X, k, folder):
    np.save(path := Path(folder, "rows.npy"), X.astype(np.float16))
    return lambda: lk.kmeans(np.load(path, mmap_mode="r"), k, scale="standard", rng=0)


def _chunks(**options):
    def prepare(X, k, folder):
        import dask.array as da

        lazy = da.from_array(X, (len(X) // 4, -1)).persist()
        return lambda: lk.kmeans(lazy, k, init=X[:k], max_iter=10, **options)

    return prepare


def _stream(X, k, folder):
    def fit():
        stream = lk.Stream(k, rng=0)
        return [stream.update(batch) for batch in np.array_split(X, 20)][-1]

    return fit


def _sparse_text(X, k, folder):
    rows = documents()[0]
    return lambda: lk.kmeans(rows, 8, rng=0)


HOLDINGS = {
    "cube": _cube,
    "converted file": _converted_file,
    "Dask": _chunks(),
    "Dask, trimmed medians": _chunks(metric="manhattan", trim=0.05),
    "stream": _stream,
    "sparse text": _sparse_text,
}


class Holdings:
    timeout, params, param_names = 300, (list(HOLDINGS),), ("holding",)

    def setup(self, holding):
        X, k, _ = workload("200000x16:32")
        self.folder = tempfile.TemporaryDirectory()
        self.fit = HOLDINGS[holding](X, k, self.folder.name)
        self.result = self.fit()

    def time_fit(self, holding):
        self.fit()

    def peakmem_fit(self, holding):
        self.fit()

    def track_cost(self, holding):
        return self.result.cost


class Summary:
    timeout = 300

    def setup(self):
        self.X, k, _ = workload("200000x16:32")
        self.result = lk.kmeans(self.X, k, rng=0)
        self.time_summary()

    def time_summary(self):
        self.result.summary(self.X)

    def peakmem_summary(self):
        self.result.summary(self.X)

    def track_explained(self):
        return self.result.explained

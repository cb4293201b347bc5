"""The data that asv and the race share. What is slow to make is kept in a temporary folder."""

import gzip
import os
import tempfile
from pathlib import Path

import numpy as np

# From Debian's dataset-fashion-mnist (Xiao, Rasul and Vollgraf, 2017; MIT licence).
FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
STORE = Path(tempfile.gettempdir()) / "lloydkit-workloads"


def blobs(n, d, count, spread, dtype=np.float64, seed=0):
    rng = np.random.default_rng(seed)
    centers = rng.normal(scale=spread, size=(count, d))
    return (centers[rng.integers(count, size=n)] + rng.normal(size=(n, d))).astype(dtype)


def fashion():
    with gzip.open(FASHION / "train-images-idx3-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784).astype(np.float32)


def fpca50():
    X = load("fashion").astype(np.float64)
    X -= X.mean(axis=0)
    return X @ np.linalg.eigh(X.T @ X)[1][:, :-51:-1]


def pixels():
    from skimage import data

    return data.hubble_deep_field().reshape(-1, 3).astype(np.float32)


def patches():
    from skimage import data

    windows = np.lib.stride_tricks.sliding_window_view(data.camera(), (8, 8)).reshape(-1, 64)
    rows = np.random.default_rng(0).choice(len(windows), 200_000, replace=False)
    return windows[rows].astype(np.float32)


def many(n=131_072):
    """A thousand blobs in 24 dimensions, mapped linearly into 128."""
    mapping = np.random.default_rng(1).normal(size=(24, 128)).astype(np.float32)
    return blobs(n, 24, 1000, 1.5, np.float32) @ mapping


def text(n=100_000, d=50_000, topics=50, words=130):
    """Unit rows of about 100 entries: Zipf's law, with half of the words from the row's topic."""
    from scipy import sparse

    rng = np.random.default_rng(0)
    ranks = (d ** rng.random((n, words))).astype(np.int32) - 1
    offsets = rng.integers(d, size=topics)[rng.integers(topics, size=(n, 1))]
    columns = ((ranks + offsets * (rng.random((n, words)) < 0.5)) % d).astype(np.int32)
    starts = np.arange(0, n * words + 1, words, dtype=np.int32)
    X = sparse.csr_matrix((np.ones(n * words), columns.ravel(), starts), (n, d))
    X.sum_duplicates()
    X.data = 1 + np.log(X.data)
    return sparse.csr_matrix(X.multiply(1 / np.sqrt(X.multiply(X).sum(axis=1))))


def series(n, length):
    """Twelve smooth shapes, each stretched unevenly in time, with noise."""
    rng, times = np.random.default_rng(0), np.linspace(0, 1, length)
    amplitudes = rng.normal(size=(12, 6))[rng.integers(12, size=n)]
    warped = times + rng.normal(scale=0.05, size=(n, 1)) * np.sin(np.pi * times)
    waves = sum(amplitudes[:, [h]] * np.sin(np.pi * (h + 1) * warped) for h in range(6))
    return waves + rng.normal(scale=0.3, size=(n, length))


def frames(n, atoms):
    """A chain in thirty folds that share a course, with noise, turned and moved at random."""
    from scipy.spatial.transform import Rotation

    rng = np.random.default_rng(0)
    steps = rng.normal(size=(atoms, 3)) + 0.4 * rng.normal(size=(30, atoms, 3))
    X = steps.cumsum(axis=1)[rng.integers(30, size=n)] + rng.normal(size=(n, atoms, 3))
    X = X @ Rotation.random(n, rng).as_matrix() + rng.normal(size=(n, 1, 3))
    return X.astype(np.float32)


def eeg(n, channels):
    """Five scalp maps of either sign and any strength, with noise, against the average."""
    rng = np.random.default_rng(0)
    maps = rng.normal(size=(5, channels)).cumsum(axis=1)
    maps = (maps - maps.mean(axis=1, keepdims=True)) / maps.std(axis=1, keepdims=True)
    X = maps[rng.integers(5, size=n)] * rng.normal(size=(n, 1)) + 0.5 * rng.normal(
        size=(n, channels)
    )
    return X - X.mean(axis=1, keepdims=True)


def with_gaps(X, share=0.3, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X).astype(X.dtype)


def gaps(n, d):
    """Ten blobs, with 30% of the cells missing."""
    return with_gaps(blobs(n, d, 10, 3.0))


def planted_groups(n):
    return np.random.default_rng(2).integers(8, size=n)


def codes(n, d):
    """Columns of six categories. Six cells in ten have their group's own, and the rest any."""
    rng = np.random.default_rng(0)
    own = rng.integers(6, size=(8, d))[planted_groups(n)]
    return np.where(rng.random((n, d)) < 0.6, own, rng.integers(6, size=(n, d)))


def mixed(n, d):
    """Numbers of unit spread in each group, and then as many columns of categories."""
    rng = np.random.default_rng(1)
    numbers = rng.normal(size=(8, d // 2))[planted_groups(n)] + rng.normal(size=(n, d // 2))
    return np.c_[numbers, codes(n, d - d // 2)]


def uneven(n, d):
    """Twenty blobs, of which the largest has ten times the rows of the smallest."""
    rng, shares = np.random.default_rng(0), np.linspace(1, 10, 20)
    means = rng.normal(scale=3, size=(20, d))
    return means[rng.choice(20, n, p=shares / shares.sum())] + rng.normal(size=(n, d))


def lognormal(n, d):
    return np.random.default_rng(0).lognormal(size=(n, d))


SIMULATED = {
    maker.__name__: maker for maker in (series, frames, eeg, gaps, codes, mixed, uneven, lognormal)
}
MAKERS = {
    "small": lambda: blobs(1000, 4, 5, 2.0),
    "plane": lambda: blobs(1_000_000, 2, 100, 20.0),
    "pixels": pixels,
    "table": lambda: blobs(500_000, 16, 30, 1.2),
    "fpca50": fpca50,
    "patches": patches,
    "noise": lambda: np.random.default_rng(0).standard_normal((100_000, 128), np.float32),
    "fashion": fashion,
    "few": lambda: blobs(2000, 60, 10, 0.4),
    "overlap": lambda: blobs(300_000, 40, 10, 0.4),
    "wide": lambda: blobs(300, 20_000, 6, 0.05),
    "line": lambda: np.random.default_rng(0).lognormal(size=(1_000_000, 1)),
    "many": many,
}

# Each is a data set and k.
WORKLOADS = [
    *("small:5", "plane:100", "pixels:64", "table:8", "table:64", "fpca50:100", "patches:256"),
    *("noise:256", "fashion:10", "fashion:256", "fashion:1024"),
    *("few:10", "overlap:6", "wide:6", "line:16", "many:4096"),
]


def load(name):
    """A named set, or blobs by their shape, such as 20000x6, 20000x6f (float32) or 20000x6u.

    With u they are uniform instead, and so have no clusters. A simulated kind goes before its
    shape, as in series-2000x128.
    """
    if "-" in name:
        kind, shape = name.split("-")
        return SIMULATED[kind](*map(int, shape.split("x")))
    if name == "text":
        return text()
    if name not in MAKERS:
        n, d = map(int, name.rstrip("fu").split("x"))
        if name.endswith("u"):
            return np.random.default_rng(0).random((n, d))
        return blobs(n, d, 30, 1.2 + 8 / d, np.float32 if name.endswith("f") else np.float64)
    path = STORE / f"{name}.npy"
    if not path.exists():
        STORE.mkdir(exist_ok=True)
        np.save(path, np.ascontiguousarray(MAKERS[name]()))
    return np.load(path)


def workload(label):
    """X, k, and a start of k different rows."""
    name, k = label.split(":")
    X, k = load(name), int(k)
    rows = X[np.random.default_rng(1).permutation(X.shape[0])[: k if name == "text" else 4 * k]]
    if name == "text":
        return X, k, rows.toarray()
    return X, k, rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])[:k]]

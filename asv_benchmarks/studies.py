"""Measurements that are not one call against one peer: python -m asv_benchmarks.studies --help."""

import argparse
import functools
import itertools
import statistics
import tempfile
import time
import tracemalloc
import unittest.mock
from pathlib import Path

import numpy as np

import lloydkit as lk

from .benchmarks import command_line, small_tables, startup, workloads
from .benchmarks.workloads import blobs


def median_time(function, repeats=3):
    function()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        function()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def extra_memory(function):
    """Every array of ours is NumPy's, so tracemalloc sees it; a mapped file does not count."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def processes(options):
    """A new process that imports and fits 20,000 x 6."""
    peer = startup.DATA + "from sklearn.cluster import KMeans; KMeans(8, random_state=0).fit(X)"
    with tempfile.TemporaryDirectory() as cache:
        ours = {"empty cache": startup.seconds(startup.FIT, cache)}
        ours["warm cache"] = statistics.median(
            startup.seconds(startup.FIT, cache) for _ in range(5)
        )
        ours["new metric"] = startup.seconds(startup.NEW_METRIC.format(1.5), cache)
        theirs = statistics.median(startup.seconds(peer, cache) for _ in range(5))
    for name, seconds in ours.items():
        print(f"{name}: {seconds:.2f} s, {seconds / theirs:.2f}x scikit-learn's {theirs:.2f} s")


def commands(options):
    """`lloydkit fit` against a script of pandas and scikit-learn, each writing the rows."""
    for shape in "1000000x10", "500x1536", "100000x10", "500x15360":
        with tempfile.TemporaryDirectory() as folder:
            table = command_line.write_table(Path(folder), shape)
            programs = command_line.OURS, command_line.SCRIPT
            runs = [[command_line.run(code, table) for code in programs] for _ in range(4)]
            (ours, memory), (theirs, their_memory) = np.median(runs[1:], axis=0)
            print(
                f"{shape}, {table.stat().st_size / 1e6:.0f} MB: {ours:.2f} s and "
                f"{memory / 1e6:.0f} MB, against {theirs:.2f} s and {their_memory / 1e6:.0f} MB"
            )


def small(options):
    """The default on small real tables: its mean cost and its lead, against ten starts."""
    ours, theirs = (
        [
            small_tables.mean_cost_and_time(fit, *small_tables.standardised(case), 40)
            for case in small_tables.CASES
        ]
        for fit in (small_tables.ours, small_tables.ten_starts)
    )
    costs, times = (np.array(ours) / theirs).T
    print(f"cost {costs.mean() - 1:+.2%}, at worst {costs.max() - 1:+.2%}")
    print(f"lead {statistics.geometric_mean(1 / times):.1f}x, at least {1 / times.max():.1f}x")


def noisy(options):
    """Cost, adjusted Rand index and time where Lloyd's iteration hardly moves from its start."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import adjusted_rand_score

    rng, truth = np.random.default_rng(0), np.arange(200) % 5
    cases = {
        "200 x 2,000": (
            0.2 * rng.normal(size=(5, 2000))[truth] + rng.normal(size=(200, 2000)),
            truth,
        ),
        "TF-IDF": small_tables.documents(),
    }
    for (case, (X, planted)), library in itertools.product(
        cases.items(), ["lloydkit", "scikit-learn"]
    ):
        k, results = planted.max() + 1, []
        for seed in range(11):
            model = lk.KMeans(k) if library == "lloydkit" else KMeans(k, n_init=10)
            began = time.perf_counter()
            model.set_params(random_state=seed).fit(X)
            seconds = time.perf_counter() - began
            results.append([model.inertia_, adjusted_rand_score(planted, model.labels_), seconds])
        print(case, library, np.mean(results[1:], axis=0).round(3))


def growth(options):
    """Time and extra memory for each row, from the usual number of rows to ten times that."""
    for n, d, k, dtype in (500_000, 16, 64, np.float64), (200_000, 64, 256, np.float32):
        for rows in n, 3 * n, 10 * n:
            X = blobs(rows, d, 30, 1.2, dtype)

            def fit(X=X, k=k):
                return lk.kmeans(X, k, init=X[:k], stop="labels", max_iter=20)

            seconds, memory = median_time(fit), extra_memory(fit)
            print(
                f"{rows} x {d}, k={k}: {1e9 * seconds / rows:.0f} ns, {memory / rows:.0f} B a row"
            )
    medoids = functools.partial(lk.kmedoids, blobs(1_000_000, 16, 30, 1.2), 20, rng=0)
    seconds, memory = median_time(medoids), extra_memory(medoids)
    print(f"k-medoids, 1000000 x 16, k=20: {seconds:.1f} s, {memory / 1e6:.0f} MB")


def many_centers(options):
    """The default fit as k grows."""
    X = workloads.load("100000x8")
    for k in 500, 1000, 1100, 5000, 15_000, 50_000:
        fit = functools.partial(lk.kmeans, X, k, rng=0)
        print(f"k={k}: {median_time(fit):.2f} s, {extra_memory(fit) / 1e6:.0f} MB", flush=True)


def most_centers(options):
    """100,000 centres for a million rows of 128."""
    X, began = workloads.many(1_000_000), time.perf_counter()
    lk.kmeans(X, 100_000, rng=0, progress=True)
    print(f"k=100,000: {time.perf_counter() - began:.0f} s")


def serial_share(options):
    """The share of a default fit's work that one thread does, and Amdahl's speed-up on 64."""
    from lloydkit.compiler import kernel

    launch, shared = kernel.launch, []

    def timed(spread, team, *others):
        began = time.perf_counter()
        result = launch(spread, team, *others)
        shared.append((time.perf_counter() - began, team.working))
        return result

    with unittest.mock.patch.object(kernel, "launch", timed):
        for label in workloads.WORKLOADS:
            X, k, _ = workloads.workload(label)
            lk.kmeans(X, k, rng=0)
            shared.clear()
            began = time.perf_counter()
            lk.kmeans(X, k, rng=0)
            serial = time.perf_counter() - began - sum(seconds for seconds, _ in shared)
            share = serial / (serial + sum(seconds * threads for seconds, threads in shared))
            print(f"{label}: {share:.1%} serial, at most {1 / (share + (1 - share) / 64):.0f}x")


def optima(options):
    """Hits within 0.1% of the reference cost, on NAME.data.gz and NAME.labels0.gz in --sets."""
    from sklearn.cluster import KMeans

    for path in sorted(options.sets.glob("*.data.gz")) if options.sets else ():
        X, labels = np.loadtxt(path), np.loadtxt(str(path).replace(".data.", ".labels0."))
        truth = np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)])
        k, reference = len(truth), lk.kmeans(X, len(truth), init=truth, stop="labels").cost
        fits = {
            "lloydkit": lambda seed, X=X, k=k: lk.kmeans(X, k, rng=seed).cost,
            "scikit-learn": lambda seed, X=X, k=k: KMeans(k, random_state=seed).fit(X).inertia_,
        }
        for name, fit in fits.items():
            time.sleep(0.3)  # until the other library's threads have stopped spinning
            fit(0)
            began = time.perf_counter()
            hits = np.mean([fit(seed) < 1.001 * reference for seed in range(40)])
            print(
                f"{path.name} {name}: {hits:.0%} hits, {25 * (time.perf_counter() - began):.1f} ms"
            )


def large_file(options):
    """A 4 GB file of 128 float32 columns, k=64, against the same rows in memory."""
    with tempfile.TemporaryDirectory() as folder:
        X = np.memmap(Path(folder, "rows"), np.float32, "w+", shape=(8_000_000, 128))
        for start in range(0, len(X), 100_000):
            X[start : start + 100_000] = blobs(100_000, 128, 30, 0.5, np.float32) + start / len(X)
        X.flush()
        for name, rows in ("file", X), ("memory", np.array(X)):

            def fit(rows=rows):
                return lk.kmeans(rows, 64, rng=0, max_iter=20)

            print(f"{name}: {median_time(fit, 1):.2f} s, {extra_memory(fit) / 1e6:.0f} MB extra")


def converted_files(options):
    """Twenty iterations on a file that needs converting, as multiples of those on a plain one."""
    with tempfile.TemporaryDirectory() as folder:
        for n, d, k in (2_000_000, 16, 64), (400_000, 128, 20), (2_000_000, 4, 10):
            X, ratios = (8 * blobs(n, d, 30, 1.2)).round(), {}

            def seconds(dtype, X=X, k=k, **more):
                np.save(path := Path(folder, "rows.npy"), X.astype(dtype))
                rows = np.load(path, mmap_mode="r")
                return median_time(lambda: lk.kmeans(rows, k, init=X[:k], max_iter=20, **more))

            ratios["float16"] = seconds(np.float16) / seconds(np.float32)
            ratios["int16"] = seconds(np.int16) / seconds(np.float64)
            ratios["scale"] = seconds(np.float64, scale="standard") / seconds(np.float64)
            listed = ", ".join(f"{name} {ratio:.1f}x" for name, ratio in ratios.items())
            print(f"{n} x {d}, k={k}: {listed}")


def cluster(options):
    """10 million x 16, k=64, from one start, on two worker processes; dask-ml too, if installed."""
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    X, unpruned = (
        blobs(10_000_000, 16, 30, 1.2),
        lk.Metric(term=lambda x, c: (x - c) ** 2, power=2, center="mean"),
    )

    def report(name, rows, **more):
        def fit():
            return lk.kmeans(rows, 64, init=X[:64], stop="labels", max_iter=30, **more)

        total, step = median_time(fit, 1), np.median(np.diff([s.elapsed for s in fit().history]))
        print(f"{name}: {total:.2f} s, {step:.3f} s an iteration", flush=True)

    report("in memory", X)
    report("in memory, unpruned", X, metric=unpruned)
    settings = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with LocalCluster(**settings) as workers, Client(workers) as client:

        def spread(rows, count):
            pieces = zip(
                client.scatter(parts := np.split(rows, count), hash=False), parts, strict=True
            )
            lazy = da.concatenate(
                [da.from_delayed(f, p.shape, p.dtype) for f, p in pieces]
            ).persist()
            wait(lazy)
            return lazy

        report("Dask, 100 tiny chunks", spread(X[:10_000], 100))
        report("Dask, 4 chunks", spread(X, 4))
        report("Dask, 10 chunks", lazy := spread(X, 10))
        try:
            from dask_ml.cluster import KMeans
        except ImportError:
            return
        peer = KMeans(64, init=X[:64], max_iter=30, tol=0)
        print(f"dask-ml: {median_time(lambda: peer.fit(lazy), 1):.2f} s")


def combinations(options):
    """Ten iterations from one start under other options, as multiples of the plain fit's time."""
    with tempfile.TemporaryDirectory() as folder:
        for n, d, k in (700, 5, 6), (150_000, 24, 17):
            X = abs(blobs(n, d, 20, 1.5)) + 0.1
            np.save(path := Path(folder, f"{n}.npy"), X)
            times = {}
            for name, changes in _variations(X, np.load(path, mmap_mode="r")).items():
                given = dict(X=X, k=k, init=X[:k], stop=[], max_iter=10) | changes
                times[name] = median_time(lambda given=given: lk.kmeans(**given), 5)
            plain = times.pop("plain")
            ranked = sorted(times, key=times.get, reverse=True)
            listed = ", ".join(f"{name} {times[name] / plain:.1f}x" for name in ranked)
            print(f"{n} x {d}, k={k}: plain {1e3 * plain:.3g} ms; {listed}")


def _variations(X, file):
    from scipy import sparse

    n, d = X.shape
    weights = np.random.default_rng(0).random(n)
    names = "manhattan", "chebyshev", "cosine", "kullback_leibler", "jensenshannon"
    return {name: dict(metric=name) for name in names} | {
        "plain": {},
        "minkowski": dict(metric=lk.get_metric("minkowski", p=3)),
        "periodic": dict(metric=lk.get_metric("periodic", period=7)),
        "mahalanobis": dict(metric=lk.get_metric("mahalanobis", VI=np.eye(d))),
        "weights": dict(weights=weights),
        "trim": dict(trim=0.05),
        "standard scale": dict(scale="standard"),
        "robust scale, weights": dict(scale="robust", weights=weights),
        "scaled file": dict(X=file, scale="minmax"),
        "100 arrays": dict(X=np.array_split(X, 100)),
        "sparse": dict(X=sparse.csr_array(X)),
    }


STUDIES = {
    study.__name__: study
    for study in (
        processes,
        commands,
        small,
        noisy,
        growth,
        many_centers,
        most_centers,
        serial_share,
        optima,
        combinations,
        large_file,
        converted_files,
        cluster,
    )
}

if __name__ == "__main__":
    epilog = "\n".join(f"{name}: {study.__doc__}" for name, study in STUDIES.items())
    parser = argparse.ArgumentParser(epilog=epilog, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--sets", type=Path, help="the folder of labelled sets for optima")
    arguments = parser.parse_args()
    for chosen in arguments.studies:
        print(f"\n{chosen}")
        STUDIES[chosen](arguments)

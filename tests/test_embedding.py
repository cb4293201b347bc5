"""Threads, forks, interrupts, memory and the disk cache, mostly in processes of their own."""

import gc
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import oracle
import pytest

import lloydkit as lk

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")
DATA = """
        i = np.arange(50_000)
        X = np.c_[np.sin(i), np.cos(3 * i)]
        def fit(seed=0, **options):
            result = lk.kmeans(X, 7, rng=seed, **options)
            return result.centers.tobytes(), result.labels.tobytes(), result.cost
"""


@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_python_threads_and_thread_counts_change_no_bit(python, layer):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        import numba
        at_once = list(ThreadPoolExecutor(4).map(fit, range(12)))
        print(at_once == [fit(seed) for seed in range(12)])
        print(fit(threads=1) == fit(threads=2) == fit(threads=3))
        print(numba.get_num_threads())
    """
    assert python(DATA + code, NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS=3).split() == [
        "True",
        "True",
        "3",
    ]


@posix
def test_the_hosts_parallel_code_may_run_in_another_thread_under_workqueue(python):
    code = """
        import numba, threading
        X = np.tile(X, (20, 8))
        first, is_done = fit(threads=1, max_iter=5), threading.Event()
        total = numba.njit(parallel=True, nogil=True)(lambda X: np.sin(X).sum())
        total(X)
        def work():
            while not is_done.is_set():
                total(X)
        threading.Thread(target=work).start()
        print(all(fit(max_iter=5) == first for _ in range(3)))
        is_done.set()
    """
    assert python(DATA + code, NUMBA_THREADING_LAYER="workqueue", NUMBA_NUM_THREADS=3) == "True"


@posix
def test_children_fit_after_a_fork(python):
    code = """
        import multiprocessing
        first = fit()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map_async(fit, [0, 0]).get(200) == [first, first], fit() == first)
    """
    assert python(DATA + code) == "True True"


@posix
def test_ctrl_c_stops_a_fit_and_the_next_one_works(python):
    code = """
        import signal
        first = fit()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            fit(stop=[], max_iter=10**9)
        except KeyboardInterrupt:
            print(fit() == first)
    """
    assert python(DATA + code) == "True"


def test_no_global_state_changes(python):
    code = """
        import multiprocessing, os, numba
        def state():
            settings = np.geterr(), dict(os.environ), numba.config.NUMBA_NUM_THREADS
            seed = np.random.get_state()[1].tobytes()
            return *settings, seed, multiprocessing.get_start_method(True)
        before = state()
        fit(None, threads=1), fit(None)
        print(state() == before)
    """
    assert python(DATA + code) == "True"


def peak_bytes(function):
    function()
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize(
    ("n", "d", "k", "dtype"),
    [(400_000, 2, 2000, np.float64), (200_000, 64, 600, np.float32), (60_000, 512, 64, np.float32)],
)
def test_extra_memory_stays_within_its_budget(n, d, k, dtype):
    X = oracle.blobs(n, d, 50).astype(dtype)
    budget = max(128 * n, X.nbytes // 4) + 300 * k * d
    assert peak_bytes(lambda: lk.kmeans(X, k, rng=0, threads=2)) < budget


def test_a_thousand_fits_leak_nothing():
    from lloydkit.compiler import cache

    def fits(count):
        for seed in range(count):
            metric = lk.Metric(
                term=lambda x, c, g: g * abs(x - c), params={"g": seed + 1}, center="median"
            )
            lk.kmeans(np.arange(200.0), 3, metric=metric, rng=seed)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], len(cache._loaded)

    fits(10)
    tracemalloc.start()
    before, after = fits(10), fits(1000)
    tracemalloc.stop()
    assert after[0] - before[0] < 100_000
    assert after[1] == before[1]


PLUGIN = """
import settings
SCALE = {scale}
def helper(gap):
    return {helper} * abs(gap)
def term(x, c):
    return {own} * SCALE * settings.GAIN * helper(x - c)
def distance(x, c):
    return term(x[0], c[0])
"""
USE = """
    import mine
    from numba.core import event
    with event.install_recorder("numba:compile") as compiles:
        metrics = lk.Metric(term=mine.term), mine.distance
        costs = [lk.kmeans([0.0, 1.0], 1, init=[0], metric=metric).cost for metric in metrics]
    print(*costs, len(compiles.buffer) > 0)
"""


def test_the_cache_is_reused_and_never_stale(python, tmp_path):
    folder = tmp_path / "cache"

    def use(scale=1, helper=1, own=1, gain=1):
        (tmp_path / "mine.py").write_text(PLUGIN.format(scale=scale, helper=helper, own=own))
        (tmp_path / "settings.py").write_text(f"GAIN = {gain}")
        return python(USE, NUMBA_CACHE_DIR=folder)

    assert use() == "1.0 1.0 True"
    files = sorted(folder.rglob("*.nb?"))
    assert use() == use() == "1.0 1.0 False"
    assert sorted(folder.rglob("*.nb?")) == files
    for value, edit in enumerate(["scale", "helper", "own", "gain"], 2):
        assert use(**{edit: value}) == f"{value}.0 {value}.0 True"
    for at, file in enumerate(files):  # cut short, partly zeroed, or with one bit flipped
        whole, half = file.read_bytes(), file.stat().st_size // 2
        middle = (
            b"",
            bytes(4096) + whole[half + 4096 :],
            bytes([whole[half] ^ 1]) + whole[half + 1 :],
        )
        file.write_bytes(whole[:half] + middle[at % 3])
    assert (use(), use()) == ("1.0 1.0 True", "1.0 1.0 False")


SMALL = "import lloydkit as lk; print(lk.kmeans([0, 1, 10, 11], 2, init=[0, 1]).cost)"


def test_eight_processes_share_an_empty_cache(tmp_path):
    env, command = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, [sys.executable, "-c", SMALL]
    started = [
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) for _ in range(8)
    ]
    assert [process.communicate()[0] for process in started] == ["1.0\n"] * 8


def test_it_works_with_nowhere_to_write_a_cache(python):
    code = """
        import tempfile
        def refuse(*args, **kwargs):
            raise PermissionError("read-only")
        tempfile.TemporaryFile = refuse  # how Numba tries each folder, which root could write to
    """
    assert python(f"{code}\n        {SMALL}") == "1.0"


@posix
def test_a_terminal_is_told_once_that_kernels_are_compiling(tmp_path):
    def said():
        ours, theirs = os.openpty()
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        subprocess.run([sys.executable, "-c", SMALL], env=env, stderr=theirs, check=True)
        os.write(theirs, b"end")
        text = b""
        while not text.endswith(b"end"):
            text += os.read(ours, 4096)
        os.close(ours)
        os.close(theirs)
        return text.count(b"lloydkit: compiling")

    assert (said(), said()) == (1, 0)


@pytest.mark.parametrize(
    "metric",
    ["hamming", "chebyshev", lk.get_metric("minkowski", p=3), lk.get_metric("periodic", period=4)],
    ids=str,
)
@pytest.mark.parametrize("cuts", [1, 2], ids=["array", "pieces"])
def test_other_centre_rules_stay_within_the_budget_too(metric, cuts):
    X = np.random.default_rng(0).integers(4, size=(100_000, 64)).astype(float)
    data = X if cuts == 1 else np.split(X, cuts)
    assert (
        peak_bytes(lambda: lk.kmeans(data, 2, metric=metric, init=X[:2], max_iter=1)) < X.nbytes / 4
    )


def test_many_medoids_need_no_table_of_distances():
    X = oracle.blobs(6000, 4, 5)
    assert peak_bytes(lambda: lk.kmedoids(X, 1500, rng=0, max_iter=1)) < 6000 * 1500 * 8 / 3


@pytest.mark.parametrize("algorithm", oracle.ALGORITHMS.values())
def test_a_fit_holds_no_converted_copy_of_the_data(algorithm):
    X = oracle.blobs(40_000, 64, 3)
    algorithm(X, 3, scale="standard", max_iter=2, rng=0)
    options = dict(sample_size=500) if algorithm is lk.kmedoids else {}
    tracemalloc.start()
    fit = algorithm(X, 3, scale="standard", max_iter=2, rng=0, **options)
    assert fit.history[0].cost > 0
    assert len(fit.history[0].labels)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < X.nbytes / 10


@pytest.mark.parametrize("algorithm", [lk.kmeans, lk.minibatch_kmeans, lk.fuzzy_cmeans])
def test_centres_beyond_the_budget_are_dropped_and_repeated(algorithm, monkeypatch, tmp_path):
    from lloydkit import thresholds

    X, seen = oracle.blobs(3000, 2, 1), []
    monkeypatch.setattr(thresholds, "HISTORY_BYTES", 4 * 5 * 2 * 8)
    fit = algorithm(
        X, 5, init=X[:5], stop=[], max_iter=20, callback=lambda s: seen.append(s.centers)
    )
    for at in [12, 5, *range(20)]:
        assert fit.history[at].centers.tobytes() == seen[at].tobytes()
    assert len(fit.history[0]._trail.points) <= 5 + 3
    fit.save(tmp_path / "fit.npz")
    assert len(np.load(tmp_path / "fit.npz")["history_points"]) == 4


def test_seeding_and_swaps_stop_when_time_is_up():
    """A limit that has passed leaves only the passes that a valid result needs."""
    X, limit = oracle.blobs(3000, 2, 5), ["labels", lk.get_stopping_rule("time", seconds=0)]
    medoids = lk.kmedoids(X, 5, stop=limit, rng=0)
    assert (medoids.n_distances, medoids.stop_reason, medoids.converged) == (15_000, "time", False)

    def init(data, k, rng):
        cover = data.cover()
        cover.add([[0, 1], [2, 3]])
        assert (cover.chosen, np.isinf(cover.costs).sum()) == ([0, 2], 2998)
        return data.improve(cover.centers(), 10**9)

    fit = lk.kmeans(X, 2, init=init, stop=limit)
    assert (fit.n_iter, fit.stop_reason) == (1, "time")
    assert (fit.predict(X) == fit.labels).all()

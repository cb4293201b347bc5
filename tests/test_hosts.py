"""Inside another program: a busy machine, the host's limits, forks, interrupts and its settings."""

import os
import platform

import numpy as np
import pytest

import lloydkit as lk
from lloydkit import machine
from lloydkit.compiler import contention, thread_limits
from lloydkit.simd import cpu

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")
several_cores = pytest.mark.skipif(thread_limits.allowed_threads() < 2, reason="needs two cores")

# Prints the most threads that any launch of a fit asked for.
SPY = """
    X = np.random.default_rng(0).random((100_000, 4))
    def most_threads(fit=lambda: lk.kmeans(X, 20, max_iter=2, rng=0)):
        from lloydkit.compiler import kernel, threads
        seen = [1]
        def launch(fan_out, team, *rest):
            seen.append(team.size)
            return threads.launch(fan_out, team, *rest)
        kernel.launch = launch
        fit()
        return max(seen)
"""


def simulate(throttle, seconds, stall, start=0.0):
    """Launch a kernel of 100 µs on one thread over and over; with two, each waits `stall` more."""
    now, launches = start, 0
    while now < start + seconds:
        launches += 1
        if throttle.limit(now) == 1:
            now += 100e-6
        else:
            took = 50e-6 + stall(launches)
            throttle.record(2, 100e-6 / took, now, now + took)
            now += took
    return launches * 100e-6 / seconds


def test_stalls_cost_little_and_the_threads_return_when_they_end(monkeypatch):
    monkeypatch.setattr(contention, "MOST_THREADS", 2)
    throttle = contention.Throttle()
    assert simulate(throttle, 1, lambda launch: 0) > 1.99
    assert simulate(throttle, 1, lambda launch: 0.003 * (launch % 5000 == 0), start=1) > 1.95
    assert simulate(throttle, 1, lambda launch: 0.004, start=2) > 0.9
    assert simulate(throttle, 1, lambda launch: 0, start=3.2) > 1.99


@several_cores
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_threads_that_share_one_core_are_noticed(python):
    code = """
    import os
    from lloydkit.compiler import threads
    expected = lk.kmeans(X, 20, rng=0)
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), [min(os.sched_getaffinity(0))])
    sizes = []
    fit = lk.kmeans(X, 20, rng=0, callback=lambda step: sizes.append(threads._throttle.threads))
    print(min(sizes) < threads.MOST_THREADS, fit.centers.tobytes() == expected.centers.tobytes())
    """
    assert python(SPY + code) == "True True"


@several_cores
@pytest.mark.parametrize("layer", ["default", "workqueue"])
@pytest.mark.parametrize("first", ["", "import sklearn.cluster"], ids=["bare", "with OpenMP"])
def test_threadpoolctl_is_honoured_from_the_first_fit(python, layer, first):
    code = f"""
    {first}
    from threadpoolctl import threadpool_limits
    for _ in range(2):
        with threadpool_limits(1):
            print(most_threads())
        print(most_threads() > 1)
    """
    assert python(SPY + code, NUMBA_THREADING_LAYER=layer).split() == ["1", "True"] * 2


@several_cores
def test_the_environment_and_the_estimators_limit_threads(python):
    code = """
    import numba
    for kind in lk.KMeans, lk.MiniBatchKMeans, lk.KMedoids, lk.FuzzyCMeans:
        model = kind(3, max_iter=1, threads=1)
        print(most_threads(lambda: model.fit(X[:30_000]).transform(X)), end=" ")
        print(most_threads(lambda: model.set_params(threads=None).transform(X)) > 1, end=" ")
    print(most_threads(lambda: lk.MiniBatchKMeans(threads=1).partial_fit(X)), end=" ")
    print(numba.get_num_threads())
    """
    environment = dict(NUMBA_NUM_THREADS=3, OPENBLAS_NUM_THREADS=1)
    assert python(SPY + code, **environment) == "1 True " * 4 + "1 3"


@pytest.mark.parametrize(("setting", "threads"), [("1,4", "1"), ("2", "2")])
def test_omp_num_threads_is_read_once_as_openmp_reads_it(python, setting, threads):
    code = """
    import os
    first = most_threads()
    os.environ["OMP_NUM_THREADS"] = "1"  # as starting a Dask cluster does
    print(first, most_threads())
    """
    environment = dict(NUMBA_NUM_THREADS=3, OMP_NUM_THREADS=setting)
    assert python(SPY + code, **environment).split() == [threads] * 2


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/job/step\n",
            "sys/fs/cgroup/job/step/cpu.max": "max 100000\n",
            "sys/fs/cgroup/job/cpu.max": "50000 100000\n",
            "sys/fs/cgroup/job/step/memory.max": "max\n",
            "sys/fs/cgroup/job/memory.max": "200000000\n",
        },
        {
            "proc/self/cgroup": "4:memory:/docker/1\n1:cpu,cpuacct:/docker/1\n",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000\n",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "200000000\n",
        },
    ],
    ids=["version 2", "version 1"],
)
def test_a_containers_limits_are_honoured(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    monkeypatch.setattr(thread_limits, "cpu_quota", machine.cpu_quota.__wrapped__)
    assert thread_limits.allowed_threads() == 1
    with pytest.raises(MemoryError, match=r"0\.8 GB, but this process may use 0\.2 GB"):
        lk.kmeans(np.arange(100.0), 100).transform(np.zeros(1_000_000))


@posix
@pytest.mark.parametrize("imported", ["", "lk.kmeans"], ids=["in the child", "before"])
def test_a_child_fits_after_its_parent_used_numba_by_itself(python, imported):
    code = f"""
    import numba, os
    {imported}
    print(numba.njit(parallel=True)(lambda x: (x + 1).sum())(np.ones(100_000)), flush=True)
    if (child := os.fork()) == 0:
        lk.kmeans(np.arange(200_000.0), 20, max_iter=2)
        os._exit(0)
    print(os.waitpid(child, 0)[1])
    """
    assert python(code).split() == ["200000.0", "0"]


def test_an_interrupt_or_a_malformed_package_does_not_empty_the_registry(python, tmp_path):
    for name, points in ("odd", "[other]\nno equals sign\n"), ("slow", "[lloydkit]\na = slow\n"):
        (info := tmp_path / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(points)
    (tmp_path / "slow.py").write_text(
        "import os, lloydkit as lk\n"
        "if not os.environ.pop('PATIENT', 0): raise KeyboardInterrupt\n"
        "@lk.hookimpl\n"
        "def lloydkit_metrics(): return {'taxi': lk.get_metric('manhattan')}\n"
    )
    code = """
    import os
    try:
        lk.kmeans([0, 1, 5], 1)
    except KeyboardInterrupt:
        os.environ["PATIENT"] = "1"
        print(lk.kmeans([0, 1, 5], 1, metric="taxi").cost)
    """
    assert python(code) == "5.0"


@posix
def test_ctrl_c_is_not_lost_where_the_compiler_drops_exceptions(python):
    code = """
    import contextlib, signal
    from numba.core import event
    class Interrupt(event.Listener):
        def on_start(self, event):
            with contextlib.suppress(KeyboardInterrupt):  # as in a callback from LLVM
                signal.raise_signal(signal.SIGINT)
        def on_end(self, event):
            pass
    signal.signal(signal.SIGINT, signal.default_int_handler)
    metric = lk.Metric(term=lambda x, c, gain=np.random.default_rng().random(): gain * abs(x - c))
    try:
        with event.install_listener("numba:compile", Interrupt()):
            lk.kmeans([0, 1], 1, metric=metric)
    except KeyboardInterrupt:
        print(signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    print(lk.kmeans([0, 1], 1, metric=metric).n_iter)
    """
    assert python(code).split() == ["True", "2"]


@pytest.mark.parametrize(
    ("listed", "present", "absent"),
    [
        ("+avx2", {"avx", "avx2"}, {"avx512f"}),
        ("+avx512vnni", {"avx512f", "avx2", "avx"}, {"avxvnni"}),
        ("+avx512f,+avx512vnni,+avxvnni,-avx512f", {"avx2", "avxvnni"}, {"avx512f", "avx512vnni"}),
        ("+avx2,+avx512f,-avx", {"sse4.2"}, {"avx", "avx2", "avx512f"}),
        ("-avx,+avx2", {"avx", "avx2"}, set()),
    ],
)
def test_a_feature_list_is_read_as_llvm_reads_it(listed, present, absent):
    assert present <= cpu.enabled_features(listed)
    assert not absent & cpu.enabled_features(listed)


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64") or "avx2" not in cpu.FEATURES, reason="needs AVX2"
)
@pytest.mark.parametrize("features", ["+avx2", f"{cpu.CPU_FEATURES},-avx512f"], ids=["+", "-"])
def test_the_screen_is_right_under_an_odd_feature_list(python, features):
    code = """
    X = np.random.default_rng(0).normal(size=(3000, 40))
    fit = lk.kmeans(X, 60, init=X[:60], max_iter=2)
    print((fit.labels == ((X[:, None] - fit.centers) ** 2).sum(axis=2).argmin(axis=1)).all())
    """
    assert python(code, NUMBA_CPU_FEATURES=features) == "True"


def test_the_cache_tells_machines_and_settings_apart(python):
    code = "from lloydkit.compiler.cache import digest; print(digest())"
    settings = [{}, dict(NUMBA_BOUNDSCHECK=0), dict(NUMBA_OPT=1), dict(NUMBA_CPU_NAME="generic")]
    settings.append(dict(NUMBA_CPU_FEATURES=f"{cpu.CPU_FEATURES},-bmi2"))
    digests = [python(code, **setting) for setting in settings]
    digests.append(python(f"import numba; numba.__version__ = '9'; {code}"))
    assert len(set(digests)) == len(digests)
    assert python(code) == digests[0]


TRY = """
    for metric in "euclidean", lambda x, c, gain=np.random.default_rng().random(): gain:
        try:
            lk.kmeans([0, 1], 1, metric=metric)
        except Exception as error:
            print(type(error).__name__, error)
"""


def test_a_disabled_compiler_is_named(python):
    lines = python(TRY, NUMBA_DISABLE_JIT=1).splitlines()
    assert [line.split(" is set")[0] for line in lines] == ["RuntimeError NUMBA_DISABLE_JIT"] * 2


def test_a_break_in_numba_is_not_blamed_on_the_metric(python, tmp_path):
    code = "    from lloydkit.simd import memory, spans; memory.address = spans.address = None"
    lines = python(code + TRY, NUMBA_CACHE_DIR=tmp_path).splitlines()
    assert (
        len([line for line in lines if "RuntimeError lloydkit cannot compile its own" in line]) == 2
    )

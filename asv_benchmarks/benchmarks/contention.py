"""A default fit on a machine whose cores are taken, as a multiple of its time on one thread."""

import subprocess
import sys
import time
from pathlib import Path

import lloydkit as lk

from .workloads import workload


def mean_seconds(label, threads):
    """The mean, since a median would hide the odd long stall."""
    X, k, _ = workload(label)
    lk.kmeans(X, k, rng=0, threads=threads)
    began, count = time.perf_counter(), 0
    while count < 3 or time.perf_counter() - began < 1:
        lk.kmeans(X, k, rng=0, threads=threads)
        count += 1
    return (time.perf_counter() - began) / count


class Contention:
    unit, timeout = "times the time on one thread", 300
    params, param_names = (["20000x6:8", "200000x3u:100"],), ("case",)

    def _beside_busy_processes(self, count, case):
        others = [
            subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)
        ]
        try:
            return mean_seconds(case, None) / mean_seconds(case, 1)
        finally:
            for other in others:
                other.kill()
                other.wait()

    def track_beside_one_busy_process(self, case):
        return self._beside_busy_processes(1, case)

    def track_beside_four_busy_processes(self, case):
        return self._beside_busy_processes(4, case)

    def track_in_a_pool(self, case):
        return _in_two_workers(case, None) / _in_two_workers(case, 1)


def _in_two_workers(case, threads):
    """Plain processes, as a pool's workers could not import this module under asv."""
    code = f"import benchmarks.contention as c; print(c.mean_seconds({case!r}, {threads}))"
    command, folder = [sys.executable, "-c", code], Path(__file__).parent.parent
    workers = [subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) for _ in range(2)]
    return sum(float(worker.communicate()[0]) for worker in workers)

"""Times one entrant on one workload, in a process of its own, and prints the result as JSON."""

import json
import statistics
import sys
import time

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

from ..benchmarks.workloads import workload
from .contests import CONTESTS

SEEDS = 3
LONG = 10  # seconds


def full_cost(X, centers, name):
    """In float64 over all rows, whatever the library itself reports."""
    if np.ndim(centers) != 2:
        return centers  # a score, or nothing
    if callable(name):
        return name(X, np.asarray(centers))
    centers, total = np.asarray(centers, np.float64), 0.0
    for start in range(0, X.shape[0], 4096):
        rows = X[start : start + 4096].astype(np.float64)
        if name == "sqeuclidean":
            squares = rows.multiply(rows) if hasattr(rows, "multiply") else rows * rows
            total += squares.sum() + ((centers**2).sum(1) - 2 * (rows @ centers.T)).min(1).sum()
        else:
            total += cdist(rows, centers, name).min(axis=1).sum()
    return float(total)


def measure(run, give_up_above):
    """Warm up, then time each seed at least once, and quick calls for a third of a second."""
    times, results = [], []
    while len(times) < SEEDS or (sum(times) < 0.33 and len(times) < 3000):
        began = time.perf_counter()
        result = run(len(times) % SEEDS)
        times.append(time.perf_counter() - began)
        results += [result] if len(times) <= SEEDS else []
        if min(times) > min(max(give_up_above, 1), LONG):
            break  # it is very slow, or not the fastest peer, so repeats would change little
    return statistics.median(times), results


def main(contest_name, label, library, give_up_above, target):
    contest = CONTESTS[contest_name]
    X, k, start = workload(label)
    prepare = contest.peers.get(library) if library != "ours" else contest.ours

    def cost(results):
        costs = [full_cost(X, result, contest.cost) for result in results]
        return None if costs[0] is None else float(np.mean(costs))

    for value in range(1, 40) if library == "ours" and contest.to_cost else ():
        prepare = contest.to_cost(value)
        if cost([prepare(X, k, start)(seed) for seed in range(SEEDS)]) <= float(target):
            break
    run = prepare(X, k, start)
    if library in ("ours", "plain Numba") or library.startswith("lloydkit"):
        run(0)
    else:
        prepare(X[: max(2000, 2 * k)], k, start)(0)  # peers compile nothing, so a part will do
    seconds, results = measure(run, float(give_up_above))
    blas = sorted({str(p.get("architecture") or p["internal_api"]) for p in threadpool_info()})
    print(json.dumps(dict(seconds=seconds, cost=cost(results), blas=blas)))


if __name__ == "__main__":
    main(*sys.argv[1:])

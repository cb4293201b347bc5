"""Who races whom, on what."""

import functools
from typing import NamedTuple

from ..benchmarks.workloads import WORKLOADS
from . import entrants as e
from . import sizes
from . import specialists as s
from . import tables as t


class Contest(NamedTuple):
    workloads: list
    ours: object
    peers: dict  # by name; the first is the one whose cost ours is compared with
    cost: object = "sqeuclidean"  # the SciPy distance that the cost sums, or (X, centres) -> cost
    to_cost: object = None  # makes ours from a max_iter: the least that reaches the peer's cost


LARGE = [label for label in WORKLOADS if label not in ("small:5", "few:10")]
_POOLED = ["20000x6:8", "200000x3u:100", "fpca50:100"]
_SAME_START = {
    "scikit-learn": e.sklearn(from_start=True),
    "faiss": e.faiss_from_start,
    "intelex": e.sklearn(intel=True, from_start=True),
    "scikit-learn Elkan": e.sklearn(from_start=True, algorithm="elkan"),
}
_MIXED = ["mixed-1000x10:8", "mixed-10000x16:8", "mixed-50000x24:8"]
_CODES = ["codes-1000x12:8", "codes-10000x20:8", "codes-100000x30:8"]
_PROTOTYPES = {"FasterKPrototypes": t.faster_prototypes, "kmodes": t.kmodes_prototypes}
_DEFAULT = {"scikit-learn": e.sklearn(), "intelex": e.sklearn(intel=True)}


def _applying(method, workloads, libraries=("scikit-learn", "faiss", "intelex"), rows=None):
    peers = {library: e.applying(method, library, rows) for library in libraries}
    return Contest(workloads, e.applying(method, "lloydkit", rows), peers)


def _sizes(room, *, has_one_start):
    """A size may be off the mean by the share `room`. The peer's default is ten starts."""
    ours, theirs = (dict(refine=None), dict(n_init=1)) if has_one_start else ({}, {})
    peers = {"k-means-constrained": sizes.constrained(room, **theirs)}
    return Contest(["uneven-20000x8:20"], sizes.ours(room, **ours), peers, sizes.cost_of_labels)


def _quantiser(workload, width):
    """Each run of so many columns is a problem of its own."""
    peers, cost = {"faiss": s.faiss_quantiser(width)}, functools.partial(s.quantised_cost, width)
    return Contest([workload], s.our_quantiser(width), peers, cost)


def _silhouette(metric):
    peers = {"scikit-learn": e.silhouette("scikit-learn", metric)}
    return Contest(["20000x50:10"], e.silhouette("lloydkit", metric), peers)


def _to_default_cost(peer):
    def limited(limit):
        return e.ours("minibatch_kmeans", max_iter=limit)

    return Contest(["fashion:256", "fashion:1024"], limited(300), peer, to_cost=limited)


def _own_term(lk):
    return lk.Metric(term=lambda x, c: (x - c) ** 2, power=2, center="mean", triangle=True)


def _own_distance(lk):
    return lk.Metric(distance=e.own_distance, power=2, center="mean", triangle=True)


def _to_convergence(X, k, start):
    return e.ours(metric=_own_distance, init=start, stop="labels", max_iter=10_000)(X, k, start)


CONTESTS = {
    "same-start": Contest(WORKLOADS, e.ours(from_start=True), _SAME_START),
    "default": Contest(WORKLOADS, e.ours(), _DEFAULT),
    "equal-cost": Contest(
        ["patches:256", "fashion:256", "fashion:1024"],
        e.ours(refine=None),
        {"SuperKMeans": e.superkmeans(full=True)},
        to_cost=lambda limit: e.ours(refine=None, max_iter=limit),
    ),
    "hierarchical": Contest(
        ["many:4096"],
        e.ours(refine=None),
        {"SuperKMeans": e.hierarchical_superkmeans},
        # The default start alone ends well below that cost.
        to_cost=lambda limit: e.ours(refine=None, init="random", max_iter=limit),
    ),
    "bisecting": Contest(
        ["small:5", "20000x50:20", "table:64", "patches:256"],
        e.bisecting("lloydkit"),
        {"scikit-learn": e.bisecting("scikit-learn")},
        cost=sizes.cost_of_labels,
    ),
    "predict": _applying("predict", WORKLOADS),
    "transform": _applying("transform", WORKLOADS[:-1]),
    "one-row": _applying("predict", ["small:5", "table:64", "fashion:256"], ["scikit-learn"], 1),
    "tiny-fit": Contest(["100x4:3", "100x4:8"], e.ours(), {"scikit-learn": e.sklearn()}),
    "two-threads": Contest(
        LARGE, e.ours(from_start=True), {"lloydkit, 1 thread": e.ours(from_start=True, threads=1)}
    ),
    "pool": Contest(
        _POOLED,
        e.in_a_pool(e.ours),
        {
            "scikit-learn": e.in_a_pool(e.sklearn),
            "scikit-learn, 1 thread": e.in_a_pool(e.sklearn_alone),
        },
    ),
    "pool-one-thread": Contest(
        _POOLED, e.in_a_pool(e.ours), {"lloydkit, 1 thread": e.in_a_pool(e.ours, threads=1)}
    ),
    "own-term": Contest(
        ["pixels:64", "table:64", "patches:256"],
        e.ours(from_start=True, metric=_own_term),
        {"lloydkit, built-in": e.ours(from_start=True)},
    ),
    "k-medians": Contest(
        ["100000x16:32"],
        e.ours(from_start=True, metric="manhattan"),
        {"SciPy": e.scipy_medians},
        cost="cityblock",
    ),
    "own-distance": Contest(["100000x16:32"], _to_convergence, {"plain Numba": e.plain_numba}),
    "dtw": Contest(
        ["series-200x64:4", "series-2000x128:8"],
        s.our_dtw,
        {"dtaidistance": s.dtaidistance(True), "dtaidistance, 1 process": s.dtaidistance(False)},
        cost=s.dtw_cost,
    ),
    "rmsd": Contest(
        ["frames-1000x22:10", "frames-20000x100:50"], s.our_rmsd, {"mdtraj": s.mdtraj_passes}
    ),
    "microstates": Contest(
        ["eeg-2000x32:4", "eeg-50000x64:5"],
        s.our_microstates,
        {"pycrostates": s.pycrostates(1), "pycrostates, 2 jobs": s.pycrostates(2)},
        cost=s.unexplained_variance,
    ),
    "gaps": Contest(
        ["gaps-1000x6:10", "gaps-20000x16:10"],
        e.ours(missing="ignore"),
        {"KmeansWithNulls": t.kmeans_with_nulls},
        cost=t.observed_cost,
    ),
    "mixed": Contest(_MIXED, t.our_prototypes(False), _PROTOTYPES, cost=t.recovery),
    "mixed-text": Contest(_MIXED[1:2], t.our_prototypes(True), _PROTOTYPES, cost=t.recovery),
    "categories": Contest(
        _CODES, t.our_modes(False), {"kluster-fudge": t.kluster_fudge(False)}, cost=t.recovery
    ),
    "categories-text": Contest(
        _CODES[1:2], t.our_modes(True), {"kluster-fudge": t.kluster_fudge(True)}, cost=t.recovery
    ),
    "equal-sizes": _sizes(0, has_one_start=False),
    "equal-sizes-one-start": _sizes(0, has_one_start=True),
    "loose-sizes": _sizes(0.5, has_one_start=False),
    "loose-sizes-one-start": _sizes(0.5, has_one_start=True),
    "one-column": Contest(["line:16", "lognormal-100000x1:255"], e.ours(), {"ckmeans": s.ckmeans}),
    "product-8": _quantiser("32768x128f:256", 8),
    "product-4": _quantiser("256x8192f:16", 4),
    "thorough": Contest(
        ["1000x2u:100", "3000x2u:100", "10000x2u:100", "10000x8u:100", "20000x16:100"],
        e.ours(refine="thorough"),
        {"bkmeans": e.bkmeans},
    ),
    "silhouette": _silhouette("euclidean"),
    "silhouette-manhattan": _silhouette("manhattan"),
    "choose-k": Contest(["20000x8:30"], e.our_sweep, {"scikit-learn": e.sklearn_sweep}),
    "k-medoids": Contest(
        ["10000x50:20"], e.ours("kmedoids"), {"kmedoids": e.fasterpam}, cost="euclidean"
    ),
    "fuzzy": Contest(
        ["100000x16:16"],
        e.ours("fuzzy_cmeans", from_start=True, m=2.0, stop=[]),
        {"scikit-fuzzy": e.scikit_fuzzy},
    ),
    "mini-batch": Contest(
        ["table:64", "pixels:64", "fashion:256"],
        e.ours("minibatch_kmeans"),
        {"scikit-learn": e.sklearn_minibatch},
    ),
    "faiss-default": _to_default_cost({"faiss": e.faiss_default}),
    "superkmeans-default": _to_default_cost({"SuperKMeans": e.superkmeans(full=False)}),
    "sparse": Contest(
        ["text:50"], e.ours(from_start=True), {"scikit-learn": e.sklearn(from_start=True)}
    ),
    "estimator": Contest(
        ["small:5", "table:64"],
        e.our_estimator,
        {"lloydkit": e.ours(), "scikit-learn": e.sklearn()},
    ),
}

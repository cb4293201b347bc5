"""Lists rows by cluster, so that a batch of them shares one centre."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ..compiler.kernel import parallel, plain
from ..compiler.threads import Threads
from ..simd.lanes import iota, splat, where
from ..simd.memory import gather, load_clipped
from .arrays import BATCH, Counts, Doubles, Indices, weight_of

_KERNELS = plain(np.dtype(np.float64))


class Sorting(NamedTuple):
    """Rows of positive weight, in parts, and in each part by cluster.

    Part p has `order[edges[p][c]:edges[p][c + 1]]` in cluster c.
    """

    order: Indices
    edges: Annotated[Any, np.int64, 2]  # (parts, clusters + 2)
    weights: Doubles


def sorted_rows(
    labels: Indices, weights: Doubles, wanted: Counts, parts: int, threads: Threads
) -> Sorting:
    """Those of the clusters that are wanted."""
    edges = np.zeros((parts, len(wanted) + 2), np.int64)
    sorting = Sorting(np.empty(len(labels), np.int32), edges, weights)
    _KERNELS[_sort_part](parts, threads.for_work(64 * len(labels)), labels, wanted, sorting)
    return sorting


def _is_listed(labels: Indices, wanted: Counts, weights: Doubles, row: int) -> bool:
    return labels[row] >= 0 and wanted[labels[row]] > 0 and weight_of(weights, row) > 0


@parallel
def _sort_part(task: int, thread: int, labels: Indices, wanted: Counts, sorting: Sorting) -> int:
    edges, parts = sorting.edges[task], len(sorting.edges)
    first, stop = len(labels) * task // parts, len(labels) * (task + 1) // parts
    edges[0] = edges[1] = first
    for row in range(first, stop):
        if _is_listed(labels, wanted, sorting.weights, row):
            edges[labels[row] + 2] += 1
    for at in range(2, len(edges)):
        edges[at] += edges[at - 1]
    for row in range(first, stop):
        if _is_listed(labels, wanted, sorting.weights, row):
            sorting.order[edges[labels[row] + 1]] = row
            edges[labels[row] + 1] += 1
    return 0


def run_of(sorting: Sorting, number: int) -> Any:
    """A run is the rows of one cluster in one part. Give that cluster, and the rows."""
    part, cluster = divmod(number, sorting.edges.width - 2)
    return cluster, sorting.order[sorting.edges[part][cluster] : sorting.edges[part][cluster + 1]]


def batch_weights(weights: Doubles, rows: Indices) -> Any:
    """The weights of up to BATCH listed rows, and zeros after them."""
    found = splat(1.0, BATCH)
    if len(weights):
        found = gather(weights, load_clipped(rows, 0, BATCH))
    return where(iota(BATCH) < len(rows), found, 0)

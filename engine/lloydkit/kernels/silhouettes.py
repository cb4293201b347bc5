"""Each row's mean distance to every cluster, reduced at once to its silhouette."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ..compiler.kernel import parallel, real
from ..simd.lanes import convert, fma, splat
from ..simd.memory import load, store
from ..simd.spans import stack
from .arrays import BATCH, CHUNK, TILE, DoubleMatrix, Doubles, Indices, Operands
from .measure import count_from, measure_tile, to_distances


class Labelings(NamedTuple):
    """Several clusterings of the same rows, so that they can share every distance."""

    clusters: Annotated[Any, np.int32, 2]  # (rows, labelings), numbered on from one to the next
    edges: Indices  # labeling l has the clusters from edges[l] to edges[l + 1]
    ends_run: Indices  # whether the next row is in another cluster in any labeling
    weights: Doubles
    totals: Doubles  # the weight of each cluster


@parallel
def silhouettes(
    task: int,
    thread: int,
    first_task: int,
    operands: Operands,
    labelings: Labelings,
    scratch: DoubleMatrix,
    out: DoubleMatrix,
) -> int:
    """One batch of rows against all rows, which are the operands' centres too."""
    start = (first_task + task) * BATCH
    n, sums, costs = len(out), scratch[thread], stack(real, TILE)
    rows, numbers = count_from(start, n, stack(np.int32, BATCH)), stack(np.int32, CHUNK)
    run = splat(0.0, BATCH)
    for at in range(0, len(sums), BATCH):
        store(sums, at, run)
    for first in range(0, n, CHUNK):
        others = count_from(first, n, numbers)
        measure_tile(operands, rows, others, costs)
        to_distances(costs[: len(others) * BATCH], operands.metric)
        for i in range(len(others)):
            distances = convert(load(costs, i * BATCH, BATCH), np.float64)
            run = fma(distances, labelings.weights[first + i], run)
            if labelings.ends_run[first + i]:
                for labeling in range(out.width):
                    at = labelings.clusters[first + i][labeling] * BATCH
                    store(sums, at, load(sums, at, BATCH) + run)
                run = splat(0.0, BATCH)
    for lane in range(len(rows)):
        for labeling in range(out.width):
            out[rows[lane]][labeling] = _score(labelings, labeling, rows[lane], sums[lane:])
    return 0


def _score(labelings: Any, labeling: int, row: int, sums: Any) -> float:
    own, outside = labelings.clusters[row][labeling], np.inf
    for cluster in range(labelings.edges[labeling], labelings.edges[labeling + 1]):
        if cluster != own and labelings.totals[cluster] > 0:
            outside = min(outside, sums[cluster * BATCH] / labelings.totals[cluster])
    # A weight above 1 stands for copies of the row, which count among the others in its cluster.
    others = labelings.totals[own] - min(labelings.weights[row], 1.0)
    inside = sums[own * BATCH] / others
    return (outside - inside) / max(inside, outside) if others > 0 and max(inside, outside) else 0.0

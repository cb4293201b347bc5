"""Each row's mean distance to every cluster, reduced at once to its silhouette."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ..compiler.kernel import parallel, real, serial
from ..simd.calls import call
from ..simd.lanes import convert, fma, greater, splat, where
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


class Sharing(NamedTuple):
    """Rows with gaps are compared in the columns that both have."""

    tile: int = 0  # one that counts those; 0 if there are no gaps
    columns: int = 0  # how many a cost is scaled up to; 0 if it does not grow with them


@parallel
def silhouettes(
    task: int,
    thread: int,
    first_task: int,
    operands: Operands,
    sharing: Sharing,
    labelings: Labelings,
    scratch: DoubleMatrix,
    out: DoubleMatrix,
) -> int:
    """One batch of rows against all rows, which are the operands' centres too.

    The scratch holds each cluster's distances from the batch, and then the weight of its rows that
    cannot be compared with them.
    """
    start, n, half = (first_task + task) * BATCH, len(out), scratch.width // 2
    sums, costs, shared = scratch[thread], stack(real, TILE), stack(real, TILE)
    rows, numbers = count_from(start, n, stack(np.int32, BATCH)), stack(np.int32, CHUNK)
    run = apart = splat(0.0, BATCH)
    for at in range(0, len(sums), BATCH):
        store(sums, at, run)
    for first in range(0, n, CHUNK):
        others = count_from(first, n, numbers)
        measure_tile(operands, rows, others, costs)
        if sharing.tile:
            call(sharing.tile, (operands, rows, others, shared, rows[:0]))
            for at in range(0, len(others) * BATCH if sharing.columns else 0, BATCH):
                factor = sharing.columns / greater(load(shared, at, BATCH), 1)
                store(costs, at, load(costs, at, BATCH) * factor)
        to_distances(costs[: len(others) * BATCH], operands.metric)
        for i in range(len(others)):
            distances = convert(load(costs, i * BATCH, BATCH), np.float64)
            if sharing.tile:
                is_comparable = load(shared, i * BATCH, BATCH) > 0
                distances = where(is_comparable, distances, 0)
                apart = where(is_comparable, apart, apart + labelings.weights[first + i])
            run = fma(distances, labelings.weights[first + i], run)
            if labelings.ends_run[first + i]:
                for labeling in range(out.width):
                    at = labelings.clusters[first + i][labeling] * BATCH
                    store(sums, at, load(sums, at, BATCH) + run)
                    if sharing.tile:
                        store(sums, half + at, load(sums, half + at, BATCH) + apart)
                run = apart = splat(0.0, BATCH)
    _score_batch(labelings, start, len(rows), sums, out)
    return 0


@serial
def score_batch(
    labelings: Labelings, start: int, count: int, sums: Doubles, out: DoubleMatrix
) -> None:
    _score_batch(labelings, start, count, sums, out)


def _score_batch(labelings: Labelings, start: int, count: int, sums: Any, out: Any) -> None:
    for lane in range(count):
        apart = sums[len(sums) // 2 + lane :]
        for labeling in range(out.width):
            out[start + lane][labeling] = _score(
                labelings, labeling, start + lane, sums[lane:], apart
            )


def _comparable(total: float, apart: float) -> float:
    return total - apart if total - apart > 1e-12 * total else 0.0


def _score(labelings: Labelings, labeling: int, row: int, sums: Any, apart: Any) -> float:
    own, outside = labelings.clusters[row][labeling], np.inf
    for cluster in range(labelings.edges[labeling], labelings.edges[labeling + 1]):
        weight = _comparable(labelings.totals[cluster], apart[cluster * BATCH])
        if cluster != own and weight > 0:
            outside = min(outside, sums[cluster * BATCH] / weight)
    # A weight above 1 stands for copies of the row, which count among the others in its cluster.
    others = labelings.totals[own] - min(labelings.weights[row], 1.0)
    others = _comparable(others, apart[own * BATCH])
    inside = sums[own * BATCH] / others
    is_defined = others > 0 and 0 < max(inside, outside) < np.inf
    return (outside - inside) / max(inside, outside) if is_defined else 0.0

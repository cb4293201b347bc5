"""Costs and distances with no pruning: each row to its own centre, or to every centre."""

import numpy as np

from ..compiler.kernel import LANES, parallel, real, serial
from ..simd.calls import call
from ..simd.lanes import greater, iota, lesser, splat, where
from ..simd.memory import append_lanes, gather, load, load_clipped, store, store_clipped, transpose
from ..simd.spans import as_matrix, stack
from .arrays import (
    BATCH,
    BLOCK,
    CHUNK,
    ROW_LIST,
    TILE,
    Counts,
    DoubleMatrix,
    Doubles,
    Indices,
    Matrix,
    Operands,
    Reals,
    weight_of,
)
from .measure import (
    count_from,
    measure_and_fetch,
    measure_pairs,
    require_in_range,
    to_distances,
)

TABLE_BLOCK = 256


@parallel
def own_costs(task: int, thread: int, operands: Operands, labels: Indices, out: Doubles) -> int:
    start = task * BLOCK
    rows = count_from(start, len(labels), stack(np.int32, BLOCK))
    measure_pairs(operands, rows, labels[start:], out[start:])
    return 0


@parallel
def pick_halves(
    task: int, thread: int, operands: Operands, labels: Indices, sides: Indices, out: Doubles
) -> int:
    """Centres c and c + k are the two halves of cluster c. Give each row the nearer half of its
    own cluster, and its cost to that half.
    """
    listed, owners = stack(np.int32, BATCH), stack(np.int32, BATCH)
    others, k = stack(np.float64, BATCH), len(operands.centers) // 2
    for at in range(task * BLOCK, min((task + 1) * BLOCK, len(labels)), BATCH):
        rows = count_from(at, len(labels), listed)
        own = load_clipped(labels, at, BATCH)
        store(owners, 0, own + k)
        measure_pairs(operands, rows, labels[at:], out[at:])
        measure_pairs(operands, rows, owners, others)
        first, second = load_clipped(out, at, BATCH), load(others, 0, BATCH)
        store_clipped(sides, at, where(second < first, own + k, own))
        store_clipped(out, at, lesser(second, first))
    return 0


@parallel
def compare_centers(
    task: int,
    thread: int,
    old: Operands,
    new: Operands,
    labels: Indices,
    weights: Doubles,
    changed: Counts,
    totals: DoubleMatrix,
) -> int:
    """Add one part's cost in each changed cluster to `totals[task]`: old and new by turns.

    With no old centres, their costs are left out.
    """
    listed, owners = stack(np.int32, ROW_LIST), stack(np.int32, BATCH)
    before, after = stack(np.float64, BATCH), stack(np.float64, BATCH)
    store(before, 0, splat(0.0, BATCH))
    first, stop = len(labels) * task // len(totals), len(labels) * (task + 1) // len(totals)
    for start in range(first, stop, BLOCK):
        members = members_of_changed(labels[: min(start + BLOCK, stop)], start, changed, listed)
        if len(weights):
            members = _with_weight(members, weights)
        for at in range(0, len(members), BATCH):
            rows = members[at : at + BATCH]
            for i in range(len(rows)):
                owners[i] = labels[rows[i]]
            if len(old.centers):
                measure_pairs(old, rows, owners, before)
            measure_pairs(new, rows, owners, after)
            for i in range(len(rows)):
                weight = weight_of(weights, rows[i])
                totals[task][2 * owners[i]] += weight * before[i]
                totals[task][2 * owners[i] + 1] += weight * after[i]
    return 0


def members_of_changed(labels: Indices, start: int, changed: Counts, out: Indices) -> Indices:
    count = 0
    for at in range(start, len(labels), BATCH):
        own = load_clipped(labels, at, BATCH)
        has_changed = gather(changed, greater(own, 0)) > 0
        is_row = iota(BATCH) < len(labels) - at
        count = append_lanes(out, count, at, has_changed & (own >= 0) & is_row)
    return out[:count]


def _with_weight(rows: Indices, weights: Doubles) -> Indices:
    """In place. A row of no weight may have an infinite cost, and 0 times that is NaN."""
    count = 0
    for i in range(len(rows)):
        rows[count] = rows[i]
        count += weights[rows[i]] > 0
    return rows[:count]


@parallel
def by_center(task: int, thread: int, operands: Operands, distances: int, out: Matrix) -> int:
    """Fill the (centres, rows) table of costs, or of distances."""
    block = count_from(task * TABLE_BLOCK, out.width, stack(np.int32, TABLE_BLOCK))
    numbers, costs = stack(np.int32, CHUNK), stack(real, TILE)
    for at in range(0, len(block), BATCH):
        rows = block[at : at + BATCH]
        upcoming = block[at + len(rows) : at + 2 * BATCH]
        for first in range(0, len(out), CHUNK):
            centers = count_from(first, len(out), numbers)
            measure_and_fetch(operands, rows, centers, costs, upcoming[: 0 if first else BATCH])
            if distances:
                to_distances(costs[: len(centers) * BATCH], operands.metric)
            for c in range(len(centers)):
                store_clipped(out[first + c], rows[0], load(costs, c * BATCH, BATCH))
    return 0


@parallel
def by_row(task: int, thread: int, operands: Operands, out: Matrix) -> int:
    """Fill the (rows, centres) table of distances."""
    block = count_from(task * TABLE_BLOCK, len(out), stack(np.int32, TABLE_BLOCK))
    numbers, costs = stack(np.int32, CHUNK), stack(real, TILE)
    places, turned = count_from(0, CHUNK, stack(np.int32, CHUNK)), stack(real, TILE)
    for first in range(0, out.width, CHUNK):  # outside, so that a chunk of centres stays in cache
        centers = count_from(first, out.width, numbers)
        for at in range(0, len(block), BATCH):
            rows = block[at : at + BATCH]
            upcoming = block[at + len(rows) : at + 2 * BATCH]
            measure_and_fetch(operands, rows, centers, costs, upcoming[: 0 if first else BATCH])
            require_in_range(operands, costs, len(rows))
            to_distances(costs[: len(centers) * BATCH], operands.metric)
            for c in range(0, len(centers), LANES):
                for lane in range(0, len(rows), LANES):
                    square = turned[lane * CHUNK + c :]
                    transpose(
                        as_matrix(costs, BATCH), places[c:], lane, square, CHUNK, LANES, LANES
                    )
            for lane in range(len(rows)):
                for c in range(0, len(centers), LANES):
                    store_clipped(out[rows[lane]], first + c, load(turned, lane * CHUNK + c, LANES))
    return 0


@serial
def finish(routine: int, values: Reals) -> None:
    call(routine, (values,))

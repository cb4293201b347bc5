"""Costs and distances with no pruning: each row to its own centre, or to every centre."""

from typing import NamedTuple

import numpy as np

from ..compiler.kernel import LANES, parallel, real, serial
from ..simd.calls import call
from ..simd.lanes import lesser, where
from ..simd.memory import load, load_clipped, store, store_clipped, transpose
from ..simd.spans import as_matrix, stack
from .arrays import (
    BATCH,
    BLOCK,
    CHUNK,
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
from .measure import count_from, measure_and_fetch, measure_pairs, require_in_range, to_distances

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


class KnownCosts(NamedTuple):
    """What one comparison of centres leaves for the next, whose old centres are mostly its new."""

    costs: Doubles  # each row's, to the new centre of the cluster that it was in
    labels: Indices  # that cluster; -1 for none
    is_current: Counts  # whether each cluster's old centre is the one that was new then


@parallel
def compare_centers(
    task: int,
    thread: int,
    old: Operands,
    new: Operands,
    labels: Indices,
    weights: Doubles,
    changed: Counts,
    known: KnownCosts,
    totals: DoubleMatrix,
) -> int:
    """Add one part's cost in each changed cluster to `totals[task]`: old and new by turns."""
    rows, owners = stack(np.int32, BATCH), stack(np.int32, BATCH)
    unknown, their_owners = stack(np.int32, BATCH), stack(np.int32, BATCH)
    costs = stack(np.float64, BATCH)
    row, stop = len(labels) * task // len(totals), len(labels) * (task + 1) // len(totals)
    while row < stop:
        count = missing = 0
        while count < BATCH and row < stop:
            label = labels[row]
            if label >= 0 and weight_of(weights, row) > 0 and changed[label]:
                rows[count], owners[count] = row, label
                unknown[missing], their_owners[missing] = row, label
                missing += (known.labels[row] != label) | (known.is_current[label] == 0)
                count += 1
                known.labels[row] = label
            elif label < 0:
                known.labels[row] = -1
            row += 1
        measure_pairs(old, unknown[:missing], their_owners, costs)
        for i in range(missing):
            known.costs[unknown[i]] = costs[i]
        measure_pairs(new, rows[:count], owners, costs)
        for i in range(count):
            weight = weight_of(weights, rows[i])
            totals[task][2 * owners[i]] += weight * known.costs[rows[i]]
            totals[task][2 * owners[i] + 1] += weight * costs[i]
            known.costs[rows[i]] = costs[i]
    return 0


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

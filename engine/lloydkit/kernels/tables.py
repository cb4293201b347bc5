"""Costs and distances with no pruning: each row to its own centre, or to every centre."""

import numpy as np

from ..compiler.kernel import LANES, parallel, real, serial
from ..simd.calls import call
from ..simd.lanes import convert, lesser, total, where
from ..simd.memory import load, load_clipped, store, store_clipped, transpose
from ..simd.spans import as_matrix, stack
from .arrays import (
    BATCH,
    BLOCK,
    CHUNK,
    TILE,
    DoubleMatrix,
    Doubles,
    Indices,
    Matrix,
    Operands,
    Reals,
    block_for,
)
from .measure import (
    count_from,
    measure_and_fetch,
    measure_pairs,
    require_in_range,
    to_distances,
)
from .members import Sorting, batch_weights, run_of

TABLE_BLOCK = 256


@parallel
def own_costs(task: int, thread: int, operands: Operands, labels: Indices, out: Doubles) -> int:
    size = block_for(operands.centers.width)
    start = task * size
    rows = count_from(start, len(labels), stack(np.int32, BLOCK)[:size])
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
    size = block_for(operands.centers.width)
    for at in range(task * size, min((task + 1) * size, len(labels)), BATCH):
        rows = count_from(at, len(labels), listed)
        own = load_clipped(labels, at, BATCH)
        store(owners, 0, own + k)
        measure_pairs(operands, rows, labels[at:], out[at:])
        measure_pairs(operands, rows, owners, others)
        first, second = load_clipped(out, at, BATCH), load(others, 0, BATCH)
        store_clipped(sides, at, where(second < first, own + k, own))
        store_clipped(out, at, lesser(second, first))
    return 0


def _weighted_total(costs: Reals, center: int, weights: Doubles) -> float:
    """Over a tile's rows. One past the end of a short batch may cost infinity, and counts for 0."""
    cost = convert(load(costs, center * BATCH, BATCH), np.float64)
    return total(where(weights > 0, cost * weights, 0))


@parallel
def compare_centers(
    task: int, thread: int, operands: Operands, sorting: Sorting, totals: DoubleMatrix
) -> int:
    """The centres are one or two versions of all k. Add one run's cost under each to its totals."""
    (cluster, members), k = run_of(sorting, task), len(operands.centers) // totals.width
    versions, costs = stack(np.int32, 2)[: totals.width], stack(real, TILE)
    for version in range(len(versions)):
        versions[version] = version * k + cluster
    for at in range(0, len(members), BATCH):
        rows = members[at : at + BATCH]
        measure_and_fetch(operands, rows, versions, costs, members[at + len(rows) :][:BATCH])
        weights = batch_weights(sorting.weights, rows)
        for version in range(len(versions)):
            totals[task][version] += _weighted_total(costs, version, weights)
    return 0


@parallel
def total_costs(
    task: int,
    thread: int,
    operands: Operands,
    listed: Indices,
    weights: Doubles,
    candidates: Indices,
    distances: int,
    totals: DoubleMatrix,
) -> int:
    """The listed rows' cost, or distance, to each listed centre. A task takes a chunk of the
    centres and a part of the rows, and adds to that part's row of `totals`.
    """
    part, first, costs = task % len(totals), task // len(totals) * CHUNK, stack(real, TILE)
    listed = listed[: len(listed) * (part + 1) // len(totals)][len(listed) * part // len(totals) :]
    centers = candidates[first : first + CHUNK]
    for at in range(0, len(listed), BATCH):
        rows = listed[at : at + BATCH]
        measure_and_fetch(operands, rows, centers, costs, listed[at + len(rows) :][:BATCH])
        if distances:
            to_distances(costs[: len(centers) * BATCH], operands.metric)
        their_weights = batch_weights(weights, rows)
        for c in range(len(centers)):
            totals[part][first + c] += _weighted_total(costs, c, their_weights)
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

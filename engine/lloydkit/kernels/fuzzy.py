"""Fuzzy memberships and the sums that they weight, for one part of the rows at a time."""

from typing import Any

import numpy as np

from ..compiler.kernel import parallel, real
from ..simd.calls import call
from ..simd.lanes import convert, fma, iota, splat, total, where
from ..simd.memory import load, load_clipped, store, store_clipped
from ..simd.spans import stack
from .arrays import BATCH, CHUNK, TILE, DoubleMatrix, Doubles, Indices, Operands
from .assign import TwoNearest, clear, rank
from .measure import count_from, measure_tile
from .sums import DOUBLES

_COLUMNS = 2 * DOUBLES


@parallel
def soft_assign(
    task: int,
    thread: int,
    operands: Operands,
    m: float,
    power: int,
    weights: Doubles,
    center_weights: Doubles,
    has_gaps: int,
    labels: Indices,
    point_costs: Doubles,
    scratch: DoubleMatrix,
    sums: DoubleMatrix,
    memberships: DoubleMatrix,
) -> int:
    """Fill in labels and costs, and `memberships` if it has rows. Return the labels changed.

    `sums[task]` gains, for each centre, the pull of the rows on it and then their weight, both by
    column; and at its very end the weighted sum of the squared memberships.
    """
    k, moved, listed = len(operands.centers), 0, stack(np.int32, BATCH)
    two_nearest = TwoNearest(stack(real, BATCH), stack(real, BATCH), stack(np.int32, BATCH))
    ratios, shares = scratch[thread][: k * BATCH], scratch[thread][k * BATCH :]
    stop, own = len(labels) * (task + 1) // len(sums), sums[task]
    for at in range(len(labels) * task // len(sums), stop, BATCH):
        rows = count_from(at, stop, listed)
        nearest = _ratios(operands, rows, two_nearest, ratios)
        for c in range(0, k * BATCH, BATCH):
            store(shares, c, load(ratios, c, BATCH))
        if m != 2:
            call(power, (shares, 1 / (m - 1)))
        norm = squares = splat(0.0, BATCH)
        for c in range(0, k * BATCH, BATCH):
            share = load(shares, c, BATCH)
            norm, squares = norm + share, fma(share, share, squares)
        # u = share / norm, so u ** m = u * ratio * norm ** (1 - m), with no further powers of u.
        damping = stack(np.float64, BATCH)
        store(damping, 0, 1 / norm)
        if m != 2:
            call(power, (damping, m - 1))
        weight = where(iota(BATCH) < len(rows), splat(1.0, BATCH), 0)
        if len(weights):
            weight = load_clipped(weights[:stop], at, BATCH)
        own[len(own) - 1] += total(weight * squares / (norm * norm))
        store_clipped(point_costs[:stop], at, nearest * load(damping, 0, BATCH))
        has_weight = weight > 0
        if len(center_weights):
            weight = load_clipped(center_weights[:stop], at, BATCH)
        inverse, damped = 1 / norm, weight * load(damping, 0, BATCH)
        for c in range(0, k * BATCH, BATCH):
            store(shares, c, load(shares, c, BATCH) * inverse)
            store(ratios, c, load(shares, c, BATCH) * load(ratios, c, BATCH) * damped)
        nearest_labels = load(two_nearest.place, 0, BATCH)
        has_moved = (load_clipped(labels[:stop], at, BATCH) != nearest_labels) & has_weight
        moved += int(total(where(has_moved, splat(1.0, BATCH), 0)))
        store_clipped(labels[:stop], at, nearest_labels)
        for lane in range(len(rows) if len(memberships) else 0):
            for c in range(k):
                memberships[at + lane][c] = shares[c * BATCH + lane]
        if len(memberships) == 0:
            _pull(operands, rows, ratios, own, has_gaps)
    return moved


def _ratios(operands: Any, rows: Any, two_nearest: Any, out: Any) -> Any:
    """The lowest cost over each cost: at most 1, so that no power of it overflows."""
    k, numbers, costs = len(operands.centers), stack(np.int32, CHUNK), stack(real, TILE)
    clear(two_nearest)
    for first in range(0, k, CHUNK):
        centers = count_from(first, k, numbers)
        measure_tile(operands, rows, centers, costs)
        rank(costs, len(rows), first, len(centers), two_nearest)
        for c in range(len(centers)):
            store(out, (first + c) * BATCH, convert(load(costs, c * BATCH, BATCH), np.float64))
    inside = iota(BATCH) < len(rows)
    nearest = convert(load(two_nearest.best, 0, BATCH), np.float64)
    for c in range(0, k * BATCH, BATCH):
        cost = load(out, c, BATCH)
        store(out, c, where((cost > nearest) & inside, nearest / cost, 1))
    return nearest


def _cells(matrix: Any, row: int, first: int) -> Any:
    return convert(load_clipped(matrix[row], first, _COLUMNS), np.float64)


def _pull(operands: Any, rows: Any, strengths: Any, sums: Any, has_gaps: int) -> None:
    """Sum offsets from the centre rather than rows, so that a large offset costs no precision."""
    half = (len(sums) - 1) // len(operands.centers) // 2
    for c in range(len(operands.centers)):
        own, strength = sums[2 * c * half :], strengths[c * BATCH :]
        if has_gaps:
            _pull_around_gaps(operands, rows, c, strength, own, own[half:])
            continue
        own[half] += total(load(strength, 0, BATCH))  # the first column's weight serves them all
        for j in range(0, operands.centers.width, _COLUMNS):
            center, pull = _cells(operands.centers, c, j), splat(0.0, _COLUMNS)
            for lane in range(len(rows)):
                pull = fma(
                    _cells(operands.rows.values, rows[lane], j) - center, strength[lane], pull
                )
            store(own, j, load(own, j, _COLUMNS) + pull)


def _pull_around_gaps(
    operands: Any, rows: Any, c: int, strength: Any, pulls: Any, weights: Any
) -> None:
    for j in range(0, operands.centers.width, _COLUMNS):
        center = _cells(operands.centers, c, j)
        pull, weight = load(pulls, j, _COLUMNS), load(weights, j, _COLUMNS)
        for lane in range(len(rows)):
            x = _cells(operands.rows.values, rows[lane], j)
            pull = where(x == x, fma(x - center, strength[lane], pull), pull)
            weight = where(x == x, weight + strength[lane], weight)
        store(pulls, j, pull)
        store(weights, j, weight)

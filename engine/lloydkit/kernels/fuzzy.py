"""Fuzzy memberships and the sums that they weight, for one part of the rows at a time."""

from typing import Any

import numpy as np

from ..compiler.kernel import parallel, real
from ..simd.calls import call
from ..simd.lanes import convert, fma, iota, splat, sqrt, total, where
from ..simd.memory import load, load_clipped, store, store_clipped
from ..simd.spans import stack
from .arrays import BATCH, CHUNK, TILE, DoubleMatrix, Doubles, Indices, Matrix, Operands
from .assign import TwoNearest, clear, rank
from .measure import count_from, measure_tile
from .sums import DOUBLES

_COLUMNS = DOUBLES
_CELLS = BATCH * _COLUMNS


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
        _raise_to(shares, 1 / (m - 1), power)
        norm = squares = splat(0.0, BATCH)
        for c in range(0, k * BATCH, BATCH):
            share = load(shares, c, BATCH)
            norm, squares = norm + share, fma(share, share, squares)
        # u = share / norm, so u ** m = u * ratio * norm ** (1 - m), with no further powers of u.
        damping = stack(np.float64, BATCH)
        store(damping, 0, 1 / norm)
        _raise_to(damping, m - 1, power)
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


def _raise_to(values: Doubles, exponent: float, power: int) -> None:
    """With no routine for the `power`, the exponent is a power of two, as it is by default."""
    if power:
        call(power, (values, exponent))
        return
    for at in range(0, len(values), BATCH):
        batch, rest = load(values, at, BATCH), exponent
        while rest > 1:
            batch, rest = batch * batch, rest / 2
        while rest < 1:
            batch, rest = sqrt(batch), rest * 2
        store(values, at, batch)


def _ratios(operands: Operands, rows: Indices, two_nearest: TwoNearest, out: Doubles) -> Any:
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


def _cells(matrix: Matrix, row: int, first: int) -> Any:
    return convert(load_clipped(matrix[row], first, _COLUMNS), np.float64)


def _pull(
    operands: Operands, rows: Indices, strengths: Doubles, sums: Doubles, has_gaps: int
) -> None:
    """Sum offsets from the centre rather than rows, so that a large offset costs no precision."""
    k, cells = len(operands.centers), stack(np.float64, _CELLS)
    half = (len(sums) - 1) // k // 2
    for j in range(0, operands.centers.width, _COLUMNS):
        for lane in range(BATCH):  # those past the last row have no strength
            row = rows[min(lane, len(rows) - 1)]
            store(cells, lane * _COLUMNS, _cells(operands.rows.values, row, j))
        for c in range(k):
            pulls, strength = sums[2 * c * half + j :], strengths[c * BATCH :]
            center = _cells(operands.centers, c, j)
            if has_gaps:
                _pull_around_gaps(cells, center, strength, pulls, pulls[half:])
                continue
            _pull_whole(cells, center, strength, pulls)
            if j == 0:  # the first column's weight serves them all
                pulls[half] += total(load(strength, 0, BATCH))


def _pull_whole(cells: Doubles, center: Any, strength: Doubles, pulls: Doubles) -> None:
    """Four sums hide the latency of an addition."""
    s0 = s1 = s2 = s3 = splat(0.0, _COLUMNS)
    for lane in range(0, BATCH, 4):
        s0 = fma(load(cells, lane * _COLUMNS, _COLUMNS) - center, strength[lane], s0)
        s1 = fma(load(cells, (lane + 1) * _COLUMNS, _COLUMNS) - center, strength[lane + 1], s1)
        s2 = fma(load(cells, (lane + 2) * _COLUMNS, _COLUMNS) - center, strength[lane + 2], s2)
        s3 = fma(load(cells, (lane + 3) * _COLUMNS, _COLUMNS) - center, strength[lane + 3], s3)
    store(pulls, 0, load(pulls, 0, _COLUMNS) + ((s0 + s1) + (s2 + s3)))


def _pull_around_gaps(
    cells: Doubles, center: Any, strength: Doubles, pulls: Doubles, weights: Doubles
) -> None:
    pull = weight = splat(0.0, _COLUMNS)
    for lane in range(BATCH):
        x = load(cells, lane * _COLUMNS, _COLUMNS)
        pull = where(x == x, fma(x - center, strength[lane], pull), pull)
        weight = where(x == x, weight + strength[lane], weight)
    store(pulls, 0, load(pulls, 0, _COLUMNS) + pull)
    store(weights, 0, load(weights, 0, _COLUMNS) + weight)

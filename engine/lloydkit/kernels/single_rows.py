"""Moves one row at a time, under a sum of squares (Hartigan and Wong, "Algorithm AS 136", 1979).

A row draws its own centre towards it, so it may gain by a move though that centre is its nearest.
Taking weight w out of a cluster of weight W saves W / (W - w) times the row's cost there, and
putting it in adds W / (W + w) times. A fixed centre counts as a cluster of infinite weight.
"""

from typing import Any

import numpy as np

from ..compiler.kernel import real, serial
from ..simd.allocation import heap, release
from ..simd.lanes import bits, convert, first_bit, iota, lesser, splat, where
from ..simd.memory import load, load_clipped, store, store_clipped
from ..simd.spans import stack
from .arrays import (
    BATCH,
    CHUNK,
    TILE,
    DoubleMatrix,
    Doubles,
    Indices,
    Operands,
    Reals,
    Rows,
    weight_of,
)
from .measure import count_from, measure_tile

_SURE = 1 - 1e-6  # of a saving, so that rounding moves no row


def _weigh(weights: Doubles, labels: Indices, n_fixed: int, out: Doubles) -> Any:
    for cluster in range(len(out)):
        out[cluster] = np.inf if cluster < n_fixed else 0.0
    for row in range(len(labels)):
        out[labels[row]] += weight_of(weights, row)
    return out


def _factor(total: float, weight: float) -> float:
    """For a row that joins; a negative weight leaves. The last row of a cluster saves nothing."""
    return 1 / (1 + weight / total) if total + weight > 1e-9 * total or total == np.inf else 0.0


def _may_gain(
    operands: Operands, rows: Indices, weights: Doubles, labels: Indices, totals: Doubles
) -> int:
    """A bit for each row of a batch, by a bound that takes them all for the heaviest."""
    costs, numbers, heaviest = stack(real, TILE), stack(np.int32, CHUNK), 0.0
    for lane in range(len(rows)):
        heaviest = max(heaviest, weight_of(weights, rows[lane]))
    owners = load_clipped(labels, rows[0], BATCH)
    saving, least = splat(real(0), BATCH), splat(real(np.inf), BATCH)
    for first in range(0, len(totals), CHUNK):
        measure_tile(operands, rows, count_from(first, len(totals), numbers), costs)
        for c in range(first, min(first + CHUNK, len(totals))):
            cost, is_own = load(costs, (c - first) * BATCH, BATCH), owners == c
            leaving = _factor(totals[c], -heaviest) if totals[c] > heaviest * 1.001 else 1e9
            saving = where(is_own, cost * real(leaving), saving)
            least = where(is_own, least, lesser(cost * real(_factor(totals[c], heaviest)), least))
    return bits((least < saving) & (iota(BATCH) < len(rows)))


def _best_home(costs: Doubles, totals: Doubles, own: int, weight: float) -> int:
    best, least = own, _SURE * costs[own] * _factor(totals[own], -weight)
    for c in range(len(totals)):
        added = costs[c] * _factor(totals[c], weight)
        if added < least and c != own:
            best, least = c, added
    return best


def _draw(center: Reals, row: Reals, share: float) -> None:
    for j in range(0, len(row) if share else 0, BATCH):
        c = convert(load_clipped(center, j, BATCH), np.float64)
        x = convert(load_clipped(row, j, BATCH), np.float64)
        store_clipped(center, j, convert(c + (x - c) * share, real))


@serial
def move_rows(
    operands: Operands, weights: Doubles, labels: Indices, n_fixed: int, most_sweeps: int
) -> int:
    """The centres must be the means under these labels. Both are changed. Give the moves made."""
    k, n, centers = len(operands.centers), len(labels), operands.centers
    listed, numbers, costs = stack(np.int32, BATCH), stack(np.int32, CHUNK), stack(real, TILE)
    memory = heap(np.float64, 2 * k)
    totals, own_costs = _weigh(weights, labels, n_fixed, memory[:k]), memory[k:]
    batches, moves, at, quiet = (n + BATCH - 1) // BATCH, 0, 0, 0
    while quiet < batches and at < most_sweeps * batches:
        rows = count_from(at % batches * BATCH, n, listed)
        lanes, at, quiet = _may_gain(operands, rows, weights, labels, totals), at + 1, quiet + 1
        lanes &= (1 << len(rows)) - 1
        while lanes:
            lane, lanes = first_bit(lanes), lanes & (lanes - 1)
            row = rows[lane]
            for first in range(0, k, CHUNK):
                measure_tile(operands, rows[lane : lane + 1], count_from(first, k, numbers), costs)
                for c in range(first, min(first + CHUNK, k)):
                    own_costs[c] = costs[(c - first) * BATCH]
            weight, old = weight_of(weights, row), labels[row]
            new = _best_home(own_costs, totals, old, weight)
            if new != old and weight > 0:
                totals[old], totals[new] = totals[old] - weight, totals[new] + weight
                _draw(centers[old], operands.rows.values[row], -weight / totals[old])
                _draw(centers[new], operands.rows.values[row], weight / totals[new])
                labels[row], moves, quiet = new, moves + 1, 0
    release(memory)
    return moves


@serial
def move_sparse_rows(
    rows: Rows,
    gains: Doubles,
    weights: Doubles,
    labels: Indices,
    sums: DoubleMatrix,
    totals: Doubles,
    most_sweeps: int,
) -> int:
    """`sums` is zeros, of shape (columns, padded clusters), and becomes the clusters' sums."""
    k, n = len(totals), len(labels)
    memory = heap(np.float64, 3 * sums.width)
    dots, norms, costs = memory[: sums.width], memory[sums.width :], memory[2 * sums.width :]
    _weigh(weights, labels, 0, totals)
    for c in range(k):
        norms[c] = 0.0
    for row in range(n):
        _add_sparse(rows, gains, row, weight_of(weights, row), sums, labels[row], norms)
    moves = at = quiet = 0
    while quiet < n and at < most_sweeps * n:
        row, at, quiet, square = at % n, at + 1, quiet + 1, 0.0
        for c in range(0, sums.width, 8):
            dot, square = splat(0.0, 8), 0.0
            for i in range(rows.starts[row], rows.starts[row + 1]):
                weighted = gains[rows.columns[i]] * rows.values[i][0]
                dot = dot + load(sums[rows.columns[i]], c, 8) * weighted
                square += weighted * rows.values[i][0]
            store(dots, c, dot)
        for c in range(k):
            costs[c] = max(square + (norms[c] / totals[c] - 2 * dots[c]) / totals[c], 0.0)
        weight, old = weight_of(weights, row), labels[row]
        new = _best_home(costs, totals, old, weight)
        if new != old and weight > 0:
            totals[old], totals[new] = totals[old] - weight, totals[new] + weight
            _add_sparse(rows, gains, row, -weight, sums, old, norms)
            _add_sparse(rows, gains, row, weight, sums, new, norms)
            labels[row], moves, quiet = new, moves + 1, 0
    release(memory)
    return moves


def _add_sparse(
    rows: Rows,
    gains: Doubles,
    row: int,
    weight: float,
    sums: DoubleMatrix,
    cluster: int,
    norms: Doubles,
) -> None:
    for i in range(rows.starts[row], rows.starts[row + 1]):
        cell, amount = sums[rows.columns[i]][cluster:], weight * rows.values[i][0]
        norms[cluster] += gains[rows.columns[i]] * amount * (2 * cell[0] + amount)
        cell[0] += amount

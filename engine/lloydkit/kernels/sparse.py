"""The loops of a quadratic metric on compressed sparse rows, in float64.

They visit only a row's stored entries, and so must subtract. Where that would cancel, as it does
beside a column of years, the subtraction is done again in twice the precision. `params[0]` holds
the columns' gains.
"""

from typing import Any

import numpy as np

from ..compiler.kernel import parallel, routine, serial
from ..simd.lanes import bits, fma, iota, splat, where
from ..simd.memory import load, store
from ..simd.spans import stack
from .arrays import BATCH, DoubleMatrix, Doubles, Indices, Matrix, Operands, Reals
from .sums import two_sum

_CANCELLING = 1e-3  # a difference this much below its terms has lost three digits
_CANCELLING_TWICE = 1e-20  # the same, in twice the precision
PRECISION = 1e-9  # relative, of a cost that has lost no more
SLAB = 1024

# After the centres' columns, the transposed table has these rows: the high and the low half of each
# centre's squared norm, and its number of columns that add to that.
_HIGH, _LOW, _FILLED = range(3)
NORM_ROWS = 3


def _by_columns(operands: Operands, row: int, center: Any) -> float:
    """The last resort, for an offset that is vast beside the distance."""
    rows, gains, cost = operands.rows, operands.metric.params[0], 0.0
    at, stop = rows.starts[row], rows.starts[row + 1]
    for j in range(len(center)):
        gap = np.float64(center[j])
        if at < stop and rows.columns[at] == j:
            gap, at = gap - rows.values[at][0], at + 1
        cost += gains[j] * gap * gap
    return cost


def _precisely(operands: Operands, row: int, first: int, lanes: Any) -> Any:
    """A row's costs to consecutive centres; -1 for any that has lost too much even so."""
    matrix, gains, table = operands.rows, operands.metric.params[0], operands.transposed
    norms = table[operands.centers.width :]
    norm = load(norms[_HIGH], first, lanes)
    high, low, stored = norm, load(norms[_LOW], first, lanes), lanes
    unmet = load(norms[_FILLED], first, lanes)
    for at in range(matrix.starts[row], matrix.starts[row + 1]):
        gain, c = gains[matrix.columns[at]], load(table[matrix.columns[at]], first, lanes)
        gap, square = c - matrix.values[at][0], c * gain * c  # rounded just as in `turn`
        stored = fma(gap * gain, gap, stored)
        high, low = two_sum(high, low, 0 - square, lanes)
        unmet = where(square > 0, unmet - 1, unmet)
    cost = stored + where(unmet > 0, high + low, 0)
    return where((unmet > 0) & (cost < _CANCELLING_TWICE * norm), -1, cost)


@routine
def pairs(operands: Operands, rows: Indices, centers: Indices, out: Doubles) -> None:
    matrix, gains = operands.rows, operands.metric.params[0]
    for i in range(len(rows)):
        center, stored, covered = operands.centers[centers[i]], 0.0, 0.0
        for at in range(matrix.starts[rows[i]], matrix.starts[rows[i] + 1]):
            gain, c = gains[matrix.columns[at]], np.float64(center[matrix.columns[at]])
            gap = c - matrix.values[at][0]
            stored, covered = stored + gain * gap * gap, covered + gain * c * c
        norm = operands.transposed[len(center) + _HIGH][centers[i]]
        out[i] = stored + (norm - covered)
        if out[i] < _CANCELLING * norm:
            store(out, i, _precisely(operands, rows[i], centers[i], splat(0.0, 1)))
            if out[i] < 0:
                out[i] = _by_columns(operands, rows[i], center)


@routine
def tile(
    operands: Operands, rows: Indices, centers: Indices, out: Reals, upcoming: Indices
) -> None:
    """The lanes run across centres, which must be consecutive and start at a multiple of BATCH."""
    matrix, gains, table = operands.rows, operands.metric.params[0], operands.transposed
    costs, zero = stack(np.float64, BATCH), splat(0.0, BATCH)
    for first in range(0, len(centers), BATCH):
        norms = load(table[operands.centers.width + _HIGH], centers[first], BATCH)
        for i in range(len(rows)):
            dots, own = zero, 0.0
            for at in range(matrix.starts[rows[i]], matrix.starts[rows[i] + 1]):
                weighted = gains[matrix.columns[at]] * matrix.values[at][0]
                dots = fma(load(table[matrix.columns[at]], centers[first], BATCH), weighted, dots)
                own += weighted * matrix.values[at][0]
            cost = own + norms - 2 * dots
            cancels = (cost < _CANCELLING * (own + norms)) & (iota(BATCH) < len(centers) - first)
            if bits(cancels):
                cost = where(cancels, _precisely(operands, rows[i], centers[first], zero), cost)
            store(costs, 0, cost)
            for c in range(first, min(first + BATCH, len(centers))):
                if costs[c - first] < 0:
                    costs[c - first] = _by_columns(operands, rows[i], operands.centers[centers[c]])
                out[c * BATCH + i] = costs[c - first]


@parallel
def turn(
    task: int, thread: int, centers: Matrix, gains: Doubles, out: DoubleMatrix, parts: DoubleMatrix
) -> int:
    """Transpose one slab of the centres' columns, and give its part of their norms."""
    start, stop = task * SLAB, min((task + 1) * SLAB, centers.width)
    norms, zero = parts[task * NORM_ROWS :], splat(0.0, BATCH)
    for j in range(start, stop):
        for c in range(len(centers)):
            out[j][c] = centers[c][j]
        for c in range(len(centers), out.width):
            out[j][c] = 0
        for c in range(0, out.width, BATCH):
            column, filled = load(out[j], c, BATCH), load(norms[_FILLED], c, BATCH)
            square = column * gains[j] * column
            high, low = load(norms[_HIGH], c, BATCH), load(norms[_LOW], c, BATCH)
            high, low = two_sum(high, low, square, zero)
            store(norms[_HIGH], c, high)
            store(norms[_LOW], c, low)
            store(norms[_FILLED], c, where(square > 0, filled + 1, filled))
    return 0


@serial
def join_norms(parts: DoubleMatrix, norms: DoubleMatrix) -> None:
    for c in range(norms.width):
        high = low = filled = 0.0
        for at in range(0, len(parts), NORM_ROWS):
            high, low = two_sum(high, low, parts[at + _HIGH][c], parts[at + _LOW][c])
            filled += parts[at + _FILLED][c]
        norms[_HIGH][c], norms[_LOW][c], norms[_FILLED][c] = high, low, filled

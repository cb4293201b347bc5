"""The loops of a quadratic metric on compressed sparse rows, in float64.

They visit only a row's stored entries, and so must subtract. Where that would cancel, as under a
large offset, they visit every column instead. `params[0]` holds the columns' gains.
"""

from typing import Any

import numpy as np

from ..compiler.kernel import parallel, routine
from ..simd.lanes import fma, splat
from ..simd.memory import load, store
from ..simd.spans import stack
from .arrays import BATCH, DoubleMatrix, Doubles, Indices, Matrix, Operands, Reals

_CANCELLING = 1e-3  # a difference this much below its terms has lost three digits
PRECISION = 1e-9  # relative, of a cost that has lost no more
SLAB = 1024


def _by_columns(operands: Any, row: int, center: Any) -> float:
    rows, gains, cost = operands.rows, operands.metric.params[0], 0.0
    at, stop = rows.starts[row], rows.starts[row + 1]
    for j in range(len(center)):
        gap = np.float64(center[j])
        if at < stop and rows.columns[at] == j:
            gap, at = gap - rows.values[at][0], at + 1
        cost += gains[j] * gap * gap
    return cost


@routine
def pairs(operands: Operands, rows: Indices, centers: Indices, out: Doubles) -> None:
    matrix, gains = operands.rows, operands.metric.params[0]
    for i in range(len(rows)):
        center, stored, covered = operands.centers[centers[i]], 0.0, 0.0
        for at in range(matrix.starts[rows[i]], matrix.starts[rows[i] + 1]):
            gain, c = gains[matrix.columns[at]], np.float64(center[matrix.columns[at]])
            gap = c - matrix.values[at][0]
            stored, covered = stored + gain * gap * gap, covered + gain * c * c
        norm = operands.transposed[len(center)][centers[i]]
        out[i] = stored + (norm - covered)
        if out[i] < _CANCELLING * norm:
            out[i] = _by_columns(operands, rows[i], center)


@routine
def tile(
    operands: Operands, rows: Indices, centers: Indices, out: Reals, upcoming: Indices
) -> None:
    """The lanes run across centres, which must be consecutive and start at a multiple of BATCH."""
    matrix, gains, table = operands.rows, operands.metric.params[0], operands.transposed
    products, norms = stack(np.float64, BATCH), table[len(table) - 1]
    for first in range(0, len(centers), BATCH):
        for i in range(len(rows)):
            dots, own = splat(0.0, BATCH), 0.0
            for at in range(matrix.starts[rows[i]], matrix.starts[rows[i] + 1]):
                weighted = gains[matrix.columns[at]] * matrix.values[at][0]
                dots = fma(load(table[matrix.columns[at]], centers[first], BATCH), weighted, dots)
                own += weighted * matrix.values[at][0]
            store(products, 0, dots)
            for c in range(first, min(first + BATCH, len(centers))):
                cost = own + norms[centers[c]] - 2 * products[c - first]
                if cost < _CANCELLING * (own + norms[centers[c]]):
                    cost = _by_columns(operands, rows[i], operands.centers[centers[c]])
                out[c * BATCH + i] = cost


@parallel
def turn(
    task: int, thread: int, centers: Matrix, gains: Doubles, out: DoubleMatrix, norms: DoubleMatrix
) -> int:
    """Transpose one slab of the centres' columns, and give its share of their norms."""
    for j in range(task * SLAB, min((task + 1) * SLAB, centers.width)):
        for c in range(len(centers)):
            out[j][c] = centers[c][j]
        for c in range(len(centers), out.width):
            out[j][c] = 0
        for c in range(0, out.width, BATCH):
            column = load(out[j], c, BATCH)
            store(norms[task], c, fma(column * gains[j], column, load(norms[task], c, BATCH)))
    return 0

"""The SIMD loops of a metric that is a fold over columns.

Lanes run across rows, so a tile needs no horizontal operation, and folds each cost in column order
whatever else is in the tile. This is the arithmetic that settles every close call.
"""

from typing import Any

import numpy as np

from ..compiler.kernel import LANES, STEP, Slot, real, routine
from ..simd.cpu import VECTOR_BYTES
from ..simd.lanes import convert, iota, splat, where
from ..simd.memory import load, load_clipped, store, transpose
from ..simd.spans import stack
from .arrays import BATCH, Doubles, Indices, Operands, Reals

accumulate: Any = Slot("accumulate")  # (so_far, x, c, params, column) -> so_far
collapse: Any = Slot("collapse")  # folds the lanes of one vector
AVERAGES: Any = Slot("AVERAGES")  # whether to divide by the number of columns

SLAB = 64  # columns transposed at a time: with the tile, they stay in the first-level cache
_COLUMNS = SLAB * BATCH
_TWO_REGISTERS = 2 * VECTOR_BYTES // 8


def sweep(matrix: Any, rows: Any, table: Any, centers: Any, params: Any, out: Any) -> None:
    """Fold the listed rows of `matrix` against the listed rows of `table`.

    Two registers of rows meet four centres at a time: eight independent sums hide the latency of
    an addition and still fit the sixteen registers of AVX2. Short lists repeat their last entry.
    """
    columns, listed = stack(real, _COLUMNS), stack(np.int32, BATCH)
    for lane in range(BATCH):
        listed[lane] = rows[min(lane, len(rows) - 1)]
    last = len(centers) - 1
    for at in range(0, len(rows), STEP):
        for first in range(0, table.width, SLAB):
            count = min(SLAB, table.width - first)
            for half in range(0, STEP, LANES):
                for j in range(0, count, LANES):
                    square = columns[j * STEP + half :]
                    transpose(matrix, listed[at + half :], first + j, square, STEP, LANES)
            for c in range(0, len(centers), 4):
                c0, c1 = table[centers[c]], table[centers[min(c + 1, last)]]
                c2, c3 = table[centers[min(c + 2, last)]], table[centers[min(c + 3, last)]]
                to = c * BATCH + at
                s0 = s1 = s2 = s3 = splat(real(0), STEP)
                if first:
                    s0, s1 = load(out, to, STEP), load(out, to + BATCH, STEP)
                    s2, s3 = load(out, to + 2 * BATCH, STEP), load(out, to + 3 * BATCH, STEP)
                for j in range(first, first + count):
                    x = load(columns, (j - first) * STEP, STEP)
                    s0 = accumulate(s0, x, c0[j], params, j)
                    s1 = accumulate(s1, x, c1[j], params, j)
                    s2 = accumulate(s2, x, c2[j], params, j)
                    s3 = accumulate(s3, x, c3[j], params, j)
                store(out, to, s0)
                store(out, to + BATCH, s1)
                store(out, to + 2 * BATCH, s2)
                store(out, to + 3 * BATCH, s3)


@routine
def tile(operands: Operands, rows: Indices, centers: Indices, out: Reals) -> None:
    sweep(operands.rows.values, rows, operands.centers, centers, operands.metric.params, out)
    for at in range(0, len(centers) * BATCH if AVERAGES else 0, STEP):
        store(out, at, load(out, at, STEP) / operands.centers.width)


@routine
def pairs(operands: Operands, rows: Indices, centers: Indices, out: Doubles) -> None:
    """Here the lanes run across columns, in float64."""
    params, width = operands.metric.params, operands.centers.width
    whole = width - width % _TWO_REGISTERS
    for i in range(len(rows)):
        row, center = operands.rows.values[rows[i]], operands.centers[centers[i]]
        so_far = splat(0.0, _TWO_REGISTERS)
        for j in range(0, whole, _TWO_REGISTERS):
            x, c = load(row, j, _TWO_REGISTERS), load(center, j, _TWO_REGISTERS)
            so_far = accumulate(so_far, convert(x, np.float64), convert(c, np.float64), params, j)
        if whole < width:
            x = load_clipped(row, whole, _TWO_REGISTERS)
            c = load_clipped(center, whole, _TWO_REGISTERS)
            more = accumulate(so_far, convert(x, np.float64), convert(c, np.float64), params, whole)
            so_far = where(iota(_TWO_REGISTERS) < width - whole, more, so_far)
        out[i] = collapse(so_far) / width if AVERAGES else collapse(so_far)

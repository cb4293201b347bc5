"""Each column's range and moments, over the rows of positive weight and the observed cells."""

import numpy as np

from ..compiler.kernel import serial
from ..simd.lanes import convert, fma, greater, lesser, splat, where
from ..simd.memory import load, load_clipped, store
from .arrays import DoubleMatrix, Doubles, Matrix, weight_of

WIDTH = 8  # columns at a time; the results are padded to a multiple of this


@serial
def column_bounds(rows: Matrix, weights: Doubles, out: DoubleMatrix) -> None:
    """Lower `out[0]` and raise `out[1]`."""
    for row in range(len(rows)):
        for j in range(0, rows.width if weight_of(weights, row) > 0 else 0, WIDTH):
            x = convert(load_clipped(rows[row], j, WIDTH), np.float64)
            store(out[0], j, lesser(x, load(out[0], j, WIDTH)))
            store(out[1], j, greater(x, load(out[1], j, WIDTH)))


@serial
def column_sums(rows: Matrix, weights: Doubles, frame: DoubleMatrix, out: DoubleMatrix) -> None:
    """Of (x - frame[0]) * frame[1] - frame[2]: the weight, the sum and the sum of squares."""
    for row in range(len(rows)):
        weight = splat(weight_of(weights, row), WIDTH)
        for j in range(0, rows.width if weight_of(weights, row) > 0 else 0, WIDTH):
            x = convert(load_clipped(rows[row], j, WIDTH), np.float64) - load(frame[0], j, WIDTH)
            x = x * load(frame[1], j, WIDTH) - load(frame[2], j, WIDTH)
            counted, x = where(x == x, weight, 0), where(x == x, x, 0)
            store(out[0], j, load(out[0], j, WIDTH) + counted)
            store(out[1], j, fma(x, counted, load(out[1], j, WIDTH)))
            store(out[2], j, fma(x * counted, x, load(out[2], j, WIDTH)))

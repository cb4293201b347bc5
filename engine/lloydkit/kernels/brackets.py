"""Counts values into bins, for medians of rows that no one process holds."""

import numpy as np

from ..compiler.kernel import serial
from .arrays import Counts, DoubleMatrix, Doubles, Indices, Matrix, weight_of

BINS = 32
WEIGHTS, LEAST, LARGEST = range(3)


@serial
def count_in_brackets(
    rows: Matrix,
    weights: Doubles,
    labels: Indices,
    wanted: Counts,
    brackets: DoubleMatrix,
    out: DoubleMatrix,
) -> None:
    """There is a bracket, low and high, for each cluster and column. For each of its bins, `out`
    gets the weight, the least value and the largest.
    """
    for row in range(len(labels)):
        weight, label = weight_of(weights, row), labels[row]
        for j in range(rows.width if weight > 0 and label >= 0 and wanted[label] else 0):
            at, value = label * rows.width + j, np.float64(rows[row][j])
            low, high = brackets[at][0], brackets[at][1]
            if low <= value <= high and low < high:
                place = at * BINS + min(int((value - low) / (high - low) * BINS), BINS - 1)
                out[WEIGHTS][place] += weight
                out[LEAST][place] = min(out[LEAST][place], value)
                out[LARGEST][place] = max(out[LARGEST][place], value)

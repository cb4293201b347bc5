"""The change in cost from swapping any medoid for any of a batch of candidates.

One pass over the rows scores all k swaps of each candidate (Schubert and Rousseeuw, "Fast and eager
k-medoids clustering", 2021). Here the lanes run across the candidates.
"""

import numpy as np

from ..compiler.kernel import parallel
from ..simd.lanes import convert, fma, greater, lesser, splat
from ..simd.memory import load, load_clipped, store
from .arrays import BATCH, DoubleMatrix, Doubles, Indices, Matrix


@parallel
def score_swaps(
    task: int,
    thread: int,
    distances: Matrix,
    weights: Doubles,
    labels: Indices,
    nearest: Doubles,
    second: Doubles,
    changes: DoubleMatrix,
) -> int:
    """For one part of the rows, fill `changes[task]`, which is (k + 1, BATCH) flattened.

    Entry m is what medoid m's rows lose beyond the last entry, the gain from the candidate alone.
    """
    sums, shared = changes[task], splat(0.0, BATCH)
    for at in range(0, len(sums), BATCH):
        store(sums, at, shared)
    for row in range(len(labels) * task // len(changes), len(labels) * (task + 1) // len(changes)):
        offered = convert(load_clipped(distances[row], 0, BATCH), np.float64)
        shared = fma(lesser(offered - nearest[row], 0), weights[row], shared)
        loss = lesser(greater(offered, nearest[row]), second[row]) - nearest[row]
        at = labels[row] * BATCH
        store(sums, at, fma(loss, weights[row], load(sums, at, BATCH)))
    store(sums, len(sums) - BATCH, shared)
    return 0

"""Weighted medians by selection, with a partition that has no branch to mispredict."""

from typing import Any

import numpy as np

from ..compiler.kernel import parallel, real, serial
from .arrays import Counts, DoubleMatrix, Doubles, Indices, Matrix, weight_of


@serial
def list_members(labels: Indices, weights: Doubles, cursors: Counts, order: Counts) -> None:
    """List the rows of positive weight by cluster, each cluster from its cursor on."""
    for row in range(len(labels)):
        label = labels[row]
        if label >= 0 and weight_of(weights, row) > 0:
            order[cursors[label]] = row
            cursors[label] += 1


def _split(values: Any, spare: Any, weights: Any, spare_weights: Any, pivot: Any) -> Any:
    """Keep the values below the pivot in place and move those above it to the spare."""
    below = above = 0
    if len(weights) == 0:
        for i in range(len(values)):
            value = values[i]
            values[below] = spare[above] = value
            below, above = below + (value < pivot), above + (value > pivot)
        return below, above, float(below), float(above)
    weight_below = weight_above = 0.0
    for i in range(len(values)):
        value, weight = values[i], weights[i]
        values[below] = spare[above] = value
        weights[below] = spare_weights[above] = weight
        below, above = below + (value < pivot), above + (value > pivot)
        weight_below += weight * (value < pivot)
        weight_above += weight * (value > pivot)
    return below, above, weight_below, weight_above


def _median(values: Any, spare: Any, weights: Any, spare_weights: Any, total: float) -> float:
    """Where exactly half of the weight lies on each side of a gap, the middle of that gap."""
    half, under, over, count = total / 2, 0.0, 0.0, len(values)
    floor, ceiling, seed = -np.inf, np.inf, 0
    while True:
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF  # so that no order of the rows is slow
        a, b = values[(seed * count) >> 31], values[((seed ^ 0x55555555) * count) >> 31]
        pivot = max(min(a, b), min(max(a, b), values[count // 2]))
        below, above, less, more = _split(values[:count], spare, weights, spare_weights, pivot)
        if below and under + less > half:
            count, over, ceiling = below, total - under - less, pivot
        elif above and over + more > half:
            count, under, floor = above, total - over - more, pivot
            values, spare, weights, spare_weights = spare, values, spare_weights, weights
        else:
            break
    if under + less == half:
        for i in range(below):
            floor = max(floor, values[i])
        return 0.5 * floor + 0.5 * pivot
    if over + more == half:
        for i in range(above):
            ceiling = min(ceiling, spare[i])
        return 0.5 * ceiling + 0.5 * pivot
    return pivot


@parallel
def find_medians(
    task: int,
    thread: int,
    points: Matrix,
    weights: Doubles,
    order: Counts,
    edges: Counts,
    changed: Counts,
    scratch: Matrix,
    weight_scratch: DoubleMatrix,
    medians: Matrix,
) -> int:
    """One column of one cluster. Each thread has two rows of each scratch array."""
    cluster, column = task // points.width, task % points.width
    if changed[cluster]:
        members = order[edges[cluster] : edges[cluster + 1]]
        values, listed = scratch[2 * thread][: len(members)], weight_scratch[2 * thread]
        for i in range(len(members)):
            values[i] = points[members[i]][column]
        total = 0.0 if len(weights) else float(len(members))
        for i in range(len(members) if len(weights) else 0):
            listed[i] = weights[members[i]]
            total += listed[i]
        spare, spare_weights = scratch[2 * thread + 1], weight_scratch[2 * thread + 1]
        medians[cluster][column] = real(_median(values, spare, listed, spare_weights, total))
    return 0

"""Weighted medians and modes. Both split the values about a pivot, with no branch to mispredict."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import LANES, parallel, real
from ..simd.lanes import iota, splat, total, where
from ..simd.memory import append_where, load, load_clipped, prefetch, store, transpose
from ..simd.spans import as_flat, stack
from .arrays import Counts, DoubleMatrix, Doubles, Indices, Matrix, Reals

SKIP, MEDIAN, MODE = range(3)
COLUMNS = 4  # in one task
SLACK = 32  # past the values in scratch, as whole vectors are written
_EVEN = 1 - 2e-12  # two halves of the weight that differ by less are equal but for rounding


class Column(NamedTuple):
    """One column of one cluster, and as much room again. No weights stand for all ones."""

    values: Any
    spare: Any
    weights: Any
    spare_weights: Any


def _pivot(values: Reals, count: int, turn: int) -> Any:
    """The middle one of three, from places that vary so that no order of the rows is slow."""
    seed = (turn * 1103515245 + count * 2654435761) & 0x7FFFFFFF
    a, b = values[(seed * count) >> 31], values[((seed ^ 0x55555555) * count) >> 31]
    return max(min(a, b), min(max(a, b), values[count // 2]))


def _split(column: Column, count: int, pivot: Any) -> Any:
    """Keep the values below the pivot in place and move those above it to the spare.

    Give the counts below and above, and then the weights below, at and above.
    """
    values, spare, weights, spare_weights = column
    below = above = 0
    less = same = more = splat(0.0, LANES)
    for at in range(0, count, LANES):
        x = where(iota(LANES) < count - at, load(values, at, LANES), np.nan)
        if len(weights):
            weight = load(weights, at, LANES)
            append_where(weights, below, weight, x < pivot)
            append_where(spare_weights, above, weight, x > pivot)
            less, more = less + where(x < pivot, weight, 0), more + where(x > pivot, weight, 0)
            same += where(x == pivot, weight, 0)
        below = append_where(values, below, x, x < pivot)
        above = append_where(spare, above, x, x > pivot)
    if len(weights):
        return below, above, total(less), total(same), total(more)
    return below, above, float(below), float(count - below - above), float(above)


def _median(column: Column, count: int) -> float:
    """Where exactly half of the weight lies on each side of a gap, the middle of that gap."""
    under, over, floor, ceiling, turn = 0.0, 0.0, -np.inf, np.inf, 0
    while True:
        turn += 1
        pivot = _pivot(column.values, count, turn)
        below, above, less, same, more = _split(column, count, pivot)
        lower, upper = under + less, over + more
        if below and lower * _EVEN > upper + same:
            count, over, ceiling = below, upper + same, pivot
        elif above and upper * _EVEN > lower + same:
            count, under, floor = above, lower + same, pivot
            column = Column(column.spare, column.values, column.spare_weights, column.weights)
        else:
            break
    if lower >= (upper + same) * _EVEN:
        for i in range(below):
            floor = max(floor, column.values[i])
        return 0.5 * floor + 0.5 * pivot if floor > -np.inf else pivot
    if upper >= (lower + same) * _EVEN:
        for i in range(above):
            ceiling = min(ceiling, column.spare[i])
        return 0.5 * ceiling + 0.5 * pivot if ceiling < np.inf else pivot
    return pivot


def _copy(values: Any, count: int, out: Any) -> None:
    for at in range(0, count if len(values) else 0, LANES):
        store(out, at, load(values, at, LANES))


def _join(values: Any, spare: Any, below: int, above: int) -> None:
    """After a split, put both sides back, the longer one first."""
    if below >= above:
        _copy(spare, above, values[min(below, len(values)) :])
    else:
        _copy(values, below, spare[min(above, len(spare)) :])
        _copy(spare, below + above, values)


def _mode(column: Column, count: int) -> float:
    """The heaviest value; the lowest on a tie. A side that is too light to hold it is dropped.

    The sides that wait lie end to end. The shorter is taken first, so few ever wait.
    """
    edges, masses = stack(np.int64, 64), stack(np.float64, 64)
    edges[0], edges[1], masses[0] = 0, count, np.inf
    best, heaviest, waiting = np.inf, 0.0, 1
    while waiting:
        waiting -= 1
        first, count = edges[waiting], edges[waiting + 1] - edges[waiting]
        if count == 0 or masses[waiting] < heaviest:
            continue
        weights = column.weights[min(first, len(column.weights)) :]
        side = Column(column.values[first:], column.spare, weights, column.spare_weights)
        pivot = _pivot(side.values, count, waiting)
        below, above, less, same, more = _split(side, count, pivot)
        if same > heaviest or (same == heaviest and pivot < best):
            best, heaviest = pivot, same
        if max(less, more) >= heaviest:
            _join(side.values, side.spare, below, above)
            _join(side.weights, side.spare_weights, below, above)
            edges[waiting + 1], edges[waiting + 2] = (
                first + max(below, above),
                first + below + above,
            )
            masses[waiting], masses[waiting + 1] = (less, more) if below >= above else (more, less)
            waiting += 2
    return best


def _keep_observed(column: Any, count: int, weights: Doubles) -> int:
    """Drop the missing values, and give the rest their weights. Say how many they are."""
    kept = 0
    for at in range(0, count, LANES):
        x = where(iota(LANES) < count - at, load(column.values, at, LANES), np.nan)
        if len(weights):
            append_where(column.weights, kept, load(weights, at, LANES), x == x)
        kept = append_where(column.values, kept, x, x == x)
    return kept


def _transpose_members(points: Matrix, members: Indices, first: int, out: Any) -> None:
    listed, flat = stack(np.int32, LANES), as_flat(out)
    for at in range(0, len(members), LANES):
        store(listed, 0, load_clipped(members, at, LANES))
        for ahead in range(at + 2 * SLACK, min(at + 2 * SLACK + LANES, len(members))):
            prefetch(points, members[ahead] * points.width + first)
        for j in range(0, COLUMNS, LANES):
            transpose(
                points, listed, first + j, flat[j * out.width + at :], out.width, LANES, COLUMNS
            )


@parallel
def select_centers(
    task: int,
    thread: int,
    points: Matrix,
    weights: Doubles,
    order: Indices,
    edges: Counts,
    statistics: Counts,
    has_gaps: int,
    scratch: Matrix,
    weight_scratch: DoubleMatrix,
    centers: Matrix,
) -> int:
    """A few columns of one cluster, each by its own statistic. One with no value is left alone.

    Each thread has COLUMNS + 1 rows of `scratch`, and three of `weight_scratch`.
    """
    groups = (points.width + COLUMNS - 1) // COLUMNS
    cluster, first = task // groups, task % groups * COLUMNS
    members, wanted = order[edges[cluster] : edges[cluster + 1]], statistics[first:][:COLUMNS]
    if len(members) == 0 or total(load_clipped(wanted, 0, COLUMNS)) == SKIP:
        return 0
    own, own_weights = scratch[thread * (COLUMNS + 1) :], weight_scratch[3 * thread :]
    _transpose_members(points, members, first, own)
    for i in range(len(members) if len(weights) else 0):
        own_weights[2][i] = weights[members[i]]
    for j in range(len(wanted)):
        column, count = Column(own[j], own[COLUMNS], own_weights[0], own_weights[1]), len(members)
        if has_gaps or len(weights):
            count = _keep_observed(column, count, own_weights[2])
        if count and wanted[j] != SKIP:
            found = _median(column, count) if wanted[j] == MEDIAN else _mode(column, count)
            centers[cluster][first + j] = real(found)
    return 0

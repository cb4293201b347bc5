"""The bounds that let a row skip centres (Hamerly, 2010; Ding et al., "Yinyang k-means", 2015).

Here a distance is the root of the cost that obeys the triangle inequality. Each row has an upper
bound on that to its own centre and, for each group of centres, a lower bound to the others in the
group. Both are widened by more than any rounding error, so a skipped centre is strictly farther.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import EPSILON, LANES, STEP, real, serial
from ..simd.lanes import greater, iota, lesser, splat, where
from ..simd.memory import append_lanes, load, load_clipped, store, transpose
from ..simd.spans import stack
from .arrays import BATCH, CHUNK, TILE, Doubles, Indices, Matrix, Operands, Reals
from .measure import RoundingMargin, count_from, measure_pairs, measure_tile, take_root


class Groups(NamedTuple):
    """The centres, in groups, and how far they have moved since the bounds were last updated."""

    order: Indices  # group g holds the centres order[edges[g]:edges[g + 1]]
    edges: Indices
    group: Indices  # of each centre
    moves: Matrix  # for each centre, the four fields below
    drifts: Reals  # the largest shift in each group


# A centre's shift; the largest shift among its neighbours; and lower bounds on its distance to
# the nearest other centre and to the nearest that is no neighbour. The last three may be left at 0.
SHIFT, LOCAL_DRIFT, NEAREST, BEYOND = range(4)
FIELDS = 4
_NEIGHBOURS = 8
_RANKED, _FIELD_BATCH = (_NEIGHBOURS + 1) * BATCH, FIELDS * BATCH


class Bounds(NamedTuple):
    """One block's bounds, padded to a multiple of BATCH rows."""

    upper: Reals
    lower: Matrix  # (groups, rows)


class Search(NamedTuple):
    """All that an assignment of one block knows from those before."""

    margin: RoundingMargin
    groups: Groups
    bounds: Bounds
    is_fresh: int  # whether the bounds hold nothing yet, and are only to be written


def at_most(value: Any, margin: RoundingMargin) -> Any:
    return lesser(value * (1 + margin.relative) + margin.absolute, 2 * margin.ceiling)


def at_least(value: Any, margin: RoundingMargin) -> Any:
    return lesser(value * (1 - margin.relative) - margin.absolute, margin.ceiling)


def loosen(
    groups: Groups, bounds: Bounds, labels: Indices, start: int, stop: int, active: Indices
) -> int:
    """Widen the bounds by the centres' moves, and list the rows whose label is now in doubt.

    A far centre cannot have come close, however much it moved, so a lower bound need fall only by
    what the own centre's neighbours moved (Ryšavý and Hamerly, 2016).
    """
    count, rounding = 0, 2 * EPSILON
    fields, tail = stack(real, _FIELD_BATCH), stack(np.int32, BATCH)
    for at in range(start, stop, STEP):
        owners = labels[at:]
        if len(owners) < STEP:
            store(tail, 0, load_clipped(owners, 0, STEP))
            owners = tail
        for half in range(0, STEP, LANES):
            for j in range(0, FIELDS, LANES):
                square = fields[j * STEP + half :]
                transpose(groups.moves, owners[half:], j, square, STEP, LANES, FIELDS)
        upper = (load(bounds.upper, at, STEP) + load(fields, SHIFT * STEP, STEP)) * (1 + rounding)
        store(bounds.upper, at, upper)
        floor = greater(load(fields, NEAREST * STEP, STEP) - upper, 0)
        beyond = load(fields, BEYOND * STEP, STEP) - upper
        local = load(fields, LOCAL_DRIFT * STEP, STEP)
        nearest = splat(real(np.inf), STEP)
        for group in range(len(bounds.lower)):
            lower = load(bounds.lower[group], at, STEP)
            lower = greater(lesser(lower - local, beyond), lower - groups.drifts[group])
            lower = greater(lower, floor) * (1 - rounding)
            store(bounds.lower[group], at, lower)
            nearest = lesser(lower, nearest)
        count = append_lanes(active, count, at, (nearest <= upper) & (iota(STEP) < stop - at))
    return count


@serial
def measure_moves(
    operands: Operands, margin: RoundingMargin, groups: Groups, report: Doubles
) -> None:
    """Record how far each centre is from its row, its earlier self. Report the largest cost."""
    numbers, costs, largest = stack(np.int32, BATCH), stack(np.float64, BATCH), 0.0
    for group in range(len(groups.drifts)):
        groups.drifts[group] = 0
    for first in range(0, len(operands.centers), BATCH):
        count = 0
        for center in range(first, min(first + BATCH, len(operands.centers))):
            groups.moves[center][SHIFT], numbers[count] = 0, center
            count += _differ(operands.rows.values[center], operands.centers[center])
        measure_pairs(operands, numbers[:count], numbers[:count], costs)
        for i in range(count):
            largest = max(largest, costs[i])
        take_root(costs, margin.exponent, 0)
        for i in range(count):
            group = groups.group[numbers[i]]
            groups.moves[numbers[i]][SHIFT] = shift = real(at_most(costs[i], margin))
            groups.drifts[group] = max(groups.drifts[group], shift)
    report[0] = largest


@serial
def measure_neighbours(operands: Operands, margin: RoundingMargin, moves: Matrix) -> None:
    """Fill in the fields that follow from the distances between centres, which are the rows too."""
    k, costs, ranked = len(moves), stack(real, TILE), stack(real, _RANKED)
    listed, numbers = stack(np.int32, BATCH), stack(np.int32, CHUNK)
    for start in range(0, k, BATCH):
        rows, drift = count_from(start, k, listed), splat(real(0), BATCH)
        for at in range(0, _RANKED, BATCH):
            store(ranked, at, splat(real(np.inf), BATCH))
        for is_ranked in range(2):
            for first in range(0, k, CHUNK):
                measure_tile(operands, rows, count_from(first, k, numbers), costs)
                for c in range(first, min(first + CHUNK, k)):
                    cost = where(
                        iota(BATCH) == c - start, np.inf, load(costs, (c - first) * BATCH, BATCH)
                    )
                    if is_ranked:
                        is_near = cost < load(ranked, _NEIGHBOURS * BATCH, BATCH)
                        drift = where(is_near, greater(drift, moves[c][SHIFT]), drift)
                    for at in range(0, 0 if is_ranked else _RANKED, BATCH):
                        held = load(ranked, at, BATCH)
                        store(ranked, at, lesser(cost, held))
                        cost = greater(cost, held)
        take_root(ranked, margin.exponent, margin.power)
        store(costs, 0, drift)
        for lane in range(len(rows)):
            fields = moves[start + lane]
            fields[LOCAL_DRIFT], fields[NEAREST] = costs[lane], at_least(ranked[lane], margin)
            fields[BEYOND] = at_least(ranked[_NEIGHBOURS * BATCH + lane], margin)


def _differ(a: Reals, b: Reals) -> bool:
    for j in range(len(a)):  # noqa: SIM110
        if a[j] != b[j]:
            return True
    return False

"""The bounds that let a row skip centres (Hamerly, 2010; Ding et al., "Yinyang k-means", 2015).

Bounds are in reach: the root of the cost that obeys the triangle inequality. Each row has an upper
bound to its own centre and, for each group of centres, a lower bound to the others in that group.
Both are widened by more than rounding can amount to, so a skipped centre would have lost strictly.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import EPSILON, STEP, real, serial
from ..simd.lanes import greater, iota, lesser, splat
from ..simd.memory import append_lanes, gather, load, load_clipped, store
from ..simd.spans import stack
from .arrays import BATCH, Indices, Matrix, Operands, Reals
from .measure import measure_pairs, take_root


class Reach(NamedTuple):
    exponent: float  # reach = cost ** (1 / exponent)
    margin: float  # relative
    slack: float  # absolute
    ceiling: float  # a cost that overflowed is known only to be this far


class Groups(NamedTuple):
    """The centres, in groups, and how far they have moved since the bounds were last updated."""

    order: Indices  # group g holds the centres order[edges[g]:edges[g + 1]]
    edges: Indices
    group: Indices  # of each centre
    shifts: Reals  # of each centre
    drifts: Reals  # the largest shift in each group


class Bounds(NamedTuple):
    """One block's bounds, padded to a multiple of BATCH rows."""

    upper: Reals
    lower: Matrix  # (groups, rows)


def at_most(value: Any, reach: Any) -> Any:
    return lesser(value * (1 + reach.margin) + reach.slack, 2 * reach.ceiling)


def at_least(value: Any, reach: Any) -> Any:
    return lesser(value * (1 - reach.margin) - reach.slack, reach.ceiling)


def loosen(groups: Any, bounds: Any, labels: Any, start: int, stop: int, active: Any) -> int:
    """Widen the bounds by the centres' moves, and list the rows whose label is now in doubt."""
    count, rounding = 0, 2 * EPSILON
    for at in range(start, stop, STEP):
        shifts = gather(groups.shifts, load_clipped(labels, at, STEP))
        upper = (load(bounds.upper, at, STEP) + shifts) * (1 + rounding)
        store(bounds.upper, at, upper)
        nearest = splat(real(np.inf), STEP)
        for group in range(len(bounds.lower)):
            lower = load(bounds.lower[group], at, STEP) - groups.drifts[group]
            lower = greater(lower * (1 - rounding), 0)
            store(bounds.lower[group], at, lower)
            nearest = lesser(lower, nearest)
        count = append_lanes(active, count, at, (nearest <= upper) & (iota(STEP) < stop - at))
    return count


@serial
def measure_moves(operands: Operands, reach: Reach, groups: Groups) -> float:
    """Record how far each centre is from its row, its earlier self. Return the largest cost."""
    numbers, costs, largest = stack(np.int32, BATCH), stack(np.float64, BATCH), 0.0
    for group in range(len(groups.drifts)):
        groups.drifts[group] = 0
    for first in range(0, len(operands.centers), BATCH):
        count = 0
        for center in range(first, min(first + BATCH, len(operands.centers))):
            groups.shifts[center], numbers[count] = 0, center
            count += _differ(operands.rows.values[center], operands.centers[center])
        measure_pairs(operands, numbers[:count], numbers[:count], costs)
        for i in range(count):
            largest = max(largest, costs[i])
        take_root(costs, reach.exponent)
        for i in range(count):
            group = groups.group[numbers[i]]
            groups.shifts[numbers[i]] = at_most(costs[i], reach)
            groups.drifts[group] = max(groups.drifts[group], groups.shifts[numbers[i]])
    return largest


def _differ(a: Any, b: Any) -> bool:
    for j in range(len(a)):  # noqa: SIM110
        if a[j] != b[j]:
            return True
    return False

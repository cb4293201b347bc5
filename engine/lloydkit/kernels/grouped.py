"""Assignment by challenge: the best way when distances are dear.

A row in doubt first measures its own centre. Then, for each group still within reach, a tile gives
a lower bound to every centre in it, and those that might be nearer challenge the own centre, most
promising first. As tiles only have to give lower bounds, a cheaper screen can stand in for them.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import STEP, parallel, real
from ..simd.calls import call
from ..simd.lanes import bits, first_bit, iota, lesser, splat
from ..simd.memory import append_lanes, load, store
from ..simd.spans import stack
from .arrays import BATCH, BLOCK, CHUNK, TILE, Doubles, Indices, Operands, Reals
from .assign import ROW_LIST, Podium, clear, rank
from .bounds import Bounds, Groups, Reach, at_least, at_most, loosen
from .measure import count_from, measure_pairs, measure_tile, take_root
from .screen import Screen

_TILE_AND_SPARE = TILE + BATCH


class Contest(NamedTuple):
    """What one task works on."""

    operands: Operands
    reach: Reach
    groups: Groups
    bounds: Bounds
    labels: Indices
    start: int
    own: Doubles  # each row's reach to its own centre, from `start` on


@parallel
def assign_by_groups(
    task: int,
    thread: int,
    operands: Operands,
    reach: Reach,
    groups: Groups,
    bounds: Bounds,
    labels: Indices,
    afresh: int,
    screen: Screen,
) -> int:
    """Label one block of rows. Return the distances computed or screened."""
    start, stop = task * BLOCK, min((task + 1) * BLOCK, len(labels))
    contest = Contest(operands, reach, groups, bounds, labels, start, stack(np.float64, BLOCK))
    listed = stack(np.int32, ROW_LIST)
    if afresh:
        work = len(count_from(start, stop, listed))
        for group in range(len(bounds.lower)):
            for at in range(start, stop, STEP):
                store(bounds.lower[group], at, splat(real(0), STEP))
    else:
        work = loosen(groups, bounds, labels, start, stop, listed)
    if work == 0:
        return 0
    active = listed[:work]
    for at in range(0, len(active), BATCH):
        rows = active[at : at + BATCH]
        _measure_own(contest, rows)
        if screen.pack:
            call(screen.pack, (screen, operands, rows, thread * BLOCK - start))
    for group in range(len(bounds.lower)):
        lower, count = bounds.lower[group], 0
        for at in range(start, stop, STEP):
            near = load(lower, at, STEP) <= load(bounds.upper, at, STEP)
            count = append_lanes(listed, count, at, near & (iota(STEP) < stop - at))
        for i in range(count):
            lower[listed[i]] = reach.ceiling
        end = groups.edges[group + 1]
        for at in range(0, count, BATCH):
            rows = listed[at : min(at + BATCH, count)]
            for first in range(groups.edges[group], end, CHUNK):
                size = min(CHUNK, end - first)
                work += _visit(contest, screen, thread, rows, first, size, lower)
    return work


def _measure_own(contest: Any, rows: Any) -> None:
    owners, reaches = stack(np.int32, BATCH), stack(np.float64, BATCH)
    for i in range(len(rows)):
        owners[i] = contest.labels[rows[i]]
    measure_pairs(contest.operands, rows, owners, reaches)
    take_root(reaches, contest.reach.exponent)
    for i in range(len(rows)):
        contest.own[rows[i] - contest.start] = reaches[i]
        contest.bounds.upper[rows[i]] = at_most(reaches[i], contest.reach)


def _visit(
    contest: Any, screen: Any, thread: int, rows: Any, first: int, size: int, lower: Any
) -> int:
    """Let the centres at `size` places from `first` challenge the rows. Return the work done."""
    costs, errors, limits = stack(real, _TILE_AND_SPARE), stack(real, BATCH), stack(real, BATCH)
    podium = Podium(stack(real, BATCH), stack(real, BATCH), stack(np.int32, BATCH))
    centers, work = contest.groups.order[first : first + size], len(rows) * size
    if screen.estimate:
        slot = thread * BLOCK - contest.start
        call(screen.estimate, (screen, contest.operands, rows, slot, centers, costs, errors))
    else:
        measure_tile(contest.operands, rows, centers, costs)
        store(errors, 0, splat(real(0), BATCH))
    for lane in range(len(rows)):
        own = contest.groups.place[contest.labels[rows[lane]]] - first
        costs[(own if (own >= 0) & (own < size) else CHUNK) * BATCH + lane] = np.inf
        limits[lane] = contest.bounds.upper[rows[lane]]
    while True:
        clear(podium)
        rank(costs, len(rows), 0, size, podium)
        lanes = _within_reach(podium.best, errors, limits, contest.reach) & ((1 << len(rows)) - 1)
        if lanes == 0:
            break
        work += _challenge(contest, rows, lanes, centers, podium.winner, costs, limits)
        if _within_reach(podium.second, errors, limits, contest.reach) & lanes == 0:
            while lanes:
                podium.best[first_bit(lanes)] = podium.second[first_bit(lanes)]
                lanes &= lanes - 1
            break
    for lane in range(len(rows)):
        lower[rows[lane]] = lesser(podium.best[lane], lower[rows[lane]])
    return work


def _within_reach(values: Any, errors: Any, limits: Any, reach: Any) -> int:
    """Turn costs into lower bounds, in place. Return a bit for each that is within its limit."""
    lanes = 0
    costs_are_finite = bits(load(values, 0, BATCH) < np.inf)
    take_root(values, reach.exponent)
    for at in range(0, BATCH, STEP):
        bound = at_least(load(values, at, STEP), reach) - load(errors, at, STEP)
        store(values, at, bound)
        lanes |= bits(bound <= load(limits, at, STEP)) << at
    return lanes & costs_are_finite


def _challenge(
    contest: Any, rows: Any, lanes: int, centers: Any, winners: Any, costs: Any, limits: Any
) -> int:
    """Measure each marked lane's best rival, strike it from the tile, and keep the nearer centre."""
    challenged, rivals, count = stack(np.int32, BATCH), stack(np.int32, BATCH), 0
    places, reaches = stack(np.int32, BATCH), stack(np.float64, BATCH)
    while lanes:
        lane = first_bit(lanes)
        places[count], challenged[count], rivals[count] = lane, rows[lane], centers[winners[lane]]
        costs[winners[lane] * BATCH + lane] = np.inf
        count, lanes = count + 1, lanes & (lanes - 1)
    measure_pairs(contest.operands, challenged[:count], rivals, reaches)
    take_root(reaches, contest.reach.exponent)
    for i in range(count):
        row, rival, reach = challenged[i], rivals[i], contest.reach
        owner, own = contest.labels[row], contest.own[row - contest.start]
        near, far = lesser(reaches[i], own), own if reaches[i] < own else reaches[i]
        wins = reaches[i] < own
        if at_most(near, reach) >= at_least(far, reach):
            wins = _settle(contest.operands, challenged[i : i + 1], rival, owner)
            near, far = far, near
        contest.labels[row] = rival if wins else owner
        contest.own[row - contest.start] = reaches[i] if wins else own
        contest.bounds.upper[row] = limits[places[i]] = at_most(near, reach)
        lower = contest.bounds.lower[contest.groups.group[owner if wins else rival]]
        lower[row] = lesser(real(at_least(far, reach)), lower[row])
    return count


def _settle(operands: Any, row: Any, rival: int, owner: int) -> bool:
    """Decide a close call as `assign_directly` would."""
    both, costs = stack(np.int32, 2), stack(real, TILE)
    both[0], both[1] = rival, owner
    measure_tile(operands, row, both, costs)
    return costs[0] < costs[BATCH] or (costs[0] == costs[BATCH] and rival < owner)

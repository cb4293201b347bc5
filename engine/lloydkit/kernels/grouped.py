"""Assignment by challenge: the best way when distances are dear.

A row in doubt first measures its own centre. Then, for each group still within reach, a tile gives
a lower bound to every centre in it, and those that might be nearer challenge the own centre. As
tiles only have to give lower bounds, a cheaper screen can stand in for them.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import STEP, parallel, real
from ..simd.calls import call
from ..simd.lanes import bits, first_bit, greater, iota, lesser, splat, where
from ..simd.memory import append_lanes, gather, load, load_clipped, store
from ..simd.spans import stack
from .arrays import BATCH, BLOCK, CHUNK, ROW_LIST, TILE, Indices, Operands, Reals
from .assign import Podium, clear, rank, scatter
from .bounds import Bounds, Groups, Reach, Search, at_least, at_most, loosen
from .measure import (
    call_pairs,
    count_from,
    fetch,
    measure_tile,
    require_in_range,
    take_power,
    take_root,
)
from .screen import Screen

_QUEUE = TILE + 4 * BATCH


class Contest(NamedTuple):
    """What one task works on."""

    operands: Operands
    reach: Reach
    groups: Groups
    bounds: Bounds
    labels: Indices
    pairs: int  # the metric's `quick_pairs`
    start: int
    own: Reals  # each row's reach to its own centre, from `start` on
    challenged: Indices  # a queue of rows,
    rivals: Indices  # each with the centre that challenges it


@parallel
def assign_by_groups(
    task: int,
    thread: int,
    operands: Operands,
    search: Search,
    labels: Indices,
    pairs: int,
    screen: Screen,
) -> int:
    """Label one block of rows. Return the distances computed or screened."""
    reach, groups, bounds, afresh = search
    start, stop = task * BLOCK, min((task + 1) * BLOCK, len(labels))
    queue, listed = (stack(np.int32, _QUEUE), stack(np.int32, _QUEUE)), stack(np.int32, ROW_LIST)
    contest = Contest(
        operands, reach, groups, bounds, labels, pairs, start, stack(real, BLOCK), *queue
    )
    if afresh:
        work = len(count_from(start, stop, listed))
        for group in range(len(bounds.lower)):
            for at in range(start, stop, STEP):
                store(bounds.lower[group], at, splat(real(0), STEP))
    else:
        work = loosen(groups, bounds, labels, start, stop, listed)
    if work == 0:
        return 0
    active, slot = listed[:work], thread * BLOCK - start
    for at in range(0, len(active), BATCH):
        rows = active[at : at + BATCH]
        fetch(operands.rows.values, active[at + len(rows) : at + 2 * BATCH], 0)
        _measure_own(contest, rows)
        if screen.pack:
            call(screen.pack, (screen, operands, rows, slot))
    for group in range(len(bounds.lower)):
        count = 0
        for at in range(start, stop, STEP):
            lower = load(bounds.lower[group], at, STEP)
            near = (lower <= load(bounds.upper, at, STEP)) & (iota(STEP) < stop - at)
            store(bounds.lower[group], at, where(near, reach.ceiling, lower))
            count = append_lanes(listed, count, at, near)
        members = groups.order[groups.edges[group] : groups.edges[group + 1]]
        for first in range(0, len(members), CHUNK):
            centers = members[first : first + CHUNK]
            work += _visit(
                contest, screen, slot, listed[:count], centers, bounds.lower[group], afresh
            )
    return work


def _measure_own(contest: Any, rows: Any) -> None:
    owners, reaches = stack(np.int32, BATCH), stack(real, BATCH)
    for i in range(len(rows)):
        owners[i] = contest.labels[rows[i]]
    call_pairs(contest.pairs, contest.operands, rows, owners, reaches)
    require_in_range(contest.operands, reaches, len(rows))
    take_root(reaches, contest.reach.exponent)
    for i in range(len(rows)):
        contest.own[rows[i] - contest.start] = reaches[i]
    store(reaches, 0, at_most(load(reaches, 0, BATCH), contest.reach))
    scatter(reaches, rows, contest.bounds.upper)


def _visit(
    contest: Any, screen: Any, slot: int, listed: Any, centers: Any, lower: Any, afresh: int
) -> int:
    """Let up to CHUNK centres of one group challenge the listed rows. Return the work done."""
    costs, errors, queued, duels = stack(real, TILE), stack(real, BATCH), 0, 0
    store(errors, 0, splat(real(0), BATCH))
    for at in range(0, len(listed), BATCH):
        rows = listed[at : at + BATCH]
        if screen.estimate:
            call(screen.estimate, (screen, contest.operands, rows, slot, centers, costs, errors))
        else:
            measure_tile(contest.operands, rows, centers, costs)
        # Against an arbitrary first label all would challenge, so there the favourite goes ahead.
        for is_favourite in range(afresh, -1, -1):
            limits = stack(real, BATCH)
            numbers = where(iota(BATCH) < len(rows), load_clipped(rows, 0, BATCH), rows[0])
            _find_limits(contest, numbers, errors, limits)
            if is_favourite:
                queued = _queue_favourites(contest, rows, centers, costs, limits, queued)
            else:
                queued = _queue_rivals(contest, rows, numbers, centers, costs, limits, queued)
                _lower_to(contest.reach, rows, numbers, limits, errors, lower)
            if is_favourite or queued >= 4 * BATCH or at + BATCH >= len(listed):
                for first in range(0, queued, BATCH):
                    _duel(contest, first, min(first + BATCH, queued))
                duels, queued = duels + queued, 0
    if screen.estimate:
        screen.duels[(slot + contest.start) // BLOCK * 8] += duels
    return len(listed) * len(centers) + duels


def _find_limits(contest: Any, numbers: Any, errors: Any, limits: Any) -> None:
    """The cost in the tile above which a centre has certainly lost."""
    upper = gather(contest.bounds.upper, numbers) + load(errors, 0, BATCH)
    store(limits, 0, (upper + contest.reach.slack) * (1 + 2 * contest.reach.margin))
    take_power(limits, contest.reach.exponent)


def _queue_favourites(
    contest: Any, rows: Any, centers: Any, costs: Any, limits: Any, queued: int
) -> int:
    podium = Podium(stack(real, BATCH), stack(real, BATCH), stack(np.int32, BATCH))
    clear(podium)
    rank(costs, len(rows), 0, len(centers), podium)
    for lane in range(len(rows)):
        contest.challenged[queued] = rows[lane]
        contest.rivals[queued] = centers[podium.winner[lane]]
        queued += podium.best[lane] <= limits[lane]
    return queued


def _queue_rivals(
    contest: Any, rows: Any, numbers: Any, centers: Any, costs: Any, limits: Any, queued: int
) -> int:
    """Queue each other centre within a row's limit; replace it by the lowest cost beyond."""
    owners, limit = gather(contest.labels, numbers), load(limits, 0, BATCH)
    beyond, marks, marked = splat(real(np.inf), BATCH), stack(np.int64, CHUNK), 0
    for c in range(len(centers)):
        cost = load(costs, c * BATCH, BATCH)
        beyond = lesser(where(cost <= limit, np.inf, cost), beyond)
        lanes = bits((cost <= limit) & (owners != centers[c])) & ((1 << len(rows)) - 1)
        marks[c], marked = lanes, marked | (lanes != 0) << c
    store(limits, 0, beyond)
    while marked:
        c = first_bit(marked)
        lanes = marks[c]
        contest.challenged[queued], contest.rivals[queued] = rows[first_bit(lanes)], centers[c]
        marks[c] = lanes = lanes & (lanes - 1)
        queued, marked = queued + 1, marked ^ (lanes == 0) << c
    return queued


def _lower_to(reach: Any, rows: Any, numbers: Any, costs: Any, errors: Any, lower: Any) -> None:
    take_root(costs, reach.exponent)
    bound = at_least(load(costs, 0, BATCH), reach) - load(errors, 0, BATCH)
    store(costs, 0, lesser(bound, gather(lower, numbers)))
    scatter(costs, rows, lower)


def _duel(contest: Any, first: int, stop: int) -> None:
    """Measure a stretch of the queue. The winner owns the row; the loser bounds its group."""
    rows, rivals, reach = contest.challenged[first:stop], contest.rivals[first:stop], contest.reach
    reaches = stack(real, BATCH)
    call_pairs(contest.pairs, contest.operands, rows, rivals, reaches)
    take_root(reaches, reach.exponent)
    for i in range(len(rows)):
        row, rival = rows[i], rivals[i]
        owner, own = contest.labels[row], contest.own[row - contest.start]
        if rival == owner:
            continue
        near, far, wins = lesser(reaches[i], own), greater(reaches[i], own), reaches[i] < own
        if at_most(near, reach) >= at_least(far, reach):
            wins, near, far = _settle(contest.operands, rows[i : i + 1], rival, owner), far, near
        contest.labels[row] = owner + wins * (rival - owner)
        contest.own[row - contest.start] = reaches[i] if wins else own
        contest.bounds.upper[row] = at_most(near, reach)
        lower = contest.bounds.lower[contest.groups.group[rival + wins * (owner - rival)]]
        lower[row] = lesser(real(at_least(far, reach)), lower[row])


def _settle(operands: Any, row: Any, rival: int, owner: int) -> bool:
    """Decide a close call as `assign_directly` would."""
    both, costs = stack(np.int32, 2), stack(real, TILE)
    both[0], both[1] = rival, owner
    measure_tile(operands, row, both, costs)
    return costs[0] < costs[BATCH] or (costs[0] == costs[BATCH] and rival < owner)

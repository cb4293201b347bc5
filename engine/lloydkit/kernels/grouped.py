"""Assignment by groups of centres: the best way when distances are dear.

A row in doubt first measures its own centre. Then, for each group that its bounds do not rule out,
a tile gives a lower bound to every centre in it, and those that might be nearer become candidates
and are measured. As tiles only have to give lower bounds, a cheaper screen can take their place.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import STEP, parallel, real
from ..simd.calls import call
from ..simd.lanes import bits, first_bit, greater, iota, lesser, splat, where
from ..simd.memory import append_lanes, gather, load, load_clipped, store
from ..simd.spans import stack
from .arrays import BATCH, BLOCK, CHUNK, ROW_LIST, TILE, Indices, Operands, Reals
from .assign import TwoNearest, clear, rank, scatter
from .bounds import Bounds, Groups, Search, at_least, at_most, loosen
from .measure import (
    RoundingMargin,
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


class Block(NamedTuple):
    """What one task works on."""

    operands: Operands
    margin: RoundingMargin
    groups: Groups
    bounds: Bounds
    labels: Indices
    pairs: int  # the metric's `quick_pairs`
    start: int
    own: Reals  # each row's distance to its own centre, from `start` on
    queued_rows: Indices  # a queue of rows,
    candidates: Indices  # each with a centre that might be nearer than its own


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
    margin, groups, bounds, is_fresh = search
    start, stop = task * BLOCK, min((task + 1) * BLOCK, len(labels))
    queue, listed = (stack(np.int32, _QUEUE), stack(np.int32, _QUEUE)), stack(np.int32, ROW_LIST)
    block = Block(
        operands, margin, groups, bounds, labels, pairs, start, stack(real, BLOCK), *queue
    )
    if is_fresh:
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
        _measure_own(block, rows)
        if screen.pack:
            call(screen.pack, (screen, operands, rows, slot))
    for group in range(len(bounds.lower)):
        count = 0
        for at in range(start, stop, STEP):
            lower = load(bounds.lower[group], at, STEP)
            near = (lower <= load(bounds.upper, at, STEP)) & (iota(STEP) < stop - at)
            store(bounds.lower[group], at, where(near, margin.ceiling, lower))
            count = append_lanes(listed, count, at, near)
        members = groups.order[groups.edges[group] : groups.edges[group + 1]]
        for first in range(0, len(members), CHUNK):
            centers = members[first : first + CHUNK]
            work += _visit(
                block, screen, slot, listed[:count], centers, bounds.lower[group], is_fresh
            )
    return work


def _measure_own(block: Block, rows: Indices) -> None:
    owners, distances = stack(np.int32, BATCH), stack(real, BATCH)
    for i in range(len(rows)):
        owners[i] = block.labels[rows[i]]
    call_pairs(block.pairs, block.operands, rows, owners, distances)
    require_in_range(block.operands, distances, len(rows))
    take_root(distances, block.margin.exponent, block.margin.power)
    for i in range(len(rows)):
        block.own[rows[i] - block.start] = distances[i]
    store(distances, 0, at_most(load(distances, 0, BATCH), block.margin))
    scatter(distances, rows, block.bounds.upper)


def _visit(
    block: Block,
    screen: Screen,
    slot: int,
    listed: Indices,
    centers: Indices,
    lower: Reals,
    is_fresh: int,
) -> int:
    """Try up to CHUNK centres of one group on the listed rows. Return the work done."""
    costs, errors, queued, misses = stack(real, TILE), stack(real, BATCH), 0, 0
    store(errors, 0, splat(real(0), BATCH))
    for at in range(0, len(listed), BATCH):
        rows = listed[at : at + BATCH]
        if screen.estimate:
            call(screen.estimate, (screen, block.operands, rows, slot, centers, costs, errors))
        else:
            measure_tile(block.operands, rows, centers, costs)
        # Beside an arbitrary first label all would be candidates, so the likeliest is tried first.
        for is_likeliest in range(is_fresh, -1, -1):
            limits = stack(real, BATCH)
            numbers = where(iota(BATCH) < len(rows), load_clipped(rows, 0, BATCH), rows[0])
            _find_limits(block, numbers, errors, limits)
            if is_likeliest:
                queued = _queue_likeliest(block, rows, centers, costs, limits, queued)
            else:
                queued = _queue_candidates(block, rows, numbers, centers, costs, limits, queued)
                _lower_to(block.margin, rows, numbers, limits, errors, lower)
            if is_likeliest or queued >= 4 * BATCH or at + BATCH >= len(listed):
                for first in range(0, queued, BATCH):
                    _measure_candidates(block, first, min(first + BATCH, queued))
                misses, queued = misses + queued, 0
    if screen.estimate:
        screen.misses[(slot + block.start) // BLOCK * 8] += misses
    return len(listed) * len(centers) + misses


def _find_limits(block: Block, numbers: Any, errors: Reals, limits: Reals) -> None:
    """The cost in the tile above which a centre is certainly not the nearest."""
    upper = gather(block.bounds.upper, numbers) + load(errors, 0, BATCH)
    store(limits, 0, (upper + block.margin.absolute) * (1 + 2 * block.margin.relative))
    take_power(limits, block.margin)


def _queue_likeliest(
    block: Block, rows: Indices, centers: Indices, costs: Reals, limits: Reals, queued: int
) -> int:
    two_nearest = TwoNearest(stack(real, BATCH), stack(real, BATCH), stack(np.int32, BATCH))
    clear(two_nearest)
    rank(costs, len(rows), 0, len(centers), two_nearest)
    for lane in range(len(rows)):
        block.queued_rows[queued] = rows[lane]
        block.candidates[queued] = centers[two_nearest.place[lane]]
        queued += two_nearest.best[lane] <= limits[lane]
    return queued


def _queue_candidates(
    block: Block,
    rows: Indices,
    numbers: Any,
    centers: Indices,
    costs: Reals,
    limits: Reals,
    queued: int,
) -> int:
    """Queue each other centre within a row's limit; replace it by the lowest cost beyond."""
    owners, limit = gather(block.labels, numbers), load(limits, 0, BATCH)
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
        block.queued_rows[queued], block.candidates[queued] = rows[first_bit(lanes)], centers[c]
        marks[c] = lanes = lanes & (lanes - 1)
        queued, marked = queued + 1, marked ^ (lanes == 0) << c
    return queued


def _lower_to(
    margin: RoundingMargin, rows: Indices, numbers: Any, costs: Reals, errors: Reals, lower: Reals
) -> None:
    take_root(costs, margin.exponent, margin.power)
    bound = at_least(load(costs, 0, BATCH), margin) - load(errors, 0, BATCH)
    store(costs, 0, lesser(bound, gather(lower, numbers)))
    scatter(costs, rows, lower)


def _measure_candidates(block: Block, first: int, stop: int) -> None:
    """Measure part of the queue. The nearer centre gets the row; the other bounds its group."""
    rows, candidates, margin = (
        block.queued_rows[first:stop],
        block.candidates[first:stop],
        block.margin,
    )
    distances = stack(real, BATCH)
    call_pairs(block.pairs, block.operands, rows, candidates, distances)
    take_root(distances, margin.exponent, margin.power)
    for i in range(len(rows)):
        row, candidate = rows[i], candidates[i]
        owner, own = block.labels[row], block.own[row - block.start]
        if candidate == owner:
            continue
        near, far, is_nearer = (
            lesser(distances[i], own),
            greater(distances[i], own),
            distances[i] < own,
        )
        if at_most(near, margin) >= at_least(far, margin):
            is_nearer, near, far = (
                _is_nearer(block.operands, rows[i : i + 1], candidate, owner),
                far,
                near,
            )
        block.labels[row] = owner + is_nearer * (candidate - owner)
        block.own[row - block.start] = distances[i] if is_nearer else own
        block.bounds.upper[row] = at_most(near, margin)
        lower = block.bounds.lower[block.groups.group[candidate + is_nearer * (owner - candidate)]]
        lower[row] = lesser(real(at_least(far, margin)), lower[row])


def _is_nearer(operands: Operands, row: Indices, candidate: int, owner: int) -> bool:
    """Decide a close call as `assign_directly` would."""
    both, costs = stack(np.int32, 2), stack(real, TILE)
    both[0], both[1] = candidate, owner
    measure_tile(operands, row, both, costs)
    return costs[0] < costs[BATCH] or (costs[0] == costs[BATCH] and candidate < owner)

"""Keeps, for each pair of clusters, the row that is cheapest to move from one to the other.

A row that leaves makes its entries stale, but they remain lower bounds. So each is renewed only
when a path needs it, from a shortlist that one scan of the cluster fills.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import parallel, real
from ..simd.lanes import bits, convert, iota
from ..simd.memory import load
from ..simd.spans import stack
from .arrays import BATCH, CHUNK, TILE, DoubleMatrix, Doubles, IndexMatrix, Indices, Operands
from .measure import count_from, measure_tile, measure_two

NONE = -1


class Pool(NamedTuple):
    """The rows that may move. A member is a place in these arrays."""

    rows: Indices  # in the operands
    labels: Indices
    weights: Doubles  # or none
    first: Indices  # each cluster's members form a doubly linked list
    after: Indices
    before: Indices


class Transfers(NamedTuple):
    rises: DoubleMatrix  # [a][b]: at most the least rise in cost when a member of a moves to b
    movers: IndexMatrix  # the member with that rise; unless it has left a, the rise is exact


class Shortlists(NamedTuple):
    """A few for each cluster, each of its cheapest members to one target, the dearest first."""

    targets: IndexMatrix  # (clusters, slots)
    turns: Indices  # each cluster's slot that was last given a new target
    counts: Indices  # these three have a row for each cluster and slot
    rises: DoubleMatrix
    members: IndexMatrix


def link(pool: Pool, member: int, cluster: int) -> None:
    pool.labels[member] = cluster
    pool.after[member], pool.before[member] = pool.first[cluster], NONE
    if pool.first[cluster] != NONE:
        pool.before[pool.first[cluster]] = member
    pool.first[cluster] = member


def _unlink(pool: Pool, member: int) -> None:
    before, after = pool.before[member], pool.after[member]
    if before == NONE:
        pool.first[pool.labels[member]] = after
    else:
        pool.after[before] = after
    if after != NONE:
        pool.before[after] = before


def _next_batch(pool: Pool, member: int, members: Indices, rows: Indices) -> tuple[int, int]:
    """List a batch from this member on. Give its length, and the member that follows it."""
    count = 0
    while member != NONE and count < BATCH:
        members[count], rows[count] = member, pool.rows[member]
        member, count = pool.after[member], count + 1
    return count, member


@parallel
def find_transfers(
    task: int, thread: int, operands: Operands, pool: Pool, transfers: Transfers
) -> int:
    """Fill in those from one cluster."""
    members, rows, numbers = stack(np.int32, BATCH), stack(np.int32, BATCH), stack(np.int32, CHUNK)
    costs, own, following = stack(real, TILE), stack(real, TILE), pool.first[task]
    least, movers, k = transfers.rises[task], transfers.movers[task], len(pool.first)
    while following != NONE:
        count, following = _next_batch(pool, following, members, rows)
        measure_two(operands, rows[:count], task, task, own)
        here = convert(load(own, 0, BATCH), np.float64)
        for first in range(0, k, CHUNK):
            centers = count_from(first, k, numbers)
            measure_tile(operands, rows[:count], centers, costs)
            for c in range(len(centers)):
                rises = convert(load(costs, c * BATCH, BATCH), np.float64) - here
                if bits((rises < least[first + c]) & (iota(BATCH) < count)):
                    for lane in range(count):
                        rise = np.float64(costs[c * BATCH + lane]) - own[lane]
                        if rise < least[first + c]:
                            least[first + c], movers[first + c] = rise, members[lane]
    return 0


def _insert(lists: Shortlists, at: int, member: int, rise: float) -> None:
    """A full list loses its dearest."""
    rises, members, place = lists.rises[at], lists.members[at], lists.counts[at]
    if place < len(rises):
        lists.counts[at] += 1
        while place > 0 and rises[place - 1] < rise:
            rises[place], members[place] = rises[place - 1], members[place - 1]
            place -= 1
    else:
        place = 0
        while place + 1 < len(rises) and rises[place + 1] > rise:
            rises[place], members[place] = rises[place + 1], members[place + 1]
            place += 1
    rises[place], members[place] = rise, member


def _shortlist_for(lists: Shortlists, source: int, target: int) -> int:
    targets = lists.targets[source]
    for slot in range(len(targets)):
        if targets[slot] == target:
            return source * len(targets) + slot
    lists.turns[source] = slot = (lists.turns[source] + 1) % len(targets)
    targets[slot], lists.counts[source * len(targets) + slot] = target, 0
    return source * len(targets) + slot


def _fill(
    operands: Operands,
    pool: Pool,
    lists: Shortlists,
    at: int,
    source: int,
    target: int,
    floor: float,
) -> None:
    """No member's rise is below `floor`, so a list that is full of such needs no more scanning."""
    members, rows, costs = stack(np.int32, BATCH), stack(np.int32, BATCH), stack(real, TILE)
    following, ceiling = pool.first[source], np.inf
    while following != NONE and ceiling > floor:
        count, following = _next_batch(pool, following, members, rows)
        measure_two(operands, rows[:count], source, target, costs)
        for lane in range(count):
            rise = np.float64(costs[BATCH + lane]) - costs[lane]
            if rise < ceiling:
                _insert(lists, at, members[lane], rise)
                ceiling = lists.rises[at][0] if lists.counts[at] == lists.rises.width else np.inf


def renew(
    operands: Operands,
    pool: Pool,
    transfers: Transfers,
    lists: Shortlists,
    source: int,
    target: int,
) -> None:
    at = _shortlist_for(lists, source, target)
    while lists.counts[at] and pool.labels[lists.members[at][lists.counts[at] - 1]] != source:
        lists.counts[at] -= 1
    if not lists.counts[at]:
        _fill(operands, pool, lists, at, source, target, transfers.rises[source][target])
    last = lists.counts[at] - 1
    if last >= 0:
        transfers.rises[source][target] = lists.rises[at][last]
        transfers.movers[source][target] = lists.members[at][last]
    else:
        transfers.rises[source][target] = np.inf


def move(
    operands: Operands,
    pool: Pool,
    transfers: Transfers,
    lists: Shortlists,
    member: int,
    to: int,
    line: Any,
) -> None:
    """`line` is scratch, for the member's cost to every centre."""
    costs, numbers, k = stack(real, TILE), stack(np.int32, CHUNK), len(pool.first)
    _unlink(pool, member)
    link(pool, member, to)
    for first in range(0, k, CHUNK):
        centers = count_from(first, k, numbers)
        measure_tile(operands, pool.rows[member : member + 1], centers, costs)
        for c in range(len(centers)):
            line[first + c] = costs[c * BATCH]
    least, movers, here = transfers.rises[to], transfers.movers[to], line[to]
    for target in range(k):
        if line[target] - here < least[target]:
            least[target], movers[target] = line[target] - here, member
    for slot in range(lists.targets.width):
        at, target = to * lists.targets.width + slot, lists.targets[to][slot]
        if lists.counts[at] and line[target] - here < lists.rises[at][0]:
            _insert(lists, at, member, line[target] - here)

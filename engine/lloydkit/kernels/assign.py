"""Assignment by brute force over the rows in doubt: the best way for few or cheap distances."""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import STEP, ordinal, parallel, real
from ..simd.lanes import greater, lesser, splat, where
from ..simd.memory import load, store
from ..simd.spans import reinterpret, stack
from .arrays import BATCH, CHUNK, ROW_LIST, TILE, Indices, Operands, Reals, block_for
from .bounds import Bounds, Search, at_least, at_most, loosen
from .measure import (
    RoundingMargin,
    count_from,
    measure_and_fetch,
    measure_tile,
    require_in_range,
    take_root,
)


class TwoNearest(NamedTuple):
    """For each row of a batch: its two lowest costs so far, and the place of the lowest."""

    best: Reals
    second: Reals
    place: Indices


def clear(two_nearest: TwoNearest) -> None:
    for at in range(0, BATCH, STEP):
        store(two_nearest.best, at, splat(real(np.inf), STEP))
        store(two_nearest.second, at, splat(real(np.inf), STEP))
        store(two_nearest.place, at, splat(np.int32(0), STEP))


def rank(costs: Reals, rows: int, first: int, centers: int, two_nearest: TwoNearest) -> None:
    """Enter a tile, whose centres have the places first, first + 1, ... The earlier wins a tie."""
    costs, bests = reinterpret(costs, ordinal), reinterpret(two_nearest.best, ordinal)
    seconds = reinterpret(two_nearest.second, ordinal)
    for at in range(0, rows, STEP):
        best, second = load(bests, at, STEP), load(seconds, at, STEP)
        best_place, place = load(two_nearest.place, at, STEP), splat(np.int32(first), STEP)
        for c in range(centers):
            cost = load(costs, c * BATCH + at, STEP)
            best_place, place = where(cost < best, place, best_place), place + 1
            second = lesser(greater(cost, best), second)
            best = lesser(cost, best)
        store(bests, at, best)
        store(seconds, at, second)
        store(two_nearest.place, at, best_place)


@parallel
def assign_directly(
    task: int, thread: int, operands: Operands, search: Search, labels: Indices
) -> int:
    """Label one block of rows. Return the distances computed.

    The centres are all in one group or, if they fit in one tile, may each have their own. The
    bounds may be empty in a fresh search.
    """
    margin, groups, bounds, is_fresh = search
    size = block_for(operands.centers.width)
    start, stop = task * size, min((task + 1) * size, len(labels))
    active, costs = stack(np.int32, ROW_LIST), stack(real, TILE)
    two_nearest = TwoNearest(stack(real, BATCH), stack(real, BATCH), stack(np.int32, BATCH))
    if is_fresh:
        active = count_from(start, stop, active)
    else:
        active = active[: loosen(groups, bounds, labels, start, stop, active)]
    for at in range(0, len(active), BATCH):
        rows = active[at : at + BATCH]
        upcoming = active[at + len(rows) : at + 2 * BATCH]
        clear(two_nearest)
        for first in range(0, len(groups.order), CHUNK):
            centers = groups.order[first : first + CHUNK]
            measure_and_fetch(operands, rows, centers, costs, upcoming[: 0 if first else BATCH])
            rank(costs, len(rows), first, len(centers), two_nearest)
        require_in_range(operands, two_nearest.best, len(rows))
        scatter(two_nearest.place, rows, labels)
        if len(bounds.upper):
            _tighten(bounds, rows, two_nearest, costs, margin)
    return len(active) * len(groups.order)


@parallel
def nearest_other(task: int, thread: int, operands: Operands, out: Indices) -> int:
    """For one batch of the centres, which are the rows too."""
    start, costs, numbers = task * BATCH, stack(real, TILE), stack(np.int32, CHUNK)
    two_nearest = TwoNearest(stack(real, BATCH), stack(real, BATCH), stack(np.int32, BATCH))
    rows = count_from(start, len(out), stack(np.int32, BATCH))
    clear(two_nearest)
    for first in range(0, len(out), CHUNK):
        centers = count_from(first, len(out), numbers)
        measure_tile(operands, rows, centers, costs)
        for lane in range(len(rows) if first <= start < first + CHUNK else 0):
            costs[(start + lane - first) * BATCH + lane] = np.inf
        rank(costs, len(rows), first, len(centers), two_nearest)
    for lane in range(len(rows)):  # only if all are infinitely far can centre 0 get itself
        out[start + lane] = max(two_nearest.place[lane], start + lane == 0)
    return 0


def _tighten(
    bounds: Bounds, rows: Indices, two_nearest: TwoNearest, costs: Reals, margin: RoundingMargin
) -> None:
    take_root(two_nearest.best, margin.exponent, margin.power)
    store(two_nearest.best, 0, at_most(load(two_nearest.best, 0, BATCH), margin))
    scatter(two_nearest.best, rows, bounds.upper)
    for group in range(len(bounds.lower)):
        others = two_nearest.second
        if len(bounds.lower) > 1:  # each centre has its own bound
            is_own = load(two_nearest.place, 0, BATCH) == group
            store(others, 0, where(is_own, np.inf, load(costs, group * BATCH, BATCH)))
        take_root(others, margin.exponent, margin.power)
        store(others, 0, at_least(load(others, 0, BATCH), margin))
        scatter(others, rows, bounds.lower[group])


def scatter(values: Any, rows: Indices, out: Any) -> None:
    """Write a batch of values to rows that are listed in rising order."""
    if len(rows) == BATCH and rows[BATCH - 1] - rows[0] == BATCH - 1:
        store(out, rows[0], load(values, 0, BATCH))
    else:
        for lane in range(len(rows)):
            out[rows[lane]] = values[lane]

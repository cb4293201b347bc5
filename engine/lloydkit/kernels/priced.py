"""Labels by cost plus a price for each cluster, and finds the rows that a new price would move.

A row's gap is a lower bound on how much more it would pay in any other cluster.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from ..compiler.kernel import STEP, parallel, real, serial
from ..simd.lanes import convert, greater, iota, lesser, splat, where
from ..simd.memory import append_lanes, gather, load, load_clipped, store
from ..simd.spans import reinterpret, stack
from .arrays import (
    BATCH,
    BLOCK,
    CHUNK,
    TILE,
    DoubleMatrix,
    Doubles,
    IndexMatrix,
    Indices,
    Operands,
    Reals,
    weight_of,
)
from .measure import count_from, measure_and_fetch, measure_two, require_in_range

_TIE = 2.0**-44  # of a row's cost and prices: less is their rounding
# Gaps are counted in bins of half an octave, which are the leading bits of a float32.
BINS, BIN_SHIFT, _INFINITE_BIN = 512, 22, 510
CHANGED = 1 << 31  # a report counts the rows that changed in these units, and adds those measured
FAR, _LEAST_GAP = 1e38, 1e-37  # within float32; beyond them more rows are measured, and none lost
_ROUNDED_DOWN, _ROUNDED_UP = 1 - 2.0**-22, 1 + 2.0**-22

Gaps = Annotated[Any, np.float32, 1]


class Pricing(NamedTuple):
    """The prices, and what has changed since the gaps were written. Arrays are by cluster."""

    prices: Doubles
    falls: Doubles = np.empty(
        0
    )  # how far new prices may have lowered a gap; empty if none is known
    floors: Doubles = np.empty(0)  # a row whose gap may be this low is measured again
    shifts: Doubles = np.empty(0)  # how far the centres have moved; empty if they have not
    is_squared: int = 0  # whether a cost is the square of a distance, or else is one
    rounding: float = 0.0  # relative, of a cost


class Margins(NamedTuple):
    gaps: Gaps
    reaches: Gaps  # upper bounds on the distance to each row's own centre


def _rank(costs: Reals, prices: Doubles, first: int, best: Any, second: Any, places: Any) -> None:
    for at in range(0, BATCH, STEP):
        least, next_least = load(best, at, STEP), load(second, at, STEP)
        best_place, place = load(places, at, STEP), splat(np.int32(first), STEP)
        for c in range(len(prices)):
            cost = convert(load(costs, c * BATCH + at, STEP), np.float64) + prices[c]
            best_place, place = where(cost < least, place, best_place), place + 1
            next_least = lesser(greater(cost, least), next_least)
            least = lesser(cost, least)
        store(best, at, least)
        store(second, at, next_least)
        store(places, at, best_place)


def _in_doubt(
    start: int, stop: int, pricing: Pricing, labels: Indices, margins: Margins, out: Any
) -> Any:
    """Lower the gaps, and list the rows to measure.

    If centres have moved, a row's own cost has risen by at most what its centre's shift adds. The
    cost to another has fallen by at most what the largest shift takes away, which is most where
    the price is lowest, as the cost there may be highest.
    """
    prices, falls, floors, shifts, is_squared, rounding = pricing
    if not len(falls):
        return count_from(start, stop, out)
    count, largest_shift, lowest_price = 0, 0.0, np.inf
    for c in range(len(shifts)):
        largest_shift, lowest_price = max(largest_shift, shifts[c]), min(lowest_price, prices[c])
    for row in range(start, stop):
        own, gap = labels[row], np.float64(margins.gaps[row])
        fall = falls[own]
        if len(shifts):
            reach, shift = np.float64(margins.reaches[row]), shifts[own]
            farthest = (reach * reach if is_squared else reach) + gap + (prices[own] - lowest_price)
            if is_squared:
                fall += shift * (2 * reach + shift) + 2 * largest_shift * math.sqrt(farthest)
            else:
                fall += shift + largest_shift
            fall += rounding * farthest
            margins.reaches[row] = (reach + shift) * _ROUNDED_UP
        gap = (gap - fall) * _ROUNDED_DOWN
        margins.gaps[row], out[count] = gap, row
        count += not gap > floors[own]
    return out[:count]


@parallel
def assign_priced(
    task: int, thread: int, operands: Operands, pricing: Pricing, labels: Indices, margins: Margins
) -> int:
    """Label one block of rows, and report on them. On a tie a row keeps any label it has."""
    prices, start, changed = pricing.prices, task * BLOCK, 0
    stop, gaps = min(start + BLOCK, len(labels)), margins.gaps
    active = _in_doubt(start, stop, pricing, labels, margins, stack(np.int32, BLOCK))
    costs, numbers, places = stack(real, TILE), stack(np.int32, CHUNK), stack(np.int32, BATCH)
    best, second = stack(np.float64, BATCH), stack(np.float64, BATCH)
    for at in range(0, len(active), BATCH):
        rows = active[at : at + BATCH]
        upcoming = active[at + len(rows) : at + 2 * BATCH]
        store(best, 0, splat(np.inf, BATCH))
        store(second, 0, splat(np.inf, BATCH))
        store(places, 0, splat(np.int32(0), BATCH))
        for first in range(0, len(prices), CHUNK):
            centers = count_from(first, len(prices), numbers)
            measure_and_fetch(operands, rows, centers, costs, upcoming[: 0 if first else BATCH])
            require_in_range(operands, costs, len(rows))
            _rank(costs, prices[first : first + CHUNK], first, best, second, places)
        for lane in range(len(rows)):
            row, new = rows[lane], places[lane]
            gap, old = second[lane] - best[lane], labels[row]
            gaps[row] = min(gap * _ROUNDED_DOWN, FAR) if gap > _LEAST_GAP else 0.0
            cost = best[lane] - prices[new] + _TIE * abs(best[lane])
            margins.reaches[row] = _ROUNDED_UP * (math.sqrt(cost) if pricing.is_squared else cost)
            if new == old:
                continue
            if old >= 0:
                tie = _TIE * (abs(best[lane]) + abs(prices[new]) + abs(prices[old]))
                if not gap > tie:
                    measure_two(operands, rows[lane : lane + 1], old, old, costs)
                    if costs[0] + prices[old] <= best[lane] + tie:
                        gaps[row] = 0.0
                        continue
            labels[row] = new
            changed += 1
    return changed * CHANGED + len(active)


@parallel
def count_by_gap(
    task: int,
    thread: int,
    labels: Indices,
    gaps: Gaps,
    weights: Doubles,
    totals: DoubleMatrix,
    counts: IndexMatrix,
) -> int:
    """In one part of the rows: each cluster's weight, and its rows of weight in each bin."""
    n, parts, gap_bits = len(labels), len(totals), reinterpret(gaps, np.int32)
    own_totals, own_counts = totals[task], counts[task]
    for row in range(n * task // parts, n * (task + 1) // parts):
        weight, label = weight_of(weights, row), labels[row]
        own_totals[label] += weight
        own_counts[label * BINS + (gap_bits[row] >> BIN_SHIFT)] += weight > 0
    return 0


@serial
def gap_limits(counts: Indices, wanted: int, out: Gaps) -> int:
    """For each cluster, a gap below which it has so many rows beside its ties. Count all those."""
    total, edges = 0, reinterpret(out, np.int32)
    for cluster in range(len(out)):
        own, edge, count = counts[cluster * BINS :], 1, 0
        while count < wanted and edge < _INFINITE_BIN:
            count += own[edge]
            edge += 1
        edges[cluster] = edge << BIN_SHIFT
        total += own[0] + count
    return total


@serial
def list_within(labels: Indices, gaps: Gaps, weights: Doubles, limits: Gaps, out: Indices) -> None:
    """`out` needs room for a batch more than it gets."""
    count = 0
    for at in range(0, len(labels), STEP):
        limit = gather(limits, load_clipped(labels, at, STEP))
        is_listed = (load_clipped(gaps, at, STEP) < limit) & (iota(STEP) < len(labels) - at)
        if len(weights):
            is_listed = is_listed & (load_clipped(weights, at, STEP) > 0)
        count = append_lanes(out, count, at, is_listed)

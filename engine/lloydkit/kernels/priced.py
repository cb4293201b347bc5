"""Labels by cost plus a price for each cluster, and finds the rows that a new price would move.

A row's gap is a lower bound on how much more it would pay in any other cluster.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ..compiler.kernel import STEP, parallel, real, serial
from ..simd.lanes import convert, greater, lesser, splat, where
from ..simd.memory import load, store
from ..simd.spans import reinterpret, stack
from .arrays import (
    BATCH,
    BLOCK,
    CHUNK,
    TILE,
    Counts,
    DoubleMatrix,
    Doubles,
    IndexMatrix,
    Indices,
    Operands,
    weight_of,
)
from .measure import count_from, measure_and_fetch, measure_two, require_in_range

_TIE = 2.0**-44  # of a row's cost and prices: less is their rounding
# Gaps are counted in bins of half an octave, which are the leading bits of a float32.
BINS, BIN_SHIFT = 512, 22
FAR, _LEAST_GAP = 1e38, 1e-37  # within float32; beyond them more rows are measured, and none lost
_ROUNDED_DOWN = 1 - 2.0**-22

Gaps = Annotated[Any, np.float32, 1]


class Pricing(NamedTuple):
    prices: Doubles
    falls: Doubles  # how far the gaps in each cluster may have fallen; empty if none is known


def _rank(costs: Any, prices: Any, first: int, best: Any, second: Any, places: Any) -> None:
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


def _in_doubt(start: int, stop: int, falls: Any, labels: Any, gaps: Any, out: Any) -> Any:
    if not len(falls):
        return count_from(start, stop, out)
    count = 0
    for row in range(start, stop):
        gap = (gaps[row] - falls[labels[row]]) * _ROUNDED_DOWN
        gaps[row], out[count] = gap, row
        count += gap <= 0
    return out[:count]


@parallel
def assign_priced(
    task: int, thread: int, operands: Operands, pricing: Pricing, labels: Indices, gaps: Gaps
) -> int:
    """Label one block of rows, and say how many changed. On a tie a row keeps any label it has."""
    prices, start, changed = pricing.prices, task * BLOCK, 0
    stop = min(start + BLOCK, len(labels))
    active = _in_doubt(start, stop, pricing.falls, labels, gaps, stack(np.int32, BLOCK))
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
    return changed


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
def last_bins(counts: Indices, wanted: int, out: Counts) -> int:
    """For each cluster, the bin by which it has so many rows beside its ties. Count all those."""
    total = 0
    for cluster in range(len(out)):
        own, last, count = counts[cluster * BINS :], 0, 0
        while count < wanted and last < BINS - 1:
            last += 1
            count += own[last]
        out[cluster] = last
        total += own[0] + count
    return total


@serial
def list_within(labels: Indices, gaps: Gaps, weights: Doubles, last: Counts, out: Indices) -> None:
    count, gap_bits = 0, reinterpret(gaps, np.int32)
    for row in range(len(labels)):
        if gap_bits[row] >> BIN_SHIFT <= last[labels[row]] and weight_of(weights, row) > 0:
            out[count] = row
            count += 1

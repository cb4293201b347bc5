"""Centroid reduction: each cluster's weighted sum, updated only by the rows that move.

Sums are kept in two float64 each (Knuth's two-sum), so that adding a row and later taking it out
leaves no trace, and a mean does not depend on the order of its rows. Rows are split into parts by
the data's shape alone; the parts merge in order.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiler.kernel import STEP, parallel, real
from ..simd.lanes import bits, convert, fma, greater, largest, magnitude, splat, where
from ..simd.memory import append_lanes, load, load_clipped, prefetch, store, store_clipped
from ..simd.spans import stack
from .arrays import (
    BLOCK,
    ROW_LIST,
    Counts,
    DoubleMatrix,
    Doubles,
    Indices,
    Matrix,
    Reals,
    Rows,
    weight_of,
)
from .spans import copy

DOUBLES = 8  # the same on every CPU, so that ledgers can travel between machines

# A ledger is one cluster's record in one part: these fields, then high and low halves by turns,
# a vector at a time. With gaps, each column's weight follows in the same form. A peak is the
# largest amount that was ever taken out.
WEIGHT, WEIGHT_PEAK, MEMBERS, TOUCHED, PEAKS, HEADER = 0, 2, 3, 4, 8, 16

# What `merge` reports for a cluster; the sum over all clusters counts each kind.
EMPTY, IMPRECISE = 1, 1 << 32
_AHEAD = 2048  # bytes of rows
_LISTED = BLOCK + ROW_LIST
_IMPRECISE_RATIO = 2.0**40  # a peak this far above the sum may have cost the low half its precision


class Tally(NamedTuple):
    ledgers: DoubleMatrix  # (parts * clusters, HEADER + 2 * padded columns); or no columns
    members: Counts  # rows of positive weight in each cluster, as of the last merge
    changed: Counts  # whether each cluster's members changed before that merge
    has_gaps: int  # whether a row may have NaN
    n_fixed: int  # so many clusters, the first, never count as changed or as empty


def two_sum(high: Any, low: Any, amount: Any, remainder: Any) -> Any:
    rounded = high + amount
    taken = rounded - high
    return rounded, low + (((high - (rounded - taken)) + (amount - taken)) + remainder)


def _enter(tally: Tally, at: int, rows: Rows, row: int, weight: float, upcoming: int) -> None:
    """Add a row to a ledger; a negative weight takes it out. Meanwhile fetch an upcoming row."""
    ledger = tally.ledgers[at]
    ledger[WEIGHT], ledger[WEIGHT + 1] = two_sum(ledger[WEIGHT], ledger[WEIGHT + 1], weight, 0.0)
    ledger[WEIGHT_PEAK] = max(ledger[WEIGHT_PEAK], -weight)
    ledger[MEMBERS] += 1.0 if weight > 0 else -1.0
    ledger[TOUCHED] = 1.0
    if len(ledger) == HEADER:
        return
    if len(rows.starts):
        _enter_sparse(ledger, rows, row, weight)
    else:
        _enter_dense(ledger, rows.values[row], weight, rows.values[upcoming], tally.has_gaps)


def _enter_sparse(ledger: Doubles, rows: Rows, row: int, weight: float) -> None:
    for at in range(rows.starts[row], rows.starts[row + 1]):
        x, j = np.float64(rows.values[at][0]), rows.columns[at]
        cell, amount = ledger[HEADER + 2 * j - j % DOUBLES :], x * weight
        cell[0], cell[DOUBLES] = two_sum(cell[0], cell[DOUBLES], amount, fma(x, weight, -amount))
        ledger[PEAKS] = max(ledger[PEAKS], abs(amount) if weight < 0 else 0.0)


def _add(ledger: Doubles, at: int, amount: Any, remainder: Any) -> None:
    high, low = load(ledger, at, DOUBLES), load(ledger, at + DOUBLES, DOUBLES)
    high, low = two_sum(high, low, amount, remainder)
    store(ledger, at, high)
    store(ledger, at + DOUBLES, low)


def _enter_dense(
    ledger: Doubles, values: Reals, weight: float, upcoming: Reals, has_gaps: int
) -> None:
    peaks, to_weights = splat(0.0, DOUBLES), (len(ledger) - HEADER) // 2
    prefetch(upcoming, len(values) - 1)
    for j in range(0, len(values), DOUBLES):
        prefetch(upcoming, j)
        x, at = convert(load_clipped(values, j, DOUBLES), np.float64), HEADER + 2 * j
        if has_gaps:
            _add(ledger, at + to_weights, where(x == x, splat(weight, DOUBLES), 0), 0.0)
            x = where(x == x, x, 0)
        amount = x * weight
        _add(ledger, at, amount, fma(x, weight, 0 - amount))
        peaks = greater(magnitude(amount), peaks)
    if weight < 0:
        store(ledger, PEAKS, greater(peaks, load(ledger, PEAKS, DOUBLES)))


@parallel
def follow_moves(
    task: int,
    thread: int,
    rows: Rows,
    weights: Doubles,
    before: Indices,
    after: Indices,
    tally: Tally,
    stripes: int,
) -> int:
    """Move one part's rows between ledgers, for one stripe of the clusters. Count the moves.

    A row of no weight does not count, and a label of -1 is no cluster. Stripes give work to more
    threads than there are parts.
    """
    k = len(tally.members)
    part, stripe, parts = task // stripes, task % stripes, len(tally.ledgers) // k
    low, high = k * stripe // stripes, k * (stripe + 1) // stripes
    stop, moved = len(after) * (part + 1) // parts, 0
    listed, count = stack(np.int32, _LISTED), 0
    ahead = 2 + _AHEAD // (rows.values.width * rows.values.itemsize + 64)
    for start in range(len(after) * part // parts, stop, BLOCK):
        known = count
        for at in range(start, min(start + BLOCK, stop), STEP):
            differ = load_clipped(before[:stop], at, STEP) != load_clipped(after[:stop], at, STEP)
            count = append_lanes(listed, count, at, differ)
        moved += count - known
        for i in range(known, count if len(weights) else 0):
            moved -= weights[listed[i]] == 0
        if stripes > 1:
            candidates, count = listed[known:count], known
            for i in range(len(candidates)):
                row = listed[count] = candidates[i]
                count += (low <= before[row] < high) | (low <= after[row] < high)
        if count < BLOCK and start + BLOCK < stop:
            continue  # a short list leaves no time to fetch its rows
        for i in range(count):
            row, upcoming = listed[i], listed[min(i + ahead, count - 1)]
            weight = weight_of(weights, row)
            if weight > 0:
                if low <= before[row] < high:
                    _enter(tally, part * k + before[row], rows, row, -weight, upcoming)
                if low <= after[row] < high:
                    _enter(tally, part * k + after[row], rows, row, weight, upcoming)
        count = 0
    return moved if stripe == 0 else 0


@parallel
def copy_labels(task: int, thread: int, labels: Indices, out: Indices, tasks: int) -> int:
    """As a kernel, the copy leaves each thread's rows in that thread's cache."""
    start, stop = len(out) * task // tasks, len(out) * (task + 1) // tasks
    copy(labels[start:stop], out[start:stop])
    return 0


def _merged(ledgers: DoubleMatrix, k: int, place: int) -> Any:
    """The high and low halves of one vector, over every k-th ledger."""
    high = low = splat(0.0, DOUBLES)
    for at in range(0, len(ledgers), k):
        sums = ledgers[at][place:]
        high, low = two_sum(high, low, load(sums, 0, DOUBLES), load(sums, DOUBLES, DOUBLES))
    return high, low


@parallel
def merge(task: int, thread: int, tally: Tally, means: Matrix) -> int:
    """Merge one cluster's ledgers and, if it changed and has members, write its mean."""
    ledgers, k = tally.ledgers, len(tally.members)
    members = touched = weight = weight_low = weight_peak = 0.0
    peaks = splat(0.0, DOUBLES)
    for at in range(task, len(ledgers), k):
        ledger = ledgers[at]
        members, touched = members + ledger[MEMBERS], touched + ledger[TOUCHED]
        weight, weight_low = two_sum(weight, weight_low, ledger[WEIGHT], ledger[WEIGHT + 1])
        weight_peak, ledger[TOUCHED] = max(weight_peak, ledger[WEIGHT_PEAK]), 0.0
        peaks = greater(load(ledger, PEAKS, DOUBLES), peaks)
    tally.members[task], tally.changed[task] = members, members > 0 and touched > 0
    if task < tally.n_fixed:
        tally.changed[task] = 0
        return 0
    if members == 0:
        return EMPTY
    if touched == 0 or ledgers.width == HEADER:
        return 0
    sizes, is_imprecise = splat(0.0, DOUBLES), False
    weights, weights_low = splat(weight, DOUBLES), splat(weight_low, DOUBLES)
    for j in range(0, means.width, DOUBLES):
        high, low = _merged(ledgers[task:], k, HEADER + 2 * j)
        if tally.has_gaps:
            weights, weights_low = _merged(ledgers[task:], k, (HEADER + ledgers.width) // 2 + 2 * j)
        divisor, divisor_low = two_sum(weights, 0.0, weights_low, 0.0)
        rough = (high + low) / divisor
        remainder = fma(rough, 0 - divisor, high) + fma(rough, 0 - divisor_low, low)
        mean, before = (
            convert(rough + remainder / divisor, real),
            load_clipped(means[task], j, DOUBLES),
        )
        store_clipped(means[task], j, where(divisor > 0, mean, before))  # unobserved, it stays
        sizes = greater(magnitude(high + low), sizes)
        is_imprecise |= (
            bits((divisor != 0) & (magnitude(divisor) * _IMPRECISE_RATIO < weight_peak)) != 0
        )
    is_imprecise |= largest(peaks) > _IMPRECISE_RATIO * largest(sizes) or weight + weight_low <= 0
    return IMPRECISE if is_imprecise else 0


def combined(ledgers: list[Any]) -> Any:
    """Add ledger arrays of one shape, outside any kernel."""
    result, k = ledgers[0].copy(), len(ledgers[0])
    for other in ledgers[1:]:
        ours, theirs = (
            a[:, HEADER:].reshape(k, -1, 2, DOUBLES).transpose(2, 0, 1, 3) for a in (result, other)
        )
        result[:, HEADER:] = np.stack(two_sum(*ours, *theirs), axis=2).reshape(k, -1)
        result.T[:WEIGHT_PEAK] = two_sum(*result.T[:WEIGHT_PEAK], *other.T[:WEIGHT_PEAK])
        result[:, [MEMBERS, TOUCHED]] += other[:, [MEMBERS, TOUCHED]]
        peaks = [WEIGHT_PEAK, *range(PEAKS, HEADER)]
        result[:, peaks] = np.maximum(result[:, peaks], other[:, peaks])
    return result

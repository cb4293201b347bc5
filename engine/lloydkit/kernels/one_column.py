"""The optimal cuts of sorted values, when each cluster costs a penalty beside its own cost.

The cost of a run of values obeys the quadrangle inequality, so once a later start beats an earlier
one, it does so for every later end. A queue of starts then gives the optimum in about linear time
(Hirschberg and Larmore, "The least weight subsequence problem", 1987).
"""

from typing import NamedTuple

from ..compiler.kernel import serial
from .arrays import Counts, Doubles, Indices


class Sums(NamedTuple):
    """Over the first 0, 1, ..., n values."""

    weights: Doubles
    moments: Doubles
    values: Doubles  # n of them; none if differences are squared
    by_weight: Indices  # at n + 1 even steps of the total weight, the value that is reached


def _median(sums: Sums, start: int, stop: int) -> int:
    half, n = (sums.weights[start] + sums.weights[stop]) / 2, len(sums.values)
    step = min(int(half * (n / sums.weights[n])), n - 1)
    low, high = max(sums.by_weight[step] - 1, start), min(sums.by_weight[step + 1] + 1, stop - 1)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if sums.weights[middle + 1] >= half else (middle + 1, high)
    return min(low, stop - 1)


def _cost(sums: Sums, start: int, stop: int) -> float:
    """For squares it lacks the sum of the squared values, which no choice of cuts changes."""
    weights, moments = sums.weights, sums.moments
    if not len(sums.values):
        weight, moment = weights[stop] - weights[start], moments[stop] - moments[start]
        return -moment * moment / weight if weight > 0 else 0.0
    at = _median(sums, start, stop)
    lean = 2 * weights[at] - weights[start] - weights[stop]
    return sums.values[at] * lean + (moments[start] + moments[stop] - 2 * moments[at])


@serial
def cost_of(sums: Sums, cuts: Counts) -> float:
    total = 0.0
    for i in range(len(cuts)):
        total += _cost(sums, cuts[i], cuts[i + 1] if i + 1 < len(cuts) else len(sums.weights) - 1)
    return total


def _wins(sums: Sums, best: Doubles, stride: int, later: int, earlier: int, end: int) -> bool:
    stop = min(end * stride, len(sums.weights) - 1)
    new, old = _cost(sums, later * stride, stop), _cost(sums, earlier * stride, stop)
    return best[later] + new <= best[earlier] + old


@serial
def cut(
    sums: Sums,
    penalty: float,
    stride: int,
    best: Doubles,
    previous: Indices,
    starts: Indices,
    reigns: Indices,
    out: Counts,
) -> int:
    """Cut only at multiples of the stride. Give the number of runs, whose starts fill `out`.

    `best[j]` is the least cost of the first j strides. The queue holds the `starts` that may yet
    be best, and the end from which each `reigns`.
    """
    n, last = len(sums.weights) - 1, len(best) - 1
    best[0], starts[0], reigns[0], front, back = 0.0, 0, 1, 0, 0
    for j in range(1, last + 1):
        front += front < back and reigns[front + 1] <= j
        previous[j] = starts[front]
        best[j] = (
            best[previous[j]] + penalty + _cost(sums, previous[j] * stride, min(j * stride, n))
        )
        if j == last or not _wins(sums, best, stride, j, starts[back], last):
            continue
        while back >= front and _wins(
            sums, best, stride, j, starts[back], max(reigns[back], j + 1)
        ):
            back -= 1
        high = j + 1
        if back >= front:  # it takes over soon after the one before it, as a rule
            low, step = max(reigns[back], j + 1), 1
            while low + step < last and not _wins(sums, best, stride, j, starts[back], low + step):
                low, step = low + step, 2 * step
            high = min(low + step, last)
            while low + 1 < high:
                middle = (low + high) // 2
                has_won = _wins(sums, best, stride, j, starts[back], middle)
                low, high = (low, middle) if has_won else (middle, high)
        back += 1
        starts[back], reigns[back] = j, high
    count, j = 0, last
    while j > 0:
        j = previous[j]
        out[count], count = j * stride, count + 1
    return count

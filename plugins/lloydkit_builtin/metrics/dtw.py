"""Dynamic time warping (Sakoe and Chiba, 1978), with DBA as its centre (Petitjean et al., 2011).

A row has the shape (time, channels). The cost is the least sum of squared differences along a path.
"""

import math
import numbers

import numpy as np

import lloydkit as lk

from .floats import Floats


def _gap(first: Floats, second: Floats) -> float:
    total = (first[0] - second[0]) ** 2
    for channel in range(1, len(first)):
        total += (first[channel] - second[channel]) ** 2
    return total


def _warped_distance(x: Floats, c: Floats, window: float) -> float:
    """`row[j + 1]` is the cost of the best path to (i, j), and `above` is the row of i - 1."""
    length, radius = len(x), int(min(window, len(x)))
    above, row = np.full(length + 1, np.inf), np.full(length + 1, np.inf)
    above[0] = 0.0
    for i in range(length):
        first = max(i - radius, 0)
        row[first] = left = np.inf
        now, diagonal = x[i], above[first]
        for j in range(first, min(i + radius + 1, length)):
            up = above[j + 1]
            left = _gap(now, c[j]) + min(diagonal, up, left)
            row[j + 1], diagonal = left, up
        above, row = row, above
    return math.sqrt(above[length])


def _warped_onto(x: Floats, c: Floats, window: float) -> tuple[Floats, Floats]:
    """For each time of the centre, the sum and the number of the row's values that match it.

    The path is followed back by a sweep over the band, as an index may not depend on the values if
    this is to run as SIMD. `costs[i + 1, j - first + 1]` is the cost of the best path to (i, j).
    """
    length, radius = len(x), int(min(window, len(x)))
    band = min(2 * radius + 1, length)
    costs = np.full((length + 1, band + 2), np.inf)
    costs[0, 0] = 0.0
    for i in range(length):
        first, shift = max(i - radius, 0), int(i > radius)
        left = np.inf
        for at in range(min(i + radius + 1, length) - first):
            left = _gap(x[i], c[first + at]) + min(
                costs[i, at + shift], costs[i, at + shift + 1], left
            )
            costs[i + 1, at + 1] = left

    sums, counts = np.zeros(x.shape), np.zeros((length, 1))
    path_i = path_j = length - 1
    for i in range(length - 1, -1, -1):
        first, shift = max(i - radius, 0), int(i > radius)
        for j in range(min(i + radius, length - 1), first - 1, -1):
            if path_i == i and path_j == j:
                sums[j] += x[i]
                counts[j, 0] += 1.0
                at = j - first
                diagonal, up, left = (
                    costs[i, at + shift],
                    costs[i, at + shift + 1],
                    costs[i + 1, at],
                )
                is_diagonal = (diagonal <= up) & (diagonal <= left)
                path_i -= int(is_diagonal | (up <= left))
                path_j -= int(is_diagonal | (up > left))
    return sums, counts


def dtw(*, window: int | None = None) -> lk.Metric:
    """`window` is the Sakoe-Chiba radius: the most steps that two matched times may be apart."""
    if window is not None and (not isinstance(window, numbers.Integral) or window < 0):
        raise ValueError(f"window must be a whole number of steps or None, not {window!r}")
    return lk.Metric(
        distance=_warped_distance,
        pull=_warped_onto,
        params={"window": math.inf if window is None else window},
        power=2,
        shape=(None, None),
    )
